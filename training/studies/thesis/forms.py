"""The forms of coarsened code that the main experiment compares."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from clangpass.records.variant import FACTORS, STRATEGIES, Strategy, Variant

Factors = tuple[int, int]
PLAIN: Factors = (1, 1)
ALONG_X: tuple[Factors, ...] = tuple((x, 1) for x in FACTORS)
ALONG_BOTH: tuple[Factors, ...] = tuple(product(FACTORS, FACTORS))


@dataclass(frozen=True)
class Form:
    title: str
    layout: str | None = None
    flags: tuple[str, ...] = ()
    """For the original and its twins alike."""

    def variant(self, strategy: Strategy, factors: Factors) -> str:
        thread, block = (factors, PLAIN) if strategy == "thread" else (PLAIN, factors)
        return str(Variant(thread, block, self.layout))

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(self.variant(strategy, factors) for strategy in STRATEGIES for factors in ALONG_BOTH[1:])


GENERATOR = "generator"
# nvcc's own -O0 reaches only the host compiler, and the wrapper leaves -G builds alone.
FORMS: Mapping[str, Form] = {
    "loop-O0": Form("The thesis's loop, with device code unoptimised", "loop", ("-Xcicc", "-O0", "-Xptxas", "-O0")),
    "loop": Form("The thesis's loop, with device code optimised", "loop"),
    GENERATOR: Form("The generator, with device code optimised"),
}
DEFAULT_FORMS = ("loop-O0", GENERATOR)
