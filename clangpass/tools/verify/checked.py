"""Starts each twin's report from what the build's own check found."""

from clangpass.records.decision import Decision
from clangpass.records.variant import Variant
from clangpass.tools.verify.report import Check, Finding, TwinReport, Verdict


def twin_report(variant: Variant, forced: Decision, own: Decision | None, *, is_built: bool) -> TwinReport:
    """`forced` is the decision of the build that is verified, and `own` that of the user's own build."""
    is_default = own is not None and variant in own.variants
    if is_built:
        doubt = forced.unchecked.get(variant)
        check = Check("unchecked", doubt.code, str(doubt)) if doubt else Check("passed")
        return TwinReport(str(variant), is_default, check)
    refusal = forced.dropped[variant]
    verdict = Verdict.DIFFERS if refusal in forced.faults else Verdict.DROPPED
    check = Check("dropped", refusal.code, str(refusal))
    return TwinReport(str(variant), is_default, check, finding=Finding(verdict, message=str(refusal)))
