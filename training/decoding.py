"""Turns JSON values back into the typed records that `asdict` or `vars` made them from."""

import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def decoded(kind: type[T], value: Any) -> T:
    """Raises ValueError, which names what does not fit."""
    try:
        record: T = _decoder(cast(Hashable, kind))(value)
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from None
    except (TypeError, AttributeError, RecursionError) as error:
        raise ValueError(error) from None
    return record


@functools.cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    """Those of its parts are looked up late, since a type may hold itself."""
    origin, parts = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(kind, type):
        hints = get_type_hints(kind)
        return lambda value: kind(**{name: _decoder(hint)(value[name]) for name, hint in hints.items()})
    if hasattr(kind, "_fields"):
        in_order = _decoder(tuple[*get_type_hints(kind).values()])  # type: ignore[misc]
        return lambda value: kind(*in_order(value))
    if origin is list or parts[-1:] == (...,):
        return lambda value: origin(map(_decoder(parts[0]), _of_type(list, value)))
    if origin is tuple:
        return lambda value: tuple(_decoder(part)(each) for part, each in zip(parts, value, strict=True))
    if origin in (dict, Mapping):  # JSON's keys are text
        return lambda value: {parts[0](key): _decoder(parts[1])(each) for key, each in value.items()}
    if origin is Literal:
        return lambda value: value if value in parts else _misfit(value, " or ".join(parts))
    if origin is UnionType or NoneType in parts:  # of plain values, and at most one kind of record
        plain = tuple(each for each in parts if each in (int, float, str, NoneType))
        other = next((each for each in parts if each not in plain), parts[0])
        return lambda value: value if isinstance(value, plain) else _decoder(other)(value)
    return kind if issubclass(kind, Enum) else functools.partial(_of_type, kind)


def _of_type(kind: type, value: Any) -> Any:
    return value if type(value) is kind or (kind is float and type(value) is int) else _misfit(value, kind.__name__)


def _misfit(value: object, wanted: str) -> None:
    raise ValueError(f"{value!r:.40} is not {wanted}")
