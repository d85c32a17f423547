"""`clangpass report`."""
