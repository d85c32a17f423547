"""The published experiments that clangpass builds on, repeated."""
