"""The benchmark: ordinary kernels against their coarsened variants. See docs/development/benchmarks.md."""
