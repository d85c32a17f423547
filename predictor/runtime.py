"""Opens models with onnxruntime, without its telemetry. Nothing else may import it.

As it loads, it writes a device id to the user's home and starts an uploader, unless a variable says not to. It reads
the variable only then, so the compilers and programs that we start get the user's own environment.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from predictor.errors import ModelError
from predictor.metadata import is_intact

__all__ = ["onnxruntime", "open_model"]

MAX_BYTES = 64 * 2**20
_Description = TypeVar("_Description")
_LOG_FATAL_ONLY = 4
_SWITCH = "ORT_DISABLE_TELEMETRY"
_users_value = os.environ.get(_SWITCH)
os.environ[_SWITCH] = "1"
try:
    import onnxruntime  # noqa: TID251
finally:
    if _users_value is None:
        del os.environ[_SWITCH]
    else:
        os.environ[_SWITCH] = _users_value


def open_model(
    path: Path, kind: str, describe: Callable[[onnxruntime.InferenceSession], _Description]
) -> tuple[_Description, onnxruntime.InferenceSession]:
    """`describe` reads what the file says of itself, and raises ModelError if it is not of that kind."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ModelError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        description = describe(session := _session(content))
        if not is_intact(content):
            raise ModelError("it is damaged, or was changed after its export: its checksum is wrong")
    except (OSError, ModelError) as error:
        raise ModelError(f"cannot use the {kind} {path}: {getattr(error, 'strerror', error)}") from None
    return description, session


def _session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # A parallel build runs many compilers at once; a thread pool in each would only contend.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no common base
        raise ModelError(f"it is damaged, or not an ONNX file ({' '.join(str(error).split())})") from None
