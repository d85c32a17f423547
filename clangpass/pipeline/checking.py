"""Hands twins to the rules and the check, and turns their verdicts into reasons."""

import re
from collections.abc import Callable
from functools import lru_cache

from clangpass.check.originals import changed_original
from clangpass.check.rules.cooperation import check_cooperation
from clangpass.check.rules.instructions import has_assertion, ptx_refusal
from clangpass.check.twins import Original
from clangpass.check.verdict import Terms, Verdict
from clangpass.frontend.tree import Kernel, Kind, Variable
from clangpass.pipeline.images import Code, Image
from clangpass.pipeline.remembering import Memo
from clangpass.records.form import Form, Needs
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError
from ir_features.errors import UnsupportedPtx
from ir_features.ptx import Function, parse_module
from ir_features.symbols import demangle

_CODES = {
    "differs": "twin-differs",
    "races": "shared-race",
    "ties": "tied-to-launch",
    "rounds": "twin-rounds",
    "unknown": "twin-unchecked",
}


class Checker:
    """For the twins of one kernel, in one image."""

    def __init__(self, kernel: Kernel, image: Image, memo: Memo) -> None:
        self._kernel, self._image, self._memo = kernel, image, memo

    def needs(self, entry: str, twin: Function, variant: Variant, form: Form) -> Needs | Refusal:
        """By the rules on PTX."""
        return self._memo.call(_apply_rules, self._image.code(entry), self._image.code(twin.name), variant, form)

    def refusal(self, entry: str, twin: Function, variant: Variant, needs: Needs, *, is_forced: bool) -> Refusal | None:
        if not is_forced and has_assertion(self._image.module, twin):
            return Refusal("assertion")
        kernel = self._kernel
        members = kernel.respelling.arguments if kernel.respelling else ()
        terms = Terms(variant, needs.even_split, needs.whole_warps, _alias_classes(kernel), _elements(kernel), members)
        verdict = self._memo.call(_check, self._image.code(entry), self._image.code(twin.name), terms)
        return None if verdict.finding == "same" else Refusal(_CODES[verdict.finding], verdict.detail)


def _apply_rules(original: Code, twin: Code, variant: Variant, form: Form) -> Needs | Refusal:
    subject = original.module | twin.module, original.entry, twin.entry, variant
    try:
        return ptx_refusal(*subject) or check_cooperation(*subject, form)
    except Refused as refused:
        return refused.refusal
    except UnsupportedPtx as error:
        return Refusal("unknown-instruction", str(error))


def _check(original: Code, twin: Code, terms: Terms) -> Verdict:
    return _prepared(original).check(twin.module, twin.entry, terms)


@lru_cache(maxsize=16)  # one for each architecture, while a kernel's twins are checked
def _prepared(original: Code) -> Original:
    return Original(original.module, original.entry)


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
    if (
        kernel.pack_parameters
        or (kernel.respelling and kernel.respelling.has_restrict)
        or any(isinstance(each, Variable) and each.type.is_restrict for each in {*nodes} - {*parameters})
    ):
        return ()
    spellings = [kernel.source.text[each.start : each.name_offset] for each in parameters]
    return tuple(
        " ".join(word for word in re.findall(r"\w+", spelling) if word != "const")
        if each.type.kind in (Kind.POINTER, Kind.ARRAY) and not each.type.is_restrict and "restrict" not in spelling
        else None
        for each, spelling in zip(parameters, spellings, strict=True)
    )
