"""The C++ names behind PTX's symbols."""

import ctypes
import functools
import re

_OF_ONE_COMPILE = re.compile(r"_INTERNAL_\w+::")
_INTERNAL_PREFIX = re.compile(r"__nv_static_([0-9]+)_")


@functools.cache
def demangle(symbol: str) -> str:
    if prefix := _INTERNAL_PREFIX.match(symbol):
        symbol = symbol[prefix.end() + int(prefix[1]) + 1 :]
    if not symbol.startswith("_Z"):
        return symbol
    library = _cxx_library()
    address = library.__cxa_demangle(symbol.encode("latin-1"), None, None, None)
    if not address:
        return symbol
    try:
        return ctypes.string_at(address).decode("latin-1")
    finally:
        library.free(ctypes.c_void_p(address))


def lasting_name(symbol: str) -> str:
    """What is internal to a file has another symbol in each compile."""
    return _OF_ONE_COMPILE.sub("", demangle(symbol))


@functools.cache
def _cxx_library() -> ctypes.CDLL:
    library = ctypes.CDLL("libstdc++.so.6")
    library.__cxa_demangle.restype = ctypes.c_void_p
    return library
