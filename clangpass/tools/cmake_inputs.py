"""`clangpass --cmake-inputs FILE`: tells the CMake package what steers each source that FILE lists, one to a line."""

import os
import sys
from pathlib import Path

from clangpass.settings.environment import Settings
from clangpass.settings.finding import CONFIG_NAME, PROFILE_NAME, PROJECT_NAME, folders_above
from clangpass.settings.steering import steering_key
from clangpass.support.cache.keys import key_of
from clangpass.support.errors import UsageError
from predictor import SHIPPED_MODEL


def print_inputs(listing: str) -> int:
    """Prints a line for each source with its digest, for each file that was read, and for each place to watch."""
    sources = os.fsdecode(Path(listing).read_bytes()).splitlines()
    settings = Settings.from_environment()
    folders = {folder for source in (*sources, CONFIG_NAME) for folder in folders_above(source)}
    places = {os.path.join(folder, name) for folder in folders for name in (CONFIG_NAME, PROJECT_NAME, PROFILE_NAME)}
    places |= _files(settings)
    digests: dict[Settings, str] = {}
    lines = []
    for source in sources:
        try:
            own = settings.for_source(source)
        except UsageError as error:
            lines.append(f"digest {key_of(str(error))}")  # the compile reports it
            continue
        places |= _files(own)
        lines.append(f"digest {digests.get(own) or digests.setdefault(own, steering_key(own))}")
    lines += (f"{'read' if os.path.isfile(each) else 'absent'} {each}" for each in sorted(places))
    sys.stdout.buffer.write(os.fsencode("\n".join(lines)))
    return 0


def _files(settings: Settings) -> set[str]:
    named = (settings.model or SHIPPED_MODEL, settings.profile, settings.config)
    return {os.path.abspath(each) for each in named if each and each != "off"}
