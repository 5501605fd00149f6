"""Turn a lock into a Dockerfile and its install steps, with no network and no engine."""
