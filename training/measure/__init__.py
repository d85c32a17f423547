"""Times kernels on a GPU: the timer, and the campaigns that use it."""
