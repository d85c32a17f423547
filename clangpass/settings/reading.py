"""Checks a configuration's text. An error names its line, and the nearest valid spelling."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from typing import Any, NoReturn

from clangpass.records.variant import FACTORS, LAYOUTS, REMAP, STRATEGIES, Variant
from clangpass.settings.values import FORMAT_VERSION, VERBOSITIES, Config, MissingFile, Selection
from clangpass.support.errors import UsageError
from predictor.candidates import CANDIDATES
from predictor.gpus import GPUS

Key = tuple[str, ...]
KEYS = (
    *("version", "include", "exclude", "include-kernels", "exclude-kernels"),
    *("pin", "profile", "model", "gpu", "verbosity"),
)
_PLACE = re.compile(r" \(at (?:line ([0-9]+), column ([0-9]+)|end of document)\)$")
_MAX_PROBES = 50


def parse_config(text: str, path: str, table: Key) -> Config | None:
    """None if the text has no such table."""
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise UsageError(f"{path}: its values are nested too deeply") from None
    except ValueError as error:
        place = _PLACE.search(str(error))
        line = place[1] if place and place[1] else text.rstrip().count("\n") + 1
        cause = _PLACE.sub("", str(error)) + _odd_letter(text, place)
        raise UsageError(f"{path}:{line}: this is not TOML: {cause}") from None
    values = _at(document, table)
    return None if values is None else _Reader(text, path, table, values).config()


class _Reader:
    def __init__(self, text: str, path: str, table: Key, values: Any) -> None:
        self._text, self._path, self._table, self._values = text, path, table, values
        self._folder = os.path.dirname(os.path.abspath(path))

    def config(self) -> Config:
        values = self._values
        if not isinstance(values, dict):
            self._fail((), "tool.clangpass must be a table")
        if (version := values.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
            self._fail(("version",), _wrong_version(version))
        for key in (each for each in values if each not in KEYS):
            self._fail((key,), f"unknown key {key!r}{_advice(key, KEYS)}")
        include, exclude = self._texts("include"), self._texts("exclude") or ()
        selection = Selection(
            self._folder if include is not None or exclude else "",
            include,
            exclude,
            self._texts("include-kernels"),
            self._texts("exclude-kernels") or (),
            self._pins(),
        )
        verbosity = values.get("verbosity", Config.verbosity)
        if verbosity not in VERBOSITIES:
            self._fail(("verbosity",), f"bad verbosity {verbosity!r}{_advice(str(verbosity), VERBOSITIES)}")
        profile = "off" if values.get("profile") == "off" else self._file("profile")
        gpus = tuple(dict.fromkeys(map(self._gpu, self._texts("gpu") or ())))
        return Config(selection, profile, self._file("model"), gpus, verbosity)

    def _texts(self, key: str) -> tuple[str, ...] | None:
        if key not in self._values:
            return None
        value = self._values[key]
        items = value if isinstance(value, list) else [value]
        for item in (each for each in items if not isinstance(each, str) or not each.strip() or "\0" in each):
            self._fail((key,), f"{key} takes a string or a list of strings, not {item!r}")
        return tuple(each.strip() for each in items)

    def _file(self, key: str) -> str | None:
        if key not in self._values:
            return None
        if not isinstance(name := self._values[key], str) or not name or "\0" in name:
            self._fail((key,), f"{key} takes the path of a file, not {name!r}")
        path = os.path.join(self._folder, os.path.expanduser(name))
        if not os.path.isfile(path):
            folder = os.path.dirname(path)
            names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
            known = [os.path.join(os.path.dirname(name), each) for each in names] + ["off"] * (key == "profile")
            message = f"the {key} {name!r} is not a file{_advice(name, known, lists=False)}"
            raise MissingFile(f"{self._place((key,))}: {message}", path)
        return path

    def _pins(self) -> tuple[tuple[str, Variant], ...]:
        pins = self._values.get("pin", {})
        if not isinstance(pins, dict):
            self._fail(("pin",), 'pin is a table, with lines such as saxpy = "block:4"')
        return tuple((name, self._variant(name, str(text))) for name, text in pins.items())

    def _variant(self, name: str, text: str) -> Variant:
        if name in KEYS and not text.startswith((*STRATEGIES, REMAP)):
            self._fail(("pin", name), f"{name} stands in the table pin; move it above that table's heading")
        try:
            return Variant.parse(text)
        except UsageError as error:
            plain = [*(f"{strategy}:{factor}" for strategy in STRATEGIES for factor in FACTORS), *CANDIDATES]
            known = [*plain, *(f"{each},{layout}" for each in plain for layout in LAYOUTS)]
            self._fail(("pin", name), f"{error}{_advice(text, known, lists=False)}")

    def _gpu(self, name: str) -> str:
        """The first card of an architecture stands for it."""
        known = {f"sm_{gpu.sm}": gpu.name for gpu in reversed(GPUS)} | {gpu.name: gpu.name for gpu in GPUS}
        if not (found := next((card for each, card in known.items() if each.lower() == name.lower()), None)):
            self._fail(("gpu",), f"unknown GPU {name!r}{_advice(name, known)}", name)
        return found

    def _fail(self, key: Key, message: str, item: str = "") -> NoReturn:
        raise UsageError(f"{self._place(key, item)}: {message}")

    def _place(self, key: Key, item: str = "") -> str:
        offset = _offset_of(self._text, (*self._table, *key))
        line = self._text.count("\n", 0, max(offset, self._text.find(item, offset))) + 1
        return f"{self._path}:{line}"


def _odd_letter(text: str, place: re.Match[str] | None) -> str:
    """Word processors and web pages leave curled quotes and spaces that look like plain ones."""
    letter = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place and place[1] else ""
    return "" if letter.isascii() else f"; column {place and place[2]} has a {unicodedata.name(letter, repr(letter))}"


def _wrong_version(version: object) -> str:
    if type(version) is int:
        return f"its version is {version}, and this clangpass reads version {FORMAT_VERSION}"
    fault = "is in quotes, which make it text" if isinstance(version, str) else "is not a whole number"
    return f"version {fault}; it is the number of this file's format, so write version = {FORMAT_VERSION}"


def _at(value: Any, key: Key) -> Any:
    for name in key:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _offset_of(text: str, key: Key) -> int:
    """tomllib keeps no places. The key stands where changing its spelling makes a key of the new spelling."""
    mentions = re.finditer(rf"""(?<![\w-]){re.escape(key[-1])}(?=["']?[ \t]*[]=.])""", text)
    for _, mention in zip(range(_MAX_PROBES), mentions, strict=False):
        try:
            changed = tomllib.loads(f"{text[: mention.end()]}_probe{text[mention.end() :]}")
        except ValueError:
            continue
        if _at(changed, (*key[:-1], f"{key[-1]}_probe")) is not None:
            return mention.start()
    return max(text.find(key[-1]), 0)


def _advice(wrong: str, valid: Iterable[str], *, lists: bool = True) -> str:
    from difflib import get_close_matches

    spellings = {each.lower(): each for each in valid}
    if nearest := get_close_matches(wrong.lower()[:200], spellings, 1):
        return f"; did you mean {spellings[nearest[0]]!r}?"
    return f"; expected one of {', '.join(spellings.values())}" if lists else ""
