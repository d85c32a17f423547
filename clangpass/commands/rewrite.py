"""`clangpass rewrite`: shows the twins that a build would add."""

import argparse
from pathlib import Path

from clangpass.support.arguments import split_flags
from clangpass.tools.analyze.rewriting import show_twins


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="clangpass rewrite",
        usage="%(prog)s FILE [-- FLAGS]",
        description="Prints the twins that a build with nvcc's FLAGS would add. CLANGPASS_FORCE picks other variants.",
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    own, flags = split_flags(arguments)
    return show_twins(parser.parse_args(own).file, flags)
