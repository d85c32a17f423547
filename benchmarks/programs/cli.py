"""The command line of `python -m benchmarks.programs`."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.compiler import KERNELS
from benchmarks.programs.estimates import kernel_reports, name_in_source
from benchmarks.programs.own import build_experts, build_programs
from benchmarks.programs.reports import ProgramReport, table
from benchmarks.programs.running import run_sampled
from predictor.gpus import GPUS
from training.errors import run_command

_CARDS = {each.name: each for each in GPUS}


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    return run_command("benchmarks.programs", lambda: options.act(options), failure=2, resumes=False)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.programs", description="The program's results are wrong."
    )
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help="report on a program that was built with CLANGPASS_EMULATE=1")
    run.add_argument("--candidates", metavar="PROGRAM", help="the same program, built with every candidate forced")
    run.add_argument("--json", type=Path, metavar="FILE", help="also write the report there")
    run.add_argument("command", nargs="+", metavar="-- PROGRAM ARGUMENT")
    run.set_defaults(act=_run)
    own = commands.add_parser("benchmark", help="build the benchmark's kernels, and report on each")
    own.add_argument("folder", type=Path, help="for the reports")
    own.add_argument("kernels", nargs="*", metavar="KERNEL", help="only these")
    own.set_defaults(act=_benchmark)
    for each in (run, own):
        each.add_argument("--gpu", choices=_CARDS, default="H100 SXM", metavar="CARD", help="of predictor/gpus.py")
        each.add_argument("--seconds", type=float, default=300, help="stop a run after so long (300)")
        each.add_argument("--memory", type=float, default=12, metavar="GIB", help="refuse it more than this (12)")
    summing = commands.add_parser("table", help="sum up reports: a row for each file, or for each folder of them")
    summing.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    summing.set_defaults(act=_table)
    return parser


def _run(options: argparse.Namespace) -> None:
    _report(options.command, options.candidates, options.json, options)


def _benchmark(options: argparse.Namespace) -> None:
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for source in [KERNELS / f"{name}.cu" for name in options.kernels] or sorted(KERNELS.glob("*.cu")):
            default, candidates = build_programs(source, _CARDS[options.gpu].sm, Path(scratch))
            experts = build_experts(source, _CARDS[options.gpu].sm, Path(scratch))
            expert_ns = min((_expert_ns(each, options) for each in experts), default=0)
            _report([str(default)], str(candidates), options.folder / f"{source.stem}.json", options, expert_ns)


def _expert_ns(program: Path, options: argparse.Namespace) -> float:
    run = run_sampled([str(program)], *_limits(options))
    original = name_in_source(run.kinds[0]["kernel"])
    return sum(each.original_ns for each in kernel_reports(run, None, _CARDS[options.gpu]) if each.name != original)


def _limits(options: argparse.Namespace) -> tuple[int, float, int]:
    return _CARDS[options.gpu].sm, options.seconds, int(options.memory * 2**30)


def _table(options: argparse.Namespace) -> None:
    files = {path.stem: sorted(path.glob("*.json")) if path.is_dir() else [path] for path in options.paths}
    print(
        table(
            {name: [each for file in own for each in ProgramReport.load(file).kernels] for name, own in files.items()}
        )
    )


def _report(
    command: Sequence[str], candidates: str | None, path: Path | None, options: argparse.Namespace, expert_ns: float = 0
) -> None:
    gpu, limits = _CARDS[options.gpu], _limits(options)
    run = run_sampled(command, *limits)
    other = run_sampled([candidates, *command[1:]], *limits) if candidates else None
    last = f" ({name_in_source(run.kinds[run.launches[-1][0]]['kernel'])})" if run.launches else ""
    ending = run.ending and f"after launch {len(run.launches):,}{last}: {run.ending}"
    report = ProgramReport(
        Path(command[0]).name, gpu.name, kernel_reports(run, other, gpu), ending, run.idle_libraries, expert_ns
    )
    print(report.text(), flush=True)
    if path:
        report.save(path)
