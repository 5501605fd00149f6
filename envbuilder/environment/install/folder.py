"""Install a lock into a folder, with no engine and no root. If an update fails, the old environment stays."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from envbuilder.core.errors import EnvbuilderError, IncompatibleError, InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.environment.find import displacement
from envbuilder.environment.install import manifest, ownership, user_files
from envbuilder.environment.install.host import PLAIN_PATH, check_host_runs
from envbuilder.environment.install.installation import Installation, check_gpu_code
from envbuilder.environment.install.managed import is_managed
from envbuilder.environment.install.ownership import JOURNAL, WORK
from envbuilder.environment.install.repair import refresh
from envbuilder.environment.kinds import Folder
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.model.lockfile import LOCK_FILE, read_lock
from envbuilder.sources import store
from envbuilder.workspace import Workspace

_PROJECT_FILES = {LOCK_FILE.name, "envbuilder.toml"}  # `--prefix .` installs beside these

# During an update the old environment is in the work folder. The name of its folder records the state.
_MOVING = f"{WORK}/moving"  # it is being moved out of the prefix, or back
_PREVIOUS = f"{WORK}/previous"  # all of it has been moved out
_REPLACED = f"{WORK}/replaced"  # the new environment has been accepted


def check_prefix(prefix: Path) -> None:
    """Raise unless the folder is new, empty or an earlier install, and its path has no special character."""
    if not re.fullmatch(PLAIN_PATH, str(prefix)):
        raise InputError(
            f"{str(prefix)!r} contains characters that compilers do not accept in a path.",
            "Choose a folder whose whole path has only letters, digits and . _ + -",
        )
    if any(map(is_managed, (prefix, *prefix.parents))):
        raise InputError(
            f"{prefix} is among envbuilder's managed environments, which are never changed.",
            "Choose a folder of your own with --prefix.",
        )
    if not prefix.exists() or (prefix / layout.LOCK).is_file() or (prefix / WORK).is_dir():
        return
    if not prefix.is_dir() or {path.name for path in prefix.iterdir()} - _PROJECT_FILES:
        raise InputError(f"{prefix} exists and is not empty.", "Choose a new or an empty folder.")


def install_folder(lock: Lock, prefix: Path, workspace: Workspace, *, repair: bool = False) -> Installation:
    """Install the lock into the folder, and check its GPU code. The user's files stay or are set aside.

    If the folder has another lock's environment and the new one fails its check, the old one is restored and
    an IncompatibleError is raised. A new folder is kept even then, so that the user can examine it.
    `repair` reinstalls even the same lock, sets aside the packages that the user added, and skips the check.
    """
    check_prefix(prefix)
    check_host_runs(lock)
    prefix.mkdir(parents=True, exist_ok=True)
    folder, progress = Folder(prefix, lock), workspace.progress

    def check(*, is_new: bool = True) -> tuple[Finding, ...]:
        return () if repair else check_gpu_code(folder, workspace, is_new=is_new)

    with store.locked(prefix):  # a second install into the same folder waits for the first
        set_aside = _finish_or_roll_back(prefix, progress) if (prefix / WORK).is_dir() else ()
        if not repair and is_installed(prefix, lock):
            refresh(prefix, lock, progress)
            return Installation(folder, False, check(is_new=False) + set_aside)
        is_update = (prefix / layout.LOCK).is_file()
        with store.in_use():
            _install(lock, prefix, workspace, repair)
        try:
            findings = check() if is_update else ()
            if errors := [finding for finding in findings if finding.severity == "error"]:
                raise IncompatibleError(
                    errors[0].message,
                    f"{errors[0].fix}\n{prefix} keeps its old environment.",
                    cause=errors[0].cause,
                    evidence=[*errors[0].evidence, *(finding.message for finding in errors[1:])],
                )
            user_files.plan_moves(prefix / _PREVIOUS, prefix, lock, keep_packages=not repair)
            (prefix / _PREVIOUS).rename(prefix / _REPLACED)
        finally:
            set_aside += _finish_or_roll_back(prefix, progress)
        return Installation(folder, True, (findings if is_update else check()) + set_aside)


def is_installed(prefix: Path, lock: Lock) -> bool:
    """Return whether the folder has this lock's environment, and has not been moved or copied since."""
    if not all((prefix / name).is_file() for name in (layout.LOCK, layout.ENTER)) or displacement(prefix):
        return False
    return lock_digest(read_lock(prefix / layout.LOCK)) == lock_digest(lock)


