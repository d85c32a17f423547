"""`campaign build`: compiles kernels on all cores, the most informative first, until the bundle is full."""

import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from clangpass.records.variant import GENERATOR_VERSION, Variant
from clangpass.support import processes
from clangpass.support.toolkit import find_nvcc
from ir_features.symbols import lasting_name
from predictor.candidates import CANDIDATES
from predictor.gpus import gpu_for
from predictor.model import Model
from training.errors import TrainingError
from training.kernels.reading.hashes import changed_input
from training.kernels.reading.pool import worker_pool
from training.measure.campaign.building.cache import Cache
from training.measure.campaign.building.inputs import Unsupported, parts_of
from training.measure.campaign.building.packing import Packer, check_replaceable
from training.measure.campaign.building.priority import by_information, doubt
from training.measure.campaign.building.twins import Built, LeftOut, Wanted, build_twins
from training.measure.campaign.bundle import Kernel, Launch, Manifest
from training.measure.campaign.running.shapes import coarsened, shapes_at
from training.measure.timer.provenance import nvcc_version, this_commit
from training.store.kernels import CorpusKernel, ProvenLaunch, Replay, read_kernels
from training.store.opening import open_corpus

MAX_KERNEL_BYTES = 2**20

_SECONDS_BETWEEN_REPORTS = 30
_WORTH_A_LINE = ("changed-source", "no-compile", "twin-failed", "not-found", "unsupported", "too-large")
_MEASURED = """
    SELECT DISTINCT hash FROM samples
    JOIN runs ON runs.id = run_id JOIN gpus ON gpus.id = gpu_id
    JOIN launches ON launches.id = launch_id JOIN kernels ON kernels.id = kernel_id
    WHERE kind = 'measured' AND position IS NOT NULL AND sm = ? AND generator_version = ?"""


@dataclass(frozen=True)
class Request:
    corpus: Path
    out: Path
    sm: int
    max_bytes: int
    kernels: int | None = None
    jobs: int | None = None
    variants: Sequence[str] = CANDIDATES
    flags: Sequence[str] = ()
    """For nvcc, after each kernel's own."""
    one_launch: bool = False
    """Of each kernel, only the largest of those with the largest blocks."""


@dataclass(frozen=True)
class _Item:
    kernel: CorpusKernel
    replay: Replay
    wanted: Wanted


def build_bundle(request: Request, report: Callable[[str], None]) -> None:
    check_replaceable(request.out)
    nvcc = nvcc_version([find_nvcc()])
    left_out: Counter[str] = Counter()

    def leave_out(kernel: CorpusKernel, why: LeftOut) -> None:
        left_out[why.code] += 1
        if why.code in _WORTH_A_LINE:
            report(f"kernel '{kernel.name}' ({kernel.hash}) left out: {why.cause} [{why.code}]")

    items = _items(request, leave_out)
    packer = Packer(Manifest(request.sm, GENERATOR_VERSION, nvcc, this_commit(), []), request.max_bytes)
    told = time.monotonic()
    with closing(_compiled(items, request, Cache(request.sm, nvcc))) as compiled:
        for position, (item, built) in enumerate(compiled):
            bundled = _bundled(item.kernel, built) if isinstance(built, Built) else built
            if isinstance(bundled, LeftOut):
                leave_out(item.kernel, bundled)
            elif not packer.add(*bundled):
                limit = f"{request.max_bytes / 2**20:g} MiB"
                report(f"The {len(items) - position} least informative kernels are left out: the limit is {limit}.")
                break
            if time.monotonic() - told > _SECONDS_BETWEEN_REPORTS:
                told = time.monotonic()
                report(f"{position + 1} of {len(items)} kernels")
    if left_out:
        report(f"Left out: {', '.join(f'{count} {code}' for code, count in left_out.most_common())}.")
    if not packer.manifest.kernels:
        raise TrainingError(f"no kernel of {request.corpus} can be bundled; `corpus stats` shows which have a harness")
    packer.write(request.out)
    size = request.out.stat().st_size / 2**20
    report(f"{request.out}: {len(packer.manifest.kernels)} kernels for sm_{request.sm} or later, {size:.2f} MiB")


