"""Read a project's own instructions as one procedure, and never run them.

read.py lists the steps, choose.py marks those to skip, and follow.py adds the rest to the project. The choice
rests on the words in table.yaml.
"""
