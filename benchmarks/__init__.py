"""Side-by-side comparisons. `make bench` runs them; docs/contributing/measurements.md has the figures."""
