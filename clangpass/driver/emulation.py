"""What `CLANGPASS_EMULATE=1` adds to a command: the shared runtime, and embedded PTX that it can read."""

import re

from clangpass.support.command_line import CommandLine, without
from clangpass.support.nvcc_options import Role


def for_emulator(command: CommandLine) -> list[str]:
    words = [*without(command.words, Role.RUNTIME), "-cudart=shared"]
    if not command.compiles_cuda:
        return words
    words.append("--no-compress")  # the emulator cannot unpack CUDA 12's format
    compiled = [
        name for value in command.values(Role.GENERATE_CODE) for name in re.findall(r"arch=(compute_\w+)", value)
    ]
    if command.values(Role.CODE):
        compiled += command.values(Role.ARCHITECTURE)[-1:]
    elif command.last(Role.ARCHITECTURE) == "native":
        return words
    missing = dict.fromkeys(name for name in compiled if name not in command.targets)
    return [*words, *(f"-gencode=arch={name},code={name}" for name in missing)]
