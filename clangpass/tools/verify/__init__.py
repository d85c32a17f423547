"""Evidence that twins compute what their originals do, from runs on the emulator."""
