"""clang as the CUDA compiler."""
