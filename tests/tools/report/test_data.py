"""What a report says is what the source does."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.constant_model import export_constant
from tests.driver.programs import KERNEL, write
from tests.support import CLANGPASS, run
from tests.training.store.corpora import CARD, corpus_command, made_up, select, write_profile

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def inferred(built):
    return built.kernels("kernels.cu")


@pytest.fixture(scope="module")
def traced(built):
    return built.kernels("kernels.cu", "--run", "./app", "--branches", force="block:4")


def test_a_coarsened_kernel_has_its_twins_predictions_and_counts(inferred):
    saxpy = inferred["saxpy"]
    variant, counts = saxpy["variants"][0], saxpy["dynamic"]["counts"]
    assert saxpy["text"].startswith("__global__ void saxpy")
    assert "saxpy_clangpass_" in saxpy["twins"][0]["text"]
    assert "{speedup:.2f}x for {variant} at {launch}".format(**saxpy["gain"]) in saxpy["verdict"]
    assert set(saxpy["variants"]) <= set(saxpy["predictions"])
    assert saxpy["labels"] == "estimated"
    assert saxpy["registers"][variant] > saxpy["registers"]["original"] > 0
    assert counts["original"]["global_loads"] == 2 * counts["original"]["global_stores"]
    assert counts[variant]["load_rounds"] < counts["original"]["load_rounds"] / 2


def test_a_refusal_is_at_its_line_with_a_remedy(inferred, built):
    (obstacle,) = inferred["timed"]["obstacles"]
    (place,) = obstacle["places"]
    assert (obstacle["code"], place["line"]) == ("special-register", built.line("clock64"))
    assert obstacle["remedy"]
    assert inferred["timed"]["dynamic"]["counts"]["original"]["global_stores"] > 0


@pytest.mark.parametrize("variables", [{}, {"force": "block:4"}])
def test_each_instantiation_has_its_own_verdict(variables, project):
    source = """struct Timed { static __device__ int get() { return clock(); } };
