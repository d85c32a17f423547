"""`clangpass --cmake-inputs FILE`: before each CMake build, renews the stamps of sources whose settings have changed.

FILE has three lines for each source: its stamp, the folder in which it is compiled, and its path.
"""

import os
import sys
from functools import cache
from pathlib import Path

from clangpass.settings.environment import Settings
from clangpass.settings.steering import steering_key
from clangpass.support.cache.keys import key_of
from clangpass.support.errors import UsageError


def renew_stamps(listing: str) -> int:
    """Names each source that is compiled again for this reason."""
    lines = iter(os.fsdecode(Path(listing).read_bytes()).split("\n"))
    settings, digest_in = Settings.from_environment(), cache(lambda _folder, own: steering_key(own))
    try:
        for stamp, folder, source in zip(map(Path, lines), lines, lines, strict=False):
            os.chdir(folder)
            try:
                digest = digest_in(folder, settings.for_source(source))
            except UsageError as error:
                digest = key_of(str(error))  # the compile reports it
            if (earlier := stamp.read_text() if stamp.is_file() else "") != digest:
                stamp.write_text(digest)
                if earlier:
                    sys.stdout.buffer.write(os.fsencode(f"clangpass: the settings for {source} have changed\n"))
    except OSError as error:
        raise UsageError(f"cannot renew the stamps that {listing} lists: {error}") from None
    return 0
