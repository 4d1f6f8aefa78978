"""Speed measurements. `python -m benchmarks CORPUS` runs them all; see docs/speed.md."""
