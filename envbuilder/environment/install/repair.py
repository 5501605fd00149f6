"""Repair a folder in place, and remove damaged packages from the store."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.core.files import file_sha256, write_atomically, write_error
from envbuilder.core.progress import Progress
from envbuilder.environment.install import compiled, links, manifest, ownership
from envbuilder.environment.render.dockerfile import startup_files
from envbuilder.environment.render.steps import wheel_builds
from envbuilder.model.lock import LocalPackage, Lock
from envbuilder.sources import store


def refresh(prefix: Path, lock: Lock, progress: Progress) -> None:
    """Bring a folder that has the right lock up to date, with no need for the store or the network.

    A folder of release 0.1 is converted. A `chmod` in another folder may have changed the mode of a file
    that both share as a hard link, so the modes of those files are restored.
    """
    if not (prefix / ownership.MANIFEST).exists():
        if not os.access(prefix / "envbuilder", os.W_OK):
            progress.step(
                f"{prefix} is from an older envbuilder. You cannot write to it, so it is not updated"
            )
            return
        progress.step(f"Replacing the hard links in {prefix} by copies")
        try:
            _convert_first_release(prefix, lock)
        except OSError as error:
            raise write_error(prefix, error) from None
    for name, entry in manifest.read(prefix).items():
        if entry.shared_mode:
            with suppress(OSError):
                found = (prefix / name).lstat()
                if found.st_nlink > 1 and stat.S_ISREG(found.st_mode) and entry.shared_mode & ~found.st_mode:
                    (prefix / name).chmod(entry.shared_mode)


def _convert_first_release(prefix: Path, lock: Lock) -> None:
    """Replace hard links by copies, and add the start-up files. The user's edits are kept."""
    installed = manifest.read(prefix)
    for name, entry in installed.items():
        found = (path := prefix / name).lstat()
        if found.st_nlink > 1 and stat.S_ISREG(found.st_mode):
            if not links.is_large_binary(str(path)):
                links.unshare(path)
            elif entry.sha256:
                mode = 0o555 if found.st_mode & 0o111 else 0o444
                installed[name] = manifest.Entry(entry.sha256, shared_mode=mode)
    for file, text in startup_files().items():
        name = f"{ownership.site_packages(lock)}/{file}"
        write_atomically(prefix / name, text)
        (prefix / name).chmod(0o644)
        installed[name] = manifest.Entry(file_sha256(prefix / name))
    store.record_use(prefix, (p.sha256 for p in (lock.installer, *lock.conda, *lock.python_packages)))
    manifest.write(prefix, installed)  # written last, so that an interrupted conversion is repeated


def discard_stored(lock: Lock, prefix: Path, names: Collection[str]) -> None:
    """Remove the unpacked copies of these packages from the store, so that the next install unpacks them."""
    wanted = set(map(canonicalize_name, names))
    keys = [p.sha256 for p in (*lock.conda, *lock.python_packages) if canonicalize_name(p.name) in wanted]
    for build in wheel_builds(lock):
        is_wanted = isinstance(build.package, LocalPackage) or canonicalize_name(build.package.name) in wanted
        if is_wanted and (tree := compiled.find_wheel(lock, build, prefix)):
            keys.append(file_sha256(compiled.wheel_in(tree)))
    for key in keys:
        store.discard_tree("unpacked", key)
