"""Reads a calibration of format 1, the JSON under gzip that `measure` wrote in version 0.1, as a campaign's results."""

import gzip
import json
import zlib
from pathlib import Path

from training.errors import TrainingError
from training.measure.campaign.records import (
    ORIGINAL,
    KernelTimes,
    Record,
    Run,
    Verdict,
    kernel_from_json,
    kind_of,
    run_from_json,
)

GZIP_MARK = b"\x1f\x8b"
_FORMAT = 1
_GENERATOR = 1
_ROUNDS = 3


def read_calibration(path: Path, content: bytes) -> tuple[Run, list[KernelTimes]]:
    """The file does not say which of its runs timed a kernel, so the first stands for all."""
    try:
        fields = json.loads(gzip.decompress(content))
        if fields["format"] != _FORMAT:
            raise TrainingError(f"{path} has format {fields['format']}, and this clangpass reads {_FORMAT}")
        if (fields["kind"] == "measured") != (kind_of(fields["gpu"]) == "measured"):
            raise ValueError("its kind is not its GPU's")
        first = fields["runs"][0]
        device = {"kind": kind_of(fields["gpu"]), **{key: fields[key] for key in ("gpu", "sm", "sm_count")}}
        rest = {"bundle_nvcc": first["nvcc"], "generator": _GENERATOR, "empty_ns": 0, "nonce": f"seed {fields['seed']}"}
        return run_from_json(device | first | rest), [_kernel(each, fields["candidates"]) for each in fields["kernels"]]
    except (OSError, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError):
        raise TrainingError(f"{path} is damaged, or not a file of `clangpass-train measure`") from None


def _kernel(fields: Record, candidates: list[str]) -> KernelTimes:
    """A kernel keeps its times only if each twin gave the original's output, at least under -fmad=false."""
    unfused = fields["differing_unfused"]
    verdicts = dict.fromkeys(fields["differing"], Verdict.UNEXPLAINED if unfused is None else Verdict.FUSED)
    verdicts |= dict.fromkeys(unfused or (), Verdict.WRONG)
    is_sound = not fields["failure"] and all(each.allows_label for each in verdicts.values())
    return kernel_from_json(
        {
            "hash": f"{fields['name']}-{fields['digest']}",
            "resources": [[name, *fields["resources"].get(name, (0, 0))] for name in (ORIGINAL, *candidates)],
            "launches": [_launch(position, *each) for position, each in enumerate(fields["launches"]) if is_sound],
            "verdicts": verdicts,
            "losses": ["failed"] if fields["failure"] else [],
        }
    )


def _launch(position: int, grid: list[int], block: list[int], first: int, again: int, twins: list[int]) -> list[object]:
    """The original was timed twice, and the gap between the two stands for the noise of all."""
    noise = abs(again / first - 1)
    times = [ns and (ns, noise, _ROUNDS) for ns in (round((first + again) / 2), *twins)]
    return [f"calibration-{position}-{grid}-{block}", (*grid, 1), (*block, 1), 0, 1, times]
