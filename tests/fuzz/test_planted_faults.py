"""The fuzzer finds, and shrinks, faults that are planted in a copy of the rewriter, with no help from the check."""

import itertools
import shutil
from dataclasses import dataclass, replace

import pytest

from clangpass.records.variant import Variant
from tests.fuzz.cases import Launch, cases_of
from tests.fuzz.program import program
from tests.fuzz.shrink import shrink
from tests.fuzz.tree import Kind, Node
from tests.fuzz.trial import ROOT, Trial

KERNELS_PER_PROGRAM = 8
MAX_KERNELS = 160
MAX_SHRUNK_NODES = 30
SMALL_ENOUGH_NODES = 10
WRONG_RESULTS = ("difference", "crash")


@dataclass(frozen=True)
class Fault:
    file: str
    right: str
    wrong: str
    variant: str
    feature: str | None = None
    """Only kernels that have it are tried, which saves time. None stands for those whose threads do not cooperate."""
    failures: tuple[str, ...] = WRONG_RESULTS

    def plant(self, folder, *, is_checked=False):
        for package in ("clangpass", "runtime_hook"):
            shutil.copytree(ROOT / package, folder / package)
        text = (folder / self.file).read_text()
        assert self.right in text, f"{self.file} has changed; plant this fault another way"
        (folder / self.file).write_text(text.replace(self.right, self.wrong))
        if not is_checked:
            with (folder / "clangpass/pipeline/checking.py").open("a") as checking:
                checking.write("\nChecker.refusal = lambda *_, **__: None\n")
        return Trial(rewriter=folder, orders=("forward",))

    def cases(self):
        for seed in itertools.count():
            [case] = cases_of(seed, 1, Variant.parse(self.variant))
            is_plain = {"arrays", "lines", "barrier", "warp", "ragged-warp"}.isdisjoint(case.features)
            # Without the check, a twin of a formula may round otherwise, and would pass for the fault.
            is_apt = ({"group", "float", "formulas"} - {self.feature}).isdisjoint(case.features)
            if is_apt and (self.feature in case.features if self.feature else is_plain):
                yield case


