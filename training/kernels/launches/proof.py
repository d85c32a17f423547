"""Proves a launch that is fit to time: on more of its blocks, and on a small launch of which every block runs."""

import math
import re
from dataclasses import replace

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Harness, Launch
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.roles import Role, Roles
from clangpass.tools.harness.search import size_for, whole_size
from ir_features.emulator.bench import OVER_BUDGET
from ir_features.emulator.rehearsal import Depth
from training.kernels.launches.extents import (
    buffer_bytes,
    expected_spans,
    outgrows_variable,
    room_for_places,
    with_counts,
)
from training.kernels.launches.fitness import MAX_BYTES, Fitness, Flaw, flaw_of, memory_flaw
from training.kernels.launches.frontier import frontier
from training.kernels.launches.sampling import Sample, Sampler, corners, rim, scattered
from training.kernels.launches.timed import Loss, Output, Proof, TimingLaunch

_STEPS_PER_PROOF = 150_000
_MOST_SCATTERED = 32
_MOST_SMALL_THREADS = 16_384
_STEPS_PER_WHOLE_RUN = 600_000
_SHORT_SIZE = 21
_ERROR_OF_EVEN_WORK, _ERROR_OF_UNEVEN_WORK = 1.05, 2
_FLOAT_ATOMIC = re.compile(r"\b(atom|red)\S*\.(add\S*\.b?f\d|cas)")
_STEERING = {Role.INDEX, Role.LIMIT, Role.TESTED, Role.BOUND}


class Prover:
    def __init__(self, sampler: Sampler, signature: Signature, roles: Roles) -> None:
        self._sampler, self._signature, self._roles = sampler, signature, roles
        self._addressed = {path for path in sampler.inputs.layouts if Role.INDEX in roles.of[path] or roles.has_calls}
        self._whole_runs: dict[str, Sample] = {}

    def prove(self, harness: Harness, fitness: Fitness) -> TimingLaunch | Flaw:
        small = self._run_small(harness)
        if small and small.survey.fault:
            flaw = flaw_of(small.survey)
            return replace(flaw, message=f"at size {small.launch.size}: {flaw.message}")
        inputs, (scattered_blocks, *ends) = self._sampler.inputs, fitness.samples
        outermost = frontier(self._sampler, scattered_blocks, ends)
        samples = [*fitness.samples, *outermost, self._run_wide(scattered_blocks)]
        if failed := next((each.survey for each in samples if each.survey.fault), None):
            return flaw_of(failed)
        if self._strays(scattered_blocks):
            return Flaw(Loss.FAULTS, "an index is so far out of bounds that it reaches another buffer")
        launch = with_counts(inputs, samples, self._addressed)
        if (size := buffer_bytes(inputs, launch)) > MAX_BYTES:
            return memory_flaw(size)
        if outgrows_variable(inputs, samples):
            return Flaw(Loss.FAULTS, "all its blocks together would count past the end of a variable")
        whole = [small] if small and small.survey.changed_bytes else []
        runs = [*samples, *whole]
        return TimingLaunch(
            launch,
            Proof(len({block for each in samples for block in each.blocks}), whole[0].threads if whole else 0),
            _output(runs, overlaps=_blocks_overlap(samples), ran_whole=bool(whole)),
            any(not each.found.repeats_alike or self._steers_by_own_output(each) for each in runs),
            tuple(path for path in inputs.layouts if any(_writes(each, path) for each in runs)),
            fitness.touched_bytes,
            fitness.estimated_ns,
        )

    def _run_wide(self, sample: Sample) -> Sample:
        """Where blocks are long, fewer run, and the search for races is left to the small launch."""
        grid = sample.launch.grid
        affordable = _STEPS_PER_PROOF * len(sample.blocks) // sample.steps
        if affordable < len(corners(grid)) + 2:
            return self._sampler.run(sample.launch, [*corners(grid), sample.blocks[0]], Depth.REPEAT)
        edges = rim(grid) if affordable > len(rim(grid)) else corners(grid)
        others = scattered(grid, min(affordable - len(edges), _MOST_SCATTERED), seed=2)
        return self._sampler.run(sample.launch, [*edges, *others], Depth.RACES)

    def _strays(self, sample: Sample) -> bool:
        """An access that belongs to a buffer moves with it."""
        inputs = self._sampler.inputs
        usual = inputs.reach(sample.found.usages)
        with inputs.moved():
            return inputs.reach(self._sampler.run(sample.launch, sample.blocks, Depth.COUNT).found.usages) != usual

    def _run_small(self, harness: Harness) -> Sample | None:
        """It is ragged if the large one is, or if nothing else is short enough."""
        size, block = harness.shapes()[0]
        ragged = size_for(harness, block, (3, 3, 2), _MOST_SMALL_THREADS)
        for small in (ragged if size % math.lcm(*block) else whole_size(ragged, block), _SHORT_SIZE):
            try:
                sample = self._run_whole(harness.at(small, block))
            except UsageError:  # a user's formula may hold at some sizes only
                continue
            if sample and sample.survey.fault != OVER_BUDGET:
                return sample
        return None

    def _run_whole(self, launch: Launch) -> Sample | None:
        if (key := repr(launch)) not in self._whole_runs and launch.threads < _STEPS_PER_WHOLE_RUN:
            blocks = range(math.prod(launch.grid))
            self._whole_runs[key] = self._sampler.run(launch, blocks, Depth.RACES, _STEPS_PER_WHOLE_RUN)
        return self._whole_runs.get(key)

    def _steers_by_own_output(self, sample: Sample) -> bool:
        """One repeat can be like the first run though the hundredth is not."""
        layouts = {start: self._sampler.inputs.layouts[path] for path, start in self._sampler.inputs.starts.items()}
        changed = (each for each in sample.found.usages if each.is_read and each.is_written)
        for usage in changed:
            inputs = [layouts[usage.start]] if usage.start in layouts else [v.layout for v in self._signature.variables]
            roles = {role for layout in inputs for slot in layout.slots for role in self._roles.of[slot.path]}
            if roles & _STEERING or self._roles.has_calls:
                return True
        return False


def _writes(sample: Sample, path: str) -> bool:
    return path in sample.buffers and sample.buffers[path].is_written


def _blocks_overlap(samples: list[Sample]) -> bool:
    """Whether they store more than fits into the span that they store to, as rows do that are longer than their pitch.

    Where the blocks that ran store to the same few places, the search for races has judged it.
    """
    sample, spans = samples[0], expected_spans(samples)
    for usage in sample.found.usages:
        room = room_for_places(usage, spans)
        error = _ERROR_OF_EVEN_WORK if usage.fewest_blocks == len(sample.blocks) else _ERROR_OF_UNEVEN_WORK
        if usage.pitch and 2 * usage.stored_places < room < usage.stored_places * sample.weight / error:
            return True
    return False


def _output(runs: list[Sample], *, overlaps: bool, ran_whole: bool) -> Output:
    if overlaps or any(each.survey.race for each in runs):
        return Output.RACE
    if any(each.survey.reads_unset for each in runs):
        return Output.UNINITIALISED
    if any(each.found.depends_on_order for each in runs):
        return Output.ORDER_DEPENDENT
    if not ran_whole:
        return Output.UNKNOWN
    has_sums = any(_FLOAT_ATOMIC.search(site) for each in runs for site in each.found.atomics)
    return Output.FLOAT_ATOMICS if has_sums else Output.EXACT
