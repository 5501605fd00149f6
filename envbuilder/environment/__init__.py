"""From a lock to an environment, which is an image or a folder: render, install, start and verify it."""
