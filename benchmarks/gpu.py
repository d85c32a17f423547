"""Asks the CUDA runtime for the GPU that the timer would use."""

import ctypes

from ir_features.emulator.toolkit import find_toolkit

_COMPUTE_CAPABILITY_MAJOR, _COMPUTE_CAPABILITY_MINOR = 75, 76  # of cudaDeviceAttr
_ROOM_FOR_PROPERTIES = 4096  # cudaDeviceProp, which begins with the name


class NoGpu(Exception):
    """The message is the runtime's own, which tells a missing GPU from an old driver."""


def gpu_architecture() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    for value, attribute in ((major, _COMPUTE_CAPABILITY_MAJOR), (minor, _COMPUTE_CAPABILITY_MINOR)):
        _call("cudaDeviceGetAttribute", ctypes.byref(value), attribute, 0)
    return f"sm_{major.value}{minor.value}"


def gpu_name() -> str:
    properties = ctypes.create_string_buffer(_ROOM_FOR_PROPERTIES)
    _call("cudaGetDeviceProperties", properties, 0)
    return properties.value.decode(errors="replace")


def _call(function: str, *arguments: object) -> None:
    runtime = ctypes.CDLL(str(find_toolkit().runtime))
    runtime.cudaGetErrorString.restype = ctypes.c_char_p
    if status := getattr(runtime, function)(*arguments):
        raise NoGpu(runtime.cudaGetErrorString(status).decode())
