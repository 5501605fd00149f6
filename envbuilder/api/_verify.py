"""`verify`: compare an environment with its lock, and repair a folder install."""

import os

from msgspec.structs import replace

from envbuilder.api._result import Result, StrPath
from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.find import choose_environment, displacement, remember
from envbuilder.environment.install.refresh import refresh
from envbuilder.environment.verify import differences, take_inventory
from envbuilder.model.environment import Folder, Image
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import read_lock
from envbuilder.sources import store


class VerifyResult(Result, frozen=True):
    ok: bool
    packages: int
    files: int
    findings: tuple[Finding, ...]
    repaired: tuple[Finding, ...] = ()  # what `repair` found, before it installed the lock again


def verify(
    image: StrPath | None = None,
    *,
    lock: StrPath | None = None,
    repair: bool = False,
    progress: Progress = SILENT,
) -> VerifyResult:
    """Compare an image or a folder install, file by file, with its own lock or with the file `lock`.

    With `repair`, a folder that differs is installed again from the store, and then compared once more.
    Warnings among the findings name the user's files and packages that this has set aside.
    """
    environment = choose_environment(
        None if image is None else os.fspath(image), displaced_ok=True, progress=progress
    )
    expected = read_lock(user_path(lock)) if lock else environment.lock
    if not repair:
        return _compare(environment, expected)[0]
    if isinstance(environment, Image):
        raise InputError(
            f"{environment.name} is an image, and only a folder install can be repaired.",
            "Build it again: `envbuilder build --locked --no-cache`.",
        )
    try:
        found = _compare(environment, expected)[0]
    except IncompatibleError as error:  # its Python does not run
        found = VerifyResult(False, 0, 0, (error.finding,))
    prefix = environment.prefix.resolve()
    if found.ok:
        with store.locked(prefix):
            refresh(prefix, environment.lock, progress)
        return found
    result = _reinstall(Folder(prefix, expected), progress)
    return replace(result, repaired=found.findings)


def _reinstall(folder: Folder, progress: Progress) -> VerifyResult:
    from envbuilder.environment.install.folder import install_folder
    from envbuilder.environment.install.repair import discard_stored

    set_aside = install_folder(folder.lock, folder.prefix, progress, repair=True).findings
    result, changed = _compare(folder, folder.lock)
    if changed:  # the damage came from the store
        discard_stored(folder.lock, folder.prefix, changed)
        set_aside += install_folder(folder.lock, folder.prefix, progress, repair=True).findings
        result, _ = _compare(folder, folder.lock)
    remember(folder)
    return replace(result, findings=result.findings + set_aside)


def _compare(environment: Image | Folder, expected: Lock) -> tuple[VerifyResult, list[str]]:
    """Return the result, and the names of the packages that have changed files."""
    inventory = take_inventory(environment)
    moved = displacement(environment.prefix) if isinstance(environment, Folder) else None
    findings = (*filter(None, [moved]), *differences(expected, environment, inventory))
    packages = [package for package in inventory if package.kind not in ("from-conda", "own")]
    result = VerifyResult(not findings, len(packages), sum(p.checked for p in packages), findings)
    return result, [package.name for package in packages if package.changed] if findings else []
