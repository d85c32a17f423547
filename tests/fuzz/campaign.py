"""Fuzzes a range of seeds, a program at a time, and keeps what it learns in a folder so that it can resume.

A seed gives the same kernel only within one version of the generator. In the summary:

- `refusals` are twins that the build refused, and `dropped` those of them that the check refused.
- `declined` are twins for which the hook gave some launch to the original, by its reason.
- `gains` are twins that ran, by what they save. `wide_loads` and `wide_stores` also count the few in which nvcc itself
  merges more than in the original. Only the emulator counts `fewer_loads` and `fewer_stores`.
"""

import itertools
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from clangpass.records.variant import Variant
from tests.fuzz.cases import SEEDS_PER_PROGRAM, Case, cases_of
from tests.fuzz.program import program
from tests.fuzz.shrink import shrink
from tests.fuzz.trial import CannotFuzz, Trial, Verdict

FORMAT = 1
EXAMPLES_PER_REFUSAL = 5
CHECK_CODES = ("shared-race", "twin-differs", "twin-rounds")
"""Those with which the build's check drops a forced twin."""

Record = dict[str, Any]


def _is_wide(twin: Record) -> bool:
    return any(gain.startswith("wide_") for gain in twin["gains"])


@dataclass(frozen=True)
class Campaign:
    trial: Trial
    folder: Path
    twins: int = 2
    variant: Variant | None = None
    failing_refusals: tuple[str, ...] = ()
    shrink_seconds: float = 120
    deadline: float = float("inf")
    only: str = ""

    def run(self, seeds: range, jobs: int = 1) -> Iterator[list[Record]]:
        """The records of each program that was still to do, as soon as they are on disk."""
        self.folder.mkdir(parents=True, exist_ok=True)
        known = self._load()
        remaining = (seed for seed in seeds if seed not in known)
        programs = [list(group) for _, group in itertools.groupby(remaining, lambda seed: seed // SEEDS_PER_PROGRAM)]
        pool = ProcessPoolExecutor(jobs)
        try:
            for future in as_completed([pool.submit(self._fuzz_seeds, group) for group in programs]):
                if records := future.result():
                    with self._journal.open("a") as journal:
                        journal.write("\n" + "\n".join(map(json.dumps, records)))
                    yield records
        finally:
            pool.shutdown(cancel_futures=True)

    def _fuzz_seeds(self, seeds: Sequence[int]) -> list[Record]:
        if time.time() > self.deadline:
            return []
        kernels = (cases_of(seed, self.twins, self.variant, only=self.only) for seed in seeds)
        return self.fuzz([case for cases in kernels for case in cases])

    def fuzz(self, cases: Sequence[Case]) -> list[Record]:
        """One record for each seed. Every failure is saved, and the smallest is shrunk."""
        records = {case.seed: {"seed": case.seed, "features": case.features, "twins": []} for case in cases}
        failures = []
        for case, verdict in zip(cases, self.trial.verdicts(cases), strict=True):
            twin = {"variant": str(case.variant), **asdict(verdict), "failure": self._failure(verdict)}
            del twin["whole_program"]
            if twin["failure"]:
                twin["program"] = self._save(case, verdict).name
            if twin["failure"] and not verdict.whole_program:
                failures.append((case, verdict))
            records[case.seed]["twins"].append(twin)
        if failures:
            self._shrink(*min(failures, key=lambda failure: failure[0].size))
        return list(records.values())

    def summary(self, seeds: range) -> Record:
        records = [record for seed, record in sorted(self._load().items()) if seed in seeds]
        twins = [{"seed": record["seed"], **twin} for record in records for twin in record["twins"]]
        refused, features = defaultdict(list), defaultdict(Counter)
        for twin in (each for each in twins if each["refusal"]):
            refused[twin["refusal"]].append(twin["seed"])
        for record in records:
            for feature, twin in itertools.product(record["features"], record["twins"]):
                strategy = "thread" if "thread" in twin["variant"] else "block"
                features[feature].update({f"{strategy}_wanted": 1, f"{strategy}_ran": int(bool(twin["ran"]))})
                features[feature].update(wide=int(_is_wide(twin)))
        failure_keys = ("seed", "variant", "failure", "detail", "program")
        return {
            **self._settings,
            "seeds": [seeds.start, seeds.stop],
            "kernels": len(records),
            "kernels_with_a_twin_run": len({twin["seed"] for twin in twins if twin["ran"]}),
            "twins_wanted": len(twins),
            "twins_run": dict(Counter(twin["ran"] for twin in twins if twin["ran"]).most_common()),
            "twins_with_wide_accesses": sum(map(_is_wide, twins)),
            "gains": dict(sorted(Counter(gain for twin in twins for gain in twin["gains"]).items())),
            "refusals": {code: len(found) for code, found in sorted(refused.items())},
            "dropped": {code: len(refused[code]) for code in CHECK_CODES if code in refused},
            "refusal_examples": {code: sorted(set(found))[:EXAMPLES_PER_REFUSAL] for code, found in refused.items()},
            "declined": dict(Counter(reason for twin in twins for reason in twin["declined"])),
            "features": {feature: dict(sorted(counts.items())) for feature, counts in sorted(features.items())},
            "failures": [{key: twin[key] for key in failure_keys} for twin in twins if twin["failure"]],
        }

    @property
    def _journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def _settings(self) -> Record:
        return {
            "format": FORMAT,
            "device": "gpu" if self.trial.on_gpu else "emulator",
            "architecture": self.trial.architecture,
            "twins_per_kernel": self.twins,
            "variant": self.variant and str(self.variant),
            "only": self.only,
            "failing_refusals": sorted(self.failing_refusals),
        }

    def _load(self) -> dict[int, Record]:
        if not self._journal.exists():
            self._journal.write_text(json.dumps(self._settings))
        settings, *lines = self._journal.read_text().split("\n")
        if settings != json.dumps(self._settings):
            raise CannotFuzz(f"{self._journal} is from a run with other settings, {settings}; choose another folder")
        records = {}
        for line in lines:
            try:
                record = json.loads(line)
            except json.JSONDecodeError:
                continue  # a killed run may leave half a line
            records[record["seed"]] = record
        return records

    def _failure(self, verdict: Verdict) -> str | None:
        return verdict.failure or (verdict.refusal if verdict.refusal in self.failing_refusals else None)

    def _shrink(self, case: Case, verdict: Verdict) -> None:
        verdicts: dict[str, Verdict] = {}

        def still_fail(candidates: Sequence[Case]) -> Iterator[bool]:
            for candidate, found in zip(candidates, self.trial.verdicts(candidates), strict=True):
                verdicts[program([candidate])] = found
                yield self._failure(found) == self._failure(verdict) and not found.whole_program

        for smaller in shrink(case, still_fail, min(self.deadline, time.time() + self.shrink_seconds)):
            self._save(
                smaller, verdicts[program([smaller])], f"shrunk from {case.body.size} to {smaller.body.size} nodes"
            )

    def _save(self, case: Case, verdict: Verdict, state: str = "not shrunk") -> Path:
        path = self.folder / f"seed{case.seed}_{case.variant.identifier}.cu"
        order = verdict.detail.partition(":")[0]
        order = order if order in self.trial.orders else "forward"
        run = "./program dump" if self.trial.on_gpu else f"clangpass emulate --order {order} ./program dump"
        lines = [
            f"{self._failure(verdict)}: seed {case.seed} as {case.variant}, {state}",
            *verdict.detail.splitlines(),
            f"CLANGPASS_STRICT=1 CLANGPASS_LOG=1 clangpass-nvcc {' '.join(self.trial.flags)} {path.name} -o program",
            f"diff <(CLANGPASS_DISABLE=1 {run}) <({run})",
        ]
        path.write_text(
            "".join(f"// {line.rstrip(chr(92))}\n" for line in lines)
            + "\n"
            + (verdict.whole_program or program([case]))
        )
        return path
