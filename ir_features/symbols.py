"""The C++ names behind PTX's symbols."""

import ctypes
import functools
import hashlib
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


def instance_number(signature: str) -> int:
    """It stands in the name of a twin whose own signature does not tell its original's. It has sixteen digits."""
    digest = hashlib.sha256(_OF_ONE_COMPILE.sub("", signature).encode("latin-1")).digest()
    return 10**15 + int.from_bytes(digest) % (9 * 10**15)


def without_lambda_numbers(signature: str) -> str:
    return re.sub(r"#[0-9]+\}", "}", signature)


@functools.cache
def _cxx_library() -> ctypes.CDLL:
    library = ctypes.CDLL("libstdc++.so.6")
    library.__cxa_demangle.restype = ctypes.c_void_p
    return library
