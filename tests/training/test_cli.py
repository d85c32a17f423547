import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from predictor.candidates import CANDIDATES
from predictor.gpus import gpu_for
from predictor.model import Model, Query
from tests.predictor.asking import predict
from training.cli import main
from training.estimate.constants import FITTED
from training.estimate.cost_model import Demands, estimated_ns
from training.estimate.labels import Estimator
from training.estimate.observations import read_observations
from training.measure.campaign.importing import import_measurements
from training.measure.campaign.records import KernelTimes, LaunchTimes, Run, Time, Verdict, kind_of
from training.measure.campaign.results import appending
from training.model import fit as fitting
from training.model.checkpoint import Checkpoint
from training.model.lessons import from_generated
from training.model.losses import error_loss, regret
from training.model.splits import split
from training.store.batches import GENERATED, load_samples, store_batch
from training.store.opening import open_corpus

KERNELS = "36"


def rebuild(work, *measurements):
    options = ["--work", work, "--kernels", KERNELS, "--epochs", 3, "--model", work / "m.onnx"]
    return main(["rebuild", *map(str, [*options, "--measurements", *measurements])])


pytestmark = pytest.mark.xdist_group("training")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    work = tmp_path_factory.mktemp("training")
    assert rebuild(work) == 0
    return work


@pytest.fixture
def work(built, tmp_path):
    return shutil.copytree(built, tmp_path / "work")


def test_a_rebuild_makes_a_model_that_loads_and_says_what_its_labels_are(built):
    model, sample = Model.load(built / "m.onnx"), load_samples(built / "corpus.db")[0]
    assert model.metadata.labels == "estimated"
    assert "seed 1, 3 epochs" in model.metadata.origin
    without, with_features = predict(
        model, sample.source, [Query(gpu_for(90), (256, 1), 20, features) for features in (None, sample.features)]
    )
    assert without != with_features


def test_the_corpus_holds_the_counts_of_real_twins(built):
    samples = load_samples(built / "corpus.db")
    assert len(samples) == int(KERNELS)
    probed = [each.at_width(32) for each in samples]
    rounds = [(each["original"].work.load_rounds, each["block:4"].work.load_rounds) for each in probed]
    assert sum(0 < twin < 0.5 * original for original, twin in rounds) > len(samples) / 3


def test_a_second_rebuild_does_no_work_again(work, capsys):
    before = (work / "m.onnx").read_bytes()
    assert rebuild(work) == 0
    output = capsys.readouterr().out
    assert "batch 1" not in output
    assert "epoch 1" not in output
    assert "estimated by the cost model" in output
    assert "Never coarsen | 1.000" in output
    assert (work / "m.onnx").read_bytes() == before


def test_interrupted_training_resumes_to_the_same_weights(built, tmp_path):
    def lesson():
        return from_generated(split(load_samples(built / "corpus.db")), {}, "cnn-bilstm-attention", 3, 1)

    def interrupt(message):
        if message.startswith("epoch 1"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitting.fit(lesson(), tmp_path / "checkpoint.pt", interrupt)
    assert main(["export", "--work", str(tmp_path), "--model", str(tmp_path / "m.onnx")]) == 1
    messages = []
    fitting.fit(lesson(), tmp_path / "checkpoint.pt", messages.append)
    assert [message[:7] for message in messages[1:]] == ["epoch 2", "epoch 3"]
    resumed, whole = (Checkpoint.load(folder / "checkpoint.pt").weights for folder in (tmp_path, built))
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)
    assert len((tmp_path / "curves.csv").read_text().splitlines()) == 4
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def invented_times(samples, constants):
    """Those that a cost model with other constants gives."""
    kernels, card = [], gpu_for(90)
    for sample in samples:
        kernel, estimator = KernelTimes(sample.hash), Estimator(sample)
        block = (32, 8) if sample.is_2d else (256, 1)
        for position, waves in enumerate((2, 8, 32, 128)):
            names, rows = estimator.demands(Query(card, block, waves))
            estimates = zip(names, estimated_ns(card, Demands.of(rows), constants), strict=True)
            times = {name: Time(round(ns), 0, 3) for name, ns in estimates if ns > 0}
            kernel.resources |= dict.fromkeys(times, (32, 0))
            kernel.launches.append(LaunchTimes(str(position), (waves * 132 * 8, 1, 1), (*block, 1), 0, 1, times))
        kernels.append(kernel)
    return kernels


