"""Read a project's files and code, choose its framework, and turn them into constraints for a plan."""
