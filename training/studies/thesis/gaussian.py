"""Gaussian process regression, whose inputs come in groups with one length scale each.

The covariance is a sum of a few Matérn terms, each with its own scales: one can follow the input size across all
kernels while another follows each kernel. They are fitted by the marginal likelihood of the training data alone.
scikit-learn's has a scale for all columns or for each, and so learns too little or far too slowly here.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from training.studies.thesis.cases import Floats

_TERMS = 3
_STEPS = 40
_LEARNING_RATE = 0.15
_LEAST_NOISE = 1e-3
_FLOOR = 1e-9


def gaussian_process(known: Sequence[Floats], values: Floats, asked: Sequence[Floats], seed: int) -> Floats:
    """`known` and `asked` hold an array [rows, columns] for each group."""
    inner, outer = (
        torch.stack([_distances(rows, group) for rows, group in zip(side, known, strict=True)])
        for side in (known, asked)
    )
    mean, scale = values.mean(), values.std() + _FLOOR
    targets = torch.from_numpy((values - mean) / scale).float()
    # All three are logarithms.
    rates = torch.randn(_TERMS, len(known), generator=torch.Generator().manual_seed(seed)).sub(1).requires_grad_()
    sizes = torch.full((_TERMS,), -1.0, requires_grad=True)
    noise = torch.tensor(-2.0, requires_grad=True)

    def covariance(distances: Tensor) -> Tensor:
        radii = (torch.tensordot(rates.exp(), distances, dims=1) + _FLOOR).sqrt()
        total: Tensor = torch.tensordot(sizes.exp(), (1 + radii) * (-radii).exp(), dims=1)
        return total

    optimizer = torch.optim.Adam([rates, sizes, noise], _LEARNING_RATE)
    for step in range(_STEPS + 1):
        matrix = covariance(inner) + (noise.exp() + _LEAST_NOISE) * torch.eye(len(values))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(matrix.detach().double())).float()
        weights = inverse @ targets
        if step < _STEPS:
            optimizer.zero_grad()
            matrix.backward(inverse - weights.outer(weights))  # type: ignore[no-untyped-call]
            optimizer.step()
    predicted: Floats = (covariance(outer).detach() @ weights).double().numpy() * scale + mean
    return predicted


def _distances(rows: Floats, known: Floats) -> Tensor:
    """Squared, in units of the known rows' spread, and averaged over the columns."""
    spread = known.std(0)
    spread[spread < _FLOOR] = 1
    left, right = (torch.from_numpy(each / spread) for each in (rows, known))
    distances: Tensor = torch.cdist(left, right).square() / known.shape[1]
    return distances.float()
