"""The one GPU timer. Bundles and benchmark folders hold this code, so it uses only the standard library."""
