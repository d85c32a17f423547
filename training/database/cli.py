"""`clangpass-train corpus`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from training.database.opening import open_corpus


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="clangpass-train corpus")
    parser.add_argument("command", choices=["stats"])
    parser.add_argument("--db", type=Path, required=True)
    with open_corpus(parser.parse_args(arguments).db) as corpus:
        print(f"{corpus.execute('SELECT count(*) FROM kernels').fetchone()[0]} kernels")
