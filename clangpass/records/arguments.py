"""Where a value lies among a launch's arguments."""

from typing import NamedTuple


class Argument(NamedTuple):
    """All of one, or a member of it, such as a lambda's capture."""

    parameter: int
    offset: int
    size: int
