"""Launches of a real kernel that are large enough to time, and proven safe on the emulator."""
