"""The classifier learns, resumes, and is tuned without its held-out cases."""

import platform
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from tests.support import CLANGPASS, run
from tests.training.studies.thesis.made_up import kernels
from training.errors import TrainingError
from training.model.architectures import ARCHITECTURES
from training.studies.thesis import trainer
from training.studies.thesis.cases import code_alone
from training.studies.thesis.classifier import Classifier, has_bfloat16
from training.studies.thesis.networks import classify, grid_search
from training.studies.thesis.settings import Settings
from training.studies.thesis.trainer import Lesson, batches, train

pytestmark = pytest.mark.xdist_group("thesis")

KERNELS = kernels(16)
LOOPS = np.arange(16)[:, None] % 2
HELD_OUT = code_alone(KERNELS[12:])


def lesson(**settings):
    return Lesson(code_alone(KERNELS[:12]), LOOPS[:12], 2, Settings(**{"epochs": 2, **settings}), 1)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_learns_which_kernels_loop(architecture, store):
    answers = classify(lesson(architecture=architecture, epochs=8), HELD_OUT, store, is_grouped=True)
    assert answers.tolist() == LOOPS[12:].tolist()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it limits oneDNN to AVX2")
def test_bfloat16_is_refused_on_a_processor_without_it(tmp_path):
    command = [f"{CLANGPASS}-train", "thesis", "mapping", tmp_path, "--bfloat16"]
    done = run(command, cwd=tmp_path, check=False, ONEDNN_MAX_CPU_ISA="AVX2")
    assert done.returncode and "leave out --bfloat16" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "cuts",
    [
        {},
        {"shares_encoder": True},
        pytest.param({"bfloat16": True}, marks=pytest.mark.skipif(not has_bfloat16(), reason="the processor lacks it")),
    ],
)
def test_each_gpu_gets_its_own_answers(cuts, store):
    labels = np.hstack([LOOPS, 1 - LOOPS])
    both = replace(lesson(epochs=8, **cuts), cases=code_alone(KERNELS[:12], 2), labels=labels[:12])
    assert classify(both, code_alone(KERNELS[12:], 2), store, is_grouped=True).tolist() == labels[12:].tolist()


def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    taught, lines = lesson(epochs=3, dropout=0.5, batch=8, augmented_class=8), []
    whole = train(taught, tmp_path / "whole.pt", lambda line: None)

    def interrupt(line):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(taught, tmp_path / "cut.pt", interrupt)
    resumed = train(taught, tmp_path / "cut.pt", lines.append)
    assert [line.split(":")[0] for line in lines] == ["epoch 2 of 3", "epoch 3 of 3"]
    assert resumed.losses == whole.losses
    assert (resumed.classifier.probabilities(HELD_OUT) == whole.classifier.probabilities(HELD_OUT)).all()
    assert train(replace(taught, seed=2), tmp_path / "cut.pt", lines.append).losses != whole.losses


@pytest.mark.parametrize(("newer", "message"), [(True, "has format 2"), (False, "is damaged")])
def test_a_bad_checkpoint_is_named_and_kept(tmp_path, newer, message):
    path = tmp_path / "bad.pt"
    torch.save({"format": 2}, path)
    path.write_bytes(content := path.read_bytes()[: None if newer else 50])
    with pytest.raises(TrainingError, match=message):
        train(lesson(), path, print)
    assert path.read_bytes() == content


@pytest.mark.parametrize(("content", "message"), [('{"format": 2}', "has format 2"), ('{"form', "is damaged")])
def test_a_bad_result_is_named_and_kept(store, content, message):
    store.remember("inputs", lambda: (np.ones(2), []))
    (path,) = store.folder.iterdir()
    path.write_text(content)
    with pytest.raises(TrainingError, match=message):
        store.remember("inputs", lambda: (np.ones(2), []))
    assert path.read_text() == content


def test_a_kernel_is_read_once_and_its_company_does_not_matter():
    classifier, read = Classifier(Settings(), 1, 0, 2), []
    classifier.encoder.register_forward_pre_hook(lambda _, inputs: read.append(len(inputs[0])))
    mixed = [KERNELS[0], KERNELS[1] * 9, (), KERNELS[0], KERNELS[3], KERNELS[1] * 9]
    together = classifier.probabilities(code_alone(mixed))
    assert sorted(read) == [1, 3]
    np.testing.assert_allclose(together, [classifier.probabilities(code_alone([each]))[0] for each in mixed], atol=1e-6)


@pytest.mark.parametrize("size", [1, 5, 64])
def test_batches_hold_each_case_once_and_none_is_alone(size):
    tokens = KERNELS + KERNELS[:5]
    made = batches(tokens, size, Random(1))
    assert sorted(np.concatenate(made)) == list(range(len(tokens)))
    assert min(map(len, made)) > 1
    assert sum(len({tokens[case] for case in batch}) for batch in made) == len(KERNELS)


def test_transfer_starts_from_the_given_encoder(tmp_path):
    given = ARCHITECTURES["cnn-bilstm-attention"]().state_dict()
    trained = train(replace(lesson(learning_rate=0.0), encoder=given), tmp_path / "a.pt", print)
    torch.testing.assert_close(trained.classifier.encoder.cpu().state_dict(), given)


def test_grid_search_finds_the_settings_that_learn(store):
    chosen = grid_search(lesson(), {"learning_rate": (0.0, 1e-2), "epochs": (3,)}, store)
    assert (chosen.learning_rate, chosen.epochs) == (1e-2, 3)
