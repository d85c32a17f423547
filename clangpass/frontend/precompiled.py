"""Parses the toolkit's headers once for all files. They are most of a small file's text."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clang import cindex

from clangpass.frontend import gcc_dialect
from clangpass.support.cache.keys import content_key, key_of, library_key
from clangpass.support.cache.store import HEADERS

Errors = list[tuple[int, str]]
"""Offsets and messages."""

_TYPICAL_BYTES = 3 * 10**6
_TRUSTING = ["-Xclang", "-fno-validate-pch", "-Xclang", "-fallow-pch-with-compiler-errors"]


def parse(text: bytes, prefix_length: int, arguments: list[str]) -> tuple[Any, Errors]:
    """The prefix is a file of its own, and blanks take its place, so that offsets are those in `text`."""
    with _header(text[:prefix_length], arguments) as header, suppress(cindex.TranslationUnitLoadError):
        if header:
            path, errors = header
            rest = text[prefix_length:].rjust(len(text))
            unit = _parse("unit.cpp", rest, [*arguments, *_TRUSTING, "-include-pch", path])
            return unit, errors + _errors(unit)
    unit = _parse("unit.cpp", text, arguments)
    return unit, _errors(unit)


@contextmanager
def _header(prefix: bytes, arguments: list[str]) -> Iterator[tuple[str, Errors] | None]:
    """A private copy, which no other process can evict."""
    if not prefix or HEADERS.room < _TYPICAL_BYTES:
        yield None
        return
    key = key_of(library_key("clang"), content_key(__file__), content_key(gcc_dialect.HEADER), arguments, prefix)
    with tempfile.TemporaryDirectory(prefix="clangpass-") as folder:
        path = Path(folder, "prefix.pch")
        try:
            errors = _restore(key, path)
            found = (str(path), _precompile(key, path, prefix, arguments) if errors is None else errors)
        except (OSError, cindex.TranslationUnitSaveError):
            found = None
        yield found


def _restore(key: str, path: Path) -> Errors | None:
    if not (entry := HEADERS.get(key)):
        return None
    listed, _, content = entry.partition(b"\n")
    path.write_bytes(content)
    return [(offset, message) for offset, message in json.loads(listed)]


def _precompile(key: str, path: Path, prefix: bytes, arguments: list[str]) -> Errors:
    arguments = [*arguments, "-Xclang", "-fpch-instantiate-templates"]
    unit = _parse("/clangpass/prefix.h", prefix, arguments, cindex.TranslationUnit.PARSE_INCOMPLETE)
    unit.save(str(path))
    errors = _errors(unit)
    HEADERS.put(key, json.dumps(errors).encode() + b"\n" + path.read_bytes())
    return errors


def _parse(name: str, text: bytes, arguments: list[str], options: int = 0) -> Any:
    return cindex.Index.create(excludeDecls=True).parse(name, arguments, [(name, text)], options)


def _errors(unit: Any) -> Errors:
    found = (each for each in unit.diagnostics if each.severity >= cindex.Diagnostic.Error)
    return [(each.location.offset, str(each.spelling)) for each in found]
