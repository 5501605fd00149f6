"""Turn a lock into an image or a folder, and find it again."""
