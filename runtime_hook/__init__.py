"""The C++ that goes into a user's program."""

from pathlib import Path

_FOLDER = Path(__file__).parent
LAUNCH_HEADERS = [
    _FOLDER / f"{name}.h"
    for name in (
        "tables",
        "errors",
        "devices",
        "driver",
        "attributes",
        "chart",
        "remapping",
        "loading",
        "choice",
        "summary",
        "log",
        "launch",
    )
]
TUNING_HEADERS = [_FOLDER / "tuning" / name for name in ("record.h", "stopwatch.h", "rota.h")]


def launch_code(*, is_tuning: bool) -> str:
    return "\n".join(each.read_text() for each in (*LAUNCH_HEADERS, *(TUNING_HEADERS if is_tuning else ())))
