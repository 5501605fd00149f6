"""Read a project's own instructions as one procedure, and never run them. See docs/instructions.md."""
