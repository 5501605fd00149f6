"""From a plan to a lock: every package by name, file and SHA-256."""
