"""Stands in for nvcc, and for the timer that it would build. A kernel's "PTX" is a word that says how it behaves.

Its GPU has a clock that is noisy and drifts. `thread:2` is truly 10% faster, and `block:2` as fast as the original.
"""

import json
import os
import random
import shutil
import sys
import time
from pathlib import Path

SPEEDS = {"original": 100, "thread:2": 90, "block:2": 100}


def nvcc(words):
    if "--version" in words:
        print("V13.0.88")
        return
    source, output = words[-3], words[-1]
    if source.endswith(".cu"):
        Path(output).write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" timer "$@"\n')
        Path(output).chmod(0o755)
        return
    behaviour = Path(source).read_text()
    if behaviour == "compiles-for-ever":
        note("compiling", os.getpid())
        time.sleep(600)
    if behaviour == "does-not-compile":
        sys.exit("ptxas fatal: secret_name is too large")
    shutil.copy(source, output)


def note(*words):
    with open(os.environ["SCRIPTED_NOTES"], "a") as notes:
        print(json.dumps(words), file=notes)


def timer(gpu):
    noise, drift, behaviour, entries = random.Random(1), 1.0, "", []
    note("started", os.getpid(), gpu, os.environ.get("CUDA_VISIBLE_DEVICES"))
    for line in sys.stdin:
        command, *words = line.split()
        reply = True
        if command == "describe" and (busy := Path(os.environ["SCRIPTED_NOTES"] + ".busy")).exists():
            busy.unlink()
            print("error: cannot find a GPU: it is busy", flush=True)
            return
        if command == "describe":
            name, sm = os.environ.get("SCRIPTED_GPU", "A scripted card/90").split("/")
            reply = {"name": name, "sm": int(sm), "sm_count": 132, "uuid": os.environ["SCRIPTED_UUID"]}
            reply |= {"l2_bytes": 2**20, "driver_cuda": 13000, "runtime_cuda": 13000}
        elif command == "load":
            behaviour = Path(line.partition(" ")[2].strip()).read_text()
        elif command == "reserve":
            entries, reply = [], behaviour != "too-large"
        elif command == "enter":
            entries.append(words[-1])
        elif command in ("empty", "resources"):
            reply = 2.5 if command == "empty" else [32, 0]
        elif command in ("expect", "check"):
            entry = entries[int(words[0]) if words else 0]
            if behaviour == f"hangs-{entry}":
                Path(os.environ["SCRIPTED_NOTES"] + ".busy").touch()
                time.sleep(600)
            reply = [30_000 if behaviour == "slow" else SPEEDS[entry], int(command == "expect")]
            reply = None if behaviour == f"refuses-{entry}" else reply
        elif command == "time":
            note("timing", os.getpid(), "from")
            time.sleep(float(os.environ.get("SCRIPTED_PAUSE", 0)))
            note("timing", os.getpid(), "to")
            reply = []
            for index in words[1:]:
                drift *= 1.004
                reply.append(SPEEDS[entries[int(index)]] * drift * noise.gauss(1, 0.01))
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "timer":
        timer(int(sys.argv[2]))
    else:
        nvcc(sys.argv[1:])
