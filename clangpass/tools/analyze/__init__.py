"""What `clangpass analyze` finds and prints."""
