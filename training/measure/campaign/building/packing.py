"""Writes the zip file, and knows beforehand how large it will be."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from modulefinder import ModuleFinder
from pathlib import Path

from clangpass.support.files import write_atomically
from training.errors import TrainingError
from training.measure.campaign.bundle import BUNDLE_FORMAT, MANIFEST, Kernel, Manifest, members_of
from training.measure.campaign.running import options
from training.measure.campaign.running.compiling import TIMER_FOLDERS

_ROOT = Path(__file__).parents[4]
_FIRST_LINE = b"#!/usr/bin/env python3\n"
_MAIN = f"""import sys

if sys.version_info < (3, 11):
    sys.exit("this bundle needs Python 3.11 or later")

from pathlib import Path

from {options.__name__} import main

sys.exit(main(Path(__file__).parent))
"""
_BYTES_OF_THE_ENDS = 1024  # the first line, the manifest but for its hashes, and the zip file's end


class Packer:
    def __init__(self, manifest: Manifest, limit: int) -> None:
        self.manifest, self._limit = replace(manifest, kernels=[]), limit
        self._members = dict(_runner())
        self._size = len(_zipped(self._members)) + _BYTES_OF_THE_ENDS

    def add(self, kernel: Kernel, packed_ptx: bytes) -> bool:
        """False if it does not fit."""
        description = json.dumps(asdict(kernel), separators=(",", ":")).encode()
        members = dict(zip(members_of(kernel.hash), (description, packed_ptx), strict=True))
        size = self._size + len(_zipped(members)) + len(kernel.hash)
        if size <= self._limit:
            self._size = size
            self._members |= members
            self.manifest.kernels.append(kernel.hash)
        return size <= self._limit

    def write(self, path: Path) -> None:
        manifest = json.dumps({"format": BUNDLE_FORMAT, **asdict(self.manifest)}).encode()
        write_atomically(path, _zipped({MANIFEST: manifest, **self._members}, _FIRST_LINE))
        path.chmod(path.stat().st_mode | (path.stat().st_mode & 0o444) >> 2)


def check_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_FIRST_LINE) + 2) in (b"", _FIRST_LINE + b"PK"):
                return
    if path.exists():
        raise TrainingError(f"{path} exists and is not a bundle; name another file")


def _runner() -> Iterator[tuple[str, bytes]]:
    """Whatever of this project the runner imports."""
    finder = ModuleFinder([str(_ROOT)])
    finder.import_hook(options.__name__)
    files = [Path(vars(module)["__file__"]) for module in finder.modules.values() if vars(module)["__file__"]]
    files += [file for folder in TIMER_FOLDERS for file in (_ROOT / "training" / "measure" / folder).iterdir()]
    yield "__main__.py", _MAIN.encode()
    yield from ((file.relative_to(_ROOT).as_posix(), file.read_bytes()) for file in sorted(files))


def _zipped(members: dict[str, bytes], prefix: bytes = b"") -> bytes:
    """With no dates, so that the same corpus gives the same file."""
    content = io.BytesIO()
    content.write(prefix)
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_STORED if name.endswith(".xz") else zipfile.ZIP_DEFLATED)
    return content.getvalue()
