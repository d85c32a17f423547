"""What a command reports in one line instead of a traceback."""

import sys
from collections.abc import Callable
from importlib.util import find_spec

from clangpass.support.errors import UsageError
from ir_features.errors import CannotEmulate
from predictor.errors import ModelError

_INTERRUPTED = 130


class TrainingError(Exception):
    """Bad input, or a tool that failed. The message names the cause."""


def require_packages(*names: str, extra: str = "train") -> None:
    if missing := [name for name in names if find_spec(name) is None]:
        raise TrainingError(f"this needs {' and '.join(missing)}; in a clone, run: pip install '.[{extra}]'")


def run_command(program: str, run: Callable[[], int | None], *, failure: int = 1, resumes: bool = True) -> int:
    """Its exit status, which is `failure` after an error."""
    try:
        return run() or 0
    except (TrainingError, UsageError, ModelError, CannotEmulate, OSError) as error:
        print(f"{program}: error: {error}", file=sys.stderr)
        return failure
    except KeyboardInterrupt:
        print(f"{program}: interrupted{'; the same command resumes' * resumes}", file=sys.stderr)
        return _INTERRUPTED
