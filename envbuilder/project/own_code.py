"""Where a lock's project is on this machine, and how its own packages are imported."""

from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.core.paths import in_project, lock_path
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.model.lockfile import read_lock
from envbuilder.project.imports.modules import python_path


def with_checks_of_here(lock: Lock) -> Lock:
    """Return the current project's lock if it installs the same: two projects may share one environment."""
    here = _lock_of_here()
    return here if here and lock_digest(here) == lock_digest(lock) else lock


def is_lock_of_here(lock: Lock) -> bool:
    """Whether the current project's lock installs the same. Only that makes an environment the project's."""
    here = _lock_of_here()
    return here is not None and lock_digest(here) == lock_digest(lock)


def project_folder(lock: Lock) -> Path | None:
    """Return the folder of the lock's code, or None where it has none or the current project is another."""
    if lock.checks.project is None or not is_lock_of_here(lock):
        return None
    folder = in_project(lock.checks.project)
    return folder.resolve() if folder.is_dir() else None


def import_folders(lock: Lock, folder: Path) -> list[Path]:
    """Return the folders to put on Python's path. Sources must not hide a package built from them."""
    is_installed = any(in_project(package.path).resolve() == folder for package in lock.local.packages)
    return [] if is_installed else [folder / name for name in python_path(folder)]


def working_copies(lock: Lock) -> list[str]:
    """Return the paths of the current project's editable packages, relative to its folder."""
    paths = [package.path for package in lock.local.packages if package.editable]
    return paths if paths and is_lock_of_here(lock) else []


def project_variable(lock: Lock, folder: Path) -> dict[str, str]:
    """Return the variable that leads the editable packages to `folder`, the project as a process sees it."""
    return {layout.PROJECT_VARIABLE: str(folder)} if working_copies(lock) else {}


def _lock_of_here() -> Lock | None:
    try:
        return read_lock(lock_path())
    except InputError:  # it is absent or damaged, and an environment that was named does not need it
        return None
