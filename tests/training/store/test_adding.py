"""`corpus add` on a small project, with the real nvcc and the emulator."""

import json
import shutil
from types import SimpleNamespace

import pytest

from clangpass.tools.compiles import Compile
from ir_features.ptx import parse_module
from ir_features.static import kernel_features
from predictor.tokens import tokenize
from tests.support import run
from tests.training.store.corpora import corpus_command, dump, select
from training.cli import main
from training.kernels.reading.hashes import changed_input
from training.kernels.reading.jobs import replayable
from training.store.kernels import read_kernels
from training.store.opening import open_corpus

pytestmark = pytest.mark.xdist_group("corpus-adding")

HELPER = "{ return 2.5f * v + 1; }"
SCALE = """__global__ void scale(float* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = affine(a[i]);
}
"""
SOURCES = {
    "LICENSE": "Permission is hereby granted, free of charge, to any person obtaining a copy\nof this software",
    "a.cu": f'#include "affine.h"\n{SCALE}#include "stamp.h"\n',
    "affine.h": f"__device__ float affine(float v) {HELPER}\n",
    "stamp.h": "// SPDX-License-Identifier: Apache-2.0\n"
    "__global__ void stamp(long* t) { t[blockIdx.x * blockDim.x + threadIdx.x] = clock64(); }\n",
    "b.cu": "\ufeff__device__ float f(float x) { return 2.5f*x+1; }\r\n"
    "static __global__ void again(float* x, int m)\r\n"
    "{ int j = blockIdx.x*blockDim.x + threadIdx.x; if (j < m) x[j] = f(x[j]); }",
    "host.cu": "int main() {}\n",
    "lacking.cu": '#include "absent.h"\n',
}


def write(folder, sources):
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def kernels_of(database):
    with open_corpus(database) as corpus:
        return {each.name: each for each in read_kernels(corpus)}


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    """First without harnesses, through an nvcc that notes its calls; then only the duplicate, with them."""
    folder = tmp_path_factory.mktemp("adding")
    project, database, nvcc = write(folder / "project", SOURCES), folder / "out" / "corpus.db", folder / "nvcc"
    nvcc.write_text(f'#!/bin/sh\necho "$*" >> "{folder}/calls"\nexec "{shutil.which("nvcc")}" "$@"\n')
    nvcc.chmod(0o755)
    first = corpus_command("add", database, "--no-harnesses", "--jobs=1", "project", cwd=folder, nvcc=nvcc)
    before = kernels_of(database)
    second = corpus_command("add", database, "b.cu", cwd=project)
    calls = (folder / "calls").read_text().splitlines()
    return SimpleNamespace(**locals(), kernels=kernels_of(database))


def test_each_kernel_is_kept_once_and_each_sighting_always(added):
    assert sorted(added.kernels) == ["scale", "stamp"]
    seen = select(added.database, "SELECT s.name, line, k.name FROM sightings s JOIN kernels k ON id = kernel_id")
    assert sorted(seen) == [("again", 2, "scale"), ("scale", 2, "scale"), ("stamp", 2, "stamp")]
    assert "4 files, of which 1 could not be read\n3 kernels, 2 distinct, 0 with a harness" in added.first.stdout
    assert "absent.h: No such file or directory [missing-header]" in added.first.stderr
    assert [each.name for each in added.database.parent.iterdir()] == ["corpus.db"]


def test_only_a_file_with_new_kernels_is_compiled_and_only_once(added):
    compiles = [each for each in added.calls if {"-E", "--dryrun"}.isdisjoint(each.split())]
    assert len(compiles) == 1
    assert f"{added.project}/a.cu" in compiles[0]


def test_labels_and_legality(added):
    found = [(each.origin, each.licence, each.family, each.legal) for _, each in sorted(added.kernels.items())]
    assert found == [("project", "MIT", "elementwise", ["thread", "block"]), ("project", "Apache-2.0", None, [])]


def test_tokens_features_and_counts_are_those_of_the_replayed_compile(added, tmp_path):
    kernel = added.kernels["scale"]
    job, entry = kernel.replay.job, kernel.replay.entry
    assert kernel.tokens == tokenize(SCALE + HELPER)
    assert sorted(kernel.replay.inputs) == [str(added.project / each) for each in ("a.cu", "affine.h", "stamp.h")]
    assert changed_input(kernel.replay.inputs) is None
    run(["nvcc", *job.flags, "-ptx", job.source, "-o", tmp_path / "k.ptx"], cwd=job.folder)
    features = kernel_features(parse_module((tmp_path / "k.ptx").read_text()), entry)
    assert kernel.features == features | {"registers": pytest.approx(12, abs=8)}
    with open_corpus(added.database) as corpus:
        query = "SELECT instruction, count FROM counts JOIN kernels ON id = kernel_id WHERE hash = ? AND kind = ?"
        static, dynamic = (
            dict(corpus.execute(query, (kernel.hash, kind)).fetchall()) for kind in ("static", "dynamic")
        )
    assert [static[each] for each in ("ld.global.f32", "fma.f32", "st.global.f32")] == [1, 1, 1]
    assert dynamic["fma.f32"] == pytest.approx(kernel.launches[0].timed.launch.threads, rel=0.1)
    assert set(dynamic) <= set(static)


