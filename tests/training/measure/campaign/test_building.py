"""From a corpus to a bundle, with the real nvcc."""

import re
import sys
import zipfile
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from clangpass.tools.compiles import Compile
from clangpass.tools.harness import harness
from clangpass.tools.harness.layout import Input, Layout, Signature, Slot
from ir_features.ptx import parse_module
from predictor.candidates import CANDIDATES
from tests.support import WRAPPER, run
from tests.training.measure.campaign.bundles import array, corpus_of, kernels_in, launch_of, number
from training.cli import main
from training.kernels.launches.timed import Output, Proof, TimingLaunch
from training.kernels.reading.hashes import file_hash
from training.measure.campaign.building import build
from training.measure.campaign.building.priority import by_information
from training.measure.campaign.bundle import Bundle, Kernel, Twin
from training.measure.campaign.compression import pack_ptx, unpack_ptx
from training.measure.campaign.running.shapes import coarsened, shapes_at
from training.store.kernels import CorpusKernel, ProvenLaunch, Replay
from training.store.times import LaunchShape

pytestmark = pytest.mark.xdist_group("campaign")

SOURCE = """
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
static __constant__ float table[4];
__device__ __noinline__ float helper(float x) { return x * FACTOR; }
extern "C" __global__ void scale(float* p, int n) { if (INDEX < n) p[INDEX] = p[INDEX] * FACTOR + 1; }
extern "C" __global__ void shifts(float* p, int n) { if (INDEX + 1 < n) p[INDEX] = p[INDEX + 1]; }
extern "C" __global__ void unlisted(float* p, int n) { p[INDEX] = helper(n); }
namespace { template <class T> __global__ void look_up(T* p, int n) { p[INDEX] = table[INDEX % 4]; } }
"""
TEMPLATE = "_ZN12_GLOBAL__N_17look_upIfEEvPT_i"


