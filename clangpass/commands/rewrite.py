"""`clangpass rewrite`: shows the twins that a build would add."""

import argparse
import sys
from pathlib import Path

from clangpass.support.arguments import split_flags
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile, rehearse


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="clangpass rewrite",
        usage="%(prog)s FILE [-- FLAGS]",
        description="Prints the twins that a build with nvcc's FLAGS would add. CLANGPASS_FORCE picks other variants.",
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    own, flags = split_flags(arguments)
    file = parser.parse_args(own).file
    if not file.is_file():
        raise UsageError(f"{file}: no such file")
    outcome = rehearse(Compile(str(file), flags))
    remarks = [" ".join(decision.remark().splitlines()) for decision in outcome.decisions] or ["no kernels found"]
    sys.stdout.buffer.write("".join(f"// {remark}\n" for remark in remarks).encode(errors="surrogateescape"))
    sys.stdout.buffer.write("".join(f"\n{listing}" for listing in outcome.listings if listing).encode("latin-1"))
    return 0
