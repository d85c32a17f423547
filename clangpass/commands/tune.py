"""`clangpass tune`, in one command or in three steps."""

import argparse
import os
import shlex
from pathlib import Path

from clangpass.settings.environment import TIMES_FOLDER
from clangpass.settings.finding import PROFILE_NAME
from clangpass.support.arguments import positive, split_flags
from clangpass.tools.tune.building import build_only
from clangpass.tools.tune.importing import import_times
from clangpass.tools.tune.session import Request, tune
from clangpass.tools.tune.times import SUFFIX

_USAGE = """\
clangpass tune --build COMMAND [OPTIONS] -- PROGRAM [ARGS...]
       clangpass tune build [--all] [--times FOLDER] -- COMMAND...
       clangpass tune import [--profile FILE] [PATH...]"""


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
    limits = options.runs, options.seconds, options.timeout
    return tune(Request(options.build, options.extent, options.profile, command, options.rehearse, *limits))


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
    return build_only(options.build or shlex.join(command), options.extent, options.times)


def _import(arguments: list[str]) -> int:
    summary = "Merges times, and other profiles, into a profile. Nothing counts twice."
    parser = argparse.ArgumentParser(prog="clangpass tune import", usage=_USAGE, description=summary)
    _add_profile_option(parser)
    meaning = f"a folder of {SUFFIX} files, one of them, or a profile (default: {TIMES_FOLDER})"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=meaning)
    options = parser.parse_intermixed_args(arguments)
    return import_times(options.paths, options.profile)


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", metavar="COMMAND", help="a shell command that builds the program through clangpass")
    meaning = "time every candidate, and not only the few that the model rates best"
    parser.add_argument("--all", dest="extent", action="store_const", const="all", default="best", help=meaning)


def _add_profile_option(parser: argparse.ArgumentParser) -> None:
    named = os.environ.get("CLANGPASS_PROFILE")
    default = Path(named if named and named != "off" else PROFILE_NAME)
    parser.add_argument("--profile", type=Path, default=default, metavar="FILE", help="(default: %(default)s)")


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"expected a number of seconds above zero, not {text!r}")
    return float(text)
