"""From sources to samples, by the commands that a user types."""

import shutil
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support import run
from tests.training.measure.campaign.bundles import kernels_in, rows
from training.cli import main
from training.measure.campaign.bundle import Bundle
from training.measure.campaign.records import LaunchTimes
from training.measure.campaign.results import appending, read_results

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("end to end")]

SOURCE = """
struct Image { float* pixels; int width, height; };
static __device__ float offsets[8];
__global__ void brighten(Image image, float gain) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < image.width && y < image.height) image.pixels[y * image.width + x] *= gain + offsets[x % 8];
}
template <class T> __global__ void total(const T* values, T* sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(sum + i % 64, values[i]);
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "kernels.cu").write_text(SOURCE)
    database, bundle = folder / "corpus.db", folder / "all.pyz"
    assert main(["corpus", "add", "--db", str(database), str(folder / "kernels.cu")]) == 0
    assert main(["campaign", "build", "--db", str(database), "--out", str(bundle)]) == 0
    return database, bundle


def test_a_bundle_is_rehearsed_and_imported_and_a_measured_kernel_then_comes_last(built, tmp_path):
    database, path = built
    out = tmp_path / "rehearsal.jsonl"
    run([sys.executable, "-I", "-S", path, "--rehearse", "--out", out], cwd=tmp_path)
    kernels = kernels_in(out)
    assert len(kernels) == 2
    assert all(
        len(each.launches[0].times) > 5 and set(each.verdicts.values()) <= {"rounded"} for each in kernels.values()
    )
    assert not any(name in out.read_text() for name in ("brighten", "pixels", "total"))
    assert main(["campaign", "import", "--db", str(database), str(out)]) == 0
    assert rows(database, "SELECT DISTINCT kind FROM samples") == [("estimated",)]

    def order():
        assert main(["campaign", "build", "--db", str(database), "--out", str(path)]) == 0
        with closing(Bundle(path)) as bundle:
            return [bundle.kernel(each) for each in bundle.manifest.kernels]

    first, second = order()
    (rehearsal,), timed = read_results(out).runs.values(), kernels[first.hash]
    with appending(tmp_path / "gpu.jsonl") as journal:
        on_a_gpu = journal.add_run(replace(rehearsal, kind="measured", gpu="A test's card"))
        launch = LaunchTimes(*first.launches[0][:4], 1, timed.launches[0].times)
        journal.add_kernel(on_a_gpu, replace(timed, launches=[launch]))
    assert main(["campaign", "import", "--db", str(database), str(tmp_path / "gpu.jsonl")]) == 0
    assert order() == [second, first]


def test_a_bundle_runs_on_this_machines_gpu_or_says_that_there_is_none(built, tmp_path):
    out = tmp_path / "results.jsonl"
    done = run([sys.executable, "-I", "-S", built[1], "--out", out], cwd=tmp_path, check=False)
    if not shutil.which("nvidia-smi"):
        assert "cannot find a GPU" in done.stderr
        assert "--rehearse" in done.stderr
        assert (done.returncode, out.exists()) == (1, False)
    elif "--arch" not in done.stderr:
        assert done.returncode == 0, done.stdout + done.stderr
        assert [bool(each.launches) for each in kernels_in(out).values()] == [True, True]
