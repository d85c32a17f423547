"""Where a kernel's parameters and shared variables lie."""

from collections.abc import Iterable, Sequence

from ir_features.lift.abi import RESERVED_SHARED_BYTES
from ir_features.lift.program import LinkedFunction, Symbol, is_dynamic_shared
from ir_features.ptx import Variable

_DYNAMIC_ALIGNMENT = 16
_LEAST_GAP = 1024


def align_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def pack(variables: Iterable[Variable], start: int = 0) -> tuple[list[int], int]:
    """Each variable's offset, and the end of the last."""
    offsets, end = [], start
    for variable in variables:
        offsets.append(align_up(end, variable.alignment))
        end = offsets[-1] + variable.size
    return offsets, end


class SharedLayout:
    """Static variables follow the system's reserved part, and the dynamic array follows them.

    With `has_gaps`, each static variable is followed by bytes that belong to none, so that an overrun can be caught.
    """

    def __init__(self, reachable: Sequence[Symbol], *, has_gaps: bool = False) -> None:
        declared: list[Variable] = []
        self.uses_reserved = False
        for symbol in reachable:
            if isinstance(symbol, LinkedFunction):
                declared += (variable for scope in symbol.function.scopes for variable in scope.declarations.values())
                self.uses_reserved |= "%reserved_smem_offset" in symbol.function.text
            else:
                declared.append(symbol.variable)
        dynamic = [variable for variable in declared if is_dynamic_shared(variable)]
        static = [variable for variable in declared if variable.space == "shared" and not is_dynamic_shared(variable)]
        offsets, end = pack(static, RESERVED_SHARED_BYTES)
        self.static_bytes = end - RESERVED_SHARED_BYTES
        self.gaps: list[tuple[int, int]] = []
        if has_gaps:
            offsets, end = [], RESERVED_SHARED_BYTES
            for variable in static:
                offsets.append(align_up(end, variable.alignment))
                end = align_up(offsets[-1] + variable.size + max(variable.size, _LEAST_GAP), _LEAST_GAP)
                self.gaps.append((offsets[-1] + variable.size, end))
        alignments = [max(variable.alignment, _DYNAMIC_ALIGNMENT) for variable in dynamic]
        self.dynamic_offset = align_up(end, max(alignments, default=1))
        # By identity: two scopes may declare equal variables.
        self._offsets = {id(variable): offset for variable, offset in zip(static, offsets, strict=True)}

    def offset(self, variable: Variable) -> int:
        return self._offsets.get(id(variable), self.dynamic_offset)
