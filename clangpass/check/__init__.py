"""Compares a twin with its original, in PTX alone. It imports nothing that had a part in writing the twin."""
