"""Combine the options that the user typed with those that the project has saved.

A typed path starts at the current folder, and a saved path at the project's folder.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import replace

from envbuilder.core.paths import in_project, project_root, relative_to_project, user_path
from envbuilder.core.text import without_credentials
from envbuilder.model.request import Request

# `./ops[fast]`, `wheels/a.whl` or `ops @ file:ops`, with any marker after it.
_ENTRY = re.compile(
    r"(?P<start>\s*(?:-e\s+)?(?P<name>[A-Za-z0-9][\w.-]*\s*(?:\[[^\]]*\])?\s*@\s*)?(?P<scheme>file:)?)"
    r"(?P<path>[^;]*?)(?P<end>(?:\[[^\[\]]*\])?(?(scheme)(?:#[^;]*)?)\s*(?:;.*)?)",
    re.DOTALL,
)


def as_saved(typed: Request) -> Request:
    """Return the request with paths that start at the project's folder, as they are saved."""
    return _with_paths(typed, relative_to_project)


def as_typed(saved: Request) -> Request:
    """Return the request with paths that open from the current folder."""
    return _with_paths(saved, lambda path: os.path.relpath(in_project(path)))


def combined(saved: Request, given: Request) -> Request:
    """Return the saved options, overridden by the given ones. Packages are added to the saved packages."""
    lists = {}
    for field in ("with_", "with_conda"):
        if (added := getattr(given, field)) and (kept := getattr(saved, field)):
            names = set(map(entry_name, added))
            lists[field] = (*(entry for entry in kept if entry_name(entry) not in names), *added)
    return replace(saved.overridden_by(given), **lists)


def entry_name(entry: str) -> str:
    """Return the normalised name in an entry of --with. A folder or an address is its own name."""
    if ":" not in entry and _is_path_or_url(entry.strip()):
        path = os.path.normpath(re.split(r"[\[;]", entry)[0].strip())
        return path if path.startswith((".", "/")) else f"./{path}"
    name = re.match(r"\s*([A-Za-z0-9][\w.-]*)(?![\w.+-]*(:|@[\w.-]+:[^/]))", entry)
    return re.sub(r"[-_.]+", "-", name[1]).lower() if name else without_credentials(entry.strip().rstrip("/"))


def names_another_project(given: Request, own: Request) -> bool:
    """Return whether --from, given in a subfolder, names something other than the project above.

    The paths of both requests start at the project's folder.
    """
    root = project_root()
    if given.from_ is None or root == Path.cwd():
        return False
    source, known = (
        Path(os.path.realpath(root / user_path(name))) for name in (given.from_, own.from_ or ".")
    )
    return source not in (root, known) and not (source.parent == root and source.is_file())


def _with_paths(request: Request, convert: Callable[[str], str]) -> Request:
    if project_root() == Path.cwd():
        return request

    def moved(path: str) -> str:
        return path if path == "-" or path.startswith(("/", "~")) else convert(path or os.curdir)

    return replace(
        request,
        from_=None if request.from_ is None else moved(request.from_),
        host=tuple(map(moved, request.host)),
        recipes=tuple(map(moved, request.recipes)),
        with_=tuple(_moved_entry(entry, moved) for entry in request.with_),
    )


def _moved_entry(entry: str, moved: Callable[[str], str]) -> str:
    """Return an entry of --with, with its path moved if it names a local folder or file."""
    parts = _ENTRY.fullmatch(entry)
    if not parts or re.match(r"[^/]*:|/|~|git[@+]", parts["path"]):  # an address, or an absolute path
        return entry
    if parts["scheme"]:
        return parts["start"] + quote(moved(unquote(parts["path"]))) + parts["end"]
    if not (parts["name"] or _is_path_or_url(parts["path"])):
        return entry
    path = moved(parts["path"])
    return parts["start"] + (path if path.startswith(".") else f"./{path}") + parts["end"]


def _is_path_or_url(entry: str) -> bool:
    from envbuilder.project.readers.entries import is_path_or_url  # slow to import, and rarely needed

    return is_path_or_url(entry)
