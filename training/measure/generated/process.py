"""The timer's process. timer/main.cu lists its commands."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ir_features.emulator.run import emulation
from training.kernels.compiler import environment
from training.kernels.generator.kernel import Argument, Array, Contents, Shape
from training.measure.generated.plan import Launch
from training.measure.generated.supervision import Supervised, TimerFailed

_PATIENCE_SECONDS = 15.0
_START_PATIENCE_SECONDS = 120.0


class Checked(NamedTuple):
    shape: tuple[Shape, Shape]  # the grid and block that really ran
    registers: int
    local_bytes: int
    checksum: int


class Timer:
    def __init__(self, program: Path, memory: int, *, is_emulated: bool) -> None:
        self._program, self._memory, self._is_emulated = program, memory, is_emulated
        self.patience = _START_PATIENCE_SECONDS if is_emulated else _PATIENCE_SECONDS
        self._process: Supervised | None = None
        self._resources = ExitStack()
        self._loaded: Path | None = None

    def describe(self) -> dict[str, Any]:
        return dict(self._ask("describe"))

    def load(self, library: Path, picks: int) -> None:
        if self._loaded != library:
            self._ask("load", picks, library)
            self._loaded = library

    def prepare(self, position: int, launch: Launch) -> None:
        self._ask("prepare", position, *launch.grid, *launch.block, *map(_spelled, launch.arguments))

    def check(self, picks: Sequence[int]) -> list[Checked]:
        return [Checked(((gx, gy), (bx, by)), *rest) for gx, gy, bx, by, *rest in self._ask("check", *picks)]

    def time(self, picks: Sequence[int], repeats: int) -> list[float]:
        return list(self._ask("time", repeats, *picks))

    def close(self) -> None:
        self._resources.close()
        self._process = self._loaded = None

    def _ask(self, *words: object) -> Any:
        try:
            return (self._process or self._start()).exchange(" ".join(map(str, words)), self.patience)
        except TimerFailed:
            self.close()
            raise

    def _start(self) -> Supervised:
        command, variables = [str(self._program)], environment({"CLANGPASS_GRAPHS": "1"})
        if self._is_emulated:
            emulated = self._resources.enter_context(emulation(command, env=variables))
            command, variables = emulated.command, emulated.environment
        self._process = self._resources.enter_context(closing(Supervised(command, variables)))
        self._process.exchange(f"reserve {self._memory}", _START_PATIENCE_SECONDS)
        return self._process


def _spelled(argument: Argument) -> str:
    if not isinstance(argument, Array):
        return f"number {argument if isinstance(argument, int) else 0}"
    element, contents = argument.element.replace(" ", "_"), get_args(Contents).index(argument.contents)
    return f"array {element} {contents} {argument.length} {argument.limit} {int(argument.is_output)}"
