"""A seeded generator of ordinary CUDA kernels that are free of races and stay in bounds."""
