"""Textures and surfaces, through their objects. The runtime does the addressing and the filtering."""

from ir_features.errors import UnsupportedPtx
from ir_features.lift.abi import Access
from ir_features.lift.builder import THREAD, Value, constant, i32
from ir_features.lift.context import Context, elements
from ir_features.lift.instructions.table import lifts
from ir_features.lift.types import U32, U64
from ir_features.ptx.syntax import split_operands

_GEOMETRIES = "1d 2d 3d a1d a2d"
_EDGES = ("trap", "clamp", "zero")
_CHANNELS = ("r", "g", "b", "a")


def _target(c: Context, operand: str) -> tuple[Value, Value | None, list[str]]:
    """From `[handle, {layer, x, y}]`: the handle, the layer if there are layers, and the coordinates."""
    handle, vector = split_operands(operand.strip("[] "))
    geometry, parts = c.flag_among(_GEOMETRIES), elements(vector)
    if not c.registers.find(c.instruction.scope, handle):
        raise UnsupportedPtx("a texture or surface reference")
    layer = c.read(parts.pop(0), U32) if geometry.startswith("a") else None
    c.unit.image_accesses.append(f"'{c.instruction}'")
    return c.read(handle, U64), layer, parts[: int(geometry[-2])]


def _coordinates(c: Context, operands: list[str]) -> list[Value]:
    return [
        c.cast("fpext" if c.type.kind == "float" else "sitofp", c.read(each, c.type), "double") for each in operands
    ]


def _write_texel(c: Context, texel: Value) -> None:
    for index, target in enumerate(elements(c.operands[0])):
        c.write(target, c.load(c.types[0].llvm, c.offset(texel, 4 * index)))


def _check_plain(c: Context, operand_count: int) -> None:
    if len(c.operands) != operand_count or "|" in c.operands[0] or c.types[0].bits != 32:
        raise UnsupportedPtx("offsets, depth comparison, sparse textures and half results")


@lifts("tex", flags=f"{_GEOMETRIES} v4 base level grad")
def texture(c: Context) -> None:
    """With no mipmaps, a level or a gradient chooses nothing."""
    _check_plain(c, 2 + ("level" in c.flags) + 2 * ("grad" in c.flags))
    handle, layer, operands = _target(c, c.operands[1])
    x, y, z = [*_coordinates(c, operands), *[constant("double", 0)] * 2][:3]
    shape = i32(len(operands)), i32(c.type.kind == "float"), layer or i32(0)
    _write_texel(c, c.call("ptr", "ptx_texture", THREAD, handle, *shape, x, y, z, c.site()))


@lifts("tld4", flags=f"2d v4 {' '.join(_CHANNELS)}")
def gather(c: Context) -> None:
    _check_plain(c, 2)
    handle, _, operands = _target(c, c.operands[1])
    channel = i32(_CHANNELS.index(c.flag_among(" ".join(_CHANNELS))))
    _write_texel(c, c.call("ptr", "ptx_texture_gather", THREAD, handle, channel, *_coordinates(c, operands), c.site()))


@lifts("suld sust", "int", f"b {_GEOMETRIES} v2 v4 ca cg cs cv wb wt {' '.join(_EDGES)}")
def surface(c: Context) -> None:
    stores = c.opcode == "sust"
    data, size = elements(c.operands[stores]), c.type.bits // 8
    values = [c.read(each, c.type) for each in data] if stores else []
    handle, layer, operands = _target(c, c.operands[not stores])
    x, y, z = [*(c.read(each, U32) for each in operands), i32(0), i32(0)][:3]
    how = size * len(data), Access.STORE if stores else Access.LOAD, _EDGES.index(c.flag_among(" ".join(_EDGES)))
    pointer = c.call("ptr", "ptx_surface", THREAD, handle, x, y, layer or z, *map(i32, how), c.site())
    for index, name in enumerate(data):
        if stores:
            c.store(values[index], c.offset(pointer, index * size))
        else:
            c.write(name, c.load(c.type.llvm, c.offset(pointer, index * size)))
