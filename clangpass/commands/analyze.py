"""`clangpass analyze`: what would happen to each kernel, and why."""

import argparse
from pathlib import Path

from clangpass.support.arguments import split_flags
from clangpass.tools.analyze.files import analyze


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="clangpass analyze",
        usage="%(prog)s [--json] [--explain] PATH... [-- FLAGS]",
        description="Says what a build with nvcc's FLAGS would do to each kernel, and why.",
    )
    parser.add_argument("--json", action="store_true", help="print the decisions as JSON")
    parser.add_argument("--explain", action="store_true", help="show the lines and features that moved the model")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or compile_commands.json")
    own, flags = split_flags(arguments)
    options = parser.parse_intermixed_args(own)
    return analyze(options.paths, flags, as_json=options.json, explains=options.explain)
