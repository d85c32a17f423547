"""Runs a bundle. Bundles hold this code, so it and all that it imports use only the standard library."""
