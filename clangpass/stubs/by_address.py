"""Sends a file's own calls of `cudaLaunchKernel` and its like through the hook, by making them local to the file."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from clangpass.stubs.hooked import Hooked
from clangpass.stubs.stand_ins import STAND_INS, StandIn

_MARKER = re.compile(r'\n# [0-9]+ "(.*)"')
_NAMES = re.compile(r"cuda(?<!\wcuda)(?:Launch|Func|Occupancy)\w+")
"""All that have a stand-in or call one, and a few more. One search of the file finds them."""
_DECLARED = "extern cudaError_t "
_DECLARATION = re.compile(r"extern (cudaError_t (\w+)\([^()]*\));")
_RESULT_TYPE = re.compile(r"cudaError(_t)?\s*(\(\s*)?$")
Replaced = Mapping[str, re.Match[str]]
"""By the name of the runtime's function, the toolkit's declaration of it."""


def to_replace(host: str) -> Replaced:
    mentions = defaultdict(list)
    for each in _NAMES.finditer(host):
        mentions[each[0].removesuffix("_ptsz")].append(each.start())
    return {each.replaces: found for each in STAND_INS if (found := _declaration_to_replace(host, each, mentions))}


def route(host: str, replaced: Replaced, addresses: Mapping[int, str], kernels: Sequence[Hooked]) -> tuple[str, str]:
    """The host's new text, and the definitions that it then needs."""
    pairs = [(each, replaced[each.replaces]) for each in STAND_INS if each.replaces in replaced]
    for stand_in, declaration in sorted(pairs, key=lambda pair: -pair[1].start()):
        local = f'static {declaration[1]} __asm__("{stand_in.symbol}");'
        host = host[: declaration.start()] + local + host[declaration.end() :]
    definitions = (stand_in.definition(declaration[2], addresses, kernels) for stand_in, declaration in pairs)
    return host, "\n".join(f'extern "C" {{ __attribute__((unused)) static {each} }}' for each in definitions)


def _declaration_to_replace(host: str, stand_in: StandIn, mentions: Mapping[str, list[int]]) -> re.Match[str] | None:
    """The toolkit's. None if the user never calls the function, or declares it too."""
    starts = (each - len(_DECLARED) for each in mentions.get(stand_in.replaces, ()))
    declaration = next(filter(None, (_DECLARATION.match(host, each) for each in starts)), None)
    if not declaration:
        return None
    toolkit = _file_at(host, declaration.start()).removesuffix("cuda_runtime_api.h")
    offsets = (each for name in (stand_in.replaces, *stand_in.callers) for each in mentions.get(name, ()))
    own = [each for each in offsets if not _file_at(host, each).startswith(toolkit)]
    if not own or any(_RESULT_TYPE.search(host, max(offset - 200, 0), offset) for offset in own):
        return None
    return declaration


def _file_at(host: str, offset: int) -> str:
    while (offset := host.rfind("\n# ", 0, offset)) >= 0:
        if marker := _MARKER.match(host, offset):
            return marker[1]
    return ""
