"""The settings as part of a key in a cache."""

import os
from dataclasses import replace

from clangpass.settings.environment import Settings
from clangpass.support.cache.keys import content_key, installation_key, key_of


def steering_key(settings: Settings) -> str:
    """All that decides a source's twins, but for its text and the compiler. `settings` are that source's."""
    files = [each and content_key(each) for each in (settings.model, settings.profile_file)]
    times_folder = os.path.abspath(settings.times_folder) if settings.tuning else ""
    deciding = replace(settings, config=None, verbosity=Settings.verbosity, times_folder=times_folder)
    return key_of(installation_key(), deciding, files)
