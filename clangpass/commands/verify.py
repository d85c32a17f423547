"""`clangpass verify`: compares twins with their originals on the emulator."""

import argparse
import os
from pathlib import Path

from clangpass.records.variant import Variant
from clangpass.settings.environment import MAX_FORCED
from clangpass.support.arguments import split_flags
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import compiles_for
from clangpass.tools.harness.side_file import SUFFIX
from clangpass.tools.verify.showing import Output, show_program, show_sources
from clangpass.tools.verify.source_file import Request
from ir_features.elf import MAGIC
from ir_features.emulator.gpus import GPUS


def main(arguments: list[str]) -> int:
    own, rest = split_flags(arguments)
    options = _parser().parse_intermixed_args(own)
    request = Request(_variants(options.variant), tuple(options.kernel), options.harness, options.gpu)
    output: Output = "json" if options.json else "harness" if options.print_harness else "text"
    if any(map(_is_program, options.paths)):
        if len(options.paths) > 1:
            raise UsageError("a program is verified by itself; put its arguments after --")
        if options.variant or options.harness or options.print_harness:
            raise UsageError("--variant and harnesses are for sources; a program has its own twins and launches")
        return show_program([os.path.join(".", options.paths[0]), *rest], request, output)
    jobs = [job for path in options.paths for job in compiles_for(path, rest)]
    if len(jobs) > 1 and (options.harness or options.print_harness):
        raise UsageError(f"a side file is for one source, and {len(jobs)} are named")
    return show_sources(jobs, request, output)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="clangpass verify",
        usage="%(prog)s [OPTIONS] PATH... [-- FLAGS]\n       %(prog)s [OPTIONS] PROGRAM [-- ARGS]",
        description="Compares twins with their originals on the emulator, bit for bit, in every order of threads. "
        "A source's kernels run on inferred inputs; a program built with CLANGPASS_EMULATE=1 runs on its own.",
        epilog="Exit status: 0 if every twin is verified, 1 if a twin differs, 2 for bad input, "
        "3 if a twin could not be judged, the build dropped it, or there was none.",
        allow_abbrev=False,
    )
    paths = "a source, folder or compile_commands.json; or one built program"
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=paths)
    variants = "verify this variant, instead of those of a default build, thread:4 and block:4; may be repeated"
    parser.add_argument("--variant", action="append", default=[], help=variants)
    parser.add_argument("--kernel", action="append", default=[], metavar="NAME", help="only this one; may be repeated")
    parser.add_argument("--harness", type=Path, metavar="FILE", help=f"the side file (default: the source's {SUFFIX})")
    parser.add_argument("--gpu", choices=GPUS, metavar="sm_NN", help="the emulated GPU (default: by the targets)")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the findings as JSON")
    output.add_argument("--print-harness", action="store_true", help="print the harnesses, as a side file")
    return parser


def _is_program(path: Path) -> bool:
    try:
        with path.open("rb") if path.is_file() else open(os.devnull, "rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _variants(texts: list[str]) -> tuple[Variant, ...]:
    variants = tuple(dict.fromkeys(Variant.parse(each) for text in texts for each in text.split(";")))
    if len(variants) > MAX_FORCED:
        raise UsageError(f"{len(variants)} variants are named; the limit is {MAX_FORCED}")
    return variants
