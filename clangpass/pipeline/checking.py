"""Hands twins to the check, and turns its verdicts into reasons."""

import re
from collections.abc import Callable

from clangpass.check.originals import changed_original
from clangpass.check.rules.instructions import has_assertion
from clangpass.check.twins import Original
from clangpass.check.verdict import Terms
from clangpass.frontend.tree import Kernel, Kind, Variable
from clangpass.pipeline.images import Image
from clangpass.records.form import Needs
from clangpass.records.refusals import Refusal
from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError
from ir_features.ptx import Function, parse_module
from ir_features.symbols import demangle

_CODES = {"differs": "twin-differs", "races": "shared-race", "rounds": "twin-rounds", "unknown": "twin-unchecked"}


class Checker:
    """For the twins of one kernel, in one image."""

    def __init__(self, kernel: Kernel, image: Image) -> None:
        self._kernel, self._image = kernel, image
        self._originals: dict[str, Original] = {}

    def refusal(self, entry: str, twin: Function, variant: Variant, needs: Needs, *, is_forced: bool) -> Refusal | None:
        module = self._image.module
        if not is_forced and has_assertion(module, twin):
            return Refusal("assertion")
        if entry not in self._originals:
            self._originals[entry] = Original(module, module.functions[entry])
        terms = Terms(
            variant, needs.even_split, needs.whole_warps, _alias_classes(self._kernel), _elements(self._kernel)
        )
        verdict = self._originals[entry].check(module, twin, terms)
        return None if verdict.finding == "same" else Refusal(_CODES[verdict.finding], verdict.detail)


def check_originals(image: Image, with_twins: list[Kernel], compile_plain: Callable[[], str]) -> None:
    """Functions are optimised one by one, so a twin can change an original only through a function that both call."""
    helpers = (each for kernel in with_twins for each in kernel.function.reachable if each is not kernel.function)
    called = (each for each in image.module.functions.values() if each.has_body and not each.is_entry)
    shares_code = any(not each.name.startswith("__internal_") for each in called) or any(
        each.body and not (each.is_intrinsic or each.is_trivial) for each in helpers
    )
    if image.has_twins and shares_code and (entry := changed_original(parse_module(compile_plain()), image.module)):
        raise UsageError(f"adding twins changed how {demangle(entry)} is compiled")


def _elements(kernel: Kernel) -> tuple[tuple[int, int], ...]:
    types = (each.type.element for each in (() if kernel.pack_parameters else kernel.function.parameters))
    return tuple((each.size or each.alignment, each.alignment) if each else (1, 1) for each in types)


def _alias_classes(kernel: Kernel) -> tuple[str | None, ...]:
    """The compiler takes it that arrays of different types do not overlap, nor restricted ones."""
    parameters = kernel.function.parameters
    nodes = (node for each in kernel.function.reachable if not each.is_intrinsic for node in each.nodes)
    if kernel.pack_parameters or any(
        isinstance(each, Variable) and each.type.is_restrict for each in {*nodes} - {*parameters}
    ):
        return ()
    spellings = [kernel.source.text[each.start : each.name_offset] for each in parameters]
    return tuple(
        " ".join(word for word in re.findall(r"\w+", spelling) if word != "const")
        if each.type.kind in (Kind.POINTER, Kind.ARRAY) and not each.type.is_restrict and "restrict" not in spelling
        else None
        for each, spelling in zip(parameters, spellings, strict=True)
    )
