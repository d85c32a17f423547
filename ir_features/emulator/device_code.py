"""The part of a registered fat binary that the emulated GPU runs."""

import math
from functools import cached_property

from ir_features.cache_root import key_of
from ir_features.cubin import Resources, kernel_resources
from ir_features.emulator.inspection import REBUILD
from ir_features.emulator.source_lines import at_callers_lines
from ir_features.emulator.twins import originals_of_twins
from ir_features.errors import CannotEmulate
from ir_features.fatbin import newest_image
from ir_features.lift.abi import RESERVED_SHARED_BYTES
from ir_features.lift.layout import SharedLayout, pack
from ir_features.lift.program import Program
from ir_features.ptx import parse_module


class DeviceCode:
    """`fat_binaries` is the registered one, followed under -rdc by those that it was linked from."""

    def __init__(self, fat_binaries: list[bytes], sm: int, *, for_trials: bool = False) -> None:
        self._sm, self._for_trials = sm, for_trials
        self._cubin = newest_image(fat_binaries[0], sm, ptx=False)
        chosen = (newest_image(fat_binary, sm, ptx=True) for fat_binary in fat_binaries[1:] or fat_binaries)
        self.texts = [at_callers_lines(image.contents()) for image in chosen if image]
        if self._cubin and not self.texts:
            raise CannotEmulate(f"part of the program holds no PTX for sm_{sm}; {REBUILD}")
        self.digest = key_of(*self.texts)
        self.program = Program([parse_module(text.decode(errors="replace")) for text in self.texts])

    @cached_property
    def _resources(self) -> dict[str, Resources]:
        return kernel_resources(self._cubin.contents()) if self._cubin else {}

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each twin's entry, that of the kernel which it stands for."""
        return originals_of_twins(self.program)

    def describe(self, name: str) -> list[int]:
        """The fields of the runtime's Kernel record, in the order in which registry.cpp reads them."""
        entry = self.program.entries.get(name)
        if not entry:
            return []
        function, shared = entry.function, SharedLayout(self.program.reachable(entry), has_gaps=self._for_trials)
        if math.prod(function.directive_values(".reqnctapercluster") or ()) > 1:
            raise CannotEmulate(f"the emulator does not implement thread block clusters, which {name} needs")
        resources = self._resources.get(name) or Resources(0, 0, shared.static_bytes)
        required = function.directive_values(".reqntid")
        offsets, _ = pack(function.parameters)
        return [
            resources.registers,
            resources.local_bytes,
            resources.shared_bytes,
            0 if shared.uses_reserved else RESERVED_SHARED_BYTES,
            shared.dynamic_offset,
            entry.module.target,
            self._cubin.sm if self._cubin else self._sm,
            math.prod(function.directive_values(".maxntid") or required or (0,)),
            *(*(required or (0,)), 1, 1)[:3],
            *(number for offset, p in zip(offsets, function.parameters, strict=True) for number in (offset, p.size)),
        ]
