"""Compare an environment with a lock, file by file, and repair a folder install that differs.

The comparison uses the environment's own Python and records, so it finds accidents and not attacks. It covers
packages and their origins, files, links and execute bits. Environments of the first release recorded no links
or modes, so there only conda's links and the programs in bin/ are checked.
"""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name, canonicalize_version

from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.core.findings import Finding
from envbuilder.environment.find import displacement, remember
from envbuilder.environment.install import manifest, ownership
from envbuilder.environment.install.folder import install_folder
from envbuilder.environment.install.repair import discard_stored, refresh
from envbuilder.environment.kinds import Environment, Folder
from envbuilder.environment.render.dockerfile import startup_files
from envbuilder.model.lock import Lock
from envbuilder.model.migrations import first_release_inventory_arguments
from envbuilder.sources import store
from envbuilder.workspace import Workspace

_SHOWN_FILES = 20


class InventoryEntry(msgspec.Struct, frozen=True):
    """One installed package as the probe found it, with the files that differ from the package's records."""

    kind: str  # `conda`, `python`, `local`, `from-conda` (a conda package's Python part) or `own` (ours)
    name: str
    version: str  # for a conda package, its file name
    checked: int
    missing: list[str]
    changed: list[str]


class Verification(msgspec.Struct, frozen=True):
    """The result of comparing an environment with a lock."""

    ok: bool
    packages: int
    files: int
    findings: tuple[Finding, ...]
    repaired: tuple[Finding, ...] = ()  # the differences that a repair has removed
    changed_packages: tuple[str, ...] = ()


def verify_environment(environment: Environment, lock: Lock, workspace: Workspace) -> Verification:
    """Compare the environment's packages and files with the lock."""
    inventory, folder = _take_inventory(environment, workspace), environment.local_folder
    findings = tuple(_differences(lock, environment, inventory))
    if folder and (moved := displacement(folder)):
        findings = (moved, *findings)
    packages = [package for package in inventory if package.kind not in ("from-conda", "own")]
    changed = tuple(package.name for package in packages if package.changed) if findings else ()
    files = sum(package.checked for package in packages)
    return Verification(not findings, len(packages), files, findings, changed_packages=changed)


def repair_environment(environment: Environment, lock: Lock, workspace: Workspace) -> Verification:
    """Install the lock again if the folder differs from it, and return a new comparison."""
    if not environment.local_folder:
        raise InputError(
            f"{environment.name} is an image, and only a folder install can be repaired.",
            environment.repair_advice,
        )
    try:
        before = verify_environment(environment, lock, workspace)
    except IncompatibleError as error:  # its Python does not run
        before = Verification(False, 0, 0, (error.finding,))
    folder = Folder(prefix := environment.local_folder.resolve(), lock)
    if before.ok:
        with store.locked(prefix):
            refresh(prefix, environment.lock, workspace.progress)
        return before
    set_aside = install_folder(lock, prefix, workspace, repair=True).findings
    after = verify_environment(folder, lock, workspace)
    if after.changed_packages:  # the damage came from the store
        discard_stored(lock, prefix, after.changed_packages)
        set_aside += install_folder(lock, prefix, workspace, repair=True).findings
        after = verify_environment(folder, lock, workspace)
    remember(folder)
    return msgspec.structs.replace(after, findings=after.findings + set_aside, repaired=before.findings)


def _take_inventory(environment: Environment, workspace: Workspace, *arguments: str) -> list[InventoryEntry]:
    starter = environment.starter(workspace)
    answer = starter.query_probe("inventory", starter.prefix, *arguments)
    inventory: list[InventoryEntry] | None
    try:
        inventory = msgspec.json.decode(answer.output, type=list[InventoryEntry] | None)
    except msgspec.DecodeError:
        raise IncompatibleError(
            "The environment is too damaged to list its own packages.",
            environment.repair_advice,
            cause="differs-from-lock",
            evidence=(answer.errors + answer.output).splitlines()[-5:],
        ) from None
    if inventory is None:  # the environment has no `modes` file
        return _take_inventory(environment, workspace, *first_release_inventory_arguments())
    if folder := environment.local_folder:
        _check_own_files(folder, next(package for package in inventory if package.kind == "own"))
    return inventory


