"""Install a lock into a folder, with no engine and no root. A failure leaves the old environment."""

import os
import platform
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from envbuilder.compat import rules
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, IncompatibleError, InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.engine.emulation import check_host
from envbuilder.environment.find import displacement
from envbuilder.environment.install import manifest, ownership, user_files
from envbuilder.environment.install.ownership import JOURNAL, WORK
from envbuilder.environment.install.refresh import refresh
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.model.lockfile import LOCK_FILE, read_lock
from envbuilder.sources import store

_PROJECT_FILES = {LOCK_FILE.name, "envbuilder.toml"}  # in the folder of `--prefix .`

# During an update the old environment waits here. It has the first name only while it is there whole.
_PREVIOUS = f"{WORK}/previous"
_MOVING = f"{WORK}/moving"
_REPLACED = f"{WORK}/replaced"  # its name once the new environment is accepted


def host_glibc() -> Version:
    name, version = platform.libc_ver()
    if name != "glibc":
        raise IncompatibleError("A folder install needs Linux with glibc.", "Build an image instead.")
    return Version(version)


def check_prefix(prefix: Path) -> None:
    """Raise unless the folder has a plain path and is new, empty or an install of ours."""
    # Compilers' spec files, scripts' first lines and JIT command lines all hold this path unquoted.
    if not re.fullmatch(r"[\w./+-]+", str(prefix), re.ASCII):
        raise InputError(
            f"{str(prefix)!r} holds characters that compilers do not accept in a path.",
            "Choose a folder whose whole path has only letters, digits and . _ + -",
        )
    if not prefix.exists() or (prefix / layout.LOCK).is_file() or (prefix / WORK).is_dir():
        return
    if not prefix.is_dir() or {path.name for path in prefix.iterdir()} - _PROJECT_FILES:
        raise InputError(f"{prefix} exists and is not empty.", "Choose a new or an empty folder.")


class Outcome(NamedTuple):
    is_new: bool  # False if the folder held the lock already
    findings: tuple[Finding, ...]  # warnings, which name what was set aside


def install_folder(
    lock: Lock,
    prefix: Path,
    progress: Progress,
    *,
    repair: bool = False,
    passes: Callable[[], bool] = lambda: True,
) -> Outcome:
    """Install the lock into the folder, in place of any other. The user's files stay or are set aside.

    `repair` installs it again all the same, and sets aside the packages that were added to it.
    `passes` checks the finished folder; if it says no, an environment that was there before comes back.
    """
    check_prefix(prefix)
    check_host(lock.platform)
    if finding := rules.glibc_is_new_enough(host_glibc(), lock.glibc):
        raise IncompatibleError(finding.message, finding.fix, cause=finding.cause)
    prefix.mkdir(parents=True, exist_ok=True)
    with store.locked(prefix):  # a second install into it waits for the first
        findings = _finish_or_roll_back(prefix, progress) if (prefix / WORK).is_dir() else ()
        if not repair and holds(prefix, lock):
            refresh(prefix, lock, progress)
            return Outcome(False, findings)
        is_update = (prefix / layout.LOCK).is_file()
        with store.in_use():
            _install(lock, prefix, progress, repair)
        try:
            if not is_update or passes():
                user_files.decide(prefix / _PREVIOUS, prefix, lock, keep_packages=not repair)
                (prefix / _PREVIOUS).rename(prefix / _REPLACED)
        finally:
            findings += _finish_or_roll_back(prefix, progress)
        if not is_update:  # a new folder stays, whatever the check says
            passes()
    return Outcome(True, findings)


def holds(prefix: Path, lock: Lock) -> bool:
    """Return whether the folder has this lock's environment, installed where it is."""
    if not all((prefix / name).is_file() for name in (layout.LOCK, layout.ENTER)) or displacement(prefix):
        return False
    return lock_digest(read_lock(prefix / layout.LOCK)) == lock_digest(lock)


