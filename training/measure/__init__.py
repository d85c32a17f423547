"""Times kernels on a GPU."""
