"""What steers a build: variables, and `clangpass.toml` or `[tool.clangpass]` in `pyproject.toml`."""
