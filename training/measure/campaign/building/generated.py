"""`measure`: supplies a run with generated kernels, whose twins are built on all cores while the GPU times others."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from clangpass.records.variant import GENERATOR_VERSION
from clangpass.support import processes
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.compiles import Compile
from predictor.candidates import CANDIDATES
from training.kernels.generator.kernel import GeneratedKernel
from training.kernels.generator.program import includes, scope
from training.kernels.reading.pool import worker_pool
from training.kernels.sample import kernel_hash
from training.measure.campaign.building.generated_launches import Extent, plan
from training.measure.campaign.building.twins import LeftOut, Wanted, build_twins
from training.measure.campaign.bundle import Kernel, Loader, Manifest
from training.measure.campaign.compression import unpack_ptx
from training.measure.campaign.records import Loss
from training.measure.campaign.running.compiling import CompileFailed
from training.measure.campaign.running.shapes import coarsened
from training.measure.timer.provenance import nvcc_version

_KERNELS_PER_FILE = 6
_LOW_PRIORITY = 15  # a timer that waits for a core leaves the GPU idle

_Results = dict[str, tuple[Kernel, bytes] | LeftOut]


class GeneratedSupply:
    def __init__(self, kernels: Sequence[GeneratedKernel], extent: Extent, commit: str, jobs: int) -> None:
        self._kernels = {kernel_hash(each.name, each.text): each for each in kernels}
        self._extent, self._jobs = extent, jobs
        self.manifest = Manifest(0, GENERATOR_VERSION, nvcc_version([find_nvcc()]), commit, list(self._kernels))

    @contextmanager
    def loading(self, hashes: Sequence[str], sm: int) -> Iterator[Loader]:
        futures: dict[str, Future[_Results]] = {}

        def load(wanted: str) -> tuple[Kernel, bytes]:
            built = futures.pop(wanted).result()[wanted]
            if isinstance(built, LeftOut):
                raise CompileFailed(
                    f"{built.cause} [{built.code}]", Loss.NO_COMPILE if built.may_pass else Loss.NO_TWIN
                )
            return built[0], unpack_ptx(built[1])

        with worker_pool(min(self._jobs, len(hashes))) as pool:
            for start in range(0, len(hashes), _KERNELS_PER_FILE):
                batch = {each: self._kernels[each] for each in hashes[start : start + _KERNELS_PER_FILE]}
                futures |= dict.fromkeys(batch, pool.submit(_build, batch, self._extent, sm))
            yield load


def _build(batch: dict[str, GeneratedKernel], extent: Extent, sm: int) -> _Results:
    os.nice(max(_LOW_PRIORITY - os.nice(0), 0))
    plans = {key: plan(kernel, extent) for key, kernel in batch.items()}
    lines, wanted = includes(list(batch.values())), {}
    for position, (key, (kernel, launches)) in enumerate(plans.items()):
        lines.append(scope(position, kernel, ""))
        instance = f"scope{position}::{kernel.name}{kernel.template_arguments}" if kernel.template_arguments else None
        variants = (each for each in CANDIDATES if any(coarsened(each, one.grid, one.block) for one in launches))
        wanted[key] = Wanted(kernel.name, instance, tuple(variants))
    with processes.supervising(), tempfile.TemporaryDirectory(prefix="clangpass-") as folder:
        Path(folder, "kernels.cu").write_text("\n".join(lines))
        built = build_twins(Compile("kernels.cu", [], folder), wanted, sm)
    return {
        key: each if isinstance(each, LeftOut) else (each.kernel(key, plans[key][1]), each.packed_ptx)
        for key, each in built.items()
    }
