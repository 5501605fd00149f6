"""Start a user's command in an environment."""
