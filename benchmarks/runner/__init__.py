"""Runs a built folder through the timer. The folder holds this code, so it uses only the standard library."""
