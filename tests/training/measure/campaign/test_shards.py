"""Shards through submitit: on this machine, and as a job array of a real Slurm."""

import itertools
import re
import shutil
import subprocess
import sys
import threading

import pytest

from tests.training.measure.campaign import slurm
from tests.training.measure.campaign.bundles import kernels_in
from tests.training.measure.campaign.test_running import run, wait_until
from training.measure.campaign.results import read_results

pytestmark = pytest.mark.xdist_group("shards")


def test_local_shards_see_the_gpus_take_turns_on_one_and_merge_with_an_earlier_attempt(scripted, monkeypatch):
    bundle, folder = scripted.bundle(["fine"] * 9), scripted.folder / "results.jsonl.shards"
    assert run(scripted, bundle, "--shard", "2/4", "--out", str(folder / "left-by-a-kill.jsonl")) == 0
    scripted.notes_file.unlink()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-one,GPU-two")
    monkeypatch.setenv("SCRIPTED_PAUSE", "0.01")
    assert run(scripted, bundle, "--shards", "2") == 0
    assert sorted(kernels_in(scripted.out)) == [f"k{i}" for i in range(9)]
    assert sorted(rest for _, *rest in scripted.notes("started")) == [[0, "GPU-one,GPU-two"], [1, "GPU-one,GPU-two"]]
    timing = scripted.notes("timing")
    assert all(first[0] == second[0] for first, second in itertools.pairwise(timing) if first[1] == "from")
    assert not list(folder.glob("*.jsonl"))


@pytest.mark.full
def test_a_shard_that_fails_is_named_with_its_cause(scripted, monkeypatch, capsys):
    monkeypatch.setenv("SCRIPTED_GPU", "An old card/75")
    assert run(scripted, scripted.bundle(["fine"]), "--shards", "1") == 1
    assert re.search("shard 1: .*is for sm_90 or later", capsys.readouterr().err)


def test_what_shards_lack_is_named(scripted, monkeypatch, capsys):
    bundle = scripted.bundle(["fine"])
    monkeypatch.setenv("PATH", str(scripted.folder))
    assert run(scripted, bundle, "--slurm") == 1
    assert "needs Slurm's sbatch on PATH" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "submitit", None)
    assert run(scripted, bundle, "--shards", "2") == 1
    assert "its extra 'corpus'" in capsys.readouterr().err


@pytest.fixture(scope="module")
def slurm_variables(tmp_path_factory):
    if not shutil.which("apt-get"):
        pytest.skip("Slurm comes from Debian's packages")
    if not slurm.own_address().startswith("127."):
        pytest.skip("Slurm would listen on the network: this machine's name is not a loopback address in /etc/hosts")
    with slurm.running(slurm.unpack(tmp_path_factory.mktemp("packages"))) as variables:
        yield variables


@pytest.fixture
def cluster(slurm_variables, monkeypatch):
    for name, value in slurm_variables.items():
        monkeypatch.setenv(name, value)


NO_GPU = ("--slurm", "--sbatch", "gres=none", "--jobs", "1")


@pytest.mark.full
def test_shards_run_as_one_job_array(cluster, scripted, capsys):
    assert run(scripted, scripted.bundle(["fine"] * 7), "--shards", "3", *NO_GPU, "--sbatch", "comment=a $(b) 'c'") == 0
    array = re.search(r"submitted as (\d+)_0, \1_1, \1_2;", capsys.readouterr().out)[1]
    shown = subprocess.run(["scontrol", "show", "job", array], capture_output=True, text=True, check=True).stdout
    assert shown.count("Comment=a $(b) 'c'") == 3
    assert (len(kernels_in(scripted.out)), len(read_results(scripted.out).runs)) == (7, 3)


@pytest.mark.full
def test_a_job_that_slurm_kills_is_named_and_the_same_command_finishes_its_kernels(
    cluster, scripted, monkeypatch, capsys
):
    def cancel():
        wait_until(lambda: len(scripted.notes("timing")) > 150)
        subprocess.run(["scancel", "--partition=test"], check=True)

    bundle = scripted.bundle(["fine"] * 30)
    with monkeypatch.context() as patch:
        patch.setenv("SCRIPTED_PAUSE", "0.03")
        (canceller := threading.Thread(target=cancel)).start()
        assert run(scripted, bundle, "--shards", "2", *NO_GPU) == 1
        canceller.join()
    assert "has what was finished, but\nshard 1: " in capsys.readouterr().err
    assert 0 < len(kernels_in(scripted.out)) < 30
    assert run(scripted, bundle, "--shards", "3", *NO_GPU) == 0
    assert len(kernels_in(scripted.out)) == 30


@pytest.mark.full
def test_a_job_asks_for_a_gpu_and_a_refusal_is_passed_on(cluster, scripted, capsys):
    assert run(scripted, scripted.bundle(["fine"]), "--shards", "2", "--slurm") == 1
    assert re.search(r"not submitted: sbatch: error: .*gres", capsys.readouterr().err)
