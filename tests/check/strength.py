"""Measures the check: breaks a copy of the rewriter in one way at a time, and counts the wrong twins that it stops.

    python -m tests.check.strength [NAME...]

The copy logs the check's findings, but lets every twin run. The emulator then tells which twins are wrong.
"""

import itertools
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ir_features.emulator import run_program
from tests.catalog import PITFALLS, header
from tests.fuzz.test_planted_faults import FAULTS, WRONG_RESULTS
from tests.fuzz.trial import Trial
from tests.support import FLAGS, ROOT, environment, run

_EFFECTS, _LEGALITY = "analysis/effects.py", "analysis/legality.py"
_PTX, _LOADS = "check/rules/instructions.py", "transform/passes/loads_first.py"
_CASTS = [
    ("frontend/expressions.py", "return not all(token.start in values", "return False and all(token.start in values")
]
_NAMES = [
    (_LEGALITY, "name_refusal(kernel) or ", ""),
    (_LEGALITY, "if function.reads_call_site:", "if False:"),
]
_ASSEMBLY = [
    (_LEGALITY, "and not stands_alone(", "and False and stands_alone("),
    (_PTX, "if not all(stands_alone", "if False and all(stands_alone"),
]
_WAITS = [(_PTX, "if may_wait(", "if False and may_wait(")]
_ARRAYS = ("frontend/expressions.py", "expression.type = _array_or_pointer(expression)", "pass")
MENDS = {
    "array_parameter_store_before_guard": [
        ("frontend/functions.py", "variable.type = Type(Kind.POINTER, element=declared.element)", "pass"),
        _ARRAYS,
    ],
    "array_parameter_through_auto_and_typedef": [
        ("frontend/functions.py", "variable.type = Type(Kind.OPAQUE)  #", "pass  #"),
        _ARRAYS,
    ],
    "asm_scope_and_return": _ASSEMBLY,
    "carry_flag_across_asm_statements": _ASSEMBLY,
    "conversion_from_dependent_pointer": [
        ("analysis/template_types.py", "argument.type.innermost.kind for", "argument.type.kind for")
    ],
    "conversion_hidden_in_template_call": [("analysis/template_types.py", "Kind.GENERIC not in kinds and ", "")],
    "conversion_in_a_templates_condition": [(_EFFECTS, " or may_convert:", ":")],
    "copies_of_another_type": [
        ("transform/printing/clones.py", " or asks_about_captures(self._source)", ""),
        ("transform/printing/clones.py", "if may_deduce_class(", "if False and may_deduce_class("),
        ("transform/printing/clones.py", "if may_return_local_type(", "if False and may_return_local_type("),
    ],
    "functional_cast_to_reference_in_template": _CASTS,
    "hoisted_ldg_becomes_lvalue": [(_LOADS, "if isinstance(load, tree.Call) else values", "if False else values")],
    "hoisted_load_picks_other_overload": [
        (_LOADS, '"const auto" if', '"auto" if'),
        ("transform/printing/steps.py", '"const auto" if', '"auto" if'),
    ],
    "kernel_body_for_each_architecture": [(_PTX, "if TAG not in instruction.comment:", "if False:")],
    "kernel_name_in_init_capture": _NAMES,
    "kernel_name_seen_by_helpers": _NAMES,
    "kernel_name_seen_by_system_header": _NAMES,
    "lambda_called_by_another_thread": [(_PTX, "if CLOSURE_MARK in function.text:", "if False:")],
    "lock_that_looks_like_cas_retry": _WAITS,
    "namespace_constant_named_like_builtin": [
        ("frontend/expressions.py", " and self.source.in_toolkit(declaration.canonical.location.offset)", "")
    ],
    "pragmas_and_names_in_copied_text": [(_LEGALITY, "and _LASTING_PRAGMA.match(token.text)", "and False")],
    "reference_alias_from_using_declaration": _CASTS,
    "reference_bound_with_braces": [
        (_EFFECTS, " | tree.InitializerList():\n                self._unknown", ":\n                self._unknown")
    ],
    "return_in_condition_statement_expression": [
        ("analysis/interleavable.py", "case tree.OtherExpr() if any(", "case tree.OtherExpr() if False and any(")
    ],
    "system_header_named_like_toolkit": [
        (
            "frontend/libclang.py",
            "        offset = declaration.location.offset\n        file = self.source.position(offset).spelled_file\n",
            "        offset = declaration.location.offset\n        file = self.source.position(offset).spelled_file\n"
            '        if "/device_" in file:\n            return True\n',
        )
    ],
    "wait_relayed_through_own_atomic": _WAITS,
}
"""For a program of cases/pitfalls, the edits that take its mend out. Without the others' mends, no twin compiles."""
_FUZZED_KERNELS = 12
_ONLY_LOGS = """
_refusal = Checker.refusal


def _log(self, entry, twin, variant, needs, *, is_forced):
    found = _refusal(self, entry, twin, variant, needs, is_forced=True)
    with open({log!r}, "a") as log:
        print(self._kernel.name, variant, found.code if found else "passed", file=log)


Checker.refusal = _log
"""


