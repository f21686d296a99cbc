"""Usage reports, trials and tool benchmarks."""
