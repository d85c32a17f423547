"""Real kernels as samples, and how far they lie from generated ones."""

from training.real.batches import build_samples
from training.real.ranges import range_report

__all__ = ["build_samples", "range_report"]
