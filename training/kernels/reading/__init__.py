"""Finds the kernels of real files, and tells which are the same."""
