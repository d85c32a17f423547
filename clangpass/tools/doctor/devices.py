"""The driver and its GPUs, asked through libcuda."""

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from clangpass.tools.doctor.finding import Finding
from clangpass.tools.verify.isolation import Ended, isolated
from predictor.gpus import nearest_relative

_MAJOR, _MINOR = 75, 76  # of CUdevice_attribute
_NO_DEVICE = 100
_FIRST_DRIVERS = {12: 525, 13: 580}


@dataclass(frozen=True)
class Driver:
    version: tuple[int, int]
    """The newest CUDA that it supports."""
    status: int
    gpus: list[tuple[str, int]]


def find_driver() -> Driver | None:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version, count = ctypes.c_int(), ctypes.c_int()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    gpus = [_gpu(cuda, ordinal) for ordinal in range(0 if status else count.value)]
    return Driver((version.value // 1000, version.value % 1000 // 10), status, gpus)


def has_gpu() -> bool:
    """Asked in a child, so that this process holds nothing of the driver's while a workload runs."""
    with suppress(Ended):
        return bool((driver := isolated(find_driver)) and driver.gpus)
    return False


def _gpu(cuda: ctypes.CDLL, ordinal: int) -> tuple[str, int]:
    device, major, minor, name = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    cuda.cuDeviceGet(ctypes.byref(device), ordinal)
    cuda.cuDeviceGetName(name, len(name), device)
    cuda.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
    cuda.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
    return name.value.decode(errors="replace"), 10 * major.value + minor.value


def device_findings(driver: Driver | None, toolkit: tuple[int, int] | None) -> Iterator[Finding]:
    if driver is None:
        yield Finding("skipped", "driver", "none is installed; builds need none")
        yield Finding("skipped", "GPU", "none; `clangpass emulate` runs programs on the CPU")
        return
    yield _driver_finding(driver, toolkit)
    if driver.status not in (0, _NO_DEVICE):
        remedy = "see what nvidia-smi says; after an upgrade of the driver, reboot"
        yield Finding("warning", "GPU", f"the driver does not start (CUDA error {driver.status})", remedy)
    elif not driver.gpus:
        yield Finding("skipped", "GPU", "the driver sees none; is CUDA_VISIBLE_DEVICES set?")
    for name, sm in dict.fromkeys(driver.gpus):
        yield Finding("ok", "GPU", f"{name}, sm_{sm}; builds decide for it as for the {nearest_relative(sm).name}")


def _driver_finding(driver: Driver, toolkit: tuple[int, int] | None) -> Finding:
    text = "it supports CUDA up to {}.{}".format(*driver.version)
    if toolkit and driver.version[0] < toolkit[0]:
        needed = f"driver {_FIRST_DRIVERS[toolkit[0]]} or later" if toolkit[0] in _FIRST_DRIVERS else "a newer driver"
        remedy = f"install {needed}, or build with a CUDA {driver.version[0]} toolkit"
        return Finding("problem", "driver", f"{text}, so programs of CUDA {toolkit[0]} will not start", remedy)
    if toolkit and driver.version < toolkit:
        remedy = "name your GPU in -arch, or upgrade the driver"
        return Finding("warning", "driver", f"{text}, so it cannot compile this toolkit's PTX", remedy)
    return Finding("ok", "driver", text)
