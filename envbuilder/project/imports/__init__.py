"""Find what a project's code imports, by parsing the code. The code is never run."""