def _items(request: Request, leave_out: Callable[[CorpusKernel, LeftOut], None]) -> list[_Item]:
    if not (gpu := gpu_for(request.sm)):
        raise TrainingError(f"the table of GPUs has no sm_{request.sm}")
    with open_corpus(request.corpus) as corpus:
        kernels = list(read_kernels(corpus, only_proven=True))
        measured = {row[0] for row in corpus.execute(_MEASURED, (request.sm, GENERATOR_VERSION))}
    if request.one_launch:
        kernels = [replace(each, launches=sorted(each.launches, key=_sizes)[-1:]) for each in kernels]
    items = []
    for kernel, replay in ((each, each.replay) for each in kernels if each.replay):
        if changed := changed_input(replay.inputs):
            fate = "has changed" if os.path.exists(changed) else "is missing"
            leave_out(kernel, LeftOut("changed-source", f"{changed} {fate} since `corpus add` read it"))
        elif variants := _variants(kernel, request.variants):
            replay = replace(replay, job=replace(replay.job, flags=[*replay.job.flags, *request.flags]))
            items.append(_Item(kernel, replay, Wanted(replay.entry, replay.instance, variants)))
        else:
            leave_out(kernel, LeftOut("no-shape" if kernel.legal else "not-legal", ""))
    model = Model.load()
    doubts = [doubt(model, each.kernel, gpu) for each in items]
    known = [position for position, each in enumerate(items) if each.kernel.hash in measured]
    order = by_information([each.kernel.features for each in items], doubts, known)
    return [items[position] for position in order[: request.kernels]]


def _sizes(launch: ProvenLaunch) -> tuple[int, int]:
    return math.prod(launch.shape.block), math.prod(launch.shape.grid)


def _variants(kernel: CorpusKernel, variants: Sequence[str]) -> tuple[str, ...]:
    legal = (each for each in variants if set(Variant.parse(each).needed) <= set(kernel.legal))
    shapes = [each.shape for each in kernel.launches]
    return tuple(each for each in legal if any(coarsened(each, shape.grid, shape.block) for shape in shapes))


def _compiled(
    items: Sequence[_Item], request: Request, cache: Cache
) -> Generator[tuple[_Item, Built | LeftOut], None, None]:
    """In order. The kernels of one file are compiled together."""
    known = {each.kernel.hash: built for each in items if (built := cache.get(each.replay, each.wanted))}
    files: dict[str, list[_Item]] = defaultdict(list)
    for item in (each for each in items if each.kernel.hash not in known):
        files[repr(item.replay.job)].append(item)
    with worker_pool(min(request.jobs or len(os.sched_getaffinity(0)), len(files))) as pool:
        futures = {file: pool.submit(_compile_file, group, request.sm, cache) for file, group in files.items()}
        for item in items:
            yield item, known.get(item.kernel.hash) or futures[repr(item.replay.job)].result()[item.kernel.hash]


def _compile_file(items: list[_Item], sm: int, cache: Cache) -> dict[str, Built | LeftOut]:
    with processes.supervising():
        built = build_twins(items[0].replay.job, {each.kernel.hash: each.wanted for each in items}, sm)
    for item in items:
        cache.put(item.replay, item.wanted, built[item.kernel.hash])
    return built


def _bundled(kernel: CorpusKernel, built: Built) -> tuple[Kernel, bytes] | LeftOut:
    assert kernel.signature
    if len(built.packed_ptx) > MAX_KERNEL_BYTES:
        return LeftOut("too-large", "its twins are past the limit of 1 MiB, compressed")
    in_signature = {lasting_name(each.symbol): each.symbol for each in kernel.signature.variables}
    variables = {in_signature.get(lasting_name(each.symbol), each.symbol): each for each in built.variables}
    launches = []
    for each in sorted(kernel.launches, key=lambda each: each.timed.estimated_ns):
        shape, timed = each.shape, each.timed
        try:
            parts = parts_of(kernel.signature, timed.launch, variables)
        except Unsupported as error:
            return LeftOut("unsupported", str(error))
        where = (shape.key, shape.grid, shape.block, shape.shared_bytes)
        launches.append(Launch(*where, timed.output.value, not timed.needs_fresh_inputs, parts))
    whole = built.kernel(kernel.hash, launches)
    if usable := tuple(each for each in launches if shapes_at(whole, each)):
        return replace(whole, launches=usable), built.packed_ptx
    return LeftOut("no-shape", "")
