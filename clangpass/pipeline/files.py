"""How nvcc names its intermediate files: `[tmpxft_PID_N-N_]STEM[.compute_ARCH].SUFFIX`."""

import re
from pathlib import Path

_PREFIX = r"(?:tmpxft_[0-9a-f]+_[0-9a-f]+-[0-9]+_)?"
_NAME = re.compile(_PREFIX + r"(?P<base>(?P<stem>.*?)(\.compute_[0-9]+[a-z]?)?)\.(cpp1\.ii|cudafe1\.cpp)", re.DOTALL)


def _parts(path: Path) -> re.Match[str]:
    match = _NAME.fullmatch(path.name)
    if not match:
        raise ValueError(f"nvcc's file {path.name} has a name of an unknown form")
    return match


def stem_of(path: Path) -> str:
    """The same for all files that come from one source."""
    return _parts(path)["stem"]


def base_of(path: Path) -> str:
    """The same for all files of one source and architecture."""
    return _parts(path)["base"]


def module_id_of(preprocessed: Path) -> Path | None:
    pattern = re.compile(_PREFIX + re.escape(stem_of(preprocessed)) + r"\.module_id")
    return next((each for each in preprocessed.parent.iterdir() if pattern.fullmatch(each.name)), None)


def ptx_of(preprocessed: Path) -> Path:
    (ptx,) = _siblings(preprocessed, r"\.ptx")
    return ptx


def cubins_of(preprocessed: Path) -> list[Path]:
    return _siblings(preprocessed, r"(\.sm_\w+)?\.cubin")


def _siblings(preprocessed: Path, suffix: str) -> list[Path]:
    """The files made from a preprocessed one. With --keep, older builds may have left others."""
    pattern = re.compile(_PREFIX + re.escape(base_of(preprocessed)) + suffix)
    since = preprocessed.stat().st_mtime
    return sorted(
        each for each in preprocessed.parent.iterdir() if pattern.fullmatch(each.name) and each.stat().st_mtime >= since
    )
