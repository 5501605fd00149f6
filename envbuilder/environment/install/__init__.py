"""Install a lock as an image or into a folder. Start reading at build.py."""
