"""envbuilder's commands as Python functions. docs/reference/api.md has examples; __init__.pyi has the names.

Keywords have the names of the command's options, with an underscore after `from` and `with`. A result has the
keys of the command's JSON as attributes. If the answer is "no", the result's `ok` is false. If there is no
answer, the function raises an EnvbuilderError. No function prints or exits; a Progress follows the work.
"""

import ast
from importlib import import_module
from pathlib import Path

from envbuilder.core.system import check_runs_here

# Each module is imported on first use, so that a quick command does not load the slow commands' libraries.
_MODULE_OF = {
    alias.name: statement.module
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    for alias in statement.names
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name.islower() and _MODULE_OF[name].startswith(f"{__name__}._"):
        check_runs_here(name)  # before the import, which would fail
    value = getattr(import_module(_MODULE_OF[name]), name)
    if not isinstance(value, type):
        value = import_module(f"{__name__}._boundary").public_function(value)
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return __all__
