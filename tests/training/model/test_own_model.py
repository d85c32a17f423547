"""A user's times change a build's decision: through the guide's commands, and from a profile."""

import json
import os
import re
import sqlite3
import sys
import sysconfig
from contextlib import closing

import pytest

from clangpass.records.profile import Comparison, Entry, Profile, Trial
from clangpass.records.subject import GpuId, KernelId, Shape, Subject
from predictor.candidates import CANDIDATES
from predictor.model import Model
from tests.support import CLANGPASS, ROOT, run
from training.cli import main
from training.model.architectures import ARCHITECTURES

SOURCE = """\
__global__ void scale(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= 2;
}
"""
WINNER = "block:2"
"""The times are scripted: it gains 1.6, and all other twins lose."""
# A rehearsal times one launch of a kernel, and a GPU all of them.
SCRIPTED_TIMES = """
    REPLACE INTO samples SELECT launches.id, gpu_id, gpu, run_id, kind, variant,
        CASE variant WHEN 'original' THEN 1.6e5 WHEN ? THEN 1e5 ELSE 1.8e5 END, noise, repeats
    FROM samples, launches
"""
pytestmark = pytest.mark.xdist_group("own_model")


def decision(folder, **variables):
    done = run([CLANGPASS, "analyze", "--json", "src", "--", "-arch=sm_90"], cwd=folder, **variables)
    return json.loads(done.stdout)["kernels"][0]


def write_sources(folder):
    (folder / "src").mkdir()
    (folder / "src/scale.cu").write_text(SOURCE)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A corpus with the source, and a profile of it."""
    folder = tmp_path_factory.mktemp("own")
    write_sources(folder)
    train = [sys.executable, "-m", "training", "corpus"]
    run([*train, "add", "--db", "k.db", "--no-harnesses", "src", "--", "-arch=sm_90"], cwd=folder)
    with closing(sqlite3.connect(folder / "k.db")) as corpus:
        ((digest,),) = corpus.execute("SELECT digest FROM digests")
    kernel = KernelId("scale", "scale.cu", "scale(float*, int)", digest)
    twins = {each: Comparison(1.6 if each == WINNER else 0.9, 0.01, 30) for each in CANDIDATES if "x" not in each}
    profile = Profile({}, {"t": frozenset("p")})
    for blocks in (2**15, 2**17, 2**19):
        subject = Subject(
            kernel, GpuId("clangpass emulator sm_90", 90, 132, 504), Shape((256, 1, 1), (blocks, 1, 1), 0)
        )
        profile.entries[subject] = Entry(subject, [Trial("t", "2026-01-01", 1, 500, blocks, 100, twins)], WINNER, 1.6)
    profile.save(folder / "p.json")
    run([*train, "import", "--db", "k.db", "p.json"], cwd=folder)
    return folder


def train(folder, *words, epochs):
    common = ["--work", str(folder), "--db", str(folder / "k.db"), "--estimated"]
    assert main([*words, *common, "--epochs", str(epochs)]) == 0
    assert main(["export", "--work", str(folder), "--model", str(folder / "mine.onnx")]) == 0
    return folder / "mine.onnx"


def test_fine_tuning_on_a_profile_changes_the_decision_and_claims_no_measurement(tuned):
    path = train(tuned, "finetune", epochs=40)
    assert decision(tuned, model=path)["variant"] == WINNER
    model = Model.load(path)
    assert model.metadata.origin.endswith(
        "; fine-tuned on 3 launches of 1 kernels, estimated on clangpass emulator sm_90"
    )
    assert (model.metadata.labels, model.metadata.measured_sms) == ("estimated", ())


def test_a_rehearsals_times_are_not_taken_unasked(tuned, capsys):
    assert main(["finetune", "--db", str(tuned / "k.db"), "--work", str(tuned)]) == 1
    assert "has no steady measured times" in capsys.readouterr().err


@pytest.mark.full
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture_trains_from_scratch_into_a_model_that_builds_follow(tuned, name):
    path = train(tuned, "train", "--arch", name, epochs=60)
    assert Model.load(path).metadata.architecture == name
    assert decision(tuned, model=path)["variant"] == WINNER


def test_an_unknown_architecture_is_named(tmp_path, capsys):
    assert main(["train", "--arch", "transformer", "--work", str(tmp_path)]) == 1
    assert "no architecture 'transformer'; choose from deeptune" in capsys.readouterr().err


@pytest.mark.full
def test_the_guide_runs_from_the_installed_wheel(tmp_path):
    run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT])
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    binaries, (packages,) = tmp_path / "venv/bin", (tmp_path / "venv").glob("lib/*/site-packages")
    variables = {"PATH": f"{binaries}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    run([binaries / "pip", "install", "--no-deps", *tmp_path.glob("*.whl")], **variables)
    # Its dependencies are borrowed, since torch takes minutes to install. The checkout is not among them.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (work := tmp_path / "work").mkdir()
    write_sources(work)
    assert WINNER not in decision(work)["variants"]
    for line in re.search(r"```sh\n(.*?)\n```", (ROOT / "docs/training/own-model.md").read_text(), re.DOTALL)[
        1
    ].splitlines():
        line += " --rehearse" * (" run " in line) + " --estimated" * bool(re.search("finetune|evaluate", line))
        done = run(["sh", "-c", line], cwd=work, **variables)
        if " import " in line:
            with closing(sqlite3.connect(work / "kernels.db")) as corpus, corpus:
                assert corpus.execute(SCRIPTED_TIMES, (WINNER,)).rowcount > 20
    assert f"kernel 'scale' coarsened as {WINNER}" in done.stderr
