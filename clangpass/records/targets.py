"""The GPUs that can run what a command builds."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from predictor.gpus import COMMON, REPRESENTATIVES, Gpu, nearest_relative

_CODE = re.compile(r"(sm|compute)_([0-9]+)([a-z]?)")
_SHARE_OF_OTHERS = 0.3


class Targets(NamedTuple):
    gpus: tuple[Gpu, ...]
    """One card for each architecture. Those that the build names come first."""
    named: int
    assembler: tuple[str, ...] = ()
    """ptxas with the build's options, to judge PTX that the build leaves to the driver."""

    @classmethod
    def of(cls, codes: Iterable[str]) -> "Targets":
        """`codes` are what the build embeds, such as `sm_100f` and `compute_80`. With none, nvcc embeds old PTX."""
        parsed = [(match[1] == "compute", int(match[2]), match[3]) for match in map(_CODE.fullmatch, codes) if match]
        named = [nearest_relative(sm) for sm in sorted(sm for _, sm, _ in parsed)] or list(COMMON)
        others = (gpu for gpu in REPRESENTATIVES if not parsed or any(_runs(*each, gpu.sm) for each in parsed))
        return cls(tuple(dict.fromkeys([*named, *others])), len(set(named)))

    @property
    def weights(self) -> dict[Gpu, float]:
        """How likely each is to run the program, for those that have a say in which twins are built."""
        others = [each for each in self.gpus[self.named :] if each in COMMON]
        # Build tools name the oldest architecture for users who name none.
        share = len(others) if self.gpus[self.named - 1] is COMMON[0] else _SHARE_OF_OTHERS
        return dict.fromkeys(self.gpus[: self.named], 1.0) | {each: share / len(others) for each in others}


def _runs(is_ptx: bool, built_for: int, suffix: str, sm: int) -> bool:
    """Machine code and a family's PTX stay within a major version. Code with the suffix `a` is for one chip."""
    if suffix == "a":
        return sm == built_for
    return sm >= built_for and ((is_ptx and not suffix) or sm // 10 == built_for // 10)
