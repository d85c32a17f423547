"""Where the copies of a thread load and store, relative to each other.

`affine` estimates, and may be wrong: what it suggests is tested at run time, unless `runs` proves it.
"""
