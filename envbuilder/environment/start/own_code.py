"""Find the project's own code on this machine, and make its packages importable in an environment."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, project_root
from envbuilder.engine.container_spec import mount_point
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.project.imports.modules import python_path
from envbuilder.workspace import Workspace


class OwnCode(Struct, frozen=True):
    """The code of the current project. It has no folders if the environment belongs to another project."""

    lock: Lock | None  # the project's lock if that matches, and otherwise the environment's
    matches_project: bool = False  # the environment installs what the project's lock lists
    folder: Path | None = None  # the folder of the code, if the lock names one and it exists
    working_copies: tuple[str, ...] = ()  # the editable packages' paths, relative to the project's folder

    def import_folders(self) -> list[Path]:
        """Return the folders for Python's path. Source code must not hide a package that is built from it."""
        packages = self.lock.local.packages if self.lock else ()
        return [self.folder / name for name in python_path(self.folder, packages)] if self.folder else []

    def project_variable(self, root: Path) -> dict[str, str]:
        """Return the variable that tells the editable packages that the project's folder is `root`."""
        return {layout.PROJECT_VARIABLE: str(root)} if self.working_copies else {}

    def process_variables(self, earlier_path: str = "") -> dict[str, str]:
        """Return the variables that make the code importable on this machine, after `earlier_path`."""
        return _path_variable([earlier_path, *self.import_folders()]) | self.project_variable(project_root())

    def mounted_variables(self, inside: Path) -> dict[str, str]:
        """Return the variables that make the code importable where the project is mounted at `inside`."""
        root = project_root()
        shared = (inside / one.relative_to(root) for one in self.import_folders() if one.is_relative_to(root))
        return _path_variable(shared) | self.project_variable(inside)

    def outside_volumes(self) -> tuple[str, ...]:
        """Return a read-only volume for each editable package that lies outside the project's folder."""
        root = project_root()
        return tuple(
            f"{os.path.normpath(root / path)}:{os.path.normpath(mount_point(root) / path)}:ro"
            for path in self.working_copies
            if path.split("/")[0] == ".."
        )


def find_own_code(lock: Lock | None, workspace: Workspace) -> OwnCode:
    """Return the current project's code if the project's lock installs the same packages as `lock`.

    Two projects may share one environment, so the project's own lock says where the code is.
    """
    try:
        own = lock and workspace.lock
    except (InputError, OSError):  # an environment that the user named does not need the damaged lock
        own = None
    if not (lock and own and (own is lock or lock_digest(own) == lock_digest(lock))):
        return OwnCode(lock)
    folder = None if own.checks.project is None else in_project(own.checks.project)
    editable = tuple(package.path for package in own.local.packages if package.editable)
    return OwnCode(own, True, folder.resolve() if folder and folder.is_dir() else None, editable)


def missing_code_warnings(lock: Lock, fix: str) -> tuple[Finding, ...]:
    """Return a warning that an image lacks the code of the editable packages, if the lock has any."""
    editable = tuple(package.path for package in lock.local.packages if package.editable)
    message = "The image does not contain the code of these editable packages."
    fix += " To put a package's code into the image, list the package without -e and build again."
    return (Finding("not-reproduced", message, fix, editable, "warning"),) if editable else ()


def _path_variable(folders: Iterable[Path | str]) -> dict[str, str]:
    joined = ":".join(str(folder) for folder in folders if folder)
    return {"PYTHONPATH": joined} if joined else {}
