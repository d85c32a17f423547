"""Answers one emulated process: reads its fat binaries, and compiles its kernels when they are first launched.

A message is a list of byte strings, sent as their number and then each one's length and bytes. A reply starts with an
error message, which is empty on success. Numbers are decimal.

    load FAT_BINARY...     the module's id (empty if the GPU can run none of it), then five fields for each variable
    describe ID KERNEL     the kernel's attributes, then each parameter's offset and size; nothing if it is absent
    compile ID KERNEL      the path of a shared library
    twins ID               each twin's entry, followed by its original's
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ir_features.emulator.device_code import DeviceCode
from ir_features.emulator.kernel_cache import KernelCache
from ir_features.emulator.variables import variable_fields
from ir_features.errors import CannotEmulate, InvalidBinary, UnsupportedPtx

Field = bytes | str | int


def _setting(name: str) -> str:
    return os.environ[f"CLANGPASS_EMULATOR_{name}"]


class Service:
    def __init__(self) -> None:
        self._sm = int(_setting("GPU").split()[0])
        self._for_trials = bool(_setting("COMPARISONS"))
        self._cache = KernelCache(
            Path(_setting("CACHE")), _setting("LINKER"), counting=bool(_setting("COUNTS")), for_trials=self._for_trials
        )
        self._modules: list[DeviceCode] = []

    def answer(self, request: list[bytes]) -> list[Field]:
        verb, *arguments = request
        if verb == b"load":
            return self._load(arguments)
        if verb == b"twins":
            return [name for pair in self._modules[int(arguments[0])].originals.items() for name in pair]
        code, kernel = self._modules[int(arguments[0])], arguments[1].decode()
        return [*code.describe(kernel)] if verb == b"describe" else [str(self._cache.library(code, kernel))]

    def _load(self, fat_binaries: list[bytes]) -> list[Field]:
        code = DeviceCode(fat_binaries, self._sm, for_trials=self._for_trials)
        if not code.texts:
            return [""]
        self._modules.append(code)
        return [len(self._modules) - 1, *variable_fields(code.program)]


def serve() -> None:
    service = Service()
    with suppress(EOFError, ConnectionError), open(0, "rb") as requests, open(0, "wb", closefd=False) as replies:
        while True:
            request = [_read(requests, _read_number(requests)) for _ in range(_read_number(requests))]
            try:
                reply = ["", *service.answer(request)]
            except (CannotEmulate, InvalidBinary, UnsupportedPtx, OSError) as error:
                reply = [str(error)]
            replies.write(len(reply).to_bytes(8, "little"))
            for field in reply:
                data = field if isinstance(field, bytes) else os.fsencode(str(field))
                replies.write(len(data).to_bytes(8, "little") + data)
            replies.flush()


def _read(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _read_number(stream: BinaryIO) -> int:
    return int.from_bytes(_read(stream, 8), "little")
