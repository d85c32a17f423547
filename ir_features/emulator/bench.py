"""Loads the emulator and a shared library of kernels into this process, to launch them on memory that Python fills.

The runtime cannot be unloaded, and a kernel may end the process, so a bench belongs in a child process.
"""

import ctypes
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ir_features.cubin import Resources, kernel_resources
from ir_features.elf import ElfFile
from ir_features.emulator.device_code import DeviceCode
from ir_features.emulator.gpus import Gpu, default_gpu, named_gpu
from ir_features.emulator.rehearsal import Depth, Recipe, Rehearsal
from ir_features.emulator.run import Tracing, configured, with_class_names
from ir_features.errors import CannotEmulate
from ir_features.fatbin import images
from ir_features.symbols import demangle

Dim = tuple[int, int, int]
OVER_BUDGET = -2


class _Dim3(ctypes.Structure):
    _fields_ = (("x", ctypes.c_uint), ("y", ctypes.c_uint), ("z", ctypes.c_uint))


@dataclass(frozen=True)
class Survey:
    """What one launch did. runtime/trials/survey.cpp writes it."""

    fault: int
    message: str
    steps: int = 0
    changed_bytes: int = 0
    changed_words: int = 0
    non_finite_words: int = 0
    printed: int = 0
    active_threads: int = 0
    several_blocks: bool = False
    reached_sites: int = 0
    extents: list[list[int]] = field(default_factory=list)
    """For each allocation that was touched: its start, the lowest address, and the end of the highest."""
    stores: list[str] = field(default_factory=list)
    race: dict[str, Any] | None = None
    race_spreads: bool = False
    """Some thread reads what the race decides."""
    reads_unset: bool = False
    threads_alike: bool = False
    """They all stored, or printed, the same values."""


def device_code(library: Path, gpu: str | None) -> tuple[DeviceCode, Gpu]:
    """Of a library that was built from one source."""
    file = ElfFile(library.read_bytes())
    section = file.contents("__nv_relfatbin") or file.contents(".nv_fatbin")
    chosen = named_gpu(gpu) if gpu else default_gpu({image.sm for image in images(section) if image.is_ptx})
    code = DeviceCode([section], chosen.sm)
    if section and not code.texts:
        raise CannotEmulate(f"the build has no code for {chosen.name}")
    return code, chosen


def resources_in(library: Path, gpu: Gpu) -> dict[str, Resources]:
    """By entry, from the newest cubin that has it and runs on that GPU."""
    found = images(ElfFile(library.read_bytes()).contents(".nv_fatbin"))
    cubins = sorted((each for each in found if not each.is_ptx and each.runs_on(gpu.sm)), key=lambda each: each.sm)
    return {entry: each for cubin in cubins for entry, each in kernel_resources(cubin.contents()).items()}


