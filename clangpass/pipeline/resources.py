"""Compares what ptxas gave a twin and its original. The hook compares again, for what the driver compiles."""

from clangpass.pipeline.images import Image
from clangpass.records.refusals import Refusal
from ir_features.ptx import Function

MAX_CODE_BYTES = 128 * 1024
"""Past it, a twin is assumed to lose more in the instruction cache than it gains."""
_REDUCTION_TABLE = "__cudart_i2opi_f"
_REDUCTION_BYTES = 28
"""`sinf` and its kin have an array of this size, which they use with that table, and only for huge arguments."""
_FRAME_PADDING = 4


def resource_refusal(image: Image, original: Function, twin: Function) -> Refusal | None:
    if not image.resources(twin.name):
        return Refusal("twin-failed", "ptxas did not assemble it")
    for own, coarse in zip(image.resources(original.name), image.resources(twin.name), strict=False):
        if coarse.local_bytes > max(own.local_bytes, harmless_local_bytes(original, twin)):
            return Refusal("twin-spills")
        if coarse.code_bytes > MAX_CODE_BYTES:
            return Refusal("twin-too-large", f"{coarse.code_bytes // 1024} KiB")
    return None


def harmless_local_bytes(original: Function, twin: Function) -> int:
    has_cold_arrays = _REDUCTION_TABLE in original.text and _array_bytes(original) <= _REDUCTION_BYTES
    return _array_bytes(twin) + _FRAME_PADDING if has_cold_arrays else 0


def _array_bytes(function: Function) -> int:
    return sum(each.size for each in function.variables.values() if each.space == "local")