def planted(folder, edits):
    """The file to which that copy of the rewriter will write the findings."""
    for package in ("clangpass", "runtime_hook"):
        shutil.copytree(ROOT / package, folder / package)
    for file, right, wrong in edits:
        text = (folder / file).read_text()
        assert right in text, f"{file} has changed; plant this fault another way"
        (folder / file).write_text(text.replace(right, wrong))
    log = folder / "findings"
    log.touch()
    with (folder / "clangpass/pipeline/checking.py").open("a") as checking:
        checking.write(_ONLY_LOGS.format(log=str(log)))
    return log


def without_mend(name, folder):
    """For each forced variant with which the program goes wrong, the weightiest finding among its kernels."""
    log = planted(folder, [(f"clangpass/{file}", *texts) for file, *texts in MENDS[name]])
    variants, source = ["thread:4", "block:4"], PITFALLS[name]
    command = [
        sys.executable,
        "-m",
        "clangpass",
        "nvcc",
        *FLAGS,
        *header(name, "flags"),
        source,
        "-o",
        folder / "program",
    ]
    run(command, source.parent, force=";".join(variants), strict=0, PYTHONPATH=f"{folder}:{ROOT}")
    for pick, variant in enumerate(variants):
        try:
            done = run_program([folder / "program"], capture_output=True, timeout=20, env=environment(pick=pick))
        except subprocess.TimeoutExpired:
            done = None
        if not done or done.fault or done.returncode:
            found = re.findall(rf"^\w+ {variant} (.*)", log.read_text(), re.MULTILINE)
            yield min(found, key=lambda code: (code == "passed", code == "twin-unchecked"), default="passed")


def with_fault(name, folder):
    """The finding for each of the fuzzer's kernels that goes wrong."""
    fault = FAULTS[name]
    log = planted(folder, [(fault.file, fault.right, fault.wrong)])
    cases = list(itertools.islice(fault.cases(), _FUZZED_KERNELS))
    verdicts = list(Trial(rewriter=folder, orders=("forward",)).verdicts(cases))
    found = dict(re.findall(r"^kernel(\d+) \S+ (.*)", log.read_text(), re.MULTILINE))
    return [found[str(number)] for number, each in enumerate(verdicts) if each.failure in WRONG_RESULTS]


def measure(names=()):
    """By fault, the findings for the twins that it made wrong. The check cannot see a fault of the hook."""
    faults = [name for name, each in FAULTS.items() if each.failures == WRONG_RESULTS and not each.file.endswith(".h")]
    for name in names or [*MENDS, *faults]:
        with tempfile.TemporaryDirectory() as folder:
            yield name, Counter((without_mend if name in MENDS else with_fault)(name, Path(folder)))


if __name__ == "__main__":
    for fault, findings in measure(sys.argv[1:]):
        print(f"{fault}: {dict(findings) or 'no twin went wrong'}", flush=True)
