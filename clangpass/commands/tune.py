"""`clangpass tune`, in one command or in three steps."""

import argparse
import os
import shlex
from pathlib import Path

from clangpass.records.profile import Profile
from clangpass.settings.environment import TIMES_FOLDER
from clangpass.settings.finding import PROFILE_NAME
from clangpass.support.arguments import positive, split_flags
from clangpass.support.errors import UsageError
from clangpass.tools.tune.building import build_for_tuning, is_tuned
from clangpass.tools.tune.gpu_check import has_gpu
from clangpass.tools.tune.merging import add_profile, add_times, updating
from clangpass.tools.tune.progress import table, unsettled
from clangpass.tools.tune.session import Request, Session, entries_of, own_folder, say, wrote
from clangpass.tools.tune.times import SUFFIX, read_times

MAX_IMPORT_BYTES = 256 * 2**20
_USAGE = """\
clangpass tune --build COMMAND [OPTIONS] -- PROGRAM [ARGS...]
       clangpass tune build [--all] [--times FOLDER] -- COMMAND...
       clangpass tune import [--profile FILE] [PATH...]"""
_NO_GPU = """\
this machine has no usable GPU, so nothing can be timed here. Tune in three steps instead:
    clangpass tune build --build {build}    # here
    {command}    # where a GPU is, under any launcher
    clangpass tune import
`--rehearse` tries the command on the emulator, whose times say nothing of a GPU's."""


def main(arguments: list[str]) -> int:
    own, command = split_flags(arguments)
    if own[:1] == ["build"]:
        return _build(own[1:], command)
    if own[:1] == ["import"]:
        return _import(arguments[1:])
    return _tune(own, command)


def _tune(arguments: list[str], command: list[str]) -> int:
    summary = "Times twins at your program's own launches, and writes a profile that later builds follow."
    parser = argparse.ArgumentParser(prog="clangpass tune", usage=_USAGE, description=summary)
    _add_build_options(parser)
    _add_profile_option(parser)
    add = parser.add_argument
    add("--runs", type=positive, default=60, help="run the program at most so often (default: %(default)s)")
    add("--seconds", type=_seconds, default=600, help="start no run after so long (default: %(default)s)")
    add("--timeout", type=_seconds, metavar="SECONDS", help="stop a run that takes so long")
    add("--rehearse", action="store_true", help="run on the emulator, to try it out; no GPU follows the result")
    options = parser.parse_args(arguments)
    if not options.build or not command:
        parser.error("give --build COMMAND, and the program to run after --")
    names_emulator = os.path.basename(command[0]) == "clangpass" and command[1:2] == ["emulate"]
    if not (options.rehearse or names_emulator or has_gpu()):
        raise UsageError(_NO_GPU.format(build=shlex.quote(options.build), command=shlex.join(command)))
    if names_emulator:
        os.environ["CLANGPASS_EMULATE"] = "1"
    limits = options.runs, options.seconds, options.timeout
    is_emulated = options.rehearse and not names_emulator
    return Session(Request(options.build, options.extent, options.profile, command, is_emulated, *limits)).run()


def _build(arguments: list[str], command: list[str]) -> int:
    summary = "Builds a program that times its twins wherever it runs. This needs no GPU."
    parser = argparse.ArgumentParser(prog="clangpass tune build", usage=_USAGE, description=summary)
    _add_build_options(parser)
    parser.add_argument(
        "--times", type=Path, default=Path(TIMES_FOLDER), metavar="FOLDER", help="for its files (default: %(default)s)"
    )
    options = parser.parse_args(arguments)
    if bool(options.build) == bool(command):
        parser.error("give the build's command once: after --, or with --build")
    notes = build_for_tuning(options.build or shlex.join(command), options.extent, options.times, {})
    print(*(each.remark for each in notes), sep="\n")
    print(
        f"{sum(map(is_tuned, notes))} of {len(notes)} kernels have twins to time. Run the program on a GPU, as often "
        f"as you like, and then:\n    clangpass tune import {shlex.quote(str(options.times))}"
    )
    return 0


def _import(arguments: list[str]) -> int:
    summary = "Merges times, and other profiles, into a profile. Nothing counts twice."
    parser = argparse.ArgumentParser(prog="clangpass tune import", usage=_USAGE, description=summary)
    _add_profile_option(parser)
    meaning = f"a folder of {SUFFIX} files, one of them, or a profile (default: {TIMES_FOLDER})"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=meaning)
    options = parser.parse_intermixed_args(arguments)
    usual = [each for each in (Path(TIMES_FOLDER), own_folder(options.profile)) if each.is_dir()]
    files = [file for path in options.paths or usual or [Path(TIMES_FOLDER)] for file in _files_in(path)]
    if sum(file.stat().st_size for file in files) > MAX_IMPORT_BYTES:
        raise UsageError(f"these files are past the limit of {MAX_IMPORT_BYTES // 2**20} MiB; import them in parts")
    files.sort(key=lambda file: file.stat().st_mtime)
    others = {file: Profile.load(file) for file in files if file.suffix.lower() != SUFFIX}
    found = [series for file in files if file not in others for series in read_times(file)]
    if not any(each.samples for each in found) and not any(each.entries for each in others.values()):
        raise UsageError(f"these files hold no times{'; no twin fitted any launch' * bool(found)}")
    with updating(options.profile) as profile:
        add_times(profile, found)
        for file, other in others.items():
            if left_out := add_profile(profile, other):
                say(f"warning: left out {', '.join(left_out)} of {file}, some of whose processes are counted already")
    entries = list(profile.entries.values()) if others else entries_of(profile, found)
    print(*table(entries), f"{wrote(options.profile)} Rebuild the program.", sep="\n")
    if count := len(unsettled(entries)):
        print(f"{count} of {len(entries)} comparisons need more launches: run the program again, and import again.")
    return 0


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder; has the program that `clangpass tune build` made run yet?")
    files = sorted(each for each in path.rglob(f"[!.]*{SUFFIX}") if each.is_file()) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path} has no {SUFFIX} files; a program writes one once it launches a kernel that has twins")
    return files


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", metavar="COMMAND", help="a shell command that builds the program through clangpass")
    meaning = "time every candidate, and not only the model's best four"
    parser.add_argument("--all", dest="extent", action="store_const", const="all", default="best", help=meaning)


def _add_profile_option(parser: argparse.ArgumentParser) -> None:
    named = os.environ.get("CLANGPASS_PROFILE")
    default = Path(named if named and named != "off" else PROFILE_NAME)
    parser.add_argument("--profile", type=Path, default=default, metavar="FILE", help="(default: %(default)s)")


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"expected a number of seconds above zero, not {text!r}")
    return float(text)
