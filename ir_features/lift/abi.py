"""What lifted code and the emulator's runtime agree on. emulator/runtime/device/abi.h is the other half."""

from enum import IntEnum

# 32-bit words at the start of `%thread`, and of the block record that follows them by pointer.
THREAD_WORDS = ("tid.x", "tid.y", "tid.z", "laneid", "warpid", "load_epoch", "last_load_epoch", "unset_word")
BLOCK_WORDS = (
    *(f"{name}.{axis}" for name in ("ctaid", "ntid", "nctaid") for axis in "xyz"),
    *("smid", "nsmid", "dynamic_smem_size", "total_smem_size", "envreg1", "envreg2", "gridid"),
)

# Shared and local addresses are offsets. These windows, which no host pointer falls in, make them generic.
WINDOW_SHIFT = 56
WINDOWS = {"shared": 0x71 << WINDOW_SHIFT, "local": 0x72 << WINDOW_SHIFT}
FUNCTION_WINDOW = 0x73 << WINDOW_SHIFT
RESERVED_SHARED_BYTES = 1024


class Access(IntEnum):
    LOAD = 0
    STORE = 1
    ATOMIC = 2
    POLL = 3  # a load that may be waiting for another thread


class Rounding(IntEnum):
    RN = 0
    RZ = 1
    RM = 2
    RP = 3
