"""Every architecture ignores padding, reads every token, learns in every weight, and exports."""

import io
import warnings

import numpy as np
import pytest
import torch

from predictor.runtime import onnxruntime
from predictor.tokens import SEQUENCE_LENGTH
from predictor.vocabulary import TOKENS
from training.model.architectures import ARCHITECTURES
from training.model.network import SpeedupNetwork

pytestmark = pytest.mark.xdist_group("thesis")


@pytest.fixture(params=ARCHITECTURES)
def encoder(request):
    torch.manual_seed(1)
    return ARCHITECTURES[request.param]().eval()


def kernels(lengths, padded_to):
    generator = torch.Generator().manual_seed(2)
    rows = [torch.randint(1, len(TOKENS), (length,), generator=generator) for length in lengths]
    return torch.stack([torch.nn.functional.pad(row, (padded_to - len(row), 0)) for row in rows])


def test_padding_in_front_changes_nothing(encoder):
    lengths = (0, 1, 6, 13)
    tight = encoder(kernels(lengths, 13))
    assert tight.shape == (len(lengths), encoder.output_width)
    for padded_to in (14, 16, 63):
        torch.testing.assert_close(encoder(kernels(lengths, padded_to)), tight, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("position", [3, 7, 11])
def test_first_middle_and_last_token_count(encoder, position):
    tokens = kernels([9], 12)
    changed = tokens.clone()
    changed[0, position] = tokens[0, position] % 100 + 1
    assert (encoder(tokens) - encoder(changed)).abs().max() > 1e-6


def test_every_weight_gets_a_gradient(encoder):
    encoder.train()(kernels([9, 20], 20)).square().sum().backward()
    assert [name for name, weight in encoder.named_parameters() if not weight.grad.any()] == []


def test_onnxruntime_agrees(encoder):
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = torch.ones(1, SEQUENCE_LENGTH, dtype=torch.int64)
        torch.onnx.export(encoder, (example,), file, input_names=["tokens"], opset_version=17, dynamo=False)
    session = onnxruntime.InferenceSession(file.getvalue())
    for length in (0, 37, SEQUENCE_LENGTH):
        tokens = kernels([length], SEQUENCE_LENGTH)
        with torch.no_grad():
            np.testing.assert_allclose(session.run(None, {"tokens": tokens.numpy()})[0], encoder(tokens), atol=1e-5)


def test_the_seven_differ():
    layouts = {
        tuple((name, each.shape) for name, each in make().state_dict().items()) for make in ARCHITECTURES.values()
    }
    assert len(layouts) == 7


def test_checkpoints_find_their_weights_by_the_same_names():
    assert {
        "encoder.embedding.table.weight",
        "encoder.sequence_layers.0.convolution.weight",
        "encoder.sequence_layers.1.directions.1.lstm.weight_ih_l0",
        "encoder.attention.score.2.weight",
    } <= set(SpeedupNetwork(()).state_dict())