def _check_own_files(prefix: Path, own: InventoryEntry) -> None:
    """Check the files that envbuilder wrote and no package records, such as `enter`. Add faults to `own`."""
    if not (prefix / ownership.MANIFEST).is_file():
        return
    roots, startup = ("envbuilder", *ownership.GENERATED), startup_files()
    for name, entry in manifest.read(prefix).items():
        is_own = name.partition("/")[0] in roots or name.rpartition("/")[2] in startup
        if not is_own or name in own.missing or name in own.changed:
            continue
        if not os.path.lexists(prefix / name):
            own.missing.append(name)
        elif not manifest.is_unchanged(prefix / name, entry):
            own.changed.append(name)


def _differences(lock: Lock, environment: Environment, inventory: list[InventoryEntry]) -> Iterator[Finding]:
    def finding(message: str, files: Sequence[str] = ()) -> Finding:
        return Finding("differs-from-lock", message, environment.repair_advice, tuple(files[:_SHOWN_FILES]))

    if environment.lock.stack != lock.stack:
        yield finding(
            "The environment is for another plan: its versions, target, variables or scripts differ."
        )
    yield from map(finding, _from_other_files(lock, environment.lock))
    wheels = lock.python_packages
    locked = {("conda", package.name): package.file for package in lock.conda}
    locked |= {("python", canonicalize_name(package.name)): package.version for package in wheels}
    from_git = {canonicalize_name(p.name) for p in wheels if p.origin and p.origin.git}
    replaced = {canonicalize_name(package.name) for package in inventory if package.kind == "python"}
    for package in inventory:
        if package.kind == "from-conda":  # uv skips a wheel if conda has installed the same release
            key = ("python", canonicalize_name(package.name))
            if key[1] not in replaced and _is_same_release(locked.get(key, ""), package.version):
                del locked[key]
            continue
        if package.kind == "own":
            for state, files in (("missing", package.missing), ("changed", package.changed)):
                if files:
                    yield finding(f"The environment's own links and scripts: {len(files)} {state}.", files)
            continue
        name = package.name if package.kind == "conda" else canonicalize_name(package.name)
        title, wanted = f"The {package.kind} package {name}", locked.pop((package.kind, name), None)
        if package.kind == "local" or name in from_git:  # the lock has its source code, but no version
            wanted = package.version
        if wanted is None:
            yield finding(f"{title} ({package.version}) is installed but not locked.")
        elif not _is_same_release(wanted, package.version):
            yield finding(f"{title} is {package.version}; the lock has {wanted}.")
        elif package.kind != "conda" or name not in replaced:
            if package.changed:
                yield finding(f"{title} has changed files: {len(package.changed)}.", package.changed)
            if missing := [path for path in package.missing if not _is_pruned(path, lock)]:
                yield finding(f"{title} has missing files: {len(missing)}.", missing)
    for (kind, name), wanted in locked.items():
        yield finding(f"The {kind} package {name} ({wanted}) is locked but not installed.")
    if (local := sum(package.kind == "local" for package in inventory)) != len(lock.local.packages):
        yield finding(f"Local packages: {local} installed, {len(lock.local.packages)} locked.")


def _from_other_files(lock: Lock, installed: Lock) -> Iterator[str]:
    """Yield a message for each package that has the locked version but came from a different file."""
    hashes = {(package.name, package.version): package.sha256 for package in installed.python_packages}
    for package in lock.python_packages:
        if hashes.get((package.name, package.version), package.sha256) != package.sha256:
            yield f"The python package {package.name} was installed from another file than the lock's."
    built_from = {local.path: local.sha256 for local in installed.local.packages}
    for local in lock.local.packages:
        if built_from and built_from.get(local.path) != local.sha256:
            yield f"The local package {local.path} was not built from the source code that the lock names."


def _is_same_release(locked: str, installed: str) -> bool:
    """Return whether two versions agree. A build's label, as in 2.1+cu121, may be in only one of them."""
    if "+" not in locked or "+" not in installed:
        locked, installed = locked.partition("+")[0], installed.partition("+")[0]
    return canonicalize_version(locked) == canonicalize_version(installed)


def _is_pruned(path: str, lock: Lock) -> bool:
    return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in lock.stack.prune)
