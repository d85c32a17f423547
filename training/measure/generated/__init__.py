"""Times generated kernels and their twins on a GPU."""
