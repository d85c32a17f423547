"""The hook for an object that clang compiled.

clang writes its stubs in no file that could be edited. They call `__cudaRegisterFunction` and `cudaLaunchKernel`, so
the object's references to those are turned to the functions here, which then become local to it.
"""

from collections.abc import Sequence

from clangpass.errors import UsageError
from clangpass.stubs.hooked import Hooked, c_string, hook_code, hook_macros, table_name, twin_handle
from ir_features.elf import ElfFile

_REGISTER, _LAUNCH = "clangpass_register_function", "clangpass_launch_by_address"
LOCALISATIONS = [f"--localize-symbol={name}" for name in (_REGISTER, _LAUNCH)]

_REGISTER_HEAD = """\
(void** module, const void* handle, const char* entry, const char* name, int limit,
    void* thread, void* block, void* block_size, void* grid_size, void* warp_size)"""
_REST = "limit, thread, block, block_size, grid_size, warp_size"


def check_object(content: bytes) -> None:
    """A definition would be renamed along with the references."""
    for symbol in ElfFile(content).symbols(".symtab"):
        if symbol.is_defined and symbol.name in ("__cudaRegisterFunction", "cudaLaunchKernel", "cudaLaunchKernel_ptsz"):
            raise UsageError(f"cannot add the hook: the file defines {symbol.name}")


def redirections(*, is_per_thread: bool) -> list[str]:
    launch = "cudaLaunchKernel_ptsz" if is_per_thread else "cudaLaunchKernel"
    return [f"--redefine-sym=__cudaRegisterFunction={_REGISTER}", f"--redefine-sym={launch}={_LAUNCH}"]


def hook_source(kernels: Sequence[Hooked], times_folder: str, *, is_per_thread: bool) -> str:
    lines = [
        "#include <cuda_runtime_api.h>",
        'extern "C" cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*);',
        hook_macros(kernels, times_folder, is_per_thread=is_per_thread, host=None),
        hook_code(kernels),
        f"static const void* originals[{len(kernels) + 1}];",
        f'extern "C" void __cudaRegisterFunction{_REGISTER_HEAD};',
        f'extern "C" __attribute__((visibility("hidden"))) void {_REGISTER}{_REGISTER_HEAD} {{',
        f"  __cudaRegisterFunction(module, handle, entry, name, {_REST});",
    ]
    for number, kernel in enumerate(kernels):
        lines += [f"  if (!__builtin_strcmp(name, {_entry(kernel.entry)})) {{", f"    originals[{number}] = handle;"]
        for index, twin in enumerate(map(_entry, kernel.twins)):
            lines.append(f"    __cudaRegisterFunction(module, {twin_handle(number, index)}, {twin}, {twin}, {_REST});")
        lines.append("  }")
    lines += [
        "}",
        f'extern "C" __attribute__((visibility("hidden"))) cudaError_t {_LAUNCH}(',
        "    const void* kernel, dim3 grid, dim3 block, void** given, size_t bytes, cudaStream_t stream) {",
        "  const clangpass_hook::Launch launch = {",
        "      {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, bytes, stream};",
    ]
    for number, kernel in enumerate(kernels):
        hook = f"clangpass_hook::launch_by_address<{kernel.parameter_count}>"
        lines.append(f"  if (kernel && kernel == originals[{number}])")
        lines.append(f"    return {hook}({table_name(number)}, kernel, launch, given);")
    return "\n".join([*lines, "  return clangpass_hook::launch_kernel(kernel, launch, given);", "}", ""])


def _entry(name: str) -> str:
    return c_string(name.encode("latin-1").decode(errors="surrogateescape"))
