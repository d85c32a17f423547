"""The hook for an object that clang compiled.

clang writes its stubs in no file that could be edited. They call `__cudaRegisterFunction` and `cudaLaunchKernel`, so
the object's references to those are turned to the functions here, which then become local to it. So are its
references to the other functions that have a stand-in.
"""

from collections.abc import Sequence

from clangpass.stubs.hooked import Hooked, c_string, hook_code, hook_macros, twin_handle
from clangpass.stubs.stand_ins import LAUNCH, STAND_INS, StandIn
from clangpass.support.errors import UsageError
from ir_features.elf import ElfFile

_REGISTER = "clangpass_register_function"
_EXPORTED = 'extern "C" __attribute__((visibility("hidden")))'
LOCALISATIONS = [f"--localize-symbol={name}" for name in (_REGISTER, *(each.symbol for each in STAND_INS))]

_REGISTER_HEAD = """\
(void** module, const void* handle, const char* entry, const char* name, int limit,
    void* thread, void* block, void* block_size, void* grid_size, void* warp_size)"""
_REST = "limit, thread, block, block_size, grid_size, warp_size"


def stand_ins_for(content: bytes, *, is_per_thread: bool) -> list[StandIn]:
    """Those that an object calls and does not define, since a definition would be renamed along with the references."""
    called = set()
    for symbol in ElfFile(content).symbols(".symtab"):
        if not symbol.is_defined:
            called.add(symbol.name)
        elif symbol.name.removesuffix("_ptsz") in ("__cudaRegisterFunction", LAUNCH.replaces):
            raise UsageError(f"cannot add the hook: the file defines {symbol.name}")
    return [each for each in STAND_INS if each.runtime_name(is_per_thread=is_per_thread) in called]


def redirections(stand_ins: Sequence[StandIn], *, is_per_thread: bool) -> list[str]:
    names = {each.runtime_name(is_per_thread=is_per_thread): each.symbol for each in stand_ins}
    return [f"--redefine-sym={old}={new}" for old, new in {"__cudaRegisterFunction": _REGISTER, **names}.items()]


def hook_source(
    kernels: Sequence[Hooked], stand_ins: Sequence[StandIn], times_folder: str, *, is_per_thread: bool
) -> str:
    lines = [
        "#include <cuda_runtime_api.h>",
        'extern "C" cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*);',
        hook_macros(kernels, times_folder, is_per_thread=is_per_thread, host=None),
        hook_code(kernels),
        f"static const void* originals[{len(kernels) + 1}];",
        f'extern "C" void __cudaRegisterFunction{_REGISTER_HEAD};',
        f"{_EXPORTED} void {_REGISTER}{_REGISTER_HEAD} {{",
        f"  __cudaRegisterFunction(module, handle, entry, name, {_REST});",
    ]
    for number, kernel in enumerate(kernels):
        lines += [f"  if (!__builtin_strcmp(name, {_entry(kernel.entry)})) {{", f"    originals[{number}] = handle;"]
        for index, twin in enumerate(map(_entry, kernel.twins)):
            lines.append(f"    __cudaRegisterFunction(module, {twin_handle(number, index)}, {twin}, {twin}, {_REST});")
        lines.append("  }")
    lines.append("}")
    addresses = {number: f"originals[{number}]" for number in range(len(kernels))}
    lines += [f"{_EXPORTED} {each.definition(each.symbol, addresses, kernels)}" for each in stand_ins]
    return "\n".join([*lines, ""])


def _entry(name: str) -> str:
    return c_string(name.encode("latin-1").decode(errors="surrogateescape"))