def _install(lock: Lock, prefix: Path, workspace: Workspace, repair: bool) -> None:
    """Download the packages, move the old environment into the work folder, and run the install steps."""
    from envbuilder.environment.install.folder_steps import FolderInstaller  # late, as it imports requests

    is_update, old = (prefix / layout.LOCK).is_file(), _OldEnvironment(prefix)
    installer = FolderInstaller(lock, prefix, workspace, old.make_room_for)
    with installer.log as log:
        installer.download(check_local_packages=not repair)
        if is_update:
            _check_not_running(prefix)
            log.step(f"Replacing the environment in {prefix}")
        try:
            old.move_away()
            ownership.add_to_journal(prefix, ())
            installer.run()
            for name in set(ownership.files_below(prefix / WORK, ["envbuilder"])) - {layout.LOCK, JOURNAL}:
                ownership.move(prefix / WORK / name, prefix / name)
            manifest.write(prefix, manifest.describe(prefix))
        except BaseException as error:
            failed_step = isinstance(error, EnvbuilderError) and error.finding.cause != "disk-full"
            # If a step fails in a new folder, the installed files are kept for the user to examine.
            if not failed_step or is_update or any((prefix / _PREVIOUS).glob("*")):
                _finish_or_roll_back(prefix, workspace.progress)
            raise
    for name in (JOURNAL, layout.LOCK):
        ownership.move(prefix / WORK / name, prefix / name)


class _OldEnvironment:
    """Moves away each top-level entry that the install will write to, with the user's files in it.

    An installer then cannot overwrite one of the user's files, or write through one of the user's links.
    """

    def __init__(self, prefix: Path) -> None:
        self._prefix, self._moved = prefix, set[str]()

    def move_away(self) -> None:
        prefix = self._prefix
        installed = manifest.read(prefix) if (prefix / layout.LOCK).is_file() else {}
        (prefix / _MOVING).mkdir(parents=True)
        # The lock is moved first, so that no other command takes the folder for a complete environment.
        ownership.move(prefix / layout.LOCK, prefix / _MOVING / layout.LOCK)
        self.make_room_for([*installed, *ownership.STANDARD, "conda-meta", "envbuilder"], _MOVING)
        (prefix / _MOVING).rename(prefix / _PREVIOUS)

    def make_room_for(self, names: Iterable[str], destination: str = _PREVIOUS) -> None:
        for top in {name.partition("/")[0] for name in names} - self._moved - {"", ".", "..", WORK}:
            _check_no_mount(self._prefix / top)
            ownership.move(self._prefix / top, self._prefix / destination / top)
            self._moved.add(top)


def _check_no_mount(path: Path) -> None:
    """Raise if a file system is mounted at or below the path, because its files would be moved."""
    table, place = Path("/proc/self/mounts"), f"{path.parent.resolve()}/{path.name}/"
    for row in os.fsdecode(table.read_bytes()).splitlines() if table.exists() else ():
        if f"{(mounted := row.split(' ')[1])}/".startswith(place):
            raise InputError(
                f"A file system is mounted at {mounted}, in a folder that the install replaces.",
                "Unmount that file system, and mount it again after the install.",
            )


def _check_not_running(prefix: Path) -> None:
    """Raise if a program of the folder is running. After an update it would import other versions."""
    running, inside = [], f"{prefix.resolve()}/bin/"
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the process has ended, or belongs to another user
            if (program := str((link / "exe").readlink())).startswith(inside):
                running.append(f"process {link.name}: {program}")
    if running:
        raise UnavailableError(
            f"Programs are running from {prefix}, and replacing its environment would change their code.",
            "Stop them or wait until they end, or install into another folder with --prefix.",
            cause="folder-in-use",
            evidence=running,
        )


def _finish_or_roll_back(prefix: Path, progress: Progress) -> tuple[Finding, ...]:
    """Finish an accepted install, or undo any other. Return warnings about files that were set aside.

    This works wherever the install stopped. It is safe to run again if it is itself killed.
    """
    previous, moving = prefix / _PREVIOUS, prefix / _MOVING
    findings = user_files.apply_moves(prefix / _REPLACED, prefix)
    if previous.is_dir() or not (moving.is_dir() or (prefix / layout.LOCK).is_file()):
        ownership.remove(prefix, ownership.installed_files(prefix) - {JOURNAL})
        ownership.remove(prefix, [JOURNAL])
    if previous.is_dir():
        previous.rename(moving)
    if moving.is_dir():
        findings += user_files.restore_old_environment(moving, prefix)
    shutil.rmtree(prefix / WORK, ignore_errors=True)
    # Any remaining files are the user's. An empty journal tells the next install to accept the folder anyway.
    if not (prefix / layout.LOCK).is_file() and {path.name for path in prefix.iterdir()} - _PROJECT_FILES:
        ownership.add_to_journal(prefix, ())
    progress.warn(findings)
    return findings
