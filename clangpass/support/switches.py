"""Variables that are on or off. Every start of the wrapper reads some, so this module imports next to nothing."""

import os


def is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip("0"))
