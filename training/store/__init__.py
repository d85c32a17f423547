"""The corpus: one SQLite file of kernels, their launches and their times. docs/corpus.md describes it."""
