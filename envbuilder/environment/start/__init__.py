"""Start a user's command, or the probe, in an environment: in a container, or as a plain process."""
