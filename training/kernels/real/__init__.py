"""Real kernels as samples, and how far they lie from generated ones."""

from training.kernels.real.batches import build_samples
from training.kernels.real.ranges import range_report

__all__ = ["build_samples", "range_report"]