def test_a_later_add_completes_the_harness_even_of_a_duplicate(added):
    assert (added.before["scale"].launches, added.before["scale"].signature) == ([], None)
    assert "1 kernel, 1 distinct, 1 with a harness\n" in added.second.stdout
    kernel = added.kernels["scale"]
    assert [each.name for each in kernel.signature.parameters] == ["a", "n"]
    assert len({each.shape.key for each in kernel.launches}) > 1
    for launch in (each.timed.launch for each in kernel.launches):
        assert launch.buffers["a"].count >= min(launch.values["n"], launch.threads)


def test_adding_again_changes_nothing_but_the_labels_named(added, tmp_path, capsys):
    database = shutil.copy(added.database, tmp_path)
    before = dump(database)
    assert main(["corpus", "add", "--db", database, str(added.project), str(added.project / "a.cu")]) == 0
    assert "4 of 4 files were read before" in capsys.readouterr().out
    assert dump(database) == before
    labels = ["--origin=o'); --", "--licence=CC0-1.0", "--family-from-folder"]
    assert main(["corpus", "add", "--db", database, *labels, str(added.project)]) == 0
    assert select(database, "SELECT DISTINCT origin, licence, family FROM kernels") == [
        ("o'); --", "CC0-1.0", "project")
    ]


