"""From what some blocks of a launch touched, how large its buffers must be for all of them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from clangpass.tools.harness.harness import Buffer, Launch
from ir_features.emulator.rehearsal import Usage
from training.kernels.launches.lazy import LazyInputs
from training.kernels.launches.sampling import Sample

_PADDING = 1 / 8
_PADDING_BYTES = 2**16
_GROWTH_MARGIN = 2
_MANY_BLOCKS = 16
_WIDEST_RARE_ELEMENT = 32  # in bytes; a wider one is more likely a table or a set of options than one of many


def touched_spans(samples: Sequence[Sample]) -> dict[int, tuple[int, int]]:
    """By the start of each allocation: its lowest address that any sample touched, and the end of its highest."""
    spans: dict[int, tuple[int, int]] = {}
    for usage in (each for sample in samples for each in sample.found.usages):
        low, high = spans.get(usage.start, (usage.low, usage.high))
        spans[usage.start] = min(low, usage.low), max(high, usage.high)
    return spans


def room_for_places(usage: Usage, spans: dict[int, tuple[int, int]]) -> int:
    """How many distinct addresses all blocks together can touch, at most."""
    low, high = spans[usage.start]
    return -((low - high) // usage.pitch) if usage.pitch else high - low


def expected_spans(samples: Sequence[Sample]) -> dict[int, tuple[int, int]]:
    """With `out[atomicAdd(count, 1)]`, a block that did not run would move the end as those did that ran twice."""
    spans = touched_spans(samples)
    for sample in (each for each in samples if each.found.atomics):
        first, scale = touched_spans([sample]), _GROWTH_MARGIN * math.ceil(sample.weight)
        for again in (each for each in sample.found.repeat_usages if each.start in first):
            (low, high), (lowest, highest) = first[again.start], spans[again.start]
            spans[again.start] = lowest - scale * max(low - again.low, 0), highest + scale * max(again.high - high, 0)
    return spans


def outgrows_variable(inputs: LazyInputs, samples: Sequence[Sample]) -> bool:
    spans = expected_spans(samples)
    fixed = (each for sample in samples for each in sample.found.usages if each.start not in inputs.starts.values())
    return any(spans[each.start][0] < each.start or spans[each.start][1] > each.start + each.size for each in fixed)


def with_counts(inputs: LazyInputs, samples: Sequence[Sample], addressed: set[str]) -> Launch:
    """`addressed` has the buffers that the kernel's code can reach.

    Where few blocks touched a buffer, or none, they say little about the others. It then gets as many elements as the
    longest, and one for each thread.
    """
    launch, widest = samples[0].launch, max(samples, key=lambda each: len(each.blocks))
    spans, reach = expected_spans(samples), {}
    for path, layout in inputs.layouts.items():
        pointer = inputs.pointers[path]
        low, high = spans.get(inputs.starts[path], (pointer, pointer))
        reach[path] = max(-((low - pointer) // layout.size), 0), max(-((pointer - high) // layout.size), 0)
    longest = max([launch.threads, *(count for _, count in reach.values())])
    buffers = {}
    for path, (before, count) in reach.items():
        usage, size = widest.buffers.get(path), inputs.layouts[path].size
        if _is_rare(usage, len(widest.blocks)) if usage else count or path in addressed:
            count = max(count, min(longest, longest * _WIDEST_RARE_ELEMENT // size))
        buffers[path] = Buffer(_padded(count, size), _padded(before, size), launch.buffers[path].stride)
    return replace(launch, buffers=buffers)


def buffer_bytes(inputs: LazyInputs, launch: Launch) -> int:
    return sum(
        (int(each.before) + int(each.count or 0)) * inputs.layouts[path].size for path, each in launch.buffers.items()
    )


def _is_rare(usage: Usage, blocks: int) -> bool:
    return usage.fewest_blocks < (blocks if blocks < _MANY_BLOCKS else blocks / 2)


def _padded(count: int, element_bytes: int) -> int:
    return math.ceil(count * (1 + _PADDING) + _PADDING_BYTES / element_bytes)
