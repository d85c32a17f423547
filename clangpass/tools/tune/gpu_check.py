"""Asks the driver whether this machine has a GPU."""

import ctypes
import os


def has_gpu() -> bool:
    """In a child, so that this process holds nothing of the driver's while the workload runs."""
    child = os.fork()
    if child == 0:
        try:
            driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
            if not driver.cuInit(0) and not driver.cuDeviceGetCount(ctypes.byref(count)) and count.value:
                os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
