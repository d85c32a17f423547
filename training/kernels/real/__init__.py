"""Real kernels as samples, and how far they lie from generated ones."""
