"""Runs `clangpass-train corpus`, and makes corpora without a compiler."""

import json
import sqlite3
import sys
from contextlib import closing

from tests.support import ROOT, run
from training.store.opening import open_corpus, transaction
from training.store.times import Device, LaunchShape, Run

COMMAND = [sys.executable, "-m", "training", "corpus"]
RUN = Run("a command", "2026-01-01", "580.1", "13.0")
CARD, EMULATOR = Device("A test's card", 90, 132), Device("clangpass emulator (sm_90)", 90, 132)
LAUNCH = LaunchShape("first", (8, 1, 1), (64, 1, 1))


def corpus_command(verb, database, *arguments, **options):
    return run([*COMMAND, verb, "--db", database, *arguments], PYTHONPATH=ROOT, **options)


def select(database, query, *values):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query, values).fetchall()


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


def made_up(database, kernels):
    """`kernels` are by hash. Each has `counts`, and may set any column."""
    with open_corpus(database, create=True) as corpus, transaction(corpus):
        corpus.execute("INSERT INTO files VALUES (1, '/', '/made.cu', '[]', '{}', 'made', NULL, NULL)")
        for position, (name, given) in enumerate(kernels.items()):
            row = {"hash": name, "name": name, "origin": "made", "licence": "MIT", "harness": "proven"}
            row |= {"source": "/made.cu", **given}
            counts = row.pop("counts")
            statement = f"INSERT INTO kernels ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            number = corpus.execute(statement, [*row.values()]).lastrowid
            corpus.execute("INSERT INTO sightings VALUES (1, ?, ?, '/made.cu', 1, ?, NULL)", (position, name, number))
            corpus.executemany("INSERT INTO counts VALUES (?, 'static', ?, ?)", [(number, *c) for c in counts.items()])
    return database


def write_profile(path, kernels=1, gpu=CARD.name, trial="t1", processes=("p1",)):
    """In each kernel, the original takes 100 microseconds, and `block:2` is 1.25 times as fast."""
    twins = {"block:2": {"speedup": 1.25, "error": 0.01, "rounds": 30}, "thread:2": None}
    timed = {"id": trial, "date": "2026-01-01", "generator": 1, "launches": 90, "blocks": 5000, "original_us": 100}
    entry = {
        "gpu": {"name": gpu, "sm": 90, "sm_count": 132, "bus_bits": 5120},
        **{"block": [256, 1, 1], "grid": [4096, 1, 1], "shared": 0, "use": "block:2", "speedup": 1.25},
        "clock": "estimated" if gpu == EMULATOR.name else "measured",
        "trials": [{**timed, "twins": twins}],
    }
    names = (f"k{number}" for number in range(kernels))
    identities = ({"name": each, "file": "a.cu", "signature": f"{each}(int*)", "digest": "0a"} for each in names)
    entries = [{"kernel": each, **entry} for each in identities]
    path.write_text(json.dumps({"format": 1, "entries": entries, "processes": {trial: list(processes)}}))
    return path