def save(kernels, path, gpu="NVIDIA H100 80GB HBM3"):
    with appending(path) as journal:
        run = journal.add_run(Run(kind_of(gpu), gpu, 90, 132, "", "", "", 1, "", "", "", 0, ""))
        for kernel in kernels:
            journal.add_kernel(run, kernel)
    return path


def test_measurements_calibrate_the_cost_model_and_the_model_names_their_gpu(work, capsys):
    truth = FITTED._replace(turnover_ns=600, dram_efficiency=0.7, l2_share=0.4, launch_ns=3000, dispatch_rate=0.7)
    samples = load_samples(work / "corpus.db")
    save(invented_times(samples, truth), work / "times.jsonl")
    assert rebuild(work, work / "times.jsonl") == 0
    output = capsys.readouterr().out
    before, after = (
        float(re.search(rf"\| {row} \| ([0-9.]+)%", output)[1]) for row in ("Fitted to published times", "Calibrated")
    )
    assert after < 2 < 10 < before
    assert "measured on H100 SXM" in output
    assert "| Measured speedup |" in output
    model = Model.load(work / "m.onnx")
    assert (model.metadata.labels, model.metadata.measured_sms) == ("estimated", (90,))
    assert model.metadata.measured_gpus == ("H100 SXM",)
    assert f"measured on H100 SXM ({4 * len(split(samples).training)} launches" in model.metadata.origin


def test_only_steady_times_of_the_same_kernels_and_sound_twins_become_labels(work):
    samples = load_samples(work / "corpus.db")[:3]
    kernels = changed, wrong, noisy = invented_times(samples, FITTED)
    changed.hash = replace(samples[0], source="other").hash
    wrong.judge("block:2", Verdict.WRONG)
    noisy.launches[0].times["original"] = Time(1000, 0.04, 3)
    with open_corpus(work / "corpus.db") as corpus:
        import_measurements(corpus, [save(kernels, work / "times.jsonl", "NVIDIA H200")])
        found = read_observations(corpus, samples)
        assert read_observations(corpus, samples, runs=()) == {}
    assert {name: [each.query.waves for each in launches] for name, launches in found.items()} == {
        samples[1].name: [2, 8, 32, 128],
        samples[2].name: [8, 32, 128],
    }
    lacks_twin = [math.isnan(found[each.name][0].speedups[CANDIDATES.index("block:2")]) for each in samples[1:]]
    assert lacks_twin == [True, False]
    assert found[samples[1].name][0].query.gpu.name == "H200"


def test_times_that_the_corpus_has_need_no_naming(work, capsys):
    times = save(invented_times(load_samples(work / "corpus.db"), FITTED), work / "times.jsonl")
    assert main(["campaign", "import", "--db", str(work / "corpus.db"), str(times)]) == 0
    assert main(["evaluate", "--work", str(work)]) == 0
    assert "measured on H100 SXM" in capsys.readouterr().out
    assert main(["corpus", "stats", "--db", str(work / "corpus.db")]) == 0
    assert f"counted by `generate` or `evaluate-real`: {KERNELS}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("gpu", "kernels", "cause"),
    [
        ("clangpass emulator sm_90", 3, "is a rehearsal"),
        ("NVIDIA Z1", 3, "NVIDIA Z1 with 132 SMs is not in predictor/gpus.py"),
        ("NVIDIA H200", 0, "has none of the corpus's kernels"),
    ],
)
def test_measurements_that_cannot_be_used_are_refused(work, capsys, gpu, kernels, cause):
    times = invented_times(load_samples(work / "corpus.db")[:kernels], FITTED)
    save([*times, KernelTimes("of another seed")], work / "times.jsonl", gpu)
    before = (work / "corpus.db").read_bytes()
    assert rebuild(work, work / "times.jsonl") == 1
    assert cause in capsys.readouterr().err
    assert (work / "corpus.db").read_bytes() == before


@pytest.mark.full
def test_held_out_families_are_scored_beside_trees(work, capsys):
    assert main(["compare", "--work", str(work), "--epochs", "1", "--seeds", "2"]) == 0
    output = capsys.readouterr().out
    *each, both = re.findall(r"\| Never coarsen \| .*? \| ([0-9.]+)%(?: ± ([0-9.]+)%)?", output)
    first, second = (float(share) for share, _ in each)
    assert list(map(float, both)) == pytest.approx([(first + second) / 2, abs(first - second) / 2**0.5], abs=0.11)
    families = re.search(r"held-out families \((.*?)\)", output)[1].split(", ")
    assert families == sorted({each.family for each in split(load_samples(work / "corpus.db"), "families", 1).test})
    assert all(row in output for row in ("| Boosted trees on the features alone | ", "| Model, before there is PTX | "))


