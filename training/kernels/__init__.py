"""Generated and real kernels, their launches, and the emulator's counts of them."""
