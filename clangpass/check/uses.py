"""Guesses from what a kernel does with each loaded value what it should be, for the kernel to do its work."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from clangpass.check.machine.numbers import F32, F64, Format, format_of, width_of
from clangpass.check.machine.operations import operation_of
from clangpass.check.machine.program import DISCARDED, Op, Program, Routine

AXES = tuple(f"%{index}.{axis}" for index in ("tid", "ctaid") for axis in "xyz")
_MAX_USES = 60
_MAX_DEPTH = 7
_LARGE = 1 << 26
_COPIES = ("mov", "selp")
_ARITHMETIC = (*_COPIES, "cvt", "add", "sub", "mul", "mad", "mul24", "shl", "shr", "div", "min", "max", "and", "not")
_ACCESSES = ("ld", "ldu", "st", "atom", "red")
_Use = tuple[Op, int]


@dataclass(frozen=True)
class Use:
    floating: Format | None = None
    is_pointer: bool = False
    steers: bool = False
    """It is an integer that goes into an address or a comparison."""
    limits: frozenset[str] = frozenset()
    """It is compared with an index that is made of these axes."""
    last_index: Callable[[dict[str, int]], int] = lambda _: 0
    """Roughly that index, from the special registers."""
    scale: int = 1
    """By how much it is divided before that."""
    is_stride: bool = False
    compared: tuple[int, ...] = ()
    """With these constants."""


class Uses:
    def __init__(self, program: Program) -> None:
        self._flow_in = cache(_Flow)
        self._has_floats = any(op.modifiers and format_of(op.modifiers[-1]) for op in program.ops)
        self.of = cache(self._of)
        """Also for a twin's loads: it may read an argument that the compiler found no need for in the original."""

    def _of(self, load: Op | None, lane: int) -> Use:
        if not load or not load.outs:
            return Use()
        return self._flow_in(load.routine).use_of(load, lane, has_floats=self._has_floats)


class _Flow:
    def __init__(self, routine: Routine) -> None:
        self._routine = routine
        self._readers: dict[int, list[_Use]] = defaultdict(list)
        self._pointers: set[int] = set()
        for op in routine.ops:
            for place, slot in enumerate(op.ins):
                self._readers[slot].append((op, place))
            if op.opcode == "cvta" or (op.opcode in ("add", "mov") and self._pointers.intersection(op.ins)):
                self._pointers.update(op.outs)
        self._axes: dict[int, frozenset[str]] = defaultdict(frozenset)
        for slot, name in routine.specials.items():
            uses = self._reach(slot, lambda op, _: op.opcode in (*_ARITHMETIC, "or", "rem")) if name in AXES else ()
            for op, place in uses:
                self._axes[op.ins[place]] |= {name}

    def use_of(self, load: Op, lane: int, *, has_floats: bool) -> Use:
        slot, name = load.outs[lane], load.modifiers[-1]
        direct = [op for op, _ in self._near(slot, lambda op, _: op.opcode in _COPIES) if op.opcode not in _COPIES]
        compared = tuple(
            self._routine.registers[op.ins[1 - place]]
            for op, place in self._near(slot, lambda op, _: op.opcode in ("mov", "abs", "neg") or _is_resize(op))
            if op.opcode == "setp" and place < 2 and op.ins[1 - place] in self._routine.constants
        )
        names = [name, *(op.modifiers[-1] for op in direct if op.modifiers and op.opcode not in _ACCESSES)]
        if floating := next(filter(None, map(format_of, names)), None):
            return Use(floating, compared=compared)
        is_copied = all(op.opcode in ("st", "atom", "red", "shfl") for op in direct)
        if width_of(name) == 64 and (self._is_pointer(slot) or (is_copied and "param" in load.modifiers)):
            return Use(is_pointer=True, compared=compared)
        if is_copied and has_floats and name[0] != "s":
            return Use({32: F32, 64: F64}.get(width_of(name)))
        steers = any(op.opcode == "setp" or _is_address(op, place) for op, place in self._near(slot, _computes))
        uniform = list(self._near(slot, lambda op, place: _computes(op, place) and not self._axes[op.outs[0]]))
        meeting = [(op.opcode, self._axes[op.ins[1 - place]]) for op, place in uniform if place < 2 <= len(op.ins)]
        limits = frozenset(axis for opcode, axes in meeting if opcode in ("setp", "min") for axis in axes)
        is_stride = any(axes for opcode, axes in meeting if opcode in ("mul", "mad", "mul24"))
        indices = (op.ins[1 - place] for op, place in uniform if op.opcode == "setp" and place < 2)
        last_index = partial(self._value, next((each for each in indices if self._axes[each]), DISCARDED), _MAX_DEPTH)
        scale = self._scale(slot, uniform)
        return Use(
            steers=steers, limits=limits, last_index=last_index, scale=scale, is_stride=is_stride, compared=compared
        )

    def _value(self, slot: int, depth: int, specials: dict[str, int]) -> int:
        """In a loop's first turn, and with 1 for whatever is loaded."""
        routine = self._routine
        if slot not in routine.writers:
            name = routine.specials.get(slot, "")
            return specials[name] if name in specials else int(routine.registers[slot])
        op = routine.writers[slot][0]
        if not depth or op.opcode not in (*_ARITHMETIC, "or") or len(op.outs) > 1:
            return 1
        values = [self._value(each, depth - 1, specials) for each in op.ins]
        return values[0] if op.opcode == "mov" else operation_of(op.opcode, op.modifiers)(*values)

    def _scale(self, slot: int, uses: list[_Use]) -> int:
        """Works out what is compared, from a large value."""
        routine, known = self._routine, {slot: _LARGE}
        for op, place in uses * 2:
            values = [routine.registers[each] if each in routine.constants else known.get(each) for each in op.ins]
            if op.opcode == "setp" and place < 2 and self._axes[op.ins[1 - place]] and (compared := values[place]):
                return max(round(_LARGE / compared), 1)
            if op.opcode in _ARITHMETIC and op.opcode != "mov" and None not in values:
                known.setdefault(op.outs[0], operation_of(op.opcode, op.modifiers)(*values))
        return 1

    def _is_pointer(self, slot: int) -> bool:
        def moves(op: Op, place: int) -> bool:
            is_added = (op.opcode, place) in (("add", 0), ("add", 1), ("sub", 0), ("mad", 2))
            return op.opcode in _COPIES or (is_added and not self._pointers.intersection(op.ins))

        return any(op.opcode == "cvta" or _is_address(op, place) for op, place in self._near(slot, moves))

    def _near(self, slot: int, passes: Callable[[Op, int], bool]) -> Iterator[_Use]:
        return islice(self._reach(slot, passes), _MAX_USES)

    def _reach(self, slot: int, passes: Callable[[Op, int], bool]) -> Iterator[_Use]:
        """The uses of a value, and of what the instructions that pass it on make of it. The nearest come first."""
        pending, seen = [slot], {slot}
        for each in pending:
            for op, place in self._readers.get(each, ()):
                yield op, place
                if op.outs and passes(op, place):
                    pending += [out for out in op.outs if out not in seen]
                    seen.update(op.outs)


def _computes(op: Op, _: int) -> bool:
    return op.opcode in _ARITHMETIC


def _is_resize(op: Op) -> bool:
    return op.opcode == "cvt" and not any(map(format_of, op.modifiers))


def _is_address(op: Op, place: int) -> bool:
    return op.opcode in _ACCESSES and place == 0 and not op.is_in_register
