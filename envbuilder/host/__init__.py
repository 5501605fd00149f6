"""Find a machine's driver and GPUs, on this machine or from a saved report."""
