"""Reads and writes `NAME.harness.toml`, in which users settle any part of a harness.

docs/reference/files.md has the format.
"""

import difflib
import json
import math
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from clangpass.support.errors import UsageError
from clangpass.support.files import read_text
from clangpass.tools.harness.expressions import Formula, evaluate
from clangpass.tools.harness.harness import PATTERNS, Buffer, Dim, Fill, Harness, Value, names_at
from clangpass.tools.harness.layout import POINTER, Signature

FORMAT = 1
SUFFIX = ".harness.toml"
_MAX_BYTES = 2**20
_KEYS = ("name", "sizes", "blocks", "grid", "shared_bytes", "values", "buffers")
_INTEGER_SUFFIX = re.compile(r"(?<=[0-9])u?l*(?=[,>])")  # the demangler writes 128u
_SAMPLE_NAMES = names_at(1000, (16, 8, 2))


@dataclass(frozen=True)
class Override:
    name: str
    harness: Harness
    origin: str

    def select(self, signatures: list[Signature]) -> list[Signature]:
        """The kernels that it is for. Of overloads, those that have all the values and buffers that it names."""
        named = [each for each in signatures if is_called(each.name, self.name)]
        if not named:
            names = ", ".join(dict.fromkeys(each.name for each in signatures))
            raise UsageError(f"{self.origin}: there is no such kernel; there are: {names or 'none'}")
        misfits = [self._misfit(each) for each in named]
        if all(misfits):
            raise UsageError(f"{self.origin}: {misfits[0]}")
        return [each for each, misfit in zip(named, misfits, strict=True) if not misfit]

    def _misfit(self, signature: Signature) -> str | None:
        slots = signature.slots
        try:
            _check_keys(self.harness.values, [path for path, slot in slots.items() if slot.type != POINTER], "value")
            _check_keys(self.harness.buffers, [path for path, slot in slots.items() if slot.target], "buffer")
        except UsageError as error:
            return str(error)
        for path, value in self.harness.values.items():
            if isinstance(value, float) and not (slots[path].is_real or slots[path].image) and not value.is_integer():
                return f"{path} is an integer, and cannot be {value}"
        return None


def is_called(name: str, wanted: str) -> bool:
    """`wanted` may leave out namespaces and template arguments."""
    full, short = (_INTEGER_SUFFIX.sub("", each).replace(" ", "") for each in (name, wanted))
    return f"::{full if '<' in short else full.partition('<')[0]}".endswith(f"::{short}")


def side_file_of(source: Path) -> Path:
    return source.with_suffix(SUFFIX)


