"""Runs small launches of PTX, with no compiler and with results that do not depend on the order of threads.

So racing atomics all find the value that was there before them. Textures give made-up values, and data has no infinity.
"""
