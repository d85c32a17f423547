"""Runs a launch on the emulator with room to spare in every buffer, and measures how much of each it touches."""

import re
from dataclasses import dataclass, replace

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Buffer, Dim, Harness, Launch
from clangpass.tools.harness.layout import Layout, Signature
from clangpass.tools.harness.placement import (
    element_layouts,
    fill_image,
    images_of,
    make_image,
    set_inputs,
    write_elements,
)
from ir_features.emulator.bench import OVER_BUDGET, Bench, Survey

MAX_BUFFER_BYTES = 32 * 2**20
MAX_GIVEN_BUFFER_BYTES = 2**30
_ROOM_BEFORE = 2**20
_FIRST_FILL_BYTES = 2**15
_DEFAULT_SHARED_LIMIT = 48 * 1024
_INVALID, _OUT_OF_BOUNDS = 1, 700
_LINE = re.compile(r" \((.*):([0-9]+)\)$")


def source_line(site: str) -> tuple[str, int] | None:
    """Of an instruction, as the emulator names it."""
    match = _LINE.search(site[site.rfind("' (") + 1 :])
    return (match[1], int(match[2])) if match and int(match[2]) else None


def stored_lines(survey: Survey) -> set[tuple[str, int]]:
    return {line for site in survey.stores if (line := source_line(site))}


def allow_shared(bench: Bench, entry: str, launch: Launch) -> None:
    if launch.shared_bytes > _DEFAULT_SHARED_LIMIT:
        bench.allow_shared(entry, launch.shared_bytes)


@dataclass(frozen=True)
class Probe:
    asked: Launch
    launch: Launch
    """Each buffer that had no count has the least that will do."""
    survey: Survey

    @property
    def does_work(self) -> bool:
        return not self.survey.fault and bool(self.survey.changed_bytes or self.survey.printed)

    @property
    def is_defined(self) -> bool:
        return self.does_work and not self.survey.race and not self.survey.reads_unset

    @property
    def store_lines(self) -> set[tuple[str, int]]:
        return stored_lines(self.survey)


class Prober:
    def __init__(self, bench: Bench, signature: Signature) -> None:
        self._bench, self._signature = bench, signature
        self._layouts = element_layouts(signature)
        self._pointers: dict[str, int] = {}
        self._rooms: dict[str, int] = {}
        self._filled: dict[str, tuple[object, range]] = {}
        self._texels: dict[str, int] = {}
        self._texel_values: dict[str, object] = {}
        for path, image in images_of(signature).items():
            self._texels[path], self._pointers[path] = make_image(bench, path, image)
        self.spent_steps = 0

    def probe_at(self, harness: Harness, size: int, block: Dim, budget: int) -> Probe:
        """A user's formula, such as `size / 128`, may hold at some sizes only."""
        try:
            return self.probe(harness.at(size, block), budget)
        except UsageError as error:
            launch = Launch(size, (1, 1, 1), block, 0, {}, {})
            return Probe(launch, launch, Survey(_INVALID, str(error)))

    def probe(self, launch: Launch, budget: int) -> Probe:
        """Untouched pages cost nothing, so buffers are filled only as far as a run has reached."""
        if launch.threads > budget:
            return Probe(launch, launch, Survey(OVER_BUDGET, f"it has {launch.threads} threads"))
        allow_shared(self._bench, self._signature.entry, launch)
        self._make_room(launch)
        for path, layout in self._layouts.items():
            self._fill(path, launch, range(-(-_FIRST_FILL_BYTES // layout.size)))
        for path, image in images_of(self._signature).items():
            if self._texel_values.get(path) != launch.values[path]:
                self._texel_values[path] = launch.values[path]
                fill_image(self._bench, self._texels[path], path, image, launch)
        arguments = set_inputs(self._bench, self._signature, launch, self._pointers)
        while True:
            survey = self._bench.survey(
                self._signature.entry, launch.grid, launch.block, launch.shared_bytes, arguments, budget
            )
            self.spent_steps += survey.steps + launch.threads
            touched = self._touched(survey)
            if not sum(self._fill(path, launch, span) for path, span in touched.items()):
                return self._judge(launch, survey, touched)

    def close(self) -> None:
        for path in self._rooms:
            self._bench.free(self._pointers[path] - _ROOM_BEFORE)

    def buffer_at(self, start: int) -> tuple[int, Layout] | None:
        """For an allocation: the address of its element 0, and an element's layout."""
        pointer = start + _ROOM_BEFORE
        return next(((pointer, each) for path, each in self._layouts.items() if self._pointers[path] == pointer), None)

    def _make_room(self, launch: Launch) -> None:
        for path, layout in self._layouts.items():
            room = max(MAX_BUFFER_BYTES, int(launch.buffers[path].count or 0) * layout.size)
            if room > MAX_GIVEN_BUFFER_BYTES or int(launch.buffers[path].before) * layout.size > _ROOM_BEFORE:
                raise UsageError(f"{path} is past the limit of 1 GiB, or of 1 MiB before its start")
            if room > self._rooms.get(path, 0):
                self._pointers[path] = self._bench.allocate(_ROOM_BEFORE + room) + _ROOM_BEFORE
                self._rooms[path] = room
                self._filled.clear()

    def _fill(self, path: str, launch: Launch, span: range) -> bool:
        """Whether anything had to be written."""
        layout = self._layouts[path]
        recipe = [launch.values.get(slot.path, launch.buffers.get(slot.path)) for slot in layout.slots]
        known, filled = self._filled.get(path, (None, range(0)))
        filled = filled if known == recipe else range(0)
        first, last = -(_ROOM_BEFORE // layout.size), self._rooms[path] // layout.size
        if filled.start <= max(span.start, first) and min(span.stop, last) <= filled.stop:
            return False
        start = min(filled.start, max(2 * span.start, first))
        stop = min(span.stop * 5 // 4, last) if span.stop > filled.stop else filled.stop
        for part in (range(start, filled.start), range(filled.stop, stop)):
            write_elements(self._bench, path, layout, launch, self._pointers, part)
            self.spent_steps += len(part)
        self._filled[path] = recipe, range(start, stop)
        return True

    def _touched(self, survey: Survey) -> dict[str, range]:
        extents = {start + _ROOM_BEFORE: (low, high) for start, low, high in survey.extents}
        touched = {}
        for path, layout in self._layouts.items():
            pointer, size = self._pointers[path], layout.size
            low, high = extents.get(pointer, (pointer, pointer))
            touched[path] = range(min((low - pointer) // size, 0), max(-((pointer - high) // size), 0))
        return touched

    def _judge(self, launch: Launch, survey: Survey, touched: dict[str, range]) -> Probe:
        buffers = dict(launch.buffers)
        for path, span in touched.items():
            given = buffers[path]
            if given.count is None:
                buffers[path] = Buffer(span.stop, max(-span.start, int(given.before)), given.stride)
            elif not survey.fault and (span.stop > int(given.count) or -span.start > int(given.before)):
                index = span.stop - 1 if span.stop > int(given.count) else span.start
                message = f"out-of-bounds access to {path}[{index}], which has {given.count} elements"
                survey = replace(survey, fault=_OUT_OF_BOUNDS, message=message)
        return Probe(launch, replace(launch, buffers=buffers), survey)
