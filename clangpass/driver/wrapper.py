"""Stands in for nvcc. A link or `--version` passes through here too, so imports are few and late."""

from clangpass.driver import ccache
from clangpass.driver.emulation import for_emulator
from clangpass.driver.passthrough import become, leave_alone
from clangpass.support.command_line import CommandLine, Unreadable, without_settings_files
from clangpass.support.switches import is_set
from clangpass.support.toolkit import callers, find_nvcc, for_toolkit


def wrap_nvcc(words: list[str], compiler: str | None = None) -> int:
    nvcc = find_nvcc(compiler)
    if callers() or not words:
        become(nvcc, words)
    try:
        command = CommandLine(words)
        if command.sources and (kept := without_settings_files(words)) != words:
            return wrap_nvcc(kept, compiler)
        if is_set("CLANGPASS_EMULATE"):
            command = CommandLine(for_emulator(command))
        command = CommandLine(for_toolkit(nvcc, command))
    except Unreadable as error:
        leave_alone(nvcc, words, str(error))
    if command.sources and (parent := ccache.find_parent()):
        command = ccache.without_clangs_flags(command)
        if command.only_preprocesses:
            become(nvcc, ccache.for_hashing(nvcc, command))
        if command.compiles_cuda and ccache.is_blind(parent, is_launcher=bool(compiler)) and ccache.decline(words):
            return 0
    if is_set("CLANGPASS_DISABLE") or not (command.compiles_cuda or command.lists_dependencies):
        become(nvcc, command.words)
    if command.lists_dependencies:
        from clangpass.driver.depfiles import hand_over

        hand_over(nvcc, command)
    from clangpass.driver.coarsening import coarsen

    return coarsen(nvcc, command)
