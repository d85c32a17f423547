"""The environment variables that steer a build."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clangpass.errors import UsageError
from clangpass.variant import Variant

MAX_FORCED = 32
TUNING_EXTENTS = ("best", "all")
TIMES_FOLDER = "clangpass-times"
NOTES_VARIABLE = "CLANGPASS_TUNE_NOTES"
PROFILE_NAME = "clangpass-profile.json"


def is_set(variable: str) -> bool:
    return not re.fullmatch("0*", os.environ.get(variable, ""))


def find_profile(sources: Iterable[str]) -> Path | None:
    """The nearest above a source, or else above the working folder."""
    folders = [*(Path(os.path.abspath(each)).parent for each in sources), Path.cwd()]
    paths = (above / PROFILE_NAME for folder in folders for above in (folder, *folder.parents))
    return next((path for path in paths if os.path.isfile(path)), None)


@dataclass(frozen=True)
class Settings:
    forced: tuple[Variant, ...] = ()
    model: str | None = None
    probes: bool = False
    """Also build twins that only serve to show, in PTX, which strategies are legal."""
    profile: str | None = None
    """A file, or `off`. Otherwise it is looked for."""
    tuning: str | None = None
    """One of TUNING_EXTENTS, in a build whose program times its twins."""
    times_folder: str = TIMES_FOLDER
    explains: bool = False

    @classmethod
    def from_environment(cls, *, probes: bool = False) -> "Settings":
        texts = [text for text in os.environ.get("CLANGPASS_FORCE", "").split(";") if text.strip()]
        try:
            forced = tuple(dict.fromkeys(Variant.parse(text) for text in texts))
        except UsageError as error:
            raise UsageError(f"CLANGPASS_FORCE: {error}") from None
        if len(forced) > MAX_FORCED:
            raise UsageError(f"CLANGPASS_FORCE names {len(forced)} variants; the limit is {MAX_FORCED}")
        model, profile, tuning = (os.environ.get(f"CLANGPASS_{name}") or None for name in ("MODEL", "PROFILE", "TUNE"))
        if tuning and tuning not in TUNING_EXTENTS:
            raise UsageError(f"CLANGPASS_TUNE is {tuning!r}; expected {' or '.join(TUNING_EXTENTS)}")
        return cls(forced, model, probes, profile, tuning, os.environ.get("CLANGPASS_TUNE_DIR") or TIMES_FOLDER)