def corpus_kernel(source, entry, instance=None, variables=()):
    values = {"p[]": harness.Fill(), "n": 256, "table[]": harness.Fill()}
    launch = harness.Launch(256, (4, 1, 1), (64, 1, 1), 0, values, {"p": harness.Buffer(256)})
    timed = TimingLaunch(launch, Proof(4, 256), Output.EXACT, True, ("p",), 1024, 1000)
    job = Compile(source.name, ["-DFACTOR=1.3f", "-arch=sm_75", "-lineinfo", "-O0"], str(source.parent))
    replay = Replay(job, "", {str(source): file_hash(str(source))}, entry, instance)
    signature = Signature(entry, entry, (array("p"), number("n")), variables)
    proven = [ProvenLaunch(LaunchShape("key", launch.grid, launch.block), timed)]
    return CorpusKernel(
        f"of-{entry}", entry, "", "", None, replay, ["void"], ["thread", "block"], {}, signature, proven
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("building")
    (made / "kernels.cu").write_text(SOURCE)
    corpus_of(made / "corpus.db", [])
    return made


@pytest.fixture
def build_from(folder, monkeypatch, tmp_path):
    """All tests share one cache, and so one compile."""
    monkeypatch.setattr("training.measure.campaign.building.cache.cache_root", lambda: folder)
    table = Input("table", "table", Layout(16, 4, (Slot("table[]", "float32", 0, ((4, 4),)),)))
    source = folder / "kernels.cu"
    usual = [corpus_kernel(source, each) for each in ("scale", "shifts")]
    usual.append(corpus_kernel(source, TEMPLATE, "look_up<float>", (table,)))

    def built(*options, more=(), status=0):
        monkeypatch.setattr(build, "read_kernels", lambda *_, **__: [*usual, *more])
        path = tmp_path / "bundle.pyz"
        assert main(["campaign", "build", "--db", str(folder / "corpus.db"), "--out", str(path), *options]) == status
        return path

    return built


def hashes_in(path):
    with closing(Bundle(path)) as bundle:
        return bundle.manifest.kernels


def test_a_bundle_has_each_twin_that_a_launch_can_run_and_nothing_else(build_from, capsys):
    with closing(Bundle(build_from())) as bundle:
        assert sorted(bundle.manifest.kernels) == [f"of-{TEMPLATE}", "of-scale"]
        kernel, module = bundle.kernel("of-scale"), parse_module(bundle.ptx("of-scale").decode())
    assert [each.variant for each in kernel.twins] == [
        "thread:2",
        "block:2",
        "block:4",
        "thread:2,block:2",
        "thread:2,block:4",
        "remap",
        "thread:4,remap",
    ]
    assert (module.target, set(module.functions)) == (90, {"scale", *(each.entry for each in kernel.twins)})
    assert "Left out: 1 lanes-may-exchange." in capsys.readouterr().out


@pytest.mark.full
def test_what_was_built_rehearses(build_from, built_timer, tmp_path):
    out = tmp_path / "results.jsonl"
    assert main(["campaign", "run", str(build_from()), "--rehearse", "--out", str(out)]) == 0
    assert [len(launch.times) for each in kernels_in(out).values() for launch in each.launches] == [8, 8]
    assert not re.search("clangpass_|table", out.read_text())


def test_a_second_build_compiles_nothing_and_gives_the_same_file(build_from, monkeypatch):
    first = build_from().read_bytes()
    monkeypatch.setattr(build, "build_twins", lambda *_: sys.exit("it compiled again"))
    assert build_from().read_bytes() == first


def test_the_limit_leaves_out_the_least_informative(build_from, capsys):
    path = build_from()
    limit, order = path.stat().st_size - 1, hashes_in(path)
    assert hashes_in(build_from("--max-mib", f"{limit / 2**20:.9f}")) == order[:1]
    assert path.stat().st_size <= limit
    assert "least informative kernels are left out" in capsys.readouterr().out


def test_a_changed_missing_or_broken_source_is_named(build_from, tmp_path, capsys):
    paths = [tmp_path / f"{name}.cu" for name in ("changed", "missing", "broken")]
    for path in paths:
        path.write_text('#include "absent.h"\n')
    more = [corpus_kernel(path, path.stem) for path in paths]
    paths[0].write_text("")
    paths[1].unlink()
    assert len(hashes_in(build_from(more=more))) == 2
    printed = capsys.readouterr().out
    assert all(each in printed for each in (f"{paths[0]} has changed", f"{paths[1]} is missing", "absent.h"))


def test_another_file_is_not_overwritten(build_from, tmp_path, capsys):
    (tmp_path / "bundle.pyz").write_text("the only copy of some results")
    assert build_from(status=1).read_text() == "the only copy of some results"
    assert "is not a bundle" in capsys.readouterr().err


def test_a_bundle_holds_no_code_that_needs_a_package(build_from):
    with zipfile.ZipFile(build_from()) as archive:
        texts = [archive.read(name).decode() for name in archive.namelist() if name.endswith(".py")]
    imported = {
        name for text in texts for name in re.findall(r"(?m)^\s*(?:from|import) (\w+)[\w.]*(?: import|$)", text)
    }
    assert imported - sys.stdlib_module_names <= {"clangpass", "ir_features", "predictor", "training"}


@pytest.mark.full
def test_the_bundled_code_is_that_of_a_real_build(build_from, folder, tmp_path):
    with closing(Bundle(build_from())) as bundle:
        kernel, ours = bundle.kernel("of-scale"), parse_module(bundle.ptx("of-scale").decode())
    command = [WRAPPER, "-O3", "-DFACTOR=1.3f", "-arch=sm_90", "--keep", "-c", folder / "kernels.cu"]
    run(command, cwd=tmp_path, force=";".join(each.variant for each in kernel.twins))
    real = parse_module((tmp_path / "kernels.ptx").read_text())

    def code(module, name):
        return re.sub(r"//.*|BB\d+", "", module.functions[name].text).split()

    assert all(code(ours, name) == code(real, name) for name in ours.functions)


def test_any_text_survives_compression():
    random, words = (
        np.random.default_rng(1),
        ["%", "%r", "%rd", "%f", "%p", "d", "s", "0", "7", "999999", "<", " ", "\1"],
    )
    for length in range(0, 400, 20):
        text = "".join(random.choice(words, length)).encode()
        assert unpack_ptx(pack_ptx(text)) == text


def test_a_twin_is_timed_only_where_the_hook_would_run_it():
    assert coarsened("thread:2,block:4", (10, 1, 3), (64, 1, 1)) == ((3, 1, 3), (32, 1, 1))
    assert not any(coarsened(each, (10, 1, 1), (64, 1, 1)) for each in ("thread:4", "thread:1x2", "block:1x4"))
    assert not coarsened("thread:2", (10, 1, 1), (65, 1, 1))
    twins = tuple(
        Twin(each, "", needs_whole_warps=each.startswith("thread")) for each in CANDIDATES if "remap" not in each
    )
    kernel, square = Kernel("", "", twins, 0, (), ()), launch_of([], {})._replace(block=(16, 16, 1))
    assert [each.variant for each in shapes_at(kernel, square)] == ["block:2", "block:4", "block:8"]
    assert not shapes_at(replace(kernel, single_axes=0b010), square)
    assert shapes_at(replace(kernel, single_axes=0b110100), square)


def test_each_kind_of_kernel_comes_before_a_second_of_any():
    random = np.random.default_rng(1)
    kinds = [0] * 12 + [1] * 12 + [2] * 12
    features = [{f"f{i}": 100 * (i // 4 == kind) + random.random() for i in range(12)} for kind in kinds]
    doubts = [0.0] * 35 + [0.2]
    order = by_information(features, doubts, [])
    assert (order[0], sorted(kinds[each] for each in order[:3]), sorted(order)) == (35, [0, 1, 2], list(range(36)))
    order = by_information(features, doubts, [0, 35])
    assert (kinds[order[0]], sorted(order[-2:])) == (1, [0, 35])
