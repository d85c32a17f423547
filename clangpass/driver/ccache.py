"""Stacks with ccache, which knows nothing of models, profiles and configuration, and must never give a stale object."""

import os
import sys
from typing import NoReturn

from clangpass.driver.ancestors import ancestors
from clangpass.support.command_line import CommandLine, without
from clangpass.support.errors import UsageError
from clangpass.support.nvcc_options import Role
from clangpass.support.switches import is_set
from clangpass.support.toolkit import environment_for, which

_HEADER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "for_ccache.h")


def become_ccache(program: str, words: list[str]) -> NoReturn:
    """`clangpass ccache nvcc …`: ccache goes in front, and runs the compiler through us."""
    ours = os.path.abspath(sys.argv[0])
    # ccache splits a prefix at spaces, and looks a bare name up on PATH.
    folder, name = os.path.split(ours) if " " in ours else ("", ours)
    variables = {"CCACHE_PREFIX": name, "CCACHE_PREFIX_CPP": name, "CCACHE_NODIRECT": "1", "CCACHE_NODEPEND": "1"}
    variables["PATH"] = os.pathsep.join([*os.get_exec_path(), *filter(None, [folder])])
    kept = {name: value for name, value in os.environ.items() if name not in ("CCACHE_DIRECT", "CCACHE_DEPEND")}
    os.execvpe(program, [program, *words], kept | variables)


def find_parent() -> str | None:
    """The program of the ccache that waits for this command."""
    return next((each for each in ancestors() if os.path.basename(each) == "ccache"), None)


def without_clangs_flags(command: CommandLine) -> CommandLine:
    """ccache takes `clangpass-nvcc` for clang, by its name."""
    return CommandLine([word for word in command.words if word != "-fcolor-diagnostics"])


def for_hashing(nvcc: str, command: CommandLine) -> list[str]:
    """Adds to the preprocessed text a digest of what steers us, and of the host's side, which `nvcc -E` leaves out."""
    import subprocess

    from clangpass.driver.depfiles import watched
    from clangpass.settings.environment import NOTES_VARIABLE, Settings
    from clangpass.settings.steering import steering_key
    from clangpass.support.cache.keys import content_key, key_of

    try:
        own = map(Settings.from_environment().for_source, command.sources)
        steering = [f"{steering_key(each)} {each.verbosity}" for each in own]
    except UsageError as error:
        steering = [str(error)]
    host = [nvcc, *without(command.words, Role.OUTPUT), "-Xcompiler=-U__CUDA_ARCH__"]
    text = subprocess.run(host, capture_output=True, env=environment_for(nvcc), check=False).stdout
    switches = [is_set(f"CLANGPASS_{name}") for name in ("DISABLE", "EMULATE", "LOG", "STRICT")]
    # Taking us for clang, it reads neither options files nor nvcc's variables, and knows no host compiler.
    flags = [each.words for each in command.arguments if each.option and each.role is not Role.OUTPUT]
    named = command.host_compiler or "g++"
    compilers = [content_key(which(each) or "") for each in (nvcc, named, os.path.join(named, "g++"))]
    listed = watched(command).read  # it keeps the depfile with the object
    key = key_of(steering, listed, switches, os.environ.get(NOTES_VARIABLE), text, flags, compilers)
    return [*command.words, "-include", _HEADER, f"-DCLANGPASS_STEERING=clangpass_{key}"]


def is_blind(program: str, *, is_launcher: bool) -> bool:
    """Whether that ccache could find this object again without hashing the text of `for_hashing`."""
    import subprocess

    shown = subprocess.run([program, "--show-config"], capture_output=True, check=False).stdout
    pairs = (line.partition(" = ") for line in os.fsdecode(shown).splitlines())
    config = {name.rpartition(" ")[2]: value for name, _, value in pairs}
    if is_launcher and config.get("prefix_command") and config["prefix_command"] != config.get("prefix_command_cpp"):
        return True
    is_careless = config.get("depend_mode") == "true" or "time_macros" in config.get("sloppiness", "")
    return is_careless and config.get("direct_mode") == "true"


def decline(words: list[str]) -> bool:
    """Where a compile leaves no object, ccache stores nothing and hands the command over. Then we are called again."""
    if "-o" not in words[:-1]:
        return False
    output = words[words.index("-o") + 1]
    try:
        if os.path.isfile(output):
            os.unlink(output)
    except OSError:
        return False
    return not os.path.lexists(output)
