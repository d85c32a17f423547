"""A twin as data: its steps, and the terms that they compute."""
