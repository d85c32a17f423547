import json
import re
import shutil
import subprocess
import sys

import pytest
import torch

from predictor.gpus import GPUS, gpu_for
from predictor.model import Model, Query
from training.cli import main
from training.estimate.constants import FITTED
from training.estimate.cost_model import Demands, estimated_ns
from training.estimate.labels import Estimator
from training.estimate.observations import load_observations
from training.measure.generated.results import Campaign, KernelTimes, LaunchTimes, digest
from training.model import fit as fitting
from training.model.checkpoint import Checkpoint
from training.model.lessons import from_generated
from training.model.losses import error_loss, regret
from training.model.splits import split
from training.store.batches import load_corpus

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
    model, sample = Model.load(built / "m.onnx"), load_corpus(built / "corpus")[0]
    assert model.labels == "estimated"
    assert "seed 1, 3 epochs" in model.origin
    without, with_features = model.predict(
        sample.source, [Query(gpu_for(90), (256, 1), 20, features) for features in (None, sample.features)]
    )
    assert without != with_features


def test_the_corpus_holds_the_counts_of_real_twins(built):
    samples = load_corpus(built / "corpus")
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
        return from_generated(split(load_corpus(built / "corpus")), {}, "cnn-bilstm-attention", 3, 1)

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


def invented_campaign(samples, constants, gpu="NVIDIA H100 80GB HBM3"):
    """Times that a cost model with other constants gives."""
    campaign, card = Campaign(gpu, 90, 132, seed=1), gpu_for(90)
    for sample in samples:
        kernel = campaign.kernels[sample.name] = KernelTimes(sample.name, digest(sample.source))
        block, estimator = (32, 8) if sample.is_2d else (256, 1), Estimator(sample)
        for waves in (2, 8, 32, 128):
            (names, rows), blocks = estimator.demands(Query(card, block, waves)), waves * 132 * 8
            times = estimated_ns(card, Demands.of(rows), constants)
            ns = {name: round(time) for name, time in zip(names, times, strict=True) if time > 0}
            original = ns.pop("original")
            kernel.launches.append(LaunchTimes((blocks, 1), block, original, original, ns))
    return campaign


def test_measurements_calibrate_the_cost_model_and_the_model_names_their_gpu(work, capsys):
    truth = FITTED._replace(turnover_ns=600, dram_efficiency=0.7, l2_share=0.4, launch_ns=3000, dispatch_rate=0.7)
    samples = load_corpus(work / "corpus")
    invented_campaign(samples, truth).save(work / "times.json.gz")
    assert rebuild(work, work / "times.json.gz") == 0
    output = capsys.readouterr().out
    before, after = (
        float(re.search(rf"\| {row} \| ([0-9.]+)%", output)[1]) for row in ("Fitted to published times", "Calibrated")
    )
    assert after < 2 < 10 < before
    assert "measured on H100 SXM" in output
    assert "| Measured speedup |" in output
    model = Model.load(work / "m.onnx")
    assert (model.labels, model.measured_sms) == ("estimated", {90})
    assert [gpu.name for gpu in GPUS if model.labels_for(gpu) == "measured"] == ["H100 SXM"]
    assert f"measured on H100 SXM ({4 * len(split(samples).training)} launches" in model.origin


def test_only_steady_times_of_the_same_and_sound_kernels_become_labels(built, tmp_path):
    samples = load_corpus(built / "corpus")[:5]
    campaign = invented_campaign(samples, FITTED, gpu="NVIDIA H200")
    changed, wrong, unchecked, noisy, fused = campaign.kernels.values()
    changed.digest = "other"
    wrong.differing = wrong.differing_unfused = unchecked.differing = fused.differing = ["block:2"]
    fused.differing_unfused = []
    noisy.launches[0] = noisy.launches[0]._replace(original_again_ns=1)
    campaign.save(tmp_path / "times.json.gz")
    found = load_observations([tmp_path / "times.json.gz"], samples)
    assert {name: [each.query.waves for each in launches] for name, launches in found.items()} == {
        noisy.name: [8, 32, 128],
        fused.name: [2, 8, 32, 128],
    }
    assert found[fused.name][0].query.gpu.name == "H200"


@pytest.mark.parametrize(
    ("gpu", "kernels", "cause"),
    [
        ("clangpass emulator sm_90", 3, "is a rehearsal"),
        ("NVIDIA Z1", 3, "NVIDIA Z1 with 132 SMs is not in predictor/gpus.py"),
        ("NVIDIA H200", 0, "has none of the corpus's kernels"),
    ],
)
def test_measurements_that_cannot_be_used_are_refused(work, capsys, gpu, kernels, cause):
    invented_campaign(load_corpus(work / "corpus")[:kernels], FITTED, gpu).save(work / "times.json.gz")
    assert rebuild(work, work / "times.json.gz") == 1
    assert cause in capsys.readouterr().err


@pytest.mark.full
def test_held_out_families_are_scored_beside_trees(work, capsys):
    assert main(["compare", "--work", str(work), "--epochs", "1", "--seeds", "2"]) == 0
    output = capsys.readouterr().out
    *each, both = re.findall(r"\| Never coarsen \| .*? \| ([0-9.]+)%(?: ± ([0-9.]+)%)?", output)
    first, second = (float(share) for share, _ in each)
    assert list(map(float, both)) == pytest.approx([(first + second) / 2, abs(first - second) / 2**0.5], abs=0.11)
    families = re.search(r"held-out families \((.*?)\)", output)[1].split(", ")
    assert families == sorted({each.family for each in split(load_corpus(work / "corpus"), "families", 1).test})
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
        ("train", "corpus/batch-0000.json", "{", "is damaged"),
        ("train", "corpus/batch-0000.json", "[]", "is damaged"),
        ("evaluate", "corpus/batch-0000.json", json.dumps({"format": 7}), "has format 7"),
        ("generate", "corpus/batch-9999.json", "{}", "belongs to a larger corpus"),
        ("export", "checkpoint.pt", "nonsense", "is damaged"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(work, capsys, command, name, content, cause):
    (work / name).write_text(content)
    assert main([command, "--work", str(work)]) == 1
    error = capsys.readouterr().err
    assert f"{work / name} {cause}" in error
    assert (work / name).read_text() == content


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
