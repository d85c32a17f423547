"""What `clangpass doctor` checks."""
