"""What our commands' parsers share. Campaign bundles hold this file."""

import argparse
import re


def positive(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)


def split_flags(arguments: list[str]) -> tuple[list[str], list[str]]:
    """A command's own arguments, and nvcc's after `--`."""
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:cut], arguments[cut + 1 :]
