"""What the project's code may write and see while the `project` stage runs it outside a container."""

from __future__ import annotations

import os
import site
import sys
import tempfile
from pathlib import Path

from .config import ProjectChecks
from .confine import Confinement

_MPS_FOLDER = "/tmp/nvidia-mps"  # where CUDA looks for an MPS server by default


def for_unasked_code(project: ProjectChecks, scratch: Path) -> Confinement:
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


def for_users_command(project: ProjectChecks) -> Confinement:
    """Return the limits of a command that the user typed: a read-only project, and no network."""
    return Confinement(
        writable=["/", tempfile.gettempdir(), os.path.expandvars("$HOME/.cache")],
        read_only=list(filter(None, [project.folder])),
        variables=dict(os.environ),
    )
