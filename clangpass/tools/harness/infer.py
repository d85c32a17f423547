"""Makes a kernel's harnesses, and proves each of their launches on the emulator.

A search finds one launch, which is then widened to about five: ragged sizes, a size that the block divides, another
block, and a block that no factor divides. Up to two more harnesses reach stores that the first does not. Each buffer
gets exactly the elements that the original touches, so a twin that reads one more faults.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clangpass.tools.harness.expressions import Formula, evaluate
from clangpass.tools.harness.guesses import guess
from clangpass.tools.harness.harness import Buffer, Dim, Harness, Launch, names_at
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.probe import Probe, Prober
from clangpass.tools.harness.roles import find_roles
from clangpass.tools.harness.search import RAGGED_SIZES, STEPS_PER_LAUNCH, Candidate, Search, size_for, whole_size
from ir_features.emulator.bench import Bench
from ir_features.lift.program import LinkedFunction, Program
from ir_features.ptx.operands import is_in

STEPS_PER_GIVEN_LAUNCH = 200_000_000
_STEPS_PER_FURTHER_LAUNCH = 600_000
_MOST_THREADS = 40_000
_MOST_POWER = 4


@dataclass(frozen=True)
class Proven:
    harness: Harness
    """Its counts are fitted to the probes. At other sizes they are an extrapolation, which a Prober can check."""
    probes: list[Probe]
    """One for each of its shapes. If the search failed, or the user chose badly, they do no work."""


def infer(bench: Bench, program: Program, signature: Signature, given: Harness, least_grid: Dim) -> list[Proven]:
    """`given` holds what the user has settled. One launch gets `least_grid` blocks, if the emulator can afford it."""
    prober = Prober(bench, signature)
    budget = _steps_allowed(given)
    guesses = guess(signature, find_roles(program, signature))
    candidates = Search(prober, guesses, given, len(store_lines(program, signature.entry)), budget).run()
    proven = []
    for candidate in candidates:
        probes = list(_Widening(prober, candidate, given).probes(least_grid))
        sizes = tuple(dict.fromkeys(each.launch.size for each in probes))
        blocks = tuple(dict.fromkeys(each.launch.block for each in probes))
        launches = [each.launch for each in probes if each.does_work]
        buffers = {path: _fit(path, buffer, launches) for path, buffer in candidate.harness.buffers.items()}
        proven.append(Proven(replace(candidate.harness, sizes=sizes, blocks=blocks, buffers=buffers), probes))
    return proven


def _steps_allowed(given: Harness) -> int:
    return STEPS_PER_GIVEN_LAUNCH if given.sizes else STEPS_PER_LAUNCH


def store_lines(program: Program, entry: str) -> set[tuple[str, int]]:
    """The source lines at which the kernel may store to global memory."""
    return {
        (linked.module.files.get(each.location[0], "?"), each.location[1])
        for linked in program.reachable(program.entry(entry))
        if isinstance(linked, LinkedFunction)
        for each in linked.function.instructions
        if each.opcode in ("st", "sust", "atom", "red") and not is_in(each, "param", "shared", "local")
        if each.location and each.location[1]
    }


class _Widening:
    """Adds launches to the one that the search found: a larger size, one that the block divides, and other blocks."""

    def __init__(self, prober: Prober, found: Candidate, given: Harness) -> None:
        self._prober, self._found, self._given = prober, found, given
        self._size, self._block = found.harness.shapes()[0]

    def probes(self, least_grid: Dim) -> Iterator[Probe]:
        found, given = self._found.probe, self._given
        if given.sizes or not found.does_work:
            first = found
            yield found
            yield from (self._probe(size, self._block, _steps_allowed(given)) for size in given.sizes[1:])
        else:
            first = self._largest(least_grid) or found
            yield first
            sizes = {self._size, whole_size(first.launch.size, self._block)} - {first.launch.size}
            yield from filter(None, (self._as_good(size, self._block) for size in sorted(sizes)))
        if given.blocks:
            yield from (self._probe(first.launch.size, block, _steps_allowed(given)) for block in given.blocks[1:])
        elif found.does_work:
            yield from filter(None, (self._as_good(first.launch.size, block) for block in _other_blocks(self._block)))

    def _largest(self, least_grid: Dim) -> Probe | None:
        wanted = size_for(self._found.harness, self._block, least_grid, _MOST_THREADS)
        for size in (each for each in reversed(RAGGED_SIZES) if self._size < each <= wanted):
            whole = whole_size(2 * size, self._block)
            is_whole_only = self._size not in RAGGED_SIZES
            if probe := self._as_good(size, self._block) or (is_whole_only and self._as_good(whole, self._block)):
                return probe
        return None

    def _probe(self, size: int, block: Dim, budget: int) -> Probe:
        return self._prober.probe_at(self._found.harness, size, block, budget)

    def _as_good(self, size: int, block: Dim) -> Probe | None:
        found = self._found.probe
        if (size, block) == (self._size, self._block):
            return found
        probe = self._probe(size, block, _STEPS_PER_FURTHER_LAUNCH)
        return probe if probe.is_defined or (probe.does_work and not found.is_defined) else None


def _other_blocks(block: Dim) -> list[Dim]:
    """One of whole warps, and one that no factor divides."""
    x, y, z = block
    if x * y * z < 32 or x == 1:
        return []
    return [(2 * x, y // 2, z) if y > 1 else (x // 2 if x > 128 else 2 * x, y, z), (x * 3 // 4 + 1, y * 3 // 4 | 1, z)]


def _fit(path: str, given: Buffer, launches: list[Launch]) -> Buffer:
    if given.count is not None or not launches:
        return given
    counts = [int(launch.buffers[path].count or 0) for launch in launches]
    befores = [int(launch.buffers[path].before) for launch in launches]
    return Buffer(_growth(launches, counts), _growth(launches, befores), given.stride)


def _growth(launches: list[Launch], counts: list[int]) -> Formula:
    """`factor * (size + block_x) ** power`, at least as large as every count."""
    points = sorted((launch.size, count) for launch, count in zip(launches, counts, strict=True) if count)
    if len(set(counts)) == 1 and (not points or points[0][0] != points[-1][0]):
        return counts[0]
    (low_size, low), (high_size, high) = (1, 1) if points[0][0] == points[-1][0] else points[0], points[-1]
    slope = math.log(high / low) / math.log(max(high_size, 2) / low_size)
    power = min(max(math.ceil(slope - 0.35), 1), _MOST_POWER)
    term = "(size + block_x)" + (f" ** {power}" if power > 1 else "")
    # The asymptote counts too: the padding hides a part of the factor at small sizes.
    ratios = [
        count / evaluate(term, names_at(each.size, each.block)) for each, count in zip(launches, counts, strict=True)
    ]
    factor = max(*ratios, (high - low) / max(high_size**power - low_size**power, 1) - 0.1)
    if factor <= 1 / 2:
        return f"ceil({term} / {2 ** max(int(-math.log2(factor)) - 1, 0)})".replace(" / 1)", ")")
    return term if factor <= 1 else f"{math.ceil(factor)} * {term}"
