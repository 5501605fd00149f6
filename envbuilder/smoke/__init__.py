"""The smoke test: start the probe in an environment, and turn its output into a report. See launch.py."""
