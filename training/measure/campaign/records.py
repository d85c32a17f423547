"""What a results file says of a run and of a kernel. Nothing here holds code, tokens or names."""

import math
import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from predictor.gpus import is_emulator
from training.decoding import decoded
from training.measure.campaign.bundle import Dim

ORIGINAL = "original"
_FACTORS = "(1|2|4|8|16)(x(2|4|8|16))?"
_VARIANT = re.compile(f"(thread:{_FACTORS}(,block:{_FACTORS})?|block:{_FACTORS})(,loop|,remap)?|remap")

Record = dict[str, Any]


class Verdict(StrEnum):
    """On a twin whose output was not the original's bit for bit, from the mildest to the worst.

    FUSED and UNEXPLAINED are only in the results of version 0.1, which compared again without multiply-adds.
    """

    ROUNDED = "rounded"
    FUSED = "fused"
    UNORDERED = "unordered"
    UNEXPLAINED = "unexplained"
    WRONG = "wrong"
    FAULT = "fault"
    HANG = "hang"

    @property
    def allows_label(self) -> bool:
        return self in (Verdict.ROUNDED, Verdict.FUSED)

    @property
    def is_alarming(self) -> bool:
        return self in (Verdict.FUSED, Verdict.WRONG, Verdict.FAULT, Verdict.HANG)


class Loss(StrEnum):
    """Why a launch has no times."""

    FAULT = "fault"
    HANG = "hang"
    REFUSED = "refused"
    NO_MEMORY = "no-memory"
    IDLE = "idle"
    TOO_LONG = "too-long"
    UNSTABLE = "unstable"
    NO_TWIN = "no-twin"
    NO_COMPILE = "no-compile"
    FAILED = "failed"

    @property
    def may_pass(self) -> bool:
        """The machine may be to blame, so a later run tries again."""
        return self in (Loss.NO_COMPILE, Loss.FAILED)


@dataclass(frozen=True)
class Run:
    kind: Literal["measured", "estimated"]
    gpu: str
    sm: int
    sm_count: int
    driver: str
    nvcc: str
    """The one that assembled the PTX."""
    bundle_nvcc: str
    generator: int
    commit: str
    command: str
    date: str
    empty_ns: int
    """What a kernel with no work reads as. No time is corrected by it."""
    nonce: str

    @property
    def setting(self) -> tuple[str, int, int]:
        """A kernel is timed once in each."""
        return self.gpu, self.sm_count, self.generator


class Time(NamedTuple):
    ns: int
    noise: float
    samples: int


class LaunchTimes(NamedTuple):
    key: str
    grid: Dim
    block: Dim
    shared_bytes: int
    repeats: int
    """Launches in one sample."""
    times: dict[str, Time]


@dataclass
class KernelTimes:
    hash: str
    launches: list[LaunchTimes] = field(default_factory=list)
    resources: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Registers and bytes of local memory, of the original and of each twin."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    losses: list[Loss] = field(default_factory=list)

    def judge(self, variant: str, verdict: Verdict) -> None:
        """The worst counts. A twin that differs at one launch has no label at any."""
        self.verdicts[variant] = max(verdict, self.verdicts.get(variant, verdict), key=list(Verdict).index)
        for launch in self.launches if not verdict.allows_label else ():
            launch.times.pop(variant, None)

    def allows_label(self, variant: str) -> bool:
        return variant not in self.verdicts or self.verdicts[variant].allows_label

    @property
    def alarms(self) -> dict[str, Verdict]:
        return {variant: verdict for variant, verdict in self.verdicts.items() if verdict.is_alarming}

    @property
    def is_final(self) -> bool:
        return bool(self.launches or self.alarms) or not any(loss.may_pass for loss in self.losses)


def run_from_json(record: Record) -> Run:
    run = decoded(Run, record)
    _check(all(0 < each < 2**31 for each in (run.sm, run.sm_count, run.generator)), "a number is out of range")
    _check(run.kind == kind_of(run.gpu), f"it calls the times of '{run.gpu}' {run.kind}")
    return run


def kind_of(gpu: str) -> Literal["measured", "estimated"]:
    return "estimated" if is_emulator(gpu) else "measured"


def kernel_to_json(kernel: KernelTimes) -> Record:
    """A launch's times are in the order of `resources`, which halves the file."""
    launches = [[*each[:-1], [each.times.get(name, 0) for name in kernel.resources]] for each in kernel.launches]
    resources = [[name, *each] for name, each in kernel.resources.items()]
    return vars(kernel) | {"launches": launches, "resources": resources}


def kernel_from_json(record: Record) -> KernelTimes:
    resources = {name: (registers, local) for name, registers, local in record["resources"]}
    kernel = KernelTimes(record["hash"], resources=resources, losses=list(map(Loss, record["losses"])))
    _check(isinstance(kernel.hash, str), "its hash is no text")
    _check(all(map(_VARIANT.fullmatch, {*resources, *record["verdicts"]} - {ORIGINAL})), "it names no known variant")
    for key, (gx, gy, gz), (bx, by, bz), shared_bytes, repeats, row in record["launches"]:
        times = {name: Time(*each) for name, each in zip(resources, row, strict=True) if each}
        counts = [gx, gy, gz, bx, by, bz, shared_bytes + 1, repeats]
        counts += [number for each in times.values() for number in (each.ns, each.samples)]
        _check(all(type(each) is int and 0 < each < 2**53 for each in counts), "a size or a time is out of range")
        _check(all(0 <= each.noise < math.inf for each in times.values()), "a noise is out of range")
        _check(isinstance(key, str) and ORIGINAL in times, "a launch lacks its key or its original")
        kernel.launches.append(LaunchTimes(key, (gx, gy, gz), (bx, by, bz), shared_bytes, repeats, times))
    for variant, verdict in record["verdicts"].items():
        kernel.judge(variant, Verdict(verdict))
    return kernel


def _check(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
