"""Signatures and launches to and from JSON values. The file that holds them has the format version."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import PATTERNS, Buffer, Dim, Fill, Launch, Value
from clangpass.tools.harness.layout import Image, Input, Layout, Signature, Slot
from training.kernels.launches.timed import Output, Proof, TimingLaunch

Record = dict[str, Any]


def signature_to_json(signature: Signature) -> Record:
    return asdict(signature)


def launch_to_json(launch: Launch) -> Record:
    return asdict(launch)


def timing_launch_to_json(timed: TimingLaunch) -> Record:
    return asdict(timed)


def signature_from_json(record: Record) -> Signature:
    with _reading("signature"):
        parameters, variables = (tuple(map(_input, record[group])) for group in ("parameters", "variables"))
        return Signature(record["entry"], record["name"], parameters, variables)


def launch_from_json(record: Record) -> Launch:
    with _reading("launch"):
        values = {path: _value(each) for path, each in record["values"].items()}
        buffers = {path: _buffer(each) for path, each in record["buffers"].items()}
        size, shared_bytes = _count(record["size"]), _count(record["shared_bytes"])
        return Launch(size, _dim(record["grid"]), _dim(record["block"]), shared_bytes, values, buffers)


def timing_launch_from_json(record: Record) -> TimingLaunch:
    with _reading("launch"):
        return TimingLaunch(
            launch_from_json(record["launch"]),
            Proof(**record["proof"]),
            Output(record["output"]),
            bool(record["needs_fresh_inputs"]),
            tuple(record["written"]),
            _count(record["touched_bytes"]),
            _count(record["estimated_ns"]),
        )


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UsageError(f"the record of a {what} is damaged: it lacks {error}") from None
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise UsageError(f"the record of a {what} is damaged: {error}") from None


def _input(record: Record) -> Input:
    return Input(record["name"], record["symbol"], _layout(record["layout"]))


def _layout(record: Record) -> Layout:
    return Layout(_count(record["size"]), _count(record["alignment"]), tuple(map(_slot, record["slots"])))


def _slot(record: Record) -> Slot:
    repeats = tuple((_count(length), _count(stride)) for length, stride in record["repeats"])
    target = record["target"] and _layout(record["target"])
    image = record["image"] and Image(**record["image"] | {"extent": _dim(record["image"]["extent"])})
    return Slot(record["path"], record["type"], _count(record["offset"]), repeats, target, image)


def _buffer(record: Record) -> Buffer:
    count = None if record["count"] is None else _count(record["count"])
    return Buffer(count, _count(record["before"]), _count(record["stride"]))


def _value(record: Any) -> Value:
    if not isinstance(record, dict):
        return _number(record)
    if record["fill"] not in PATTERNS:
        raise ValueError(f"{record['fill']!r} is not a fill")
    return Fill(record["fill"], *(_number(record[key]) for key in ("low", "high", "step")))


def _dim(record: Any) -> Dim:
    x, y, z = map(_count, record)
    return x, y, z


def _number(value: Any) -> float:
    if not isinstance(value, int | float):
        raise ValueError(f"{value!r} is not a number")
    return value


def _count(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"{value!r} is not a count")
    return value