def read_side_file(path: Path) -> list[Override]:
    text = read_text(path, _MAX_BYTES)
    try:
        document = tomllib.loads(text)
        _check_keys(document, ("format", "kernel"), "key")
        if isinstance(document.get("format"), str):
            raise UsageError(f"its format is in quotes, which make it text; write `format = {FORMAT}`")
        # It is empty while `--print-harness` is being redirected into it.
        if document and document.get("format") != FORMAT:
            raise UsageError(f"it must begin with `format = {FORMAT}`, the only format that this version reads")
        tables = _typed(document.get("kernel", []), list, "kernel", "tables that begin with [[kernel]]")
    except (tomllib.TOMLDecodeError, RecursionError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None
    return [_override(table, path, number) for number, table in enumerate(tables, 1)]


def _override(table: Any, path: Path, number: int) -> Override:
    origin = f"{path}: kernel {number}"
    try:
        name = _typed(_typed(table, dict, "it", "a table").get("name"), str, "name", "the kernel's name, in quotes")
        origin = f"{path}: kernel '{name}'"
        _check_keys(table, _KEYS, "key")
        sizes = tuple(_count(each, "a size") for each in _typed(table.get("sizes", []), list, "sizes", "a list"))
        blocks = tuple(_block(each) for each in _typed(table.get("blocks", []), list, "blocks", "a list"))
        if len(set(blocks)) < len(blocks):
            raise UsageError("a block shape is listed twice; one of two dimensions is written as blocks = [[16, 16]]")
        grid = None
        if "grid" in table:
            x, y, z = (_formula(each, "grid") for each in _three(table["grid"], "grid"))
            grid = (x, y, z)
        shared = _formula(table["shared_bytes"], "shared_bytes") if "shared_bytes" in table else None
        values = {path: _value(path, each) for path, each in _table(table, "values").items()}
        buffers = {path: _buffer(path, each) for path, each in _table(table, "buffers").items()}
    except UsageError as error:
        raise UsageError(f"{origin}: {error}") from None
    return Override(name, Harness(sizes, blocks, grid, shared, values, buffers), origin)


def _typed(value: Any, kind: type, what: str, expected: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"{what} must be {expected}" + ("" if value is None else f", not {value!r}"))
    return value


def _table(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    return dict(_typed(table.get(key, {}), dict, key, "a table"))


def _check_keys(table: Mapping[str, object], known: Collection[str], what: str) -> None:
    for key in (each for each in table if each not in known):
        close = difflib.get_close_matches(key, known, 1) or [each for each in known if each.startswith(key)]
        hint = f'did you mean "{close[0]}"?' if close else f"there are: {', '.join(known) or 'none'}"
        raise UsageError(f"there is no {what} '{key}'; {hint}")


def _count(value: Any, what: str) -> int:
    if type(value) is not int or not 0 < value < 2**31:
        raise UsageError(f"{what} must be a whole number from 1 to 2**31-1, not {value!r}")
    return value


def _three(value: Any, what: str) -> list[Any]:
    parts = value if isinstance(value, list) else [value]
    if not 0 < len(parts) <= 3:
        raise UsageError(f"{what} must have one to three extents, not {value!r}")
    return [*parts, 1, 1][:3]


def _block(value: Any) -> Dim:
    x, y, z = (_count(each, "a block's extent") for each in _three(value, "a block"))
    if x * y * z > 1024:
        raise UsageError(f"the block {value} has more than 1024 threads")
    return x, y, z


def _formula(value: Any, what: str) -> Formula:
    if not isinstance(value, int | float | str):
        raise UsageError(f"{what} must be a number, or a formula in quotes, not {value!r}")
    evaluate(value, _SAMPLE_NAMES)
    return int(value) if isinstance(value, bool) else value


def _value(path: str, value: Any) -> Value:
    if not isinstance(value, dict):
        return _formula(value, path)
    _check_keys(value, list(asdict(Fill())), f"key in {path} (put a path with a dot in quotes):")
    pattern = value.get("fill", "random")
    if pattern not in PATTERNS:
        raise UsageError(f"the fill of {path} must be one of {', '.join(PATTERNS)}, not {pattern!r}")
    return Fill(pattern, **{key: _formula(each, f"{key} of {path}") for key, each in value.items() if key != "fill"})


def _buffer(path: str, value: Any) -> Buffer:
    table = value if isinstance(value, dict) else {"count": value}
    _check_keys(table, list(asdict(Buffer())), f"key in {path} (put a path with a dot in quotes):")
    return Buffer(**{key: _formula(each, f"{key} of {path}") for key, each in table.items()})


def as_table(name: str, harness: Harness) -> dict[str, Any]:
    """For TOML or JSON."""
    values = {path: _fill_table(each) if isinstance(each, Fill) else each for path, each in harness.values.items()}
    buffers = {
        path: {key: number for key, number in asdict(each).items() if number or (key, number) == ("count", 0)}
        for path, each in harness.buffers.items()
    }
    parts = (name, harness.sizes, harness.blocks, harness.grid, harness.shared_bytes, values, buffers)
    return dict(zip(_KEYS, parts, strict=True))


def _fill_table(fill: Fill) -> dict[str, Any]:
    return {key: value for key, value in asdict(fill).items() if key != ("step" if fill.fill == "random" else "high")}


def side_file_text(tables: list[dict[str, Any]]) -> str:
    return "\n".join([f"format = {FORMAT}", *(line for table in tables for line in _lines(table)), ""])


def _lines(table: dict[str, Any]) -> Iterator[str]:
    yield "\n[[kernel]]"
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (f"{key}.{_key(path)} = {_toml(each)}" for path, each in value.items())
        else:
            yield f"{key} = {_toml(value)}"


def _key(path: str) -> str:
    return path if path.isidentifier() and path.isascii() else json.dumps(path, ensure_ascii=False)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    return (
        str(value) if isinstance(value, float) and not math.isfinite(value) else json.dumps(value, ensure_ascii=False)
    )
