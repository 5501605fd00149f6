"""Which GPU code a library, wheel, environment or image holds, and whether it runs on a target.

A scan (`scan`, `paths`, `image`) gives plain data, and `check` judges it. `elf`, `fatbin` and `scan` also run
inside environments, so they keep to Python 3.7 and its standard library, and import each other relatively.
"""
