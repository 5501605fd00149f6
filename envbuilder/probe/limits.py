"""The limits of the code that `smoke` runs outside a container: the project's, and a lock's smoke.py."""

from __future__ import annotations

import os
import site
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Callable

from .config import ProjectChecks
from .confine import Confinement, set_variables

# A function that sets a new process's limits.
Enter = Callable[[], None]

_MPS_FOLDER = "/tmp/nvidia-mps"  # where CUDA looks for an MPS server by default


def limits_of_unasked_code(project: ProjectChecks, scratch: Path) -> Confinement:
    """Return the limits of imports and saved commands: a temporary home, the JIT caches, and no secrets."""
    variables = {name: os.environ[name] for name in project.kept_variables if name in os.environ}
    variables.update(project.cache_variables, PYTHONUSERBASE=site.getuserbase())
    named = [path for value in variables.values() for path in value.split(":") if path.startswith("/")]
    links = (
        [str(path) for path in Path(project.folder).iterdir() if path.is_symlink()] if project.folder else []
    )
    for variable, name in (("HOME", "home"), ("TMPDIR", "tmp")):
        (scratch / name).mkdir(parents=True, exist_ok=True)
        variables[variable] = str(scratch / name)
    return Confinement(
        writable=project.caches,
        read_only=[sys.prefix, *filter(None, [project.folder])],
        variables=variables,
        temporary=str(scratch),
        visible=[*named, *links, *sys.path, *project.python_path, _MPS_FOLDER],
    )


def limits_of_users_command(project: ProjectChecks) -> Confinement:
    """Return the limits of a command that the user typed: a read-only project, and no network."""
    return Confinement(
        writable=["/", tempfile.gettempdir(), os.path.expandvars("$HOME/.cache")],
        read_only=list(filter(None, [project.folder])),
        variables=dict(os.environ),
    )


def how_to_enter(limits: Confinement) -> tuple[Enter, bool]:
    """Return a function that applies the limits, and whether it can apply more than the variables."""
    return (limits.enter, True) if limits.is_possible() else (partial(set_variables, limits.variables), False)


def confine_this_task(limits: ProjectChecks) -> bool:
    """Limit this process as the project's imports are limited. Return False if only its variables are."""
    usual = limits_of_unasked_code(limits, Path("framework").absolute())
    # The task leaves its outcome in the current folder.
    enter, is_confined = how_to_enter(replace(usual, writable=[*usual.writable, str(Path.cwd())]))
    enter()
    return is_confined
