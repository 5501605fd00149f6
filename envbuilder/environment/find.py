"""Find the environment that a command is to use, and remember where each lock was built.

The engine is asked only when the answer is not a folder, so a folder install needs no Docker.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import tee
from pathlib import Path

import msgspec

from envbuilder.core.errors import IncompatibleError, InputError, UnavailableError, at_most_one
from envbuilder.core.files import read_text, write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder, lock_path, project_root, settings_path, user_path
from envbuilder.engine.image_names import is_image_name
from envbuilder.environment.kinds import Environment, Folder, Image
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.model.lockfile import read_lock
from envbuilder.model.migrations import format_1_digests
from envbuilder.workspace import Workspace

_LAST = "last"


class _Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a lock was last built. The image or the folder may have been deleted since."""

    image: str | None = None
    prefix: bytes | None = None  # bytes, because a path need not be valid text

    def installed_prefix(self) -> Path | None:
        """Return the recorded folder, if an environment is still installed there."""
        prefix = None if self.prefix is None else Path(os.fsdecode(self.prefix))
        return prefix if prefix and _is_folder_install(prefix) else None


def choose_environment(
    name: str | os.PathLike[str] | None,
    workspace: Workspace,
    *,
    prefix: str | os.PathLike[str] | None = None,
    allow_moved: bool = False,
) -> Environment:
    """Return the first that applies: the folder `prefix`, the image or folder `name`, or the project's.

    Outside any project, return the environment that was built last.
    """
    at_most_one({"--image": name, "--prefix": prefix})
    if prefix:
        return _open_folder(user_path(prefix), allow_moved=allow_moved)
    if name is not None:
        if os.fspath(name).startswith(("/", ".", "~")) or _is_folder_install(Path(name)):
            return _open_folder(user_path(name), allow_moved=allow_moved)
        return open_image(os.fspath(name), workspace)
    if os.path.lexists(lock_path()):
        return _environment_of(workspace.lock or read_lock(lock_path()), workspace)  # a broken link raises
    if os.path.lexists(settings_path()):
        raise InputError(
            f"The project in {project_root()} has no lock, so it has not been built.",
            "Run `envbuilder build`, or name an existing image or folder.",
            cause="not-built",
        )
    last = _last_built(workspace)
    title = f"{last.name} ({last.lock.stack.framework} {last.lock.stack.version})"
    workspace.progress.step(f"There is no project here. Using {title}, which was built last.")
    return last


def open_image(name: str, workspace: Workspace) -> Image:
    """Return the engine's image of this name, with the lock that is stored in it."""
    from envbuilder.engine.images import lock_in_image  # imports the Docker SDK

    if not is_image_name(name):
        raise InputError(f"{name!r} is not the name of an image.", "`docker images` lists the names.")
    return Image(name, lock_in_image(workspace.engine, name))


def remember(environment: Environment) -> None:
    """Record the environment as that of its lock, and as the last one built in this project and anywhere."""
    folder = environment.local_folder
    record = _Record(prefix=os.fsencode(folder.absolute())) if folder else _Record(image=environment.name)
    with suppress(UnavailableError):  # a read-only cache must not fail a build that is done
        for key in (lock_digest(environment.lock), _LAST, _project_key()):
            write_atomically(_record_path(key), msgspec.msgpack.encode(record))


def prefix_built_here() -> str | None:
    """Return the folder that the project's last build installed into, if it is still there."""
    prefix = _read_record(_project_key()).installed_prefix()
    return str(prefix) if prefix else None


def displacement(prefix: Path) -> Finding | None:
    """Return a finding if a folder install was copied or moved. Its `enter` script names the first path."""
    try:
        match = re.search(rb"(?m)^export ENVBUILDER_PREFIX=(.+)$", (prefix / layout.ENTER).read_bytes())
    except OSError:
        return None
    if not match or ((original := Path(os.fsdecode(match[1]))).exists() and original.samefile(prefix)):
        return None
    return Finding(
        "differs-from-lock",
        f"{prefix} was copied or moved from {original}, and its programs still use that path.",
        f"Install it again where it is: `envbuilder verify --repair {shlex.quote(str(prefix.absolute()))}`.",
    )


def _open_folder(prefix: Path, *, allow_moved: bool = False) -> Folder:
    if not _is_folder_install(prefix):
        from envbuilder.environment.install.ownership import WORK  # `run` does not load the installer

        if os.path.isdir(prefix / WORK):  # noqa: PTH112 (Path.is_dir raises on a long name)
            raise InputError(
                f"The install in {prefix} has not finished.",
                f"If it is no longer running, run `envbuilder build --prefix {shlex.quote(str(prefix))}`.",
            )
        raise InputError(
            f"{prefix} is not a folder that envbuilder installed: it has no {layout.LOCK}.",
            "Check the path, or install there with `envbuilder build --prefix DIR`.",
        )
    if not allow_moved and (finding := displacement(prefix)):
        raise IncompatibleError(finding.message, finding.fix, cause=finding.cause)
    return Folder(prefix.absolute(), read_lock(prefix / layout.LOCK))


def _environment_of(lock: Lock, workspace: Workspace) -> Environment:
    """Return the folder that was last built from the project's lock, or else the lock's image."""
    present = lock_digest(lock)
    for_folders, for_images = tee(_digests(lock, present))
    for record in map(_read_record, for_folders):
        if (prefix := record.installed_prefix()) and lock_digest(_open_folder(prefix).lock) == present:
            return Folder(prefix.absolute(), lock)
        if record.image:  # it is newer than any folder that an older digest names
            break
    for digest in for_images:
        if name := _newest_image(f"{layout.LOCK_LABEL}={digest}", _read_record(digest), workspace):
            return Image(name, lock)
    fix = "Run `envbuilder build --locked`, with `--prefix DIR` for a folder. Or name an image or a folder."
    if lock.machine != os.uname().machine:
        fix += f" The lock is for {lock.platform.title}, so on this host it needs emulation."
    raise InputError(
        f"{lock_path()} ({lock.stack.framework} {lock.stack.version}) has not been built here.",
        fix,
        cause="not-built",
    )


def _digests(lock: Lock, present: str) -> Iterator[str]:
    """Yield the lock's digest and then, only if the caller asks for more, those of the first release.

    The old digests apply to format 2 as well, since a lock can be rewritten while its packages stay the same.
    """
    yield present
    yield from format_1_digests(lock, read_text(lock_path(), "lock file"))


def _last_built(workspace: Workspace) -> Environment:
    record = _read_record(_LAST)
    if prefix := record.installed_prefix():
        return _open_folder(prefix)
    if name := _newest_image(layout.LOCK_LABEL, record, workspace):
        return open_image(name, workspace)
    raise InputError(
        "No environment has been built yet.",
        "Build one with `envbuilder build --framework NAME`.",
        cause="not-built",
    )


def _newest_image(label: str, record: _Record, workspace: Workspace) -> str | None:
    from envbuilder.engine.images import newest_image  # imports the Docker SDK

    return newest_image(workspace.engine, label, preferred=record.image)


def _is_folder_install(prefix: Path) -> bool:
    return os.path.isfile(prefix / layout.LOCK)  # noqa: PTH113 (Path.is_file raises on a long name)


def _project_key() -> str:
    return f"in-{sha256(bytes(project_root())).hexdigest()}"


def _record_path(key: str) -> Path:
    return cache_folder("built") / f"{key}.msgpack"


def _read_record(key: str) -> _Record:
    try:
        return msgspec.msgpack.decode(_record_path(key).read_bytes(), type=_Record)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return _Record()