class Bench:
    def __init__(self, runtime: Path, library: Path, reports: Path) -> None:
        self._reports = reports
        self._runtime = ctypes.CDLL(str(runtime), ctypes.RTLD_GLOBAL)
        self._runtime.bench_handle.restype = self._runtime.bench_variable.restype = ctypes.c_void_p
        self._runtime.bench_reserve.restype = ctypes.c_void_p
        self._runtime.bench_survey.restype = self._runtime.bench_rehearse.restype = ctypes.c_char_p
        self._runtime.bench_trace.restype = ctypes.c_char_p
        self.set_budget(0)
        self.load(library)

    def load(self, library: Path) -> None:
        """Its kernels hide those of the same names that were loaded before."""
        # The file's host code may call into the rest of its program, which is not here and is never run.
        library.write_bytes(ElfFile(library.read_bytes()).with_weak_imports())
        ctypes.CDLL(str(library))

    def set_budget(self, steps: int) -> None:
        """For the original, in a comparison."""
        self._runtime.bench_set_budget(ctypes.c_uint64(steps))

    def handle(self, entry: str) -> int | None:
        """The address under which a kernel is registered. For an original it is the host function."""
        address: int | None = self._runtime.bench_handle(entry.encode())
        return address

    def variable(self, entry: str, name: str) -> int:
        """Variables get their addresses when their module is loaded, which asking for a handle does."""
        address: int | None = self.handle(entry) and self._runtime.bench_variable(entry.encode(), name.encode())
        if not address:
            raise CannotEmulate(f"the build has no variable {demangle(name)}")
        return address

    def allocate(self, size: int) -> int:
        pointer = ctypes.c_void_p()
        if self._runtime.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(size)):
            raise CannotEmulate("the buffers do not fit in the emulated GPU's memory")
        return pointer.value or 0

    def free(self, start: int) -> None:
        self._runtime.cudaFree(ctypes.c_void_p(start))

    def reserve(self, size: int) -> int:
        """The start of a lazy buffer: its pages cost nothing until a trial touches them."""
        start: int | None = self._runtime.bench_reserve(ctypes.c_uint64(size))
        if not start:
            raise CannotEmulate("the buffers do not fit in the emulator's address space")
        self.define(start, start, 1, [])
        return start

    def define(self, start: int, origin: int, element_bytes: int, recipes: Sequence[Recipe]) -> None:
        """What a lazy buffer holds from now on. `origin` is the address of its element 0."""
        numbers = map(ctypes.c_uint64, (start, origin, element_bytes))
        self._runtime.bench_define(*numbers, (Recipe * len(recipes))(*recipes), len(recipes))

    def release(self, start: int) -> None:
        self._runtime.bench_release(ctypes.c_uint64(start))

    def image(self, address: int, extent: Dim, channels: int, *, is_float: bool, is_surface: bool) -> int:
        """The handle of a new texture or surface over 32-bit channels in memory."""
        shape = ctypes.byref(_Dim3(*extent))
        return int(self._runtime.bench_image(ctypes.c_uint64(address), shape, channels, is_float, is_surface))

    def write(self, address: int, data: bytes) -> None:
        ctypes.memmove(address, data, len(data))

    def survey(self, entry: str, grid: Dim, block: Dim, shared: int, arguments: Sequence[bytes], budget: int) -> Survey:
        """Runs the kernel itself, past the hook, and leaves memory as it was."""
        answer = self._runtime.bench_survey(*_call(entry, grid, block, shared, arguments), ctypes.c_uint64(budget))
        return Survey(**json.loads(answer.decode(errors="replace")))

    def trace(
        self,
        entry: str,
        grid: Dim,
        block: Dim,
        shared: int,
        arguments: Sequence[bytes],
        budget: int,
        tracing: Tracing = Tracing.ON,
        blocks: Sequence[int] = (),
    ) -> dict[str, Any]:
        """The counts and trace of those blocks, or of all. Memory stays as it was. Raises CannotEmulate."""
        chosen = (ctypes.c_uint64 * len(blocks))(*blocks), ctypes.c_uint64(len(blocks))
        call = _call(entry, grid, block, shared, arguments)
        answer = self._runtime.bench_trace(*call, ctypes.c_uint64(budget), int(tracing), *chosen)
        record = json.loads(answer.decode(errors="replace"))
        if record["fault"]:
            raise CannotEmulate(record["message"])
        return with_class_names(record["counts"])

    def rehearse(
        self,
        entry: str,
        grid: Dim,
        block: Dim,
        shared: int,
        arguments: Sequence[bytes],
        budget: int,
        thread_budget: int,
        depth: Depth,
        blocks: Sequence[int],
    ) -> tuple[Survey, Rehearsal]:
        """Like a survey, of those blocks only. They are numbered with x fastest."""
        limits = ctypes.c_uint64(budget), ctypes.c_uint64(thread_budget), int(depth)
        chosen = (ctypes.c_uint64 * len(blocks))(*blocks), ctypes.c_uint64(len(blocks))
        answer = self._runtime.bench_rehearse(*_call(entry, grid, block, shared, arguments), *limits, *chosen)
        record = json.loads(answer.decode(errors="replace"))
        if "survey" not in record:
            return Survey(**record), Rehearsal()
        return Survey(**record.pop("survey")), Rehearsal.of(record)

    def compare(self, entry: str, grid: Dim, block: Dim, shared: int, arguments: Sequence[object]) -> dict[str, Any]:
        """Does what `<<< >>>` does, so the hook decides what runs. Returns the record of the launch."""
        log = self._reports / "comparisons"
        log.write_bytes(b"")
        push = getattr(self._runtime, "__cudaPushCallConfiguration")
        push(_Dim3(*grid), _Dim3(*block), ctypes.c_size_t(shared), None)
        ctypes.CFUNCTYPE(None, *map(type, arguments))(self.handle(entry) or 0)(*arguments)
        record: dict[str, Any] = json.loads(log.read_text(errors="replace") or "{}")
        return record

    def allow_shared(self, entry: str, size: int) -> None:
        """Opts in to more dynamic shared memory than a kernel gets by default."""
        max_dynamic_shared_size = 8
        self._runtime.cudaFuncSetAttribute(ctypes.c_void_p(self.handle(entry)), max_dynamic_shared_size, size)
        self._runtime.cudaGetLastError()


def _call(entry: str, grid: Dim, block: Dim, shared: int, arguments: Sequence[bytes]) -> tuple[object, ...]:
    pointers = (ctypes.c_char_p * (len(arguments) + 1))(*arguments)
    return entry.encode(), ctypes.byref(_Dim3(*grid)), ctypes.byref(_Dim3(*block)), ctypes.c_size_t(shared), pointers


@contextmanager
def open_bench(library: Path, gpu: Gpu, *, count: bool = True) -> Iterator[Bench]:
    """Kernels compile and run faster without `count`, but rehearsals then count no instructions."""
    with configured(gpu, order="forward", count=count, compare=True) as (runtime, settings, reports):
        os.environ.update(settings)
        yield Bench(runtime, library, reports)
