"""Files, processes, the cache and the toolkit: what knows nothing of kernels."""