def _install(lock: Lock, prefix: Path, progress: Progress, repair: bool) -> None:
    # Imported late: a build with nothing to do needs none of them.
    from envbuilder.environment.install.folder_steps import FolderInstall
    from envbuilder.environment.install.log import BuildLog
    from envbuilder.environment.install.prefetch import describe_downloads
    from envbuilder.sources.local_package import pack
    from envbuilder.sources.settings import user_sources

    sources, is_update = user_sources(), (prefix / layout.LOCK).is_file()
    for package in () if repair else lock.local.packages:
        pack(package)  # raises if the sources are not the locked ones
    with BuildLog(lock.stack, progress) as log:
        log.step(describe_downloads(lock, sources))
        old = _OldEnvironment(prefix)
        install = FolderInstall(lock, prefix, sources, log, old.vacate)
        if is_update:
            _check_not_running(prefix)
            log.step(f"Replacing the environment in {prefix}")
        try:
            old.move_away()
            ownership.note(prefix, ())
            install.run()
            for name in set(ownership.files_below(prefix / WORK, ["envbuilder"])) - {layout.LOCK, JOURNAL}:
                ownership.move(prefix / WORK / name, prefix / name)
            manifest.write(prefix, manifest.describe(prefix))
        except BaseException as error:
            failed_step = isinstance(error, EnvbuilderError) and error.finding.cause != "disk-full"
            # After a failed step in a new folder, what was installed stays, to be looked at.
            if not failed_step or is_update or any((prefix / _PREVIOUS).glob("*")):
                _finish_or_roll_back(prefix, progress)
            raise
    for name in (JOURNAL, layout.LOCK):
        ownership.move(prefix / WORK / name, prefix / name)


class _OldEnvironment:
    """Moves away every top-level entry that the install writes into, with the user's files in it.

    No installer can then overwrite a file of the user's, or write through a link of theirs.
    """

    def __init__(self, prefix: Path) -> None:
        self._prefix, self._vacated = prefix, set[str]()

    def move_away(self) -> None:
        prefix = self._prefix
        installed = manifest.read(prefix) if (prefix / layout.LOCK).is_file() else {}
        (prefix / _MOVING).mkdir(parents=True)
        # The lock goes first, so that nobody takes the rest for whole.
        ownership.move(prefix / layout.LOCK, prefix / _MOVING / layout.LOCK)
        self.vacate([*installed, *ownership.STANDARD, "conda-meta", "envbuilder"], _MOVING)
        (prefix / _MOVING).rename(prefix / _PREVIOUS)

    def vacate(self, names: Iterable[str], destination: str = _PREVIOUS) -> None:
        for top in {name.partition("/")[0] for name in names} - self._vacated - {"", ".", "..", WORK}:
            _check_no_mount(self._prefix / top)
            ownership.move(self._prefix / top, self._prefix / destination / top)
            self._vacated.add(top)


def _check_no_mount(path: Path) -> None:
    """Raise if a file system is mounted at or below the path: its files would be moved off it."""
    table, place = Path("/proc/self/mounts"), f"{path.parent.resolve()}/{path.name}/"
    for row in os.fsdecode(table.read_bytes()).splitlines() if table.exists() else ():
        if f"{(mounted := row.split(' ')[1])}/".startswith(place):
            raise InputError(
                f"A file system is mounted at {mounted}, in a folder that the install replaces.",
                "Unmount it until the install has ended.",
            )


def _check_not_running(prefix: Path) -> None:
    """Raise if a program of the folder is running: from then on it would import other versions."""
    running, inside = [], f"{prefix.resolve()}/bin/"
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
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
    """Finish an accepted install, or undo any other, wherever it stopped. Return what was set aside.

    This may itself be killed, and run again.
    """
    previous, moving = prefix / _PREVIOUS, prefix / _MOVING
    findings = user_files.bring_over(prefix / _REPLACED, prefix)
    if previous.is_dir() or not (moving.is_dir() or (prefix / layout.LOCK).is_file()):
        ownership.remove(prefix, ownership.our_files(prefix) - {JOURNAL})
        ownership.remove(prefix, [JOURNAL])
    if previous.is_dir():
        previous.rename(moving)
    if moving.is_dir():
        findings += user_files.put_back(moving, prefix)
    shutil.rmtree(prefix / WORK, ignore_errors=True)
    # What is left is the user's. The marker lets the next install into a folder that is no longer empty.
    if not (prefix / layout.LOCK).is_file() and {path.name for path in prefix.iterdir()} - _PROJECT_FILES:
        ownership.note(prefix, ())
    progress.warn(findings)
    return findings
