"""Simulated tissue and raters, for samples, tests and benchmarks."""
