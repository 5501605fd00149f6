"""Import a local package from its working copy, and its compiled and generated modules from the environment.

build_wheel.py puts this file into a local package's wheel, with a .pth file that calls `install`.
It runs inside the environment at every start of Python, so it uses only modules that are loaded already.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

SITE = os.path.dirname(os.path.abspath(__file__))
DEFERRED: list[object] = []  # functions that `smoke` calls once it has confined the code of the project


class BuiltModules:
    """Finds the modules that the build compiled or generated. It is the last finder that Python asks."""

    def __init__(self, packages: list[str]) -> None:
        self._packages = packages

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parents = name.split(".")[:-1]
        if not parents or parents[0] not in self._packages:
            return None
        return PathFinder.find_spec(name, [os.path.join(SITE, *parents)])


class EditableModules:
    """Finds an editable package's modules in its working copy. It is the first finder that Python asks."""

    def __init__(self, path: str, folder: str | None, places: dict[str, str]) -> None:
        self._path, self._folder, self._places = path, folder, places

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._places:
            return None
        if self._folder is None:
            raise ModuleNotFoundError(missing_working_copy(name, self._path), name=name)
        place = os.path.join(self._folder, self._places[name])
        installed = os.path.join(SITE, *name.split("."))
        is_package = os.path.isdir(place)
        files = [f"{place}/__init__.py", f"{installed}/__init__.py"] if is_package else [place]
        file = next(filter(os.path.isfile, files), None)
        if not (file or is_package):
            return None
        spec = ModuleSpec(name, SourceFileLoader(name, file) if file else None, origin=file)
        spec.has_location = bool(file)
        spec.submodule_search_locations = [place] if is_package else None
        return spec


def missing_working_copy(name: str, path: str) -> str:
    return (
        f"{name} is installed as editable, and its working copy ({path} in the project) was not found. "
        "Start Python in the project's folder, or set ENVBUILDER_PROJECT to that folder. "
        "To put a copy into the environment instead, list the package without -e."
    )


def find_working_copy(path: str) -> str | None:
    """Return the package's folder. `path` is relative to the project, which is the folder with the lock."""
    projects = [os.environ.get("ENVBUILDER_PROJECT", "")]
    try:
        with open(os.path.join(sys.prefix, "envbuilder/project"), "rb") as stream:  # in a folder install
            projects.append(os.fsdecode(stream.read()))
    except OSError:
        pass
    try:
        folder = os.getcwd()
    except OSError:  # it was deleted
        folder = "/"
    while folder != "/" and not os.path.isfile(f"{folder}/envbuilder.lock"):
        folder = os.path.dirname(folder)
    projects.append(folder.rstrip("/"))
    candidates = (os.path.normpath(os.path.join(project, path)) for project in projects if project)
    return next((one for one in candidates if is_package_folder(one)), None)


def is_package_folder(folder: str) -> bool:
    return os.path.isfile(f"{folder}/pyproject.toml") or os.path.isfile(f"{folder}/setup.py")


def install(packages: list[str], path: str = "", places: dict[str, str] | None = None) -> None:
    """Add the finders. For an editable package, `places` gives each module's path in the folder `path`."""
    sys.meta_path.append(BuiltModules(packages))
    if places and os.environ.get("ENVBUILDER_DEFER_WORKING_COPIES"):
        DEFERRED.append(lambda: add_working_copy(path, places))
    elif places:
        add_working_copy(path, places)


def add_working_copy(path: str, places: dict[str, str]) -> None:
    folder = find_working_copy(path)
    sys.meta_path.insert(0, EditableModules(path, folder, places))
    # As with pip's editable installs, a module that is added beside the others is found too.
    for name, place in places.items() if folder else ():
        tail = name.replace(".", "/") + (".py" if place.endswith(".py") else "")
        if f"/{place}".endswith(f"/{tail}"):
            root = os.path.normpath(f"{folder}/{place[: -len(tail)]}")
            sys.path += [] if root in sys.path else [root]


def run_script(path: str, script: str, interpreter: list[str]) -> None:
    """Replace this process by one of the working copy's scripts. With no interpreter, Python runs it."""
    folder = find_working_copy(path)
    if folder is None:
        sys.exit(missing_working_copy(os.path.basename(script), path))
    command = [*(interpreter or [sys.executable]), os.path.join(folder, script), *sys.argv[1:]]
    os.execvp(command[0], command)
