"""`clangpass cache`: what the cache holds and has saved, and why kernels were left alone."""

import argparse

from clangpass.tools.cache import show_cache


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="clangpass cache", description="Shows the cache's size and statistics.")
    parser.add_argument("--json", action="store_true", help="print them as JSON")
    parser.add_argument(
        "action",
        nargs="?",
        choices=("stats", "clear", "zero"),
        default="stats",
        help="`clear` empties the cache and resets the statistics; `zero` only resets them",
    )
    options = parser.parse_args(arguments)
    return show_cache(options.action, as_json=options.json)