def test_stats_shows_every_loss(added, capsys):
    assert main(["corpus", "stats", "--db", str(added.database)]) == 0
    text = capsys.readouterr().out
    funnel = " ".join(" ".join(line.split()[:3]) for line in text.partition("\n\n")[0].splitlines())
    assert funnel == (
        "Funnel files 4 missing-header -1 a read 3 no-kernels -1 it with kernels 2 kernels seen 3 with code 3 "
        "duplicate -1 another distinct 2 special-register -1 it legal to coarsen with a harness"
    )
    assert "Samples: none yet" in text
    assert "Richness of the static counts" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent"], "absent: no such file or folder"), (["a.cu", "--", "--no-such-flag"], "no-such-flag")],
)
def test_bad_arguments_make_no_corpus(added, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(added.project)
    assert main(["corpus", "add", "--db", str(tmp_path / "new.db"), *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("-G -c -o x.o -DN=2", "-DN=2 -arch=sm_90"),
        ("-gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=[sm_86,lto_86]", "-arch=sm_86"),
        ("-gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_120,code=sm_120", "-arch=sm_90a"),
        ("-arch=native -dc", "-rdc=true -arch=sm_90"),
    ],
)
def test_a_compile_has_one_spelling(tmp_path, flags, kept):
    source = str(tmp_path / "src" / "k.cu")
    expected = Compile(source, kept.split(), str(tmp_path / "src"))
    assert replayable(Compile("src/k.cu", flags.split(), str(tmp_path))) == expected
    assert replayable(Compile(source, flags.split(), "/")) == expected


@pytest.mark.full
def test_edited_and_deleted_files_hand_their_kernels_on(tmp_path):
    project, database = write(tmp_path / "project", SOURCES), tmp_path / "corpus.db"
    corpus_command("add", database, "--jobs=1", project)
    old = kernels_of(database)["scale"]
    write(project, {"affine.h": SOURCES["affine.h"].replace("2.5f", "3.5f")})
    corpus_command("add", database, project)
    kernels = kernels_of(database)
    assert kernels["again"].hash == old.hash != kernels["scale"].hash
    assert [each.name for each in kernels["again"].signature.parameters] == ["x", "m"]
    assert all("x" in each.timed.launch.buffers for each in kernels["again"].launches)
    assert select(database, "SELECT count(*) FROM sightings") == [(3,)]
    moved = project.rename(tmp_path / "moved")
    assert "0 more than before" in corpus_command("add", database, moved).stdout
    assert {each.replay.job.folder for each in kernels_of(database).values()} == {str(moved)}


TEMPLATES = """
struct $Twice { __device__ float operator()(float x) const { return 2 * x; } };
struct $Square { __device__ float operator()(float x) const { return x * x; } };
template <class F> __global__ void $map(float* a) { int i = blockIdx.x * blockDim.x + threadIdx.x; a[i] = F()(a[i]); }
template __global__ void $map<$Twice>(float*);
template __global__ void $map<$Square>(float*);
"""
OTHERS = """
template <class T> __global__ void unused(T* a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 7; }
template <class T> __global__ void impossible(T a) { a.run(); }
namespace n { extern "C" __global__ void plain(int* a) { a[blockIdx.x * blockDim.x + threadIdx.x] += N; } }
namespace { __global__ void twin(int* a) { a[threadIdx.x] = clock(); }
__global__ void twin(char* a) { a[threadIdx.x] = 1; } }
void launch() { twin<<<1, 1>>>((int*)0); twin<<<1, 1>>>((char*)0); }
"""


@pytest.mark.full
def test_templates_and_overloads_from_a_compilation_database(tmp_path):
    sources = {"src/a.cu": f'#include "n.h"\n{TEMPLATES.replace("$", "")}{OTHERS}', "build/inc/n.h": "#define N 3"}
    write(tmp_path, sources | {"src/b.cu": TEMPLATES.replace("$", "other")})
    flags = "-G -Iinc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -MD -MF x.d -o x.o -c"
    entries = [
        {"directory": ".", "file": each, "command": f"nvcc {flags} {each}"} for each in ("../src/a.cu", "../src/b.cu")
    ]
    listing = write(tmp_path, {"build/compile_commands.json": json.dumps(entries)}) / "build/compile_commands.json"
    database = tmp_path / "corpus.db"
    corpus_command("add", database, "--jobs=1", listing)
    kernels = kernels_of(database)
    assert sorted(kernels) == ["map<Square>", "map<Twice>", "plain", "twin", "unused<float>"]
    assert [kernels[each].replay.instance for each in ("map<Twice>", "unused<float>")] == [None, "unused<float>"]
    assert all(each.launches and each.tokens for name, each in kernels.items() if name != "twin")
    twins = select(database, "SELECT entry LIKE '%Pi', block_refusal FROM kernels WHERE name = 'twin' ORDER BY 1")
    assert twins == [(0, None), (1, "special-register")]
    assert select(database, "SELECT count(*), count(DISTINCT kernel_id) FROM sightings") == [(9, 6)]
    assert select(database, "SELECT name FROM sightings WHERE loss = 'no-code'") == [("impossible",)]
    assert sorted(each.name for each in listing.parent.iterdir()) == ["compile_commands.json", "inc"]


def filling(name, value):
    return f"__global__ void {name}(int* a) {{ a[blockIdx.x * blockDim.x + threadIdx.x] = {value}; }}\n"


@pytest.mark.full
def test_files_that_fail_crash_or_hang_cost_only_themselves(tmp_path):
    sources = {
        "wrong.cu": filling("wrong", "undeclared"),
        "crashes.cu": filling("crashes", 1) + "int boom = (__builtin_trap(), 0);",
        "hangs.cu": "#include <unistd.h>\n" + filling("hangs", 2) + "int never = pause();",
        "unlinked.cu": "extern __device__ int elsewhere();\n" + filling("unlinked", "elsewhere()"),
        "stuck.cu": '#include "pipe.h"\n',
        "beside.cu": filling("beside", 3),
        "beside.harness.toml": "format = 99",
        "good \udcff.cu": filling("good", 4),
    }
    project, database = write(tmp_path / "project", sources), tmp_path / "corpus.db"
    run(["mkfifo", project / "pipe.h"])
    stuck = corpus_command("add", database, "--timeout=1", project / "stuck.cu", "--", "-rdc=true", check=False)
    assert (stuck.returncode, "not done after 1 s [timeout]" in stuck.stderr) == (1, True)
    corpus_command("add", database, "--no-harnesses", project / "hangs.cu", "--", "-rdc=true")
    corpus_command("add", database, "--timeout=15", project / "hangs.cu", "--", "-rdc=true")
    corpus_command("add", database, project, "--", "-rdc=true")
    assert dict(select(database, "SELECT name, harness FROM kernels")) == {
        "crashes": "crash",
        "hangs": "timeout",
        "unlinked": "does-not-link",
        "good": "proven",
    }
    lost = select(database, "SELECT loss FROM files WHERE loss NOTNULL ORDER BY source")
    assert lost == [("bad-side-file",), ("timeout",), ("does-not-compile",)]
    assert changed_input(kernels_of(database)["good"].replay.inputs) is None

    (project / "pipe.h").unlink()
    side_file = 'format = 1\n[[kernel]]\nname = "beside"\nblocks = [[96, 1, 1]]\n'
    write(project, {"pipe.h": filling("freed", 5), "beside.harness.toml": side_file})
    corpus_command("add", database, project, "--", "-rdc=true")
    assert {each.shape.block for each in kernels_of(database)["beside"].launches} == {(96, 1, 1)}
    assert "freed" not in kernels_of(database)
    corpus_command("add", database, "--retry", project / "stuck.cu", "--", "-rdc=true")
    assert kernels_of(database)["freed"].launches
