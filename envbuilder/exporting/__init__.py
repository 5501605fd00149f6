"""Write an environment in the formats of other tools. formats.py lists them, and export.py runs one."""