FAULTS = {
    "wrong copy index": Fault(
        "clangpass/transform/printing/copier.py", "of(builtin, copy)", "of(builtin, copy - copy // 3)", "block:4"
    ),
    "dropped live check": Fault(
        "clangpass/transform/printing/indices.py", "self._along(each, last)", "self._along(each, 0)", "thread:2"
    ),
    "physical block size": Fault(
        "runtime_hook/copies.cuh",
        "shape.block_y, blockDim.z",
        "threads.y | (Threads::y == 1) * blockDim.y, blockDim.z",
        "thread:1x2",
    ),
    "load hoisted past its guard": Fault(
        "clangpass/analysis/effects.py", "certain and operand is operands[0]", "certain", "block:2"
    ),
    "one variable for all copies": Fault(
        "clangpass/analysis/varying/copies.py", "} - self.per_copy", "} & self.per_copy", "thread:2"
    ),
    "return ends every copy": Fault(
        "clangpass/transform/passes/interleaving.py", '"goto {};"', '"return;"', "thread:2"
    ),
    "loop without its remainder": Fault(
        "clangpass/transform/printing/steps.py", '"for (; {}', '"for (; false && {}', "thread:2"
    ),
    "no barrier between block copies": Fault(
        "clangpass/transform/printing/kernels.py", 'code.add(f"{MARK} __syncthreads();")', "pass", "block:2", "barrier"
    ),
    "no barrier between phases": Fault(
        "clangpass/transform/printing/steps.py", 'f"{MARK} __syncthreads();"', '";"', "thread:2", "barrier"
    ),
    "copy lives on after its return": Fault(
        "clangpass/transform/passes/phased.py", "{} = false; goto", "(void){}; goto", "thread:2", "early-return"
    ),
    "only the first copy votes": Fault(
        "clangpass/transform/passes/phased.py", "votes.each(len(self._copies))", "votes.each(1)", "thread:2", "vote"
    ),
    "helpers get the first copy's index": Fault(
        "clangpass/transform/printing/copier.py", "all_of(copy)", "all_of(0)", "thread:2", "helper-index"
    ),
    "hook splits a block unevenly": Fault(
        "runtime_hook/choice.h", "if (twin.needs_even_split &&", "if (false &&", "thread:2", "barrier"
    ),
    "hook splits warps": Fault(
        "runtime_hook/choice.h", "return twin.needs_whole_warps &&", "return false &&", "thread:2", "warp"
    ),
    "wide access with no test of alignment": Fault(
        "runtime_hook/wide.cuh",
        "return unsigned(reinterpret_cast<unsigned long long>(address));",
        "return 0;",
        "thread:4",
        "arrays",
    ),
    "wide load gives each copy its first element": Fault(
        "clangpass/transform/passes/merging.py",
        ".at[{place}]",
        ".at[0]",
        "thread:4",
        "arrays",
    ),
    "unequal loads are shared": Fault(
        "clangpass/transform/passes/merging.py",
        "[each for each in alike if self._is_same_place(loaded, each)]",
        "[each for own in group.by_offset.values() for each in own if each.access.node is not loaded.access.node]",
        "thread:4,adjacent",
        "stencil",
    ),
    "ranges are always apart": Fault(
        "runtime_hook/ranges.cuh", "one.is_known & other.is_known & is_clear", "true", "remap", "lines"
    ),
    "threads past the launch run": Fault(
        "runtime_hook/remapped.cuh", "return (at.x >= all", "return 0 & (at.x >= all", "remap"
    ),
    "copies share products": Fault(
        "clangpass/analysis/facts.py", "return CommonProducts(", "return Inputs()  # ", "thread:2", "formulas"
    ),
    "exception in the rewriter": Fault(
        "clangpass/transform/passes/interleaving.py",
        "self._statements(flow.inside(loop.init))",
        "1 / 0",
        "block:2",
        failures=("internal",),
    ),
}
QUICK = "no barrier between block copies"


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.full] * (name != QUICK)) for name in FAULTS])
def test_is_found_and_shrunk(name, tmp_path):
    fault = FAULTS[name]
    trial, cases = fault.plant(tmp_path), fault.cases()

    def fail(candidates):
        return (verdict.failure in fault.failures for verdict in trial.verdicts(candidates))

    def is_sound(case):
        [verdict] = Trial().verdicts([case])
        return verdict.failure is None and bool(verdict.ran == fault.variant or verdict.declined)

    programs = (list(itertools.islice(cases, KERNELS_PER_PROGRAM)) for _ in range(MAX_KERNELS // KERNELS_PER_PROGRAM))
    failing = (case for batch in programs for case in itertools.compress(batch, fail(batch)))
    # The rewriter as it is may round a formula otherwise too, and count on the check to drop the twin.
    found = next((case for case in failing if "formulas" not in case.features or is_sound(case)), None)
    assert found, f"{MAX_KERNELS} kernels did not show the fault"

    target = min(MAX_SHRUNK_NODES, max(found.body.size // 2, SMALL_ENOUGH_NODES))
    small = next((case for case in itertools.chain([found], shrink(found, fail)) if case.body.size <= target), None)
    assert small, f"seed {found.seed} did not shrink to {target} nodes"
    print(f"seed {found.seed}: {found.body.size} nodes, then {small.body.size}")
    assert is_sound(small)


def test_every_fault_can_be_planted():
    assert [name for name, fault in FAULTS.items() if fault.right not in (ROOT / fault.file).read_text()] == []


@pytest.mark.full
def test_a_twin_that_the_check_finds_wrong_is_a_failure_of_its_own_kind(tmp_path):
    fault = FAULTS["wrong copy index"]
    body = Node("", Kind.BLOCK, children=[Node("out[blockIdx.x * blockDim.x + threadIdx.x] += threadIdx.x;")])
    wrong = replace(next(fault.cases()), features=(), body=body, launches=(Launch((8, 1, 1), (32, 1, 1)),))
    right = replace(wrong, variant=Variant.parse("block:2"))
    verdicts = list(fault.plant(tmp_path, is_checked=True).verdicts([wrong, right, wrong]))
    dropped = ("twin-differs", None)
    assert [(each.failure, each.ran) for each in verdicts] == [dropped, (None, "block:2"), dropped]


@pytest.mark.full
def test_a_failure_that_takes_two_kernels_is_reported(tmp_path):
    planned = "    return DevicePass("
    fault = Fault("clangpass/pipeline/plan.py", planned, f"    assert len(kernels) < 2\n{planned}", "block:2")
    cases = [replace(case, features=(), body=Node("", Kind.BLOCK)) for case in cases_of(0)]
    first, second = fault.plant(tmp_path).verdicts(cases)
    assert (first.failure, second.failure) == (None, "internal")
    assert second.whole_program == program(cases)
