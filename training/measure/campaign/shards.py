"""Runs a bundle as several jobs through submitit, here or as a Slurm job array, and merges their results."""

import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from clangpass.support import processes
from training.errors import TrainingError
from training.measure.campaign.bundle import Bundle
from training.measure.campaign.results import Journal, Results, appending, read_results
from training.measure.campaign.running.session import Request

if TYPE_CHECKING:
    import submitit

_SPARE_MINUTES = 3  # submitit signals a job 90 s before its limit
_CORES_ON_SLURM = 8
_LOCAL_POLL_SECONDS, _SLURM_POLL_SECONDS = 0.2, 2.0
_POLLS_BETWEEN_QUERIES = 15
_VISIBLE = "CUDA_VISIBLE_DEVICES"


def run_shards(
    bundle: Path, request: Request, count: int, sbatch: Mapping[str, str] | None, report: Callable[[str], None]
) -> Results:
    """On this machine, unless there are options for `sbatch`, even none."""
    with closing(Bundle(bundle)):
        for path in request.skip:
            read_results(path)
    folder = request.out.with_name(f"{request.out.name}.shards")
    executor = _executor(request, folder / "logs", sbatch)
    with appending(request.out) as journal:
        _merge(journal, folder)
        jobs = _submit(executor, bundle, request, folder, count, is_local=sbatch is None)
        report(f"{count} shards are submitted as {', '.join(each.job_id for each in jobs)}; their logs are in {folder}")
        try:
            _wait(jobs, is_local=sbatch is None)
        except KeyboardInterrupt:
            for job in jobs:
                job.cancel(check=False)
            for path in folder.glob("*.jsonl"):
                journal.merge(read_results(path))
            raise
        _merge(journal, folder)
        failures = [f"shard {number}: {why}" for number, job in enumerate(jobs, 1) if (why := _failure(job))]
        if failures and not any(kernel.alarms for _, kernel in journal.results.kernels.values()):
            raise TrainingError("\n".join([f"{request.out} has what was finished, but", *failures]))
        return journal.results


def run_shard(command: Sequence[str], folder: str, visible: Mapping[str, str | None]) -> int:
    """The job. The local executor hides every GPU, which `visible` undoes."""
    variables = {name: value for name, value in {**os.environ, **visible}.items() if value is not None}
    return subprocess.run(command, cwd=folder, env=variables, preexec_fn=processes.end_with_parent).returncode


def _executor(request: Request, logs: Path, sbatch: Mapping[str, str] | None) -> "submitit.Executor":
    try:
        import submitit
    except ImportError:
        raise TrainingError("shards need submitit: install clangpass with its extra 'corpus'") from None
    minutes = math.ceil(request.seconds / 60) + _SPARE_MINUTES
    if sbatch is None:
        local = submitit.LocalExecutor(logs, max_num_timeout=0)
        local.update_parameters(timeout_min=minutes)
        return local
    if missing := [name for name in ("sbatch", "squeue", "scancel", "srun") if not shutil.which(name)]:
        raise TrainingError(f"--slurm needs Slurm's {missing[0]} on PATH")
    defaults: dict[str, object] = {"cpus_per_task": request.jobs + 1 if request.jobs else _CORES_ON_SLURM}
    if not request.emulator and not any(name.startswith(("gres", "gpus")) for name in sbatch):
        defaults["gpus_per_node"] = 1
    given = {name.replace("-", "_"): value or True for name, value in sbatch.items()}
    slurm = submitit.SlurmExecutor(logs, max_num_timeout=0)
    # Since Slurm 22.05, srun may not inherit the job's cores, so the job runs without it.
    slurm.update_parameters(job_name="clangpass", time=minutes, use_srun=False, additional_parameters=defaults | given)
    return slurm


def _submit(
    executor: "submitit.Executor", bundle: Path, request: Request, folder: Path, count: int, *, is_local: bool
) -> "list[submitit.Job[int]]":
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    common = [f"--seconds={request.seconds:.0f}", *(f"--skip={each}" for each in (request.out, *request.skip))]
    common += ["--rehearse"] if request.emulator else []
    if jobs := request.jobs or (is_local and max(len(os.sched_getaffinity(0)) // count - 1, 1)):
        common.append(f"--jobs={jobs}")
    program = [sys.executable, "-m", "training", "campaign", "run", *common]
    commands = [
        [*program, f"--shard={number}/{count}", f"--out={folder / f'{number}.jsonl'}", "--", str(bundle)]
        for number in range(1, count + 1)
    ]
    visible = {_VISIBLE: os.environ.get(_VISIBLE)} if is_local else {}
    try:
        return executor.map_array(run_shard, commands, [os.getcwd()] * count, [visible] * count)
    except (FailedJobError, FailedSubmissionError) as error:
        raise TrainingError(f"the shards were not submitted: {str(error).strip()}") from None


def _wait(jobs: "list[submitit.Job[int]]", *, is_local: bool) -> None:
    """submitit would ask sacct, which knows nothing on a cluster that keeps no accounts."""
    polls = 0
    while not all(job.done() if is_local else job.paths.result_pickle.exists() for job in jobs):
        time.sleep(_LOCAL_POLL_SECONDS if is_local else _SLURM_POLL_SECONDS)
        polls += 1
        if not is_local and polls % _POLLS_BETWEEN_QUERIES == 0 and not _is_queued(jobs[0].job_id.partition("_")[0]):
            return


def _is_queued(array: str) -> bool:
    """Or running. A controller that does not answer may still have it."""
    listed = subprocess.run(["squeue", "--noheader", "--format=%i", f"--jobs={array}"], capture_output=True, text=True)
    return "Invalid job id" not in listed.stderr if listed.returncode else bool(listed.stdout.strip())


def _failure(job: "submitit.Job[int]") -> str | None:
    if job.paths.result_pickle.exists() and job.exception() is None and job.result() == 0:
        return None
    last_words = (job.stderr() or "").strip().rpartition("\n")[2]
    return f"{last_words or 'it ended without a result'} (see {job.paths.stderr})"


def _merge(journal: Journal, folder: Path) -> None:
    """Merging twice adds nothing, so a shard's file can go last."""
    for path in sorted(folder.glob("*.jsonl")):
        with appending(path) as shard:
            journal.merge(shard.results)
            journal.sync()
            path.unlink()
