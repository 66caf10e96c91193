"""Timings of every feature beside its baseline. `python -m benchmarks --help` says how to run them."""
