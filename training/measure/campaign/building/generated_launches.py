"""The launches at which a generated kernel is timed."""

import json
import math
from random import Random
from typing import NamedTuple

from clangpass.tools.harness import harness
from clangpass.tools.harness.layout import POINTER, Input, Layout, Signature, Slot
from training.kernels.generator.families import enlarged
from training.kernels.generator.frames import BLOCKS_1D, BLOCKS_2D
from training.kernels.generator.kernel import Array, GeneratedKernel
from training.kernels.launches.timed import Output
from training.measure.campaign.building.inputs import parts_of
from training.measure.campaign.bundle import Launch, Part, Pattern

_MOST_ELEMENTS = 2**29  # well inside an int
_SPARE_MEMORY = 0.9
_LAUNCHES_AT_ONE_SIZE = 4
_TYPES = {"float": "float32", "double": "float64", "__half": "float16", "unsigned char": "uint8", "short": "int16"}
_TYPES |= {"int": "int32", "unsigned int": "uint32", "long long": "int64"}
_PATTERNS = {"indices": Pattern.INDICES, "offsets": Pattern.OFFSETS}


class Extent(NamedTuple):
    """How much is timed of each kernel."""

    launches: int
    log2_threads: tuple[float, float]
    memory: int


# From one wave of a large GPU to some 250.
FULL = Extent(launches=8, log2_threads=(18, 26), memory=4 * 2**30)
REHEARSAL = Extent(launches=2, log2_threads=(12, 15), memory=2**28)


def plan(kernel: GeneratedKernel, extent: Extent) -> tuple[GeneratedKernel, list[Launch]]:
    """The kernel to compile, with the sizes of its launches if it spells them out; and those, from the smallest up."""
    random = Random(f"{kernel.seed}/timing")
    scales = _scales(kernel, extent, random)
    if enlarged(kernel, 2).definition != kernel.definition:
        scales = [random.choice(scales[len(scales) // 3 :])] * min(_LAUNCHES_AT_ONE_SIZE, extent.launches)
    blocks = {kernel.block: 1} if kernel.has_fixed_block else BLOCKS_2D if kernel.is_2d else BLOCKS_1D
    is_sum = any(each.contents == "unordered" and "float" in _TYPES[each.element] for each in kernel.arrays)
    output, launches = Output.FLOAT_ATOMICS if is_sum else Output.EXACT, []
    for position, scale in enumerate(scales):
        large = enlarged(kernel, scale)
        fitting = {block: weight for block, weight in blocks.items() if block[1] <= large.threads[1]}
        ((x, y),) = random.choices(list(fitting), list(fitting.values()))
        shape = (large.threads[0] // x, large.threads[1] // y, 1), (x, y, 1), large.shared_bytes
        launches.append(Launch(f"generated-{position}", *shape, output.value, True, _parts(large)))
    return large, launches


def _scales(kernel: GeneratedKernel, extent: Extent, random: Random) -> list[int]:
    """One from each equal part of the range of sizes, in logarithms."""
    size = sum(each.bytes for each in kernel.arrays)
    growth = min(_SPARE_MEMORY * extent.memory / size, _MOST_ELEMENTS / max(each.length for each in kernel.arrays))
    least, most = (each - math.log2(kernel.threads[0] * kernel.threads[1]) for each in extent.log2_threads)
    step = (min(most, math.log2(growth)) - least) / extent.launches
    return [max(1, int(math.exp2((least + (part + random.random()) * step) / 2))) for part in range(extent.launches)]


def _parts(kernel: GeneratedKernel) -> tuple[Part, ...]:
    """The arguments, by way of a harness. It has no formula for indices or offsets, which the timer has."""
    slots, buffers = [], {}
    values: dict[str, harness.Value] = {}
    for name, argument in ((f"a{place}", each) for place, each in enumerate(kernel.arguments)):
        if isinstance(argument, Array):
            element = Slot(f"{name}[]", _TYPES[argument.element])
            slots.append(Slot(name, POINTER, target=_layout(element)))
            buffers[name] = harness.Buffer(argument.length + (argument.contents == "offsets"))
            values[element.path] = harness.Fill("random", 0.005, 1 if element.is_real else 100)
        else:
            kind, values[name] = _constant(str(argument))
            slots.append(Slot(name, kind))
    signature = Signature("", "", tuple(Input(each.path, each.path, _layout(each)) for each in slots), ())
    parts = list(parts_of(signature, harness.Launch(0, (1, 1, 1), (1, 1, 1), 0, values, buffers), {}))
    for place, array in enumerate(kernel.arrays):
        if pattern := _PATTERNS.get(array.contents):
            elements, *guards = parts[place].fields
            parts[place] = parts[place]._replace(fields=(elements._replace(pattern=pattern, base=array.limit), *guards))
    return tuple(parts)


def _constant(text: str) -> tuple[str, float]:
    """The type and value of `7`, `true` or `(float)0.5`. A kernel reads as many bytes of an integer as it needs."""
    cast, _, number = text.removeprefix("(").rpartition(")")
    return _TYPES[cast or "long long"], json.loads(number)


def _layout(slot: Slot) -> Layout:
    return Layout(slot.size, slot.size, (slot,))
