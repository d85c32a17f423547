"""Runs one launch of an original and of a twin, and compares them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clangpass.check.differences import OTHER_TERMS, difference, rounds_otherwise
from clangpass.check.inputs import Inputs, Sample
from clangpass.check.kernel import Compiled
from clangpass.check.machine.launch import Launch, Size
from clangpass.check.machine.memory import Contested, Memory, Trace
from clangpass.check.machine.places import is_far_before_array, parameter_address
from clangpass.check.machine.program import Op
from clangpass.check.machine.stops import Fault, OutOfSteps
from clangpass.check.uses import Uses
from clangpass.check.verdict import Finding, Verdict
from clangpass.records.mapping import Mapping
from predictor.tiling import LANES, box_of

MAX_STEPS = 250_000
"""No launch begins after so many. Instructions are counted, not time, so that every machine gives the same verdict."""
_LAUNCH_STEPS = 50_000
_TILES = ((2, 1, 1), (1, 2, 1), (3, 1, 1), (1, 1, 2))


class Failed(Exception):
    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


@dataclass(frozen=True)
class Reference:
    inputs: Inputs
    trace: Trace
    hidden: Contested


class Trial:
    def __init__(self, original: Compiled, uses: Uses, twin: Compiled, mapping: Mapping) -> None:
        self._original, self._uses, self._twin, self._mapping = original, uses, twin, mapping
        self._cell_bytes = min(original.cell_bytes, twin.cell_bytes)
        self.steps = self.agreed = 0
        self.last_steps = 0
        """Of the original, in the last launch."""
        self.reached: set[Op] = set()
        """The accesses of both, and the twin's sums, in the launches that agreed."""
        self.doubt = ""
        """Why a launch showed nothing."""

    @property
    def is_spent(self) -> bool:
        return self.steps > MAX_STEPS

    def compare(self, sample: Sample) -> Reference | None:
        """None unless the two agree. Raises `Failed` where no race of the original's can be the cause."""
        # Only where lanes follow threadIdx.x is a column of the twin's grid one of the original's.
        if self.is_spent or (sample.columns and self._mapping.lane != LANES[0]):
            return None
        try:
            reference = self._run_original(sample)
            found = self._run_twin(sample, reference)
            is_excused = found and (reference.trace.is_undefined or self._has_overlong_rows(sample, reference))
        except Fault as fault:
            self.doubt = self.doubt or f"the launches that were tried end in {fault}"
        except OutOfSteps:
            self.doubt = self.doubt or ("" if sample.columns or sample.oddity else "it runs too long")
        else:
            if not found:
                return reference
            if not is_excused:
                finding: Finding = "races" if reference.trace.has_clashing_stores else "differs"
                raise Failed(
                    Verdict(
                        "rounds" if found == OTHER_TERMS or sample.oddity else finding, f"{found}, {_describe(sample)}"
                    )
                )
            self.doubt = "its threads race or read unset memory in the launches that were tried"
        return None

    def races_in_block(self, sample: Sample) -> bool:
        """Of the original alone. Its instructions do not count against the twin's."""
        steps = self.steps
        try:
            return self._run_original(sample).trace.races_in_block
        except (Fault, OutOfSteps):
            return False
        finally:
            self.steps = steps

    def _has_overlong_rows(self, sample: Sample, reference: Reference) -> bool:
        """In `a[y * 1024 + x]`, threads of a large grid meet those of another row. No program launches it so."""
        row = replace(sample, grid=(sample.grid[0], 1, 1), block=(sample.block[0], 1, 1))
        may_be = sample.columns and row != sample and reference.trace.has_clashing_stores
        return bool(may_be) and not self._run_original(row).trace.has_clashing_stores

    def _run_original(self, sample: Sample) -> Reference:
        inputs, before = Inputs(sample, self._uses, self._twin.program.places), self.steps
        # A size that fits a large grid may bound a loop too, and a loop may never converge on NaN.
        steps = min(3 * self.last_steps, _LAUNCH_STEPS) if sample.columns or sample.oddity else _LAUNCH_STEPS

        def run(hidden: Contested) -> Trace:
            memory = Memory(inputs, self._cell_bytes, hidden)
            return self._run(self._original, memory, sample.grid, sample.block, self._logical_columns(sample), steps)

        try:
            first = run(Contested())
        finally:
            self.last_steps = self.steps - before
        trace = run(first.contested) if first.reads_contested else first
        trace.is_undefined |= first.is_undefined
        # The product of two sizes that each cover a large grid overflows.
        trace.is_undefined |= bool(sample.columns) and any(map(is_far_before_array, trace.addresses.values()))
        return Reference(inputs, trace, first.contested)

    def _run_twin(self, sample: Sample, reference: Reference) -> str | None:
        """How it differs."""
        shape = self._mapping.shape_argument(sample.grid, sample.block)
        reference.inputs.arguments.update(enumerate(shape, parameter_address(-1)))
        memory = Memory(reference.inputs, self._cell_bytes, reference.hidden)
        grid, block = self._twin_launch(sample)
        try:
            trace = self._run(self._twin, memory, grid, block, sample.columns, 3 * _LAUNCH_STEPS)
        except Fault as fault:
            return f"it ends in {fault}"
        except OutOfSteps:
            if self.last_steps > _LAUNCH_STEPS // 10:
                raise
            return "it runs on long after the original has ended"
        # Where racing threads all store the same, a reload gives it back on a GPU, but not here.
        reference.trace.is_undefined |= trace.missed_own_store and not reference.trace.has_clashing_stores
        # Threads that race on overlapping arrays load other values, so equal terms may come from different sums.
        if not (sample.pointers and reference.trace.is_undefined) and rounds_otherwise(reference.trace, trace):
            raise Failed(Verdict("rounds", _describe(sample)))
        if not (found := difference(reference.trace, trace, memory, reference.inputs)):
            self.agreed += 1
            self.reached.update(reference.trace.addresses, trace.addresses, trace.added)
        return found

    def _twin_launch(self, sample: Sample) -> tuple[Size, Size]:
        """A twin that remaps is right in any blocks that cover its box, so it gets small ones that reach past it."""
        grid, block = self._mapping.merged_launch(sample.grid, sample.block)
        if not self._mapping.variant.remaps or sample.columns:
            return grid, block
        box, tile = box_of(grid, block, self._mapping.lane), _TILES[sample.seed % len(_TILES)]
        x, y, z = (-(-size // each) for size, each in zip(box, tile, strict=True))
        return (x, y, z), tile

    def _logical_columns(self, sample: Sample) -> list[int]:
        across, _ = self._mapping.axes_of("block")
        return [each for column in sample.columns for each in across.logical(column, sample.grid[0])]

    def _run(
        self, kernel: Compiled, memory: Memory, grid: Size, block: Size, columns: Sequence[int], steps: int
    ) -> Trace:
        launch = Launch(kernel.program, kernel.step_of, memory, steps)
        try:
            return launch.run(grid, block, columns)
        finally:
            self.steps += steps - launch.steps_left


def _describe(sample: Sample) -> str:
    grid, block = (
        "x".join(map(str, each)).removesuffix("x1").removesuffix("x1") for each in (sample.grid, sample.block)
    )
    arrays = ", and misaligned or overlapping arrays" * bool(sample.pointers)
    data = {"subnormal": ", and subnormal data", "nan": ", and NaN for data", None: ""}[sample.oddity]
    return f"with a grid of {grid} and blocks of {block}{arrays}{data}"
