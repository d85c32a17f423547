"""Every wait of a run ends with its budget."""

import time


class OutOfTime(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def at_most(self, seconds: float) -> float:
        self.check()
        return min(seconds, self.left)

    def check(self) -> None:
        if not self.left:
            raise OutOfTime
