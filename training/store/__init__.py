"""The corpus: one SQLite file of kernels, their launches and their times. docs/training/corpus.md describes it."""
