"""Stands in for clang. Most of its commands compile no CUDA, so imports are few and late."""

from clangpass.driver import ccache
from clangpass.driver.clang.command import ClangCommand
from clangpass.driver.passthrough import become, leave_alone
from clangpass.support.command_line import Unreadable, without_settings_files
from clangpass.support.switches import is_set
from clangpass.support.toolkit import callers


def wrap_clang(clang: str, words: list[str]) -> int:
    if callers():
        become(clang, words)
    try:
        command = ClangCommand(words)
    except Unreadable as error:
        leave_alone(clang, words, str(error))
    if command.sources and (kept := without_settings_files(words)) != words:
        return wrap_clang(clang, kept)
    is_under_ccache = bool(command.sources and ccache.find_parent())
    if is_under_ccache and not command.compiles_cuda:
        return 1  # with no preprocessed text to hash, ccache finds no object, and hands the command over
    if command.lists_dependencies and not is_set("CLANGPASS_DISABLE"):
        from clangpass.driver.depfiles import hand_over

        hand_over(clang, command)
    if not command.compiles_cuda:
        become(clang, words)
    if is_set("CLANGPASS_EMULATE"):
        command = ClangCommand([*words, "--cuda-include-ptx=all"])
    if is_under_ccache and ccache.decline(words):
        return 0
    if is_set("CLANGPASS_DISABLE"):
        become(clang, command.words)
    from clangpass.driver.coarsening import coarsen

    return coarsen(clang, command)
