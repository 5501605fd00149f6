"""Take an environment's inventory, and name where it departs from a lock."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name, canonicalize_version

from envbuilder.core.archives import PROBE_IN_CONTAINER, probe_archive, probe_file
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.findings import Finding
from envbuilder.environment.install import manifest, ownership
from envbuilder.environment.render.dockerfile import startup_files
from envbuilder.model import layout
from envbuilder.model.environment import Folder, Image
from envbuilder.model.lock import Lock
from envbuilder.model.migrations import first_release_inventory_arguments

_SHOWN_FILES = 20


class InventoryEntry(msgspec.Struct, frozen=True):
    kind: str
    name: str
    version: str  # for a conda package, its file name
    checked: int
    missing: list[str]
    changed: list[str]


def take_inventory(environment: Image | Folder, *further_arguments: str) -> list[InventoryEntry]:
    prefix = environment.prefix if isinstance(environment, Folder) else layout.IMAGE_PREFIX
    python = (f"{prefix}/bin/python", "-I", "-B", "-S")
    arguments = ("inventory", str(prefix), *further_arguments)
    if isinstance(environment, Folder):
        with probe_file() as probe:
            try:
                result = subprocess.run([*python, probe, *arguments], capture_output=True, errors="replace")
                lines = (result.stderr + result.stdout).splitlines()
            except OSError as error:
                lines = [str(error)]
    else:
        from envbuilder.engine.container_spec import ContainerSpec
        from envbuilder.engine.containers import started

        command, files = (*python, PROBE_IN_CONTAINER, *arguments), {PROBE_IN_CONTAINER: probe_archive()}
        spec = ContainerSpec(image=environment.name, command=command, network="none", files=files)
        with started(spec) as container:
            lines = list(container.lines())
    try:
        inventory: list[InventoryEntry] | None = msgspec.json.decode(
            lines[-1] if lines else "", type=list[InventoryEntry] | None
        )
    except msgspec.DecodeError:
        raise IncompatibleError(
            "The environment is too damaged to list its own packages.",
            _remedy(environment),
            cause="differs-from-lock",
            evidence=lines[-5:],
        ) from None
    if inventory is None:  # the environment has no `modes` file
        return take_inventory(environment, *first_release_inventory_arguments())
    if isinstance(environment, Folder):
        _check_own_files(environment.prefix, next(package for package in inventory if package.kind == "own"))
    return inventory


def _check_own_files(prefix: Path, own: InventoryEntry) -> None:
    """Add the files that envbuilder wrote and no package records, such as `enter`, where they differ."""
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


def differences(
    lock: Lock, environment: Image | Folder, inventory: Sequence[InventoryEntry]
) -> Iterator[Finding]:
    def finding(message: str, files: Sequence[str] = ()) -> Finding:
        return Finding("differs-from-lock", message, _remedy(environment), tuple(files[:_SHOWN_FILES]))

    if environment.lock.stack != lock.stack:
        yield finding("It was built for another plan: its versions, target, variables or scripts differ.")
    yield from map(finding, _from_other_sources(lock, environment.lock))
    wheels = lock.python_packages
    locked = {("conda", package.name): package.file for package in lock.conda}
    locked |= {("python", canonicalize_name(package.name)): package.version for package in wheels}
    from_git = {canonicalize_name(p.name) for p in wheels if p.origin and p.origin.git}
    replaced = {canonicalize_name(package.name) for package in inventory if package.kind == "python"}
    for package in inventory:
        if package.kind == "from-conda":  # uv leaves a wheel out where conda has brought the same release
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
        if package.kind == "local" or name in from_git:  # the lock knows its sources, but not their version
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


def _from_other_sources(lock: Lock, installed: Lock) -> Iterator[str]:
    """Name the packages that were installed from other files than the lock's, which no version shows."""
    hashes = {
        (p.name, p.version): p.sha256 for p in (*installed.python.packages, *installed.project.packages)
    }
    for package in lock.python_packages:
        if hashes.get((package.name, package.version), package.sha256) != package.sha256:
            yield f"The python package {package.name} was installed from another file than the lock's."
    sources = {local.path: local.sha256 for local in installed.local.packages}
    for local in lock.local.packages:
        if sources and sources.get(local.path) != local.sha256:
            yield f"The local package {local.path} was not built from the sources that the lock names."


def _remedy(environment: Image | Folder) -> str:
    if isinstance(environment, Folder):
        return (
            f"Restore it from its lock: `envbuilder verify --repair {shlex.quote(str(environment.prefix))}`."
        )
    return "Build it again from the lock: `envbuilder build --locked --no-cache`."


def _is_same_release(locked: str, installed: str) -> bool:
    """Return whether two versions agree. A build's label, as in 2.1+cu121, may be in only one of them."""
    if "+" not in locked or "+" not in installed:
        locked, installed = locked.partition("+")[0], installed.partition("+")[0]
    return canonicalize_version(locked) == canonicalize_version(installed)


def _is_pruned(path: str, lock: Lock) -> bool:
    return any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in lock.stack.prune)
