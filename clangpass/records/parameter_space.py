"""Whether a twin's extra parameter takes it past a limit that its original keeps to."""

from collections.abc import Iterable, Sequence

from clangpass.records.refusals import Refusal

Layout = tuple[int, int]
"""A parameter's size and alignment."""

_SHAPE: Layout = (16, 4)
_LIMITS = (4096, 32764)
"""A file with one kernel past the first needs CUDA 12.1, its driver and sm_70."""


def parameter_refusal(original: Sequence[Layout]) -> Refusal | None:
    plain, twin = _end(original), _end([_SHAPE, *original])
    limit = next((each for each in _LIMITS if plain <= each < twin), None)
    return Refusal("large-parameters", f"{twin:,} bytes of {limit:,}") if limit else None


def _end(parameters: Iterable[Layout]) -> int:
    end = 0
    for size, alignment in parameters:
        end += -end % alignment + size
    return end
