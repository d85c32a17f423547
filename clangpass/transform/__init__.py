"""Writes twins. `passes` build a `plan`, which is data, and `printing` turns the chosen one into CUDA."""
