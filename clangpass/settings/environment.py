"""What steers a build: the environment's variables, and below them each source's configuration."""

import os
from dataclasses import dataclass, field, replace

from clangpass.records.variant import Variant
from clangpass.settings.finding import find_config, find_profile, read_config
from clangpass.settings.values import Config, Selection, Verbosity
from clangpass.support.errors import UsageError

MAX_FORCED = 32
TUNING_EXTENTS = ("best", "all")
TIMES_FOLDER = "clangpass-times"
NOTES_VARIABLE = "CLANGPASS_TUNE_NOTES"
STEP_SECONDS = 120


@dataclass(frozen=True)
class Settings:
    forced: tuple[Variant, ...] = ()
    model: str | None = None
    probes: bool = False
    """Also build twins that only serve to show, in PTX, which strategies are legal."""
    profile: str | None = None
    """A file, or `off`. Otherwise `for_source` looks for it."""
    tuning: str | None = None
    """One of TUNING_EXTENTS, in a build whose program times its twins."""
    times_folder: str = TIMES_FOLDER
    explains: bool = False
    progress_title: str = field(default="", repr=False)
    """If there is one, a terminal is shown each step under it. It is no part of any key."""
    config: str | None = "off"
    """Likewise. The fields below come from it."""
    selection: Selection = field(default_factory=Selection)
    gpus: tuple[str, ...] = ()
    verbosity: Verbosity = Config.verbosity

    @classmethod
    def from_environment(cls, *, probes: bool = False) -> "Settings":
        texts = [text for text in os.environ.get("CLANGPASS_FORCE", "").split(";") if text.strip()]
        try:
            forced = tuple(dict.fromkeys(Variant.parse(text) for text in texts))
        except UsageError as error:
            raise UsageError(f"CLANGPASS_FORCE: {error}") from None
        if len(forced) > MAX_FORCED:
            raise UsageError(f"CLANGPASS_FORCE names {len(forced)} variants; the limit is {MAX_FORCED}")
        names = ("MODEL", "PROFILE", "TUNE", "TUNE_DIR", "CONFIG")
        model, profile, tuning, times, config = (os.environ.get(f"CLANGPASS_{name}") or None for name in names)
        if tuning and tuning not in TUNING_EXTENTS:
            raise UsageError(f"CLANGPASS_TUNE is {tuning!r}; expected {' or '.join(TUNING_EXTENTS)}")
        return cls(forced, model, probes, profile, tuning, times or TIMES_FOLDER, config=config)

    def for_source(self, source: str) -> "Settings":
        if self.config is None:
            path, config = find_config(source)
        elif self.config == "off":
            path, config = None, Config()
        elif named := read_config(self.config):
            path, config = self.config, named
        else:
            raise UsageError(f"CLANGPASS_CONFIG names {self.config}, which has no table [tool.clangpass]")
        return replace(
            self,
            model=self.model or config.model,
            profile=self.profile or config.profile or find_profile(source) or "off",
            config=path or "off",
            selection=config.selection,
            gpus=config.gpus,
            verbosity=config.verbosity,
        )

    @property
    def profile_file(self) -> str | None:
        return None if self.profile == "off" else self.profile


def step_seconds() -> int:
    """How long parsing a file, or any step for one kernel, may take."""
    text = os.environ.get("CLANGPASS_TIMEOUT", "").strip() or str(STEP_SECONDS)
    if not (text.isascii() and text.isdigit() and 0 < len(text.lstrip("0")) < 7):
        raise UsageError(f"CLANGPASS_TIMEOUT is {text!r}; expected a number of seconds, from 1 to 999999")
    return int(text)
