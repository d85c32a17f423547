"""Sums up how a kernel's accesses move from thread to thread, which its tokens show only to a careful reader."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.analysis.workload.accesses import USUAL_BYTES, Access, Nest, Survey, stride_of, usual_turns, warp_sectors
from clangpass.analysis.workload.values import Values, step_of
from predictor.query import TRAITS

_COPIES = 4
_LANE, _ROW = "threadIdx.x", "threadIdx.y"


@dataclass(frozen=True)
class _Weighed:
    access: Access
    weight: float
    """How often it runs for each of the kernel's turns."""
    bytes: int
    pattern: str
    sectors: float


def moves_in(access: Access, values: Values) -> Nest:
    """The loops on whose turns its address depends."""
    steps = values.sources(access.address).steps
    homes = ([each for each in access.nest if each.loop.start <= step < each.loop.end] for step in steps)
    innermost = {found[-1] for found in homes if found}
    return tuple(each for each in access.nest if each in innermost)


def array_of(access: Access) -> frozenset[Atom]:
    return frozenset(each for each in access.address.atoms if each.is_address)


def traits_of(survey: Survey, turns: float, given: Mapping[str, float]) -> tuple[float, ...]:
    """In the order of TRAITS. `turns` are those that `usual_turns` gives the whole kernel."""
    values = survey.values
    everything = [_weighed(each, values, turns) for each in survey.accesses]
    loads, stores = ([each for each in everything if each.access.is_store == kind] for kind in (False, True))
    found: dict[str, float] = defaultdict(float, given)
    for name, group in (("load", loads), ("store", stores)):
        total = sum(each.weight for each in group)
        found[f"{name}s"] = total
        for each in group:
            share, address = each.weight / total, each.access.address
            found[f"{name}_bytes"] += share * each.bytes
            found[f"{name}_sectors"] += each.weight * each.sectors
            found[f"{each.pattern}_{name}s"] += share
            found[f"{name}s_along_y"] += share * _is_unit(stride_of(address, _ROW))
            found[f"standing_{name}s"] += share * (bool(each.access.nest) and not moves_in(each.access, values))
            found[f"walking_{name}s"] += share * (each.pattern == "far" and _walks(each.access))
        found[f"new_{name}_bytes"] = _new_bytes(group, everything, values, turns)
    for name, index in (("x", _LANE), ("y", _ROW), ("block", "blockIdx.x")):
        found[f"loads_left_{name}"], found[f"sectors_left_{name}"] = _left_by_merging(loads, index)
    found["shared_accesses"] = sum(usual_turns(each.nest) for each in survey.shared) / turns
    shared_loads = [_weighed(each, values, turns) for each in survey.shared if not each.is_store]
    for name, index in (("x", _LANE), ("y", _ROW)):
        found[f"shared_left_{name}"], _ = _left_by_merging(shared_loads, index)
    found["stepping_loads"] = sum(each.weight for each in loads if _walks(each.access))
    atomics = [each for each in stores if each.access.is_atomic]
    found["atomics"] = sum(each.weight for each in atomics)
    found["uniform_atomics"] = sum(each.weight for each in atomics if not each.access.address.axes)
    found["generic"] = any(each.bytes is None for each in survey.accesses)
    found["unknown_loops"] = any(each[-1].trips is None for each in survey.nests)
    found["grid_stride"] = any(trips.operands & {0, 1} for each in survey.nests if (trips := each[-1].trips))
    return tuple(round(float(found[name]), 4) for name in TRAITS)


def _weighed(access: Access, values: Values, turns: float) -> _Weighed:
    weight = usual_turns(access.nest) / turns
    return _Weighed(access, weight, access.bytes or USUAL_BYTES, *warp_sectors(access, values, _LANE))


def _is_unit(stride: Polynomial) -> bool:
    return not stride.atoms and abs(stride.constant) == 1


def _walks(access: Access) -> bool:
    """Whether a thread's next turn takes the next element, which its last one brought into the L1."""
    steps = (each for each in access.address.atoms if step_of(each))
    return bool(access.nest) and any(_is_unit(stride_of(access.address, each)) for each in steps)


def _left_by_merging(loads: Sequence[_Weighed], index: str) -> tuple[float, float]:
    """The shares of loads and of sectors that remain if neighbours along an index load each address once."""
    merged: dict[object, _Weighed] = {}
    for each in loads:
        address, stride = each.access.address, stride_of(each.access.address, index)
        is_closed = any(index in atom.axes and atom != index for atom in address.atoms)
        for copy in range(_COPIES):
            merged[address + stride * Polynomial.of(copy), copy * is_closed, each.access.nest] = each
    before = {(each.access.address, each.access.nest): each for each in loads}
    counts, sectors = (
        [
            sum(each.weight * (each.sectors if by_sectors else 1) for each in group.values())
            for group in (merged, before)
        ]
        for by_sectors in (False, True)
    )
    return (counts[0] / counts[1] / _COPIES, sectors[0] / sectors[1] / _COPIES) if loads else (1, 1)


def _new_bytes(group: Sequence[_Weighed], everything: Sequence[_Weighed], values: Values, turns: float) -> float:
    """For each turn, from arrays in which no other thread has the same place. These must come from beyond the L1."""
    axes = [{name[-1] for name in values.sources(each.access.address).indices} for each in everything]
    widest = max(map(len, axes), default=0)
    by_array: dict[frozenset[Atom], float] = {}
    for each in group:
        if len({name[-1] for name in values.sources(each.access.address).indices}) == widest:
            size = each.sectors if each.pattern == "near" else each.bytes
            new = size * usual_turns(moves_in(each.access, values)) / turns
            by_array[array_of(each.access)] = max(by_array.get(array_of(each.access), 0), new)
    return sum(by_array.values())
