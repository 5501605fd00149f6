"""Bring a folder that holds the right lock up to date in place, without the store or the network."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from envbuilder.core.files import file_sha256, write_atomically, write_error
from envbuilder.core.progress import Progress
from envbuilder.environment.install import links, manifest, ownership
from envbuilder.model.lock import Lock
from envbuilder.sources import store


def refresh(prefix: Path, lock: Lock, progress: Progress) -> None:
    """Convert a folder of release 0.1, and undo a `chmod` that reached it through another folder."""
    if not (prefix / ownership.MANIFEST).exists():
        if not os.access(prefix / "envbuilder", os.W_OK):
            progress.step(
                f"{prefix} is from an older envbuilder, and is left so because you cannot write to it"
            )
            return
        progress.step(f"Giving {prefix} its own copies of the files that it shares")
        try:
            _convert(prefix, lock)
        except OSError as error:
            raise write_error(prefix, error) from None
    for name, entry in manifest.read(prefix).items():
        if entry.shared_mode:
            with suppress(OSError):
                found = (prefix / name).lstat()
                if found.st_nlink > 1 and stat.S_ISREG(found.st_mode) and entry.shared_mode & ~found.st_mode:
                    (prefix / name).chmod(entry.shared_mode)


def _convert(prefix: Path, lock: Lock) -> None:
    """Replace hard links by copies, and add the start-up files. The user's edits stay where they are."""
    from envbuilder.environment.render.dockerfile import startup_files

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
        name = f"lib/python{lock.stack.python.major}.{lock.stack.python.minor}/site-packages/{file}"
        write_atomically(prefix / name, text)
        (prefix / name).chmod(0o644)
        installed[name] = manifest.Entry(file_sha256(prefix / name))
    packages = (lock.installer, *lock.conda, *lock.python.packages, *lock.project.packages)
    store.note_user(prefix, (package.sha256 for package in packages))
    manifest.write(prefix, installed)  # last, so that a conversion which was killed is done again
