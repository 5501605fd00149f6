"""Work with Docker and Podman: find the engine, manage images, and start containers with GPUs."""
