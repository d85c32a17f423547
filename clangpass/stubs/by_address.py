"""Sends a file's own calls of `cudaLaunchKernel` through the hook, by making that function local to the file."""

import re
from collections.abc import Mapping, Sequence

from clangpass.stubs.hooked import Hooked, table_name

_NAME = re.compile(r"cudaLaunchKernel(?<!\wcudaLaunchKernel)(?:_ptsz)?\b")
_DECLARATION = re.compile(rf"extern (cudaError_t ({_NAME.pattern})\([^()]*\));")
_MARKER = re.compile(r'\n# [0-9]+ "(.*)"')
_RESULT_TYPE = re.compile(r"cudaError(_t)?\s*(\(\s*)?$")


def route(host: str) -> tuple[str, str] | None:
    """The new text and the function's name. None if the user never calls it, or declares it too."""
    declaration = _DECLARATION.search(host)
    if not declaration:
        return None
    toolkit = _file_at(host, declaration.start()).removesuffix("cuda_runtime_api.h")
    mentions = [each.start() for each in _NAME.finditer(host) if not _file_at(host, each.start()).startswith(toolkit)]
    if not mentions or any(_RESULT_TYPE.search(host, max(offset - 200, 0), offset) for offset in mentions):
        return None
    local = f'static {declaration[1]} __asm__("clangpass_launch_by_address");'
    return host[: declaration.start()] + local + host[declaration.end() :], declaration[2]


def _file_at(host: str, offset: int) -> str:
    while (offset := host.rfind("\n# ", 0, offset)) >= 0:
        if marker := _MARKER.match(host, offset):
            return marker[1]
    return ""


def definition(name: str, addresses: Mapping[int, str], kernels: Sequence[Hooked]) -> str:
    lines = [
        f'extern "C" {{ __attribute__((unused)) static cudaError_t {name}(',
        "    const void* __kernel, dim3 __grid, dim3 __block, void** __given, size_t __bytes, cudaStream_t __stream) {",
        "  const clangpass_hook::Launch __launch = {",
        "      {__grid.x, __grid.y, __grid.z}, {__block.x, __block.y, __block.z}, __bytes, __stream};",
    ]
    for number, address in addresses.items():
        hook = f"clangpass_hook::launch_by_address<{kernels[number].parameter_count}>"
        lines.append(f"  if (__kernel == (const void*){address})")
        lines.append(f"    return {hook}({table_name(number)}, __kernel, __launch, __given);")
    return "\n".join([*lines, "  return clangpass_hook::launch_kernel(__kernel, __launch, __given);", "} }"])
