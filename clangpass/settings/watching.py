"""The files that a build tool must watch, so that a source is compiled again when what steers it changes."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from clangpass.settings.environment import Settings
from clangpass.settings.finding import config_places, is_there, profile_places, read_config
from clangpass.settings.values import MissingFile
from clangpass.support.errors import UsageError


class Watched(NamedTuple):
    read: list[str]
    passed_over: list[str]
    """Where a file that came, or came to be about clangpass, would count."""


def watched_for(settings: Settings, source: str) -> Watched:
    """`settings` are the environment's. A file that is in error counts too, since mending it changes the build."""
    named, passed_over = [settings.config, settings.model, settings.profile], []
    config = None
    try:
        for place in config_places(source) if settings.config is None else _files([settings.config]):
            named.append(place)
            if is_there(place) and (config := read_config(place)):
                break
            passed_over.append(named.pop())
    except MissingFile as error:
        named.append(error.path)
    except UsageError:
        pass
    if config:
        named += [settings.model or config.model, settings.profile or config.profile]
    for place in () if settings.profile or (config and config.profile) else profile_places(source):
        named.append(place)
        if is_there(place):
            break
    read = [each for each in _files(named) if os.path.isfile(each)]
    return Watched(read, [each for each in _files([*passed_over, *named]) if each not in read])


def _files(names: list[str | None]) -> Iterator[str]:
    return iter(dict.fromkeys(os.path.abspath(each) for each in names if each and each != "off"))
