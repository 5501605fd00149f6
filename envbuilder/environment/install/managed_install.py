"""Install a managed environment: from the nearest finished one if possible, or else from the store."""

import fcntl
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.core.files import file_sha256, write_atomically
from envbuilder.core.progress import Background
from envbuilder.environment.install import difference, listing, managed_cache, manifest, ownership
from envbuilder.environment.install.difference import Index, Part
from envbuilder.environment.install.folder_steps import ManagedInstaller
from envbuilder.environment.install.gpu_code import (
    FileScan,
    check_links,
    judge_gpu_code,
    scan_files,
    whole_scan,
)
from envbuilder.environment.install.host import PLAIN_PATH, check_host_runs
from envbuilder.environment.install.links import LARGE_BYTES
from envbuilder.environment.install.listing import Listing
from envbuilder.environment.render.dockerfile import startup_files
from envbuilder.environment.render.steps import WheelBuild
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import format_lock
from envbuilder.sources import store
from envbuilder.workspace import Workspace

# pip and uv print this instead of changing the environment (PEP 668).
_EXTERNALLY_MANAGED = """[externally-managed]
Error=This environment is made from envbuilder.lock, and is never changed.
 To add a package to the project, run `envbuilder add NAME`.
"""


class _Contents(msgspec.Struct):
    """All that is known about an environment's files. It is saved as NAME.files."""

    listing: Listing
    scans: dict[str, FileScan]
    link_check: bytes  # from `check_links`, as JSON
    distributions: set[str]  # those that were ever installed, from `difference.distributions_in`
    removed: set[str]  # the files that a package has recorded, but that a later step has removed


class _NotEqual(Exception):
    """The environment that is being made from another might differ from an install from the store."""


def install_managed(lock: Lock, prefix: Path, workspace: Workspace, *, from_store: bool) -> None:
    """Install the lock and check its GPU code, unless another command does so first."""
    if not re.fullmatch(PLAIN_PATH, str(prefix)):
        raise InputError(
            f"The folder {str(prefix.parent)!r} has characters that compilers do not accept in a path.",
            "Set ENVBUILDER_CACHE_DIR to a folder whose whole path has only letters, digits and . _ + -",
        )
    check_host_runs(lock)
    with (
        suppress(BlockingIOError),
        store.locked(prefix.with_suffix(".install"), fcntl.LOCK_EX | fcntl.LOCK_NB),
    ):
        _install_alone(lock, prefix, workspace, from_store)
        return
    workspace.progress.step("Waiting for another command that is installing this environment")
    with store.locked(prefix.with_suffix(".install")):
        _install_alone(lock, prefix, workspace, from_store)


def _install_alone(lock: Lock, prefix: Path, workspace: Workspace, from_store: bool) -> None:
    if managed_cache.is_finished(prefix):
        return
    base, parts, made = difference.base_of(lock), difference.parts_of(lock), None
    with store.in_use():
        _remove_abandoned(prefix)
        try:
            if not from_store and (found := difference.nearest(prefix, base, parts)):
                with suppress(_NotEqual), managed_cache.marked(found[0], fcntl.LOCK_SH):
                    made = _from_environment(lock, prefix, *found, parts, workspace)
            contents, records = made or _from_store(lock, prefix, parts, workspace, rescan=from_store)
            _check_gpu_code(lock, prefix, contents, workspace)
            listing.make_folders_read_only(prefix, contents.listing)
            write_atomically(prefix.with_suffix(".files"), msgspec.msgpack.encode(contents))
            write_atomically(prefix.with_suffix(".index"), msgspec.msgpack.encode(Index(base, records)))
        except BaseException:
            with suppress(OSError):  # the next install tries again
                managed_cache.discard(prefix)
            raise


