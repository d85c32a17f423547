"""Writes the zip file, and knows beforehand how large it will be."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from clangpass.support.files import write_atomically
from training.errors import TrainingError
from training.measure.campaign.bundle import BUNDLE_FORMAT, MANIFEST, Kernel, Manifest, members_of
from training.measure.campaign.running import options
from training.measure.campaign.running.compiling import TIMER_PACKAGES
from training.measure.timer.standalone import FIRST_LINE, program_members, zipped

_BYTES_OF_THE_ENDS = 1024  # the first line, the manifest but for its hashes, and the zip file's end


class Packer:
    def __init__(self, manifest: Manifest, limit: int) -> None:
        self.manifest, self._limit = replace(manifest, kernels=[]), limit
        self._members = program_members(options.__name__, TIMER_PACKAGES)
        self._size = len(zipped(self._members)) + _BYTES_OF_THE_ENDS

    def add(self, kernel: Kernel, packed_ptx: bytes) -> bool:
        """False if it does not fit."""
        description = json.dumps(asdict(kernel), separators=(",", ":")).encode()
        members = dict(zip(members_of(kernel.hash), (description, packed_ptx), strict=True))
        size = self._size + len(zipped(members)) + len(kernel.hash)
        if size <= self._limit:
            self._size = size
            self._members |= members
            self.manifest.kernels.append(kernel.hash)
        return size <= self._limit

    def write(self, path: Path) -> None:
        manifest = json.dumps({"format": BUNDLE_FORMAT, **asdict(self.manifest)}).encode()
        write_atomically(path, zipped({MANIFEST: manifest, **self._members}, FIRST_LINE))
        path.chmod(path.stat().st_mode | (path.stat().st_mode & 0o444) >> 2)


def check_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(FIRST_LINE) + 2) in (b"", FIRST_LINE + b"PK"):
                return
    if path.exists():
        raise TrainingError(f"{path} exists and is not a bundle; name another file")
