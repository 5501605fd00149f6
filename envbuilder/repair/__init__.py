"""The loop of `up`: check the project, read the failure, try the smallest change, and check again."""