def _remove_abandoned(prefix: Path) -> None:
    """Remove the folders of installs that were killed."""
    managed_cache.discard(prefix)
    for other in managed_cache.all_prefixes():
        if not other.with_suffix(".index").exists():
            with suppress(OSError), managed_cache.marked(other, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if not managed_cache.is_finished(other):
                    managed_cache.discard(other)


def _from_store(
    lock: Lock, prefix: Path, parts: Mapping[str, Part], workspace: Workspace, *, rescan: bool
) -> tuple[_Contents, dict[str, str | None]]:
    """Run all install steps. Return the contents, and the parts as `Index` has them."""
    managed_cache.discard(prefix)
    workspace.progress.step(f"Installing the environment in {prefix}")
    installer = ManagedInstaller(lock, prefix, workspace)
    with installer.log:
        installer.download(check_local_packages=True)
        installer.run()
    ownership.move(prefix / ownership.WORK / "envbuilder", prefix / "envbuilder")
    shutil.rmtree(prefix / ownership.WORK)
    (prefix / ownership.site_packages(lock)).with_name("EXTERNALLY-MANAGED").write_text(_EXTERNALLY_MANAGED)

    records = {name: set(record["files"]) for name, record in ownership.conda_records(prefix).items()}
    for info in ownership.distributions(prefix):
        if (record := f"{info.relative_to(prefix)}/RECORD") in installer.records.values():
            records[record] = ownership.files_of(info, prefix)
    folders, names = listing.list_tree(prefix)
    records[ownership.MANIFEST] = _write_manifest(prefix, names)
    files, mtime = Listing(folders), store.unique_time()
    files.add(prefix, {*names, ownership.MANIFEST} - {layout.LOCK}, installer.compiled_files, mtime)
    files.add_records(records)
    _write_own_files(lock, prefix, files)

    recorded, independent = set().union(*records.values()), difference.independent(records)
    scans = _scan(prefix, files, None if rescan else _newest_relative(prefix))
    link_check = msgspec.json.encode(check_links(prefix, scans))
    contents = _Contents(
        files, scans, link_check, difference.distributions_in(recorded), recorded - set(names)
    )
    found = {key: installer.record_of(part) for key, part in parts.items()}
    return contents, {key: record if record in independent else None for key, record in found.items()}


def _from_environment(
    lock: Lock, prefix: Path, source: Path, index: Index, parts: Mapping[str, Part], workspace: Workspace
) -> tuple[_Contents, dict[str, str | None]]:
    """Share the files of the environment `source`, and apply the difference. Return as `_from_store` does."""
    if not (contents := _read_contents(source)):
        raise _NotEqual
    added = {key: part for key, part in parts.items() if key not in index.parts}
    dropped = [record for key, record in index.parts.items() if record and key not in parts]
    gone = {name for record in dropped for name in ownership.files_of((source / record).parent, source)}
    files, mtime = contents.listing.without(gone), store.unique_time()
    contents.distributions -= difference.distributions_in(gone)

    workspace.progress.step(f"Updating the environment: {len(added)} to add, {len(dropped)} to remove")
    compiles = any(isinstance(part, WheelBuild) for part in added.values())
    installer = ManagedInstaller(
        lock, prefix, workspace, None if compiles else Background(workspace.progress)
    )
    with installer.log:
        try:
            with listing.sharing(source, prefix, files, installer.prepare_parts(), mtime):
                installer.download_parts(list(added.values()))
        except listing.Damaged as error:
            workspace.progress.step(f"{error} has been changed, so its environment is not used")
            raise _NotEqual from None
        installer.install_parts(list(added.values()))
    shutil.rmtree(prefix / ownership.WORK)

    new = {key: installer.record_of(part) for key, part in added.items()}
    records = {r: ownership.files_of((prefix / r).parent, prefix) for r in new.values() if r}
    names = set[str]().union(*records.values())
    distributions = difference.distributions_in(names)
    if (
        len(difference.independent(records)) < len(added)
        or any(name in files.files or name in files.links or name in contents.removed for name in names)
        or distributions & contents.distributions
    ):
        raise _NotEqual
    files.add(prefix, names, installer.compiled_files, mtime)
    files.add_records(records)
    _write_own_files(lock, prefix, files)

    lost = [contents.scans.pop(name) for name in gone & contents.scans.keys()]
    contents.scans |= (new_scans := scan_files(prefix, names, files.links))
    if any(scan.names for scan in (*lost, *new_scans.values())):
        contents.link_check = msgspec.json.encode(check_links(prefix, contents.scans))
    else:
        contents.link_check = contents.link_check.replace(bytes(source), bytes(prefix))
    contents.listing, contents.distributions = files, contents.distributions | distributions
    return contents, {key: record for key, record in index.parts.items() if key in parts} | new


def _read_contents(prefix: Path) -> _Contents | None:
    try:
        return msgspec.msgpack.decode(prefix.with_suffix(".files").read_bytes(), type=_Contents)
    except (OSError, msgspec.DecodeError):
        return None


def _newest_relative(prefix: Path) -> _Contents | None:
    """Return the contents of the environment with the same framework that was made last."""
    return next(filter(None, (_read_contents(other) for other, _ in difference.relatives(prefix))), None)


def _scan(prefix: Path, files: Listing, other: _Contents | None) -> dict[str, FileScan]:
    """Scan the files, apart from those that were scanned in the other environment."""
    same, known = (files.same_as(other.listing), other.scans) if other else (set[str](), {})
    same -= {name for name, scan in known.items() if scan.is_through_link}  # the link's file may differ
    new = (name for name in (*files.files, *files.links) if name not in same)
    return {name: known[name] for name in known.keys() & same} | scan_files(prefix, new, files.links)


def _write_manifest(prefix: Path, names: Iterable[str]) -> set[str]:
    """Write the manifest of the files that no package records, for `verify`. Return their names."""
    roots, startup = tuple(f"{root}/" for root in ("envbuilder", *ownership.GENERATED)), startup_files()
    entries = {}
    for name in sorted(
        name for name in names if name.startswith(roots) or name.rpartition("/")[2] in startup
    ):
        if name in manifest.BOOKKEEPING or (path := prefix / name).is_symlink():
            continue  # the file `modes` lists the links
        found = path.stat()
        if found.st_size < LARGE_BYTES or found.st_nlink == 1:
            entries[name] = manifest.Entry(file_sha256(path))
        else:
            entries[name] = manifest.Entry(size=found.st_size, mtime_ns=found.st_mtime_ns)
    manifest.write(prefix, entries)
    return set(entries)


def _write_own_files(lock: Lock, prefix: Path, files: Listing) -> None:
    """Write the two files that differ for each lock. They are not listed, so they are never shared."""
    for name, content in ((layout.LOCK, format_lock(lock).encode()), (layout.MODES, files.modes())):
        (prefix / name).write_bytes(content)
        (prefix / name).chmod(0o444)


def _check_gpu_code(lock: Lock, prefix: Path, contents: _Contents, workspace: Workspace) -> None:
    scan = whole_scan(prefix, contents.scans, msgspec.json.decode(contents.link_check))
    findings, _ = judge_gpu_code(lock, scan)
    if errors := [finding for finding in findings if finding.severity == "error"]:
        evidence = [*errors[0].evidence, *(finding.message for finding in errors[1:])]
        raise IncompatibleError(errors[0].message, errors[0].fix, cause=errors[0].cause, evidence=evidence)
    workspace.progress.warn(findings)
