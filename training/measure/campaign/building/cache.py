"""Keeps each kernel's twins, so that a build that is repeated or was interrupted compiles only what is new."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path

from clangpass.support.files import write_atomically
from ir_features.cache_root import cache_root
from training.measure.campaign.building.twins import Built, LeftOut, Wanted
from training.store.kernels import Replay

_ROOT = Path(__file__).parents[4]
_GENERATOR = (
    "clangpass/**/*.py",
    "runtime_hook/*.cuh",
    "ir_features/ptx/*.py",
    "training/measure/campaign/building/*.py",
    "training/measure/campaign/compression.py",
)


class Cache:
    def __init__(self, sm: int, nvcc: str) -> None:
        files = sorted(file for pattern in _GENERATOR for file in _ROOT.glob(pattern))
        version = hashlib.sha256(b"\0".join([f"{sm} {nvcc}".encode(), *map(Path.read_bytes, files)]))
        self._folder = cache_root() / "campaign" / version.hexdigest()[:16]

    def get(self, replay: Replay, wanted: Wanted) -> Built | LeftOut | None:
        with suppress(Exception):  # whatever is missing or damaged is made again
            check, data = pickle.loads(self._path(replay, wanted).read_bytes())
            if check == hashlib.sha256(data).digest():
                built: Built | LeftOut = pickle.loads(data)
                return built
        return None

    def put(self, replay: Replay, wanted: Wanted, built: Built | LeftOut) -> None:
        if isinstance(built, Built) or not built.may_pass:
            data = pickle.dumps(built)
            with suppress(OSError):
                write_atomically(self._path(replay, wanted), pickle.dumps((hashlib.sha256(data).digest(), data)))

    def _path(self, replay: Replay, wanted: Wanted) -> Path:
        return self._folder / hashlib.sha256(ascii((replay, wanted)).encode()).hexdigest()[:32]
