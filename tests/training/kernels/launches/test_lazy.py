"""The emulator fills lazy buffers by itself. What it proves holds only if its bytes are those of contents.py."""

import ctypes
import random

import pytest

from clangpass.tools.harness.contents import contents
from clangpass.tools.harness.harness import PATTERNS, Buffer, Fill, Launch
from clangpass.tools.harness.layout import POINTER
from ir_features.emulator.rehearsal import Depth
from training.kernels.launches.sampling import Sampler

pytestmark = pytest.mark.xdist_group("harness")
REACH = 15 * 1024


def random_value(chance):
    scale = chance.choice([1e-7, 1e-3, 1, 300, 70_000, 2**33])
    low, high, step = (chance.choice([int, float])(chance.uniform(-scale, scale)) for _ in range(3))
    return chance.choice([low, *(Fill(pattern, low, high, step) for pattern in PATTERNS)])


def mismatches(bench, _, signature):
    sampler, chance, found, compared = Sampler(bench, signature), random.Random(5), [], 0
    for _ in range(60):
        first = chance.choice([0, 1024 * chance.randrange(2**20)])
        values = {path: random_value(chance) for path, slot in signature.slots.items() if slot.type != POINTER}
        buffers = {path: Buffer(stride=chance.randrange(9)) for path in sampler.inputs.layouts}
        launch = Launch(1, (1, 1, 1), (32, 1, 1), 0, values | {"first": first}, buffers)
        assert not sampler.run(launch, [0], Depth.COUNT).survey.fault
        for path in ("mixed", "halves"):
            layout, pointers = sampler.inputs.layouts[path], sampler.inputs.pointers
            index, count = (first - REACH) // layout.size, 2 * REACH // layout.size
            expected = contents(layout, launch, pointers, index, count)
            compared += len(expected)
            if ctypes.string_at(pointers[path] + index * layout.size, len(expected)) != expected:
                found.append((path, launch))
    return found, compared


def test_every_type_and_pattern_gets_the_same_bytes(kernels):
    assert {slot.type for slot in kernels.signatures["touch"].slots.values()} >= {"bool", "float16", "bfloat16"}
    found, compared = kernels.on_bench(mismatches, ["touch"])["touch"]
    assert found == []
    assert compared > 3_000_000
