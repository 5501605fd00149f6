"""The paths in a request. Typed ones start at the current folder, and saved ones at the project's."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import replace

from envbuilder.core.paths import in_project, project_root, relative_to_project, user_path
from envbuilder.model.request import Request

# `./ops[fast]`, `wheels/a.whl` or `ops @ file:ops`, with any marker after it.
_ENTRY = re.compile(
    r"(?P<start>\s*(?:-e\s+)?(?P<name>[A-Za-z0-9][\w.-]*\s*(?:\[[^\]]*\])?\s*@\s*)?(?P<scheme>file:)?)"
    r"(?P<path>[^;]*?)(?P<end>(?:\[[^\[\]]*\])?(?(scheme)(?:#[^;]*)?)\s*(?:;.*)?)",
    re.DOTALL,
)


def as_saved(typed: Request) -> Request:
    """Return the request with paths that start at the project's folder, as its two files hold them."""
    return _with_paths(typed, relative_to_project)


def as_typed(saved: Request) -> Request:
    """Return the request with paths that open from the current folder."""
    return _with_paths(saved, lambda path: os.path.relpath(in_project(path)))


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
    from envbuilder.project.readers.entries import is_path_or_url as is_location

    parts = _ENTRY.fullmatch(entry)
    if not parts or re.match(r"[^/]*:|/|~|git[@+]", parts["path"]):  # an address, or an absolute path
        return entry
    if parts["scheme"]:
        return parts["start"] + quote(moved(unquote(parts["path"]))) + parts["end"]
    if not (parts["name"] or is_location(parts["path"])):
        return entry
    path = moved(parts["path"])
    return parts["start"] + (path if path.startswith(".") else f"./{path}") + parts["end"]
