"""What training makes small. Predictions and labels are logarithms of speedups, [..., candidates]; NaN is unknown."""

import math

import torch
from torch import Tensor

from training.estimate.labels import SLOWEST

COVERAGE = 0.9
"""The share of labels that should lie above their lower bound."""

# A claim that is too high costs this many times one that is too low, so the network aims below the median.
_OVERCLAIM_WEIGHT = 1.5
# To claim a gain where there is none, or where a twin wastes sectors, costs this much more again.
_FALSE_CLAIM_WEIGHT = 4
_CLAIM = 1.04
_EXACT_ENOUGH = 0.02
_REGRET_WEIGHT = 0.3
_TEMPERATURE = 0.04
_BOUND_WEIGHT = 1.0


def total_loss(predicted: Tensor, spreads: Tensor, labels: Tensor) -> Tensor:
    is_known = ~labels.isnan()
    known = predicted[is_known], labels[is_known]
    bounds = bound_loss(known[0].detach() - spreads[is_known], known[1])
    return error_loss(*known) + _REGRET_WEIGHT * regret(predicted, labels) + _BOUND_WEIGHT * bounds


def error_loss(predicted: Tensor, labels: Tensor) -> Tensor:
    """It keeps predictions on the scale of speedups, which margins and remarks need. SLOWEST means "this or worse"."""
    error = predicted - labels
    error = torch.where(labels <= math.log(SLOWEST) + 1e-6, error.clamp(min=0), error)
    size = torch.nn.functional.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=_EXACT_ENOUGH)
    false_claim = (predicted - math.log(_CLAIM)).clamp(min=0) * (labels <= 0)
    return (size * torch.where(error > 0, _OVERCLAIM_WEIGHT, 1.0) + _FALSE_CLAIM_WEIGHT * false_claim).mean()


def regret(predicted: Tensor, labels: Tensor) -> Tensor:
    """The speed lost against the best choice, by one that is drawn from the predictions. The original is a choice."""
    scores, values = (torch.nn.functional.pad(each, (1, 0)) for each in (predicted, labels))
    is_unknown = values.isnan()
    chances = torch.softmax(scores.masked_fill(is_unknown, -1e3) / _TEMPERATURE, dim=-1)
    values = values.masked_fill(is_unknown, 0)
    return (values.amax(-1) - (chances * values).sum(-1)).mean()


def bound_loss(lows: Tensor, labels: Tensor) -> Tensor:
    """The pinball loss, which is least at a quantile."""
    excess = labels - lows
    return torch.maximum((1 - COVERAGE) * excess, -COVERAGE * excess).mean()
