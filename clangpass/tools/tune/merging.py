"""Adds times, or another profile, to a profile. A process counts once, however often it is added."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from clangpass.records.profile import Entry, Profile, Trial
from clangpass.records.subject import Subject
from clangpass.support.errors import UsageError
from clangpass.tools.tune.comparing import trial_of
from clangpass.tools.tune.times import Series
from clangpass.tools.tune.verdict import judge
from ir_features.files import locked


@contextmanager
def updating(path: Path) -> Iterator[Profile]:
    """Other updates wait. A profile that cannot be read is left as it is, and an empty one is not written."""
    if not (folder := path.resolve().parent).is_dir() or not os.access(folder, os.R_OK):
        raise UsageError(f"cannot write the profile {path}: {folder} is not a folder that can be opened")
    with locked(folder):
        profile = Profile.load(path) if path.exists() else Profile()
        yield profile
        if profile.entries:
            profile.save(path)


def add_times(profile: Profile, found: Sequence[Series]) -> None:
    """Earlier trials whose processes are all here are redone with the new ones, which fills their squares."""
    present = {each.process for each in found}
    redone = {name for name, processes in profile.processes.items() if processes <= present}
    counted = {process for name, processes in profile.processes.items() if name not in redone for process in processes}
    groups: dict[tuple[Subject, int], dict[tuple[str, str], Series]] = defaultdict(dict)
    # Of two copies of a file, the longer one comes last.
    for series in sorted(found, key=lambda each: (each.process, each.rota, len(each.samples))):
        if series.samples and series.process not in counted:
            groups[series.subject, series.generator][series.process, series.rota] = series
    processes = frozenset(process for group in groups.values() for process, _ in group)
    name = hashlib.sha256(" ".join(sorted(processes)).encode()).hexdigest()[:12]
    trials = [(subject, trial_of(name, list(group.values()))) for (subject, _), group in groups.items()]
    if trials:
        _replace(profile, redone, name, processes, trials)


def add_profile(profile: Profile, other: Profile) -> list[str]:
    """Returns the trials that were left out, because some of their processes are counted already and some are not."""
    left_out = []
    for name, processes in sorted(other.processes.items()):
        overlapping = {own for own, theirs in profile.processes.items() if theirs & processes}
        trials = _trials_named(other, name)
        if not all(profile.processes[own] <= processes for own in overlapping):
            counted = {process for own in overlapping for process in profile.processes[own]}
            left_out += [] if processes <= counted else [name]
        elif name not in overlapping or _launches(trials) > _launches(_trials_named(profile, name)):
            _replace(profile, overlapping, name, processes, trials)
    for subject, entry in other.entries.items():
        # It may have been edited, or written with no trials.
        if subject not in profile.entries or profile.entries[subject].trials == entry.trials:
            profile.entries[subject] = entry
    return left_out


def _trials_named(profile: Profile, name: str) -> list[tuple[Subject, Trial]]:
    return [(subject, each) for subject, entry in profile.entries.items() for each in entry.trials if each.id == name]


def _launches(trials: list[tuple[Subject, Trial]]) -> int:
    return sum(each.launches for _, each in trials)


def _replace(
    profile: Profile, old: set[str], name: str, processes: frozenset[str], trials: list[tuple[Subject, Trial]]
) -> None:
    profile.processes = {each: theirs for each, theirs in profile.processes.items() if each not in old}
    profile.processes[name] = processes
    added: dict[Subject, list[Trial]] = defaultdict(list)
    for subject, trial in trials:
        added[subject].append(trial)
        profile.entries.setdefault(subject, Entry(subject))
    for subject, entry in profile.entries.items():
        before = _evidence(entry)
        # A shorter copy of a file may lack a subject that the whole one had.
        redone = added[subject] or [replace(each, id=name) for each in entry.trials if each.id in old]
        kept = (each for each in entry.trials if each.id not in old)
        entry.trials = sorted([*kept, *redone], key=lambda each: (each.date, each.id, each.generator))
        if _evidence(entry) != before:
            verdict = judge(entry.trials)
            entry.use, entry.speedup = verdict.use, round(verdict.winner.speedup, 3) if verdict.winner else None


def _evidence(entry: Entry) -> list[str]:
    return sorted(repr((each.generator, each.launches, each.twins)) for each in entry.trials)
