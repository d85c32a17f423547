"""Runs small launches of PTX, with no compiler and with results that do not depend on the order of threads."""
