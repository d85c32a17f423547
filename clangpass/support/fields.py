"""Takes typed values out of parsed JSON, and names the field that is wrong."""

from typing import Any, TypeVar

from clangpass.support.errors import UsageError

T = TypeVar("T")
_KINDS: dict[type, str] = {str: "text", dict: "an object", list: "a list"}


class Damaged(Exception):
    """The message names a field. The reader adds the file."""


class Fields:
    def __init__(self, value: object, place: str = "") -> None:
        if not isinstance(value, dict):
            raise Damaged(f"{place or 'it'} is not a JSON object")
        self.values: dict[str, Any] = value
        self._place = place

    def path(self, name: str) -> str:
        return f"{self._place}.{name}" if self._place else name

    def get(self, name: str, kind: type[T]) -> T:
        value = self.values.get(name)
        if not isinstance(value, kind):
            raise self.wrong(name, _KINDS[kind])
        return value

    def whole(self, name: str, least: int = 0, most: int = 2**63) -> int:
        value = self.values.get(name)
        if type(value) is not int or not least <= value <= most:
            raise self.wrong(name, f"a whole number from {least} to {most}{_unquoted(value)}")
        return value

    def positive(self, name: str) -> float:
        value = self.values.get(name)
        if not isinstance(value, int | float) or not 1e-30 < value < 1e30:
            raise self.wrong(name, f"a positive number{_unquoted(value)}")
        return float(value)

    def triple(self, name: str, most: int) -> tuple[int, int, int]:
        sizes = self.get(name, list)
        if len(sizes) != 3 or not all(type(each) is int and 1 <= each <= most for each in sizes):
            raise self.wrong(name, f"three whole numbers from 1 to {most}")
        return sizes[0], sizes[1], sizes[2]

    def texts(self, name: str) -> list[str]:
        values = self.get(name, list)
        if not all(isinstance(each, str) for each in values):
            raise self.wrong(name, "a list of texts")
        return values

    def part(self, name: str) -> "Fields":
        return Fields(self.get(name, dict), self.path(name))

    def parts(self, name: str) -> list["Fields"]:
        return [Fields(each, f"{self.path(name)}[{index}]") for index, each in enumerate(self.get(name, list))]

    def wrong(self, name: str, expected: str) -> Damaged:
        return Damaged(f"{self.path(name)} {'must be ' + expected if name in self.values else 'is missing'}")

    def require_format(self, ours: int, file: object) -> None:
        if type(given := self.values.get("format")) is not int:
            raise self.wrong("format", f"a whole number such as {ours}{_unquoted(given)}")
        if (found := self.whole("format", 1)) > ours:
            raise UsageError(f"{file} has format {found}, and this clangpass reads up to {ours}; upgrade clangpass")


def _unquoted(value: object) -> str:
    return ", written without quotes" if isinstance(value, str) and value[:1].isdigit() else ""
