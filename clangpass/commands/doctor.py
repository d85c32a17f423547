"""`clangpass doctor`: checks the installation, and says how to mend what it finds."""

import argparse

from clangpass.support.arguments import split_flags
from clangpass.tools.doctor.checks import examine


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="clangpass doctor",
        usage="%(prog)s [--json] [-- FLAGS]",
        description="Checks toolkit, host compiler, libclang, model, cache, GPU and driver, with a real compile. "
        "Give it those of nvcc's FLAGS that choose your toolchain, such as -ccbin.",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    own, flags = split_flags(arguments)
    return examine(flags, as_json=parser.parse_args(own).json)
