"""`clangpass.toml`, or `[tool.clangpass]` in `pyproject.toml`."""
