"""A kernel's nested hot regions, after the cartographer of Willis's Dash Database (2020), sections 4.3 and 4.4.

Affinity gathers blocks around the hottest ones. Each set then takes in the blocks that lie between its members, drops
those that never lead back to themselves, and is split into its inner cycles. The paper replays its trace for these
steps. Here they follow the edges that the trace took, so it need not be kept.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ir_features.graphs import cycles
from ir_features.lift.classes import CLASSES
from ir_features.traces.records import Place, Trace

AFFINITY_THRESHOLD = 0.95
LEAST_SHARE = 0.01
MAX_DEPTH = 32


@dataclass(frozen=True)
class Region:
    depth: int
    """0 is the whole kernel, which recurs with each thread. A region's inner ones follow it."""
    blocks: tuple[int, ...]
    share: float
    """Of the kernel's instructions, its inner regions' included."""
    turns: float
    """For each time that a thread enters it. Unrolling makes one turn of several."""
    mix: Mapping[str, float]
    """Its instructions by class, as shares."""
    places: Mapping[Place, float]
    """And by line."""


@dataclass
class _Cycle:
    blocks: frozenset[int]
    entrances: frozenset[int]
    inner: "list[_Cycle]" = field(default_factory=list)
    is_hot: bool = False


def hot_regions(trace: Trace) -> list[Region]:
    ran = frozenset(block for block, count in enumerate(trace.runs) if count)
    if not ran:
        return []
    trace = replace(trace, edges=_without_false_cycles(trace))
    whole = _Cycle(ran, frozenset(), _cycles(ran, list(trace.edges), depth=1), is_hot=True)
    for seed, members in _affine_sets(trace):
        _mark(whole, seed, members)
    total = sum(trace.runs[block] * len(trace.blocks[block]) for block in ran)
    return list(_regions(trace, whole, 0, total))


def region_vector(regions: Sequence[Region]) -> list[float]:
    """The mix of the whole kernel and of its hottest innermost region, then that region's share, turns and depth."""
    innermost = [each for each, after in itertools.pairwise([*regions, regions[0]]) if after.depth <= each.depth]
    hottest = max(innermost, key=lambda each: each.share)
    mixes = [region.mix.get(kind, 0.0) for region in (regions[0], hottest) for kind in CLASSES]
    return [*mixes, hottest.share * bool(hottest.depth), math.log10(max(hottest.turns, 1)) / 4, hottest.depth / 8]


def _without_false_cycles(trace: Trace) -> Counter[tuple[int, int]]:
    """Where two calls go to one function, its return would seem to close a loop. Such calls lead straight on."""
    ends = dict(enumerate(trace.ends))
    callers: dict[int, set[int]] = defaultdict(set)
    for start, to in trace.edges:
        if ends.get(start) == "call" and to != start + 1:
            callers[to].add(start)
    shared = {call for calls in callers.values() if len(calls) > 1 for call in calls}
    edges: Counter[tuple[int, int]] = Counter()
    for (start, to), count in trace.edges.items():
        edges[to - 1 if ends.get(start) == "ret" and to - 1 in shared else start, to] += count
    return edges


def _affine_sets(trace: Trace) -> Iterator[tuple[int, set[int]]]:
    affinity: dict[int, Counter[int]] = defaultdict(Counter)
    for (first, second), count in trace.near.items():
        affinity[first][second] += count
        affinity[second][first] += count
    claimed: set[int] = set()
    for seed in sorted(affinity, key=lambda block: (-trace.runs[block], block)):
        if seed in claimed:
            continue
        members, reached, wanted = {seed}, 0, AFFINITY_THRESHOLD * affinity[seed].total()
        for block, count in sorted(affinity[seed].items(), key=lambda pair: (-pair[1], pair[0])):
            if reached < wanted:
                members.add(block)
                reached += count
        claimed |= members
        yield seed, members


def _cycles(blocks: frozenset[int], edges: list[tuple[int, int]], depth: int) -> list[_Cycle]:
    """The largest sets in which each block leads to all. Inner ones remain once the edges to the entrances are cut."""
    inside = [edge for edge in edges if blocks.issuperset(edge)]
    successors: dict[int, list[int]] = {block: [] for block in blocks}
    for start, to in inside if depth <= MAX_DEPTH else ():
        successors[start].append(to)
    found = []
    for members in map(frozenset, sorted(cycles(successors), key=min)):
        entrances = frozenset(to for start, to in inside if to in members and start not in members) or {min(members)}
        inner = _cycles(members, [edge for edge in inside if edge[1] not in entrances], depth + 1)
        found.append(_Cycle(members, frozenset(entrances), inner))
    return found


def _mark(cycle: _Cycle, seed: int, members: set[int]) -> None:
    """The cycles around the seed, and those into which its set splits."""
    for inner in cycle.inner:
        if seed in inner.blocks or members & inner.blocks:
            inner.is_hot = True
            _mark(inner, seed, members)


def _regions(trace: Trace, cycle: _Cycle, depth: int, total: int) -> Iterator[Region]:
    blocks = tuple(sorted(cycle.blocks))
    mix: Counter[str] = Counter()
    places: Counter[Place] = Counter()
    for step, count in trace.instructions(blocks).items():
        mix[step.kind] += count
        places[step.place] += count
    if not cycle.is_hot or (own := mix.total()) < LEAST_SHARE * total:
        return
    entries = sum(
        count for (start, to), count in trace.edges.items() if to in cycle.entrances and start not in cycle.blocks
    )
    turns = sum(trace.runs[block] for block in cycle.entrances) / (entries or trace.runs[0]) if depth else 1
    shares = {kind: count / own for kind, count in mix.most_common()}
    yield Region(depth, blocks, own / total, turns, shares, {place: count / own for place, count in places.items()})
    for inner in cycle.inner:
        yield from _regions(trace, inner, depth + 1, total)
