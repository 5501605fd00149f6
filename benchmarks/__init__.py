"""Side-by-side comparisons. `make bench` runs them; docs/performance.md has the figures."""