struct Plain { static __device__ int get() { return 1; } };
template <int N> struct Pick : Timed {};
template <> struct Pick<2> : Plain {};
template <int N> __global__ void k(int* p, const int* q) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int value = q[i];
  p[i] = value + Pick<N>::get();
}
void* used[] = {(void*)k<1>, (void*)k<2>, (void*)k<3>};
"""
    export_constant(project.folder / "model.onnx", {"block:4": 2})
    write(project.folder, {"a.cu": source})
    found = project.kernels("a.cu", "--static", model="model.onnx", **variables)
    assert {name: (each["variants"], each["reason"], bool(each["twins"])) for name, each in found.items()} == {
        "k<1>": ([], "special-register", False),
        "k<2>": (["block:4"], None, True),
        "k<3>": ([], "special-register", False),
    }
    assert (found["k<2>"]["obstacles"], found["k<2>"]["legal"], found["k<1>"]["legal"]) == ([], ["thread", "block"], [])


def test_a_kernel_that_the_emulator_cannot_run_keeps_its_static_part(inferred):
    kernel = inferred["unemulated"]
    assert (kernel["dynamic"], bool(kernel["registers"]), bool(kernel["text"])) == (None, True, True)
    assert "unsupported PTX instruction 'movmatrix" in kernel["notes"][0]


def test_regions_are_the_loops_of_the_source(traced, built):
    whole, outer, inner = traced["nested"]["dynamic"]["regions"]
    assert [(each["depth"], each["turns"]) for each in (whole, outer, inner)] == [(0, 1), (1, 4), (2, 20)]
    assert 1 == whole["share"] > outer["share"] > inner["share"] > 0.85
    assert inner["spans"] == [{"file": "kernels.cu", "first": built.line("int k = 0"), "last": built.line("i], 1);")}]
    assert inner["mix"]["atomic"] == pytest.approx(inner["mix"]["load"] / 2, rel=0.02)
    assert len(traced["saxpy"]["dynamic"]["regions"]) == 1


def test_branches_tell_a_guard_from_the_data(traced, built):
    branches = {each["line"]: each for each in traced["nested"]["dynamic"]["branches"]}
    guard, loop, data, lanes = (branches[built.line(text)] for text in ("i >= n", "k < 20", "> 0.5f", "% 2"))
    assert [each["kind"] for each in (guard, loop, data, lanes)] == [
        *("seldom divergent", "uniform", "irregular", "divergent, regular")
    ]
    assert (guard["executions"], guard["divergence"]) == (2 * 2048, round(1 / 64, 4))
    assert (data["divergence"], lanes["divergence"]) == (1, 1)
    assert len(data["predictability"]) == 8
    assert max(data["predictability"].values()) < 0.6 < 0.95 < max(lanes["predictability"].values())


def test_a_run_gives_each_launchs_traffic_and_the_counts_as_built(traced):
    saxpy = traced["saxpy"]["dynamic"]
    assert list(traced)[:2] == ["nested", "saxpy"]
    assert (saxpy["launches"], saxpy["launch"]) == (2, "<<<64, 256>>>")
    assert saxpy["counts"]["original"]["global_stores"] == saxpy["counts"]["as built"]["global_stores"] == 65 * 256
    assert saxpy["counts"]["as built"]["load_rounds"] < saxpy["counts"]["original"]["load_rounds"] / 3
    (alone,) = (each for each in saxpy["traffic"] if each["launch"] == "<<<1, 256>>>")
    # The block reads 1 KiB twice and writes it once: 8 sectors in each of four stripes.
    assert [row[0] for row in alone["matrix"]] == [24] * 4 + [0] * 4
    assert (alone["pattern"], sum(map(sum, alone["matrix"]))) == ("column", 96)
    assert traced["timed"]["notes"] == ["The program did not launch it."]


def test_a_program_alone_that_faults_keeps_what_was_traced(built):
    done = built.command("--json", "--run", "./app fault", check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, [each["name"] for each in report["kernels"]]) == (1, ["nested", "saxpy"])
    assert "movmatrix" in report["problems"][0]
    assert report["kernels"][0]["text"].startswith("__global__ void nested")


def test_a_profile_shows_its_times_until_the_kernel_changes(tmp_path):
    write(tmp_path, {"a.cu": KERNEL.replace("twice", "k0")})
    corpus_command("add", tmp_path / "c.db", "--no-harnesses", tmp_path / "a.cu")
    ((digest,),) = select(tmp_path / "c.db", "SELECT digest FROM digests")
    profile = write_profile(tmp_path / "clangpass-profile.json")
    profile.write_text(profile.read_text().replace('"0a"', f'"{digest}"'))

    def kernel():
        command = [CLANGPASS, "report", "--json", "--static", "a.cu", "--", "-arch=sm_90"]
        return json.loads(run(command, cwd=tmp_path).stdout)["kernels"][0]

    (timing,) = kernel()["timings"]
    assert (timing["clock"], timing["speedups"], timing["original_us"]) == ("measured", {"block:2": 1.25}, 100)
    write(tmp_path, {"a.cu": KERNEL.replace("twice", "k0").replace("2;", "3;")})
    changed = kernel()
    assert (changed["timings"], changed["labels"], "has expired" in changed["notes"][0]) == ([], "estimated", True)


def test_neighbours_come_from_the_corpus_with_their_winners(tmp_path):
    index = "const int i = blockIdx.x * blockDim.x + threadIdx.x;"
    loop = "__global__ void {}(float* p) {{ " + index + " float v = p[i];\n#pragma unroll 1\n"
    loop += "for (int k = 0; k < {}; ++k) v = v * v / 4 + 0.1f; p[i] = v; }}\n"
    write(
        tmp_path,
        {"known.cu": KERNEL.replace("twice", "k0") + loop.format("k1", 50), "new.cu": loop.format("new_one", 70)},
    )
    database = made_up(tmp_path / "c.db", {})
    with closing(sqlite3.connect(database)) as corpus:
        corpus.execute("DROP TABLE regions")  # as in a corpus that a release wrote
    corpus_command("add", database, tmp_path / "known.cu")
    assert select(database, "SELECT turns FROM regions WHERE depth = 1") == [(50,)]
    profile = json.loads(write_profile(tmp_path / "p.json", kernels=2).read_text())
    digests = dict(select(database, "SELECT name, digest FROM digests"))
    for kernel in (each["kernel"] for each in profile["entries"]):
        kernel["digest"] = digests[kernel["name"]]
    corpus_command("import", database, write(tmp_path, {"p.json": json.dumps(profile)}) / "p.json")
    done = run([CLANGPASS, "report", "--json", "--corpus", database, "new.cu"], cwd=tmp_path)
    first, second = json.loads(done.stdout)["kernels"][0]["dynamic"]["neighbours"]
    assert (first["name"], second["name"], first["distance"] < second["distance"] / 4) == ("k1", "k0", True)
    assert first["winners"] == [{"variant": "block:2", "gpu": f"{CARD.name} (132 SMs)", "kind": "measured"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name sources, a program with --run, or both"),
        (["missing.cu"], "missing.cu: no such file"),
        (["kernels.cu", "-o", "kernels.cu"], "-o would overwrite kernels.cu"),
        (["kernels.cu", "-o", "."], ". is a folder"),
        (["kernels.cu", "--corpus", "kernels.cu"], "cannot read the corpus kernels.cu"),
        (["kernels.cu", "--gpu", "sm_1"], "sm_1"),
        (["--run", "./missing"], "missing"),
        (["--run", "'open"], "--run: No closing quotation"),
        (["--run", "./app < input"], "--run has no shell to read '<'"),
    ],
)
def test_bad_input_is_named(arguments, message, project):
    done = project.command(*arguments, check=False)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert [each.name for each in project.folder.iterdir()] == ["kernels.cu"]


def test_a_file_that_does_not_compile_does_not_stop_the_others(project):
    write(project.folder, {"broken.cu": "__global__ void k( {"})
    done = project.command(".", "--static", check=False)
    page = (project.folder / "clangpass-report.html").read_text()
    assert (done.returncode, "broken.cu" in done.stderr, "broken.cu" in page, "saxpy" in page) == (1, True, True, True)