def test_trace_features_are_tried_beside_the_static_ones(work, capsys, monkeypatch):
    monkeypatch.setattr("training.model.trees._TREES", 3)
    assert main(["try-traces", "--work", str(work), "--kernels", "24", "--seeds", "1"]) == 0
    rows = re.findall(r"^\| ([\w ]+) \| ([0-9.]+)% \| (?:([+-][0-9.]+)%)? \|", capsys.readouterr().out, re.MULTILINE)
    assert [row[0] for row in rows] == ["Static features alone", "Hot regions", "Traffic", "Branches", "All three"]
    assert all(
        float(regret) - float(rows[0][1]) == pytest.approx(float(change), abs=0.011) for _, regret, change in rows[1:]
    )
    (features,) = (json.loads(path.read_text()) for path in (work / "traces").iterdir())
    assert {each["hottest_depth"] > 0 for each in features} == {False, True}
    assert all(sum(each[name] for name in each if name.startswith("whole_")) == pytest.approx(1) for each in features)


@pytest.mark.full
def test_real_kernels_are_scored_apart(work, capsys):
    (work / "k.cu").write_text(
        "__global__ void k(float* x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) x[i] *= TWO; }"
    )
    assert main(["evaluate-real", "--work", str(work), str(work / "k.cu"), "--", "-DTWO=2"]) == 0
    output = capsys.readouterr().out
    assert "1 real kernels. Every speedup is estimated" in output
    assert float(re.search(r"as a build uses it\*\* \| ([0-9.]+)", output)[1]) > 1.05


def test_claiming_too_much_costs_more_than_claiming_too_little():
    label = torch.tensor([0.2])
    assert error_loss(label + 0.1, label) > error_loss(label - 0.1, label) > 0
    assert error_loss(label, label * 0) > error_loss(label * 2, label)


@pytest.mark.parametrize(
    ("predicted", "lost"), [([0.9, 0.5, 0], 0), ([0.5, 0.9, 0], 0.4), ([-1, -1, -1], 0.3), ([0.5, 0, 9], 0)]
)
def test_regret_is_the_speed_that_the_choice_loses(predicted, lost):
    assert regret(torch.tensor(predicted).float(), torch.tensor([0.3, -0.1, torch.nan])) == pytest.approx(
        lost, abs=1e-3
    )


@pytest.mark.parametrize(
    ("command", "name", "content", "cause"),
    [
        ("train", "corpus.db", "{", "is not a corpus"),
        ("generate", "corpus.db", "{", "is not a corpus"),
        ("export", "checkpoint.pt", "nonsense", "is damaged"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(work, capsys, command, name, content, cause):
    (work / name).write_text(content)
    assert main([command, "--work", str(work)]) == 1
    error = capsys.readouterr().err
    assert f"{work / name} {cause}" in error
    assert (work / name).read_text() == content


@pytest.mark.parametrize(
    ("change", "cause"),
    [("counted SET record = '[]'", "is damaged"), ("batches SET version = '7.1'", "has counts of version 7.1")],
)
def test_samples_that_cannot_be_read_are_named(work, capsys, change, cause):
    with open_corpus(work / "corpus.db") as corpus:
        corpus.execute(f"UPDATE {change}")
    assert main(["evaluate", "--work", str(work)]) == 1
    assert f"{work / 'corpus.db'} {cause}" in capsys.readouterr().err


def test_a_larger_corpus_is_not_cut_down(work, capsys):
    with open_corpus(work / "corpus.db") as corpus:
        store_batch(corpus, GENERATED, "99999999", "", [], {})
    assert main(["generate", "--work", str(work), "--kernels", KERNELS]) == 1
    assert f"has over {KERNELS} generated kernels" in capsys.readouterr().err


@pytest.mark.parametrize(("command", "cause"), [("train", "no corpus"), ("export", "no checkpoint")])
def test_a_missing_step_is_named(tmp_path, capsys, command, cause):
    assert main([command, "--work", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err


def test_a_count_must_be_positive(capsys):
    with pytest.raises(SystemExit):
        main(["generate", "--kernels", "0"])
    assert "above zero" in capsys.readouterr().err


def test_a_missing_extra_is_named_before_any_work(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from training.cli import main; sys.exit(main(['rebuild']))"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "needs torch; in a clone, run: pip install '.[train]'" in result.stderr
    assert not list(tmp_path.iterdir())
