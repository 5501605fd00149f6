"""Choose a build from a recipe for the targets and the user's constraints, or explain why none fits."""
