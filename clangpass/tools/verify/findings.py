"""Turns the emulator's record of a launch, which has addresses and bytes, into elements, values and lines."""

import bisect
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from clangpass.tools.harness.layout import POINTER, Layout, Slot
from clangpass.tools.harness.probe import source_line
from clangpass.tools.harness.signatures import split_name
from clangpass.tools.verify.report import Access, Difference, Finding, Race, Side, Verdict
from ir_features.symbols import demangle

Record = Mapping[str, Any]
Namer = Callable[[Record, Record | None], tuple[int, Layout]]
"""From a place, and an access to it: the address of its buffer's element 0, and the layout of an element."""

_VERDICTS = {
    "same": Verdict.VERIFIED,
    "reordered": Verdict.VERIFIED,
    "order": Verdict.ORDER_DEPENDENT,
    "race": Verdict.RACE,
    "unset": Verdict.UNINITIALISED,
    "fault": Verdict.FAULTS,
    "differs": Verdict.DIFFERS,
}
_WINDOW_BYTES = 8
_MEMORY_KINDS = {0: "device allocation", 1: "pinned allocation", 2: "managed allocation", 3: "registered range"}
_PTX_TYPE = re.compile(r"\.([bsuf])(8|16|32|64) ")
_C_TYPES = {
    "float": "float32",
    "double": "float64",
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "unsigned char": "uint8",
    "unsigned int": "uint32",
    "unsigned long long": "uint64",
}


def launch_text(grid: list[int] | tuple[int, ...], block: list[int] | tuple[int, ...]) -> str:
    def extents(sizes: list[int] | tuple[int, ...]) -> str:
        return re.sub(r"^\((\d+)\)$", r"\1", re.sub(r"(, 1)+\)", ")", str(tuple(sizes))))

    return f"<<<{extents(grid)}, {extents(block)}>>>"


def finding_of(record: Record, launch: str, namer: Namer) -> Finding:
    verdict = _VERDICTS[record["verdict"]]
    if verdict is Verdict.VERIFIED and not record["changed_bytes"] and not record["printed"]:
        return Finding(Verdict.NOT_EXERCISED, launch, message="it wrote nothing new")
    return Finding(
        verdict,
        launch,
        record.get("order"),
        one_line(record["message"]) if "message" in record else None,
        _difference(record["difference"], namer) if "difference" in record else None,
        race_of(record["race"], namer) if "race" in record else None,
        is_reordered=record["verdict"] == "reordered",
        threads_alike=record["threads_alike"],
    )


def one_line(message: str) -> str:
    return " ".join(message.split())


def race_of(race: Record, namer: Namer) -> Race:
    element = _locate(race["place"], race["later"], namer)[0] if "place" in race else "shared memory"
    return Race(element, _access(race["earlier"]), _access(race["later"]))


def _access(access: Record) -> Access:
    file, line = source_line(access["site"]) or (None, None)
    return Access(access["access"], file and short_path(file), line, access["block"], access["thread"])


def short_path(file: str) -> str:
    relative = os.path.relpath(file)
    return os.path.normpath(file) if relative.startswith("..") else relative


def _difference(difference: Record, namer: Namer) -> Difference:
    sides = difference["original"], difference["twin"]
    if "place" not in difference:
        original, twin = (Side(repr(each["printed"]) if each["printed"] else "nothing", None, None) for each in sides)
        return Difference("printf", None, "printed text", original, twin)
    store = sides[0].get("store") or sides[1].get("store")
    element, index, slot, address = _locate(difference["place"], store, namer)
    original, twin = (_side(each, slot, address % _WINDOW_BYTES) for each in sides)
    return Difference(slot.path.partition("[]")[0].strip("()"), index, element, original, twin)


def _locate(place: Record, access: Record | None, namer: Namer) -> tuple[str, int, Slot, int]:
    """The number that holds a byte: its spelling, its index in the buffer, its slot and its address."""
    origin, layout = namer(place, access)
    index, offset = divmod(place["address"] - origin, layout.size)
    slot = next((each for each in layout.slots if each.covers(offset)), None)
    if not slot:
        name = layout.slots[0].path.partition("[]")[0] if layout.slots else "buffer"
        byte = place["address"] - origin
        return f"byte {byte} of {name}", byte, Slot(name, "uint8"), place["address"]
    indices, offset = [index], offset - slot.offset
    for _, stride in slot.repeats:
        indices.append(offset // stride)
        offset %= stride
    # A variable is one element, and the rows of a table of pointers lie in one buffer.
    *heads, tail = slot.path.split("[]")
    indices = indices[-len(heads) :] if heads else []
    subscripts = ["[]"] * (len(heads) - len(indices)) + [f"[{each}]" for each in indices]
    element = "".join(head + subscript for head, subscript in zip(heads, subscripts, strict=True)) + tail
    return element, indices[0] if indices else 0, slot, place["address"] - offset


def _side(side: Record, slot: Slot, offset: int) -> Side:
    data = bytes.fromhex(side["bytes"])[offset : offset + slot.size].ljust(slot.size, b"\0")
    bits = f"0x{data[::-1].hex()}"
    if slot.type == "bfloat16":
        value = str(np.frombuffer(b"\0\0" + data, np.float32)[0])
    else:
        value = bits if slot.type == POINTER else str(np.frombuffer(data, slot.type)[0])
    return Side(value, bits, _access(side["store"]) if "store" in side else None)


def plain_bytes(place: Record) -> tuple[int, Layout]:
    return place["start"], Layout(1, 1, (Slot(f"(bytes of {demangle(place.get('variable', 'memory'))})[]", "uint8"),))


def untyped_buffer(record: Record, place: Record, access: Record | None) -> tuple[int, Layout]:
    """With no source at hand, a buffer goes by the argument that points into it, and has the type of an access."""
    origin, name = place["start"], f"{_MEMORY_KINDS.get(place['kind'], 'allocation')} {place['number']}"
    pointee = ""
    if "variable" in place:
        name = demangle(place["variable"])
    elif "pointer" in place:
        index = bisect.bisect_right(record["parameter_offsets"], place["parameter_offset"]) - 1
        origin, name = place["pointer"], f"argument {index + 1}"
        types = split_name(record["kernel"])[1].strip("()").split(", ")
        pointee = types[index].removesuffix("*") if len(types) == len(record["parameter_offsets"]) else ""
    match = _PTX_TYPE.search(access["site"]) if access else None
    stored = f"{'float' if match[1] == 'f' else 'int'}{match[2]}" if match else "uint8"
    slot = Slot(f"({name})[]" if " " in name else f"{name}[]", _C_TYPES.get(pointee, stored))
    return origin, Layout(slot.size, slot.size, (slot,))
