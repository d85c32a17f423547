"""Sends a file's own calls of `cudaLaunchKernel` and its like through the hook, by making them local to the file."""

import re
from collections.abc import Mapping, Sequence

from clangpass.stubs.hooked import Hooked
from clangpass.stubs.stand_ins import STAND_INS, StandIn

_MARKER = re.compile(r'\n# [0-9]+ "(.*)"')
_RESULT_TYPE = re.compile(r"cudaError(_t)?\s*(\(\s*)?$")


def route(host: str, addresses: Mapping[int, str], kernels: Sequence[Hooked]) -> tuple[str, str]:
    """The host's new text, and the definitions that it then needs."""
    definitions = []
    for stand_in in STAND_INS:
        if declaration := _declaration_to_replace(host, stand_in):
            local = f'static {declaration[1]} __asm__("{stand_in.symbol}");'
            host = host[: declaration.start()] + local + host[declaration.end() :]
            code = stand_in.definition(declaration[2], addresses, kernels)
            definitions.append(f'extern "C" {{ __attribute__((unused)) static {code} }}')
    return host, "\n".join(definitions)


def _declaration_to_replace(host: str, stand_in: StandIn) -> re.Match[str] | None:
    """The toolkit's. None if the user never calls the function, or declares it too."""
    declaration = re.search(rf"extern (cudaError_t ({stand_in.replaces}(?:_ptsz)?)\([^()]*\));", host)
    if not declaration:
        return None
    toolkit = _file_at(host, declaration.start()).removesuffix("cuda_runtime_api.h")
    patterns = (rf"{name}(?<!\w{name})(?:_ptsz)?\b" for name in (stand_in.replaces, *stand_in.callers))
    names = (each for pattern in patterns for each in re.finditer(pattern, host))
    mentions = [each.start() for each in names if not _file_at(host, each.start()).startswith(toolkit)]
    if not mentions or any(_RESULT_TYPE.search(host, max(offset - 200, 0), offset) for offset in mentions):
        return None
    return declaration


def _file_at(host: str, offset: int) -> str:
    while (offset := host.rfind("\n# ", 0, offset)) >= 0:
        if marker := _MARKER.match(host, offset):
            return marker[1]
    return ""
