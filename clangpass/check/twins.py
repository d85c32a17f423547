"""Runs a twin and its original on small launches until the twin's paths are reached, and gives the verdict."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

from clangpass.check.kernel import Compiled
from clangpass.check.machine.places import Places
from clangpass.check.machine.program import Op
from clangpass.check.machine.stops import Unsupported
from clangpass.check.samples import OPENING, Sampler
from clangpass.check.trial import Failed, Trial
from clangpass.check.uses import Uses
from clangpass.check.verdict import Terms, Verdict
from clangpass.records.mapping import Mapping
from ir_features.ptx import Function, Module

_MAX_SAMPLES = 40
_SEARCH_STEPS = 50_000
_PATIENCE = 5
"""Once most stores are reached, the search ends after so many instructions, or so many launches that reach no more."""
_LEAST_SHARE = 0.25
"""Of a twin's stores. Unrolled loops and the remainders of each copy hold many that no launch can reach."""


class Original:
    def __init__(self, module: Module, entry: Function) -> None:
        self._module, self._entry = module, entry

    @cached_property
    def compiled(self) -> Compiled:
        return Compiled(self._module, self._entry, Places(), extra_parameters=0)

    @cached_property
    def _uses(self) -> Uses:
        return Uses(self.compiled.program)

    def compile(self, module: Module, twin: Function) -> Compiled:
        extra = len(twin.parameters) - len(self._entry.parameters)
        return Compiled(module, twin, self.compiled.program.places.copy(), extra_parameters=extra)

    def check(self, module: Module, twin: Function, terms: Terms) -> Verdict:
        try:
            return self.check_compiled(self.compile(module, twin), terms)
        except Unsupported as error:
            return Verdict("unknown", f"the check cannot run {error}")
        except Exception as error:  # inline assembly can hold anything, and should cost no other kernel its twin
            return Verdict("unknown", f"the check failed with {type(error).__name__}: {error}")

    def check_compiled(self, twin: Compiled, terms: Terms) -> Verdict:
        """Raises `Unsupported`."""
        trial = Trial(self.compiled, self._uses, twin, Mapping.of(terms.variant, twin.name))
        sampler = Sampler(self.compiled, terms)
        if terms.variant.remaps and trial.races_in_block(sampler.one_block()):
            return Verdict("ties", "one thread loads what another stores")
        try:
            _search(trial, sampler, self.compiled, twin)
        except Failed as failed:
            return failed.verdict
        unreached = twin.fusing.keys() - trial.reached
        if unreached and not _look_familiar(unreached, twin, self.compiled):
            return Verdict("rounds", "in a sum that no launch reached")
        if not trial.agreed or _share(twin.writes, trial.reached) < _LEAST_SHARE:
            return Verdict("unknown", trial.doubt or "the launches that were tried reach few of its stores")
        return Verdict("same")


def _search(trial: Trial, sampler: Sampler, original: Compiled, twin: Compiled) -> None:
    wanted, idle, has_moved = {*original.writes, *twin.writes, *twin.fusing}, 0, False
    for sample in islice(sampler.samples(), _MAX_SAMPLES):
        missing = len(wanted - trial.reached)
        is_tired = idle >= _PATIENCE or trial.steps > _SEARCH_STEPS
        is_enough = not missing or (is_tired and _share(twin.writes, trial.reached) > 0.5)
        if trial.is_spent or (sample.seed >= OPENING and is_enough):
            return
        reference = trial.compare(sample)
        sampler.adapt_to(trial.last_steps)
        if reference and not has_moved and not original.writes.isdisjoint(trial.reached):
            has_moved = True
            for moved in sampler.with_pointers_moved(sample, reference.trace, reference.inputs):
                trial.compare(moved)
            lone = replace(sample, grid=(1, 1, 1), block=(1, 1, 1), sizes="beyond")
            if sampler.merges_none and (alone := trial.compare(lone)):
                for moved in sampler.with_pointers_moved(lone, alone.trace, alone.inputs):
                    trial.compare(moved)
            for far in sampler.far_out(sample):
                if (outcome := trial.compare(far)) and not outcome.trace.is_undefined:
                    break
            if twin.fusing:
                trial.compare(replace(sample, oddity="subnormal" if twin.flushes else "nan"))
        idle = idle + 1 if len(wanted - trial.reached) == missing else 0


def _look_familiar(sums: set[Op], twin: Compiled, original: Compiled) -> bool:
    known = {*original.outlines.values(), *(outline for op, outline in twin.outlines.items() if op not in sums)}
    return all(twin.outlines[op] in known for op in sums)


def _share(wanted: set[Op], reached: set[Op]) -> float:
    return len(wanted & reached) / len(wanted) if wanted else 1
