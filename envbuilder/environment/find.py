"""Find the environment that a command is to use, and remember where each lock was built.

The engine is asked only when the answer is not a folder, so a folder install needs no Docker.
Nothing is installed here; ready.py does that for `run` and `smoke`.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from envbuilder.core.errors import (
    EnvbuilderError,
    IncompatibleError,
    InputError,
    UnavailableError,
    at_most_one,
)
from envbuilder.core.files import read_text, write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import LOCK_NAME, cache_folder, lock_path, project_root, settings_path, user_path
from envbuilder.engine.address import engine_address, no_engine_error, socket_path
from envbuilder.engine.image_names import is_image_name
from envbuilder.environment.install.managed import find_managed, is_managed
from envbuilder.environment.kinds import Environment, Folder, Image, Managed
from envbuilder.model import layout
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.model.lockfile import read_lock
from envbuilder.model.migrations import format_1_digests
from envbuilder.model.request import Request
from envbuilder.project.settings import read_settings
from envbuilder.workspace import Workspace

_LAST = "last"


class _Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a lock was last built. The image or the folder may have been deleted since."""

    image: str | None = None
    prefix: bytes | None = None  # bytes, because a path need not be valid text
    project: bytes | None = None  # the folder of the project that built it; earlier releases recorded none
    settings: str | None = None  # the digest of the lock's request and of envbuilder.toml's at that time

    def installed_prefix(self) -> Path | None:
        """Return the recorded folder, if an environment is still installed there."""
        prefix = None if self.prefix is None else Path(os.fsdecode(self.prefix))
        return prefix if prefix and _is_folder_install(prefix) else None

    def other_project(self) -> Path | None:
        """Return the recorded project, unless it is the current one, or was moved or deleted."""
        project = None if self.project is None else Path(os.fsdecode(self.project))
        exists = project and os.path.lexists(project / LOCK_NAME)
        return project if exists and project != project_root() else None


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
    if has_project():
        raise InputError(
            f"The project in {project_root()} has no lock, so it has not been built.",
            "Run `envbuilder build`, or name an existing image or folder.",
            cause="not-built",
        )
    last = _last_built(workspace)
    title = f"{last.name} ({last.lock.stack.framework} {last.lock.stack.version})"
    workspace.progress.step(f"There is no project here. Using {title}, which was built last.")
    return last


def has_project() -> bool:
    """Return whether the current folder belongs to a project."""
    return os.path.lexists(lock_path()) or os.path.lexists(settings_path())


def folder_built_from(lock: Lock) -> Folder | None:
    """Return the folder that `build --prefix` installed this lock into, unless another project built it."""
    present, own = lock_digest(lock), _read_record(_project_key())

    def has_lock(prefix: Path) -> bool:
        return lock_digest(_open_folder(prefix).lock) == present

    if (prefix := own.installed_prefix()) and has_lock(prefix):
        return Folder(prefix, lock)
    for record in map(_read_record, _digests(lock, present)):
        prefix = None if record.other_project() else record.installed_prefix()
        if prefix and not _other_owner(prefix) and has_lock(prefix):
            return Folder(prefix, lock)
        if record.image:  # it is newer than any folder that an older digest names
            break
    return None


def image_built_from(lock: Lock, workspace: Workspace, *, needs_engine: bool) -> Image | None:
    """Return the lock's image. A missing engine is an error with `needs_engine`, or if an image was built."""
    for digest in _digests(lock, lock_digest(lock)):
        record = _read_record(digest)
        if not (needs_engine or record.image) and engine_fault(workspace):
            continue
        if name := _newest_image(f"{layout.LOCK_LABEL}={digest}", record, workspace):
            return Image(name, lock)
    return None


def engine_fault(workspace: Workspace) -> Finding | None:
    """Return why the engine cannot be used, or None if it answers."""
    address = engine_address()
    try:
        if path := socket_path(address):
            Path(path).stat()  # with no socket, the Docker SDK need not be imported
        return workspace.engine_fault
    except OSError as error:
        return no_engine_error(address, error).finding


def folder_to_update() -> Path | None:
    """Return the folder of the project's last build, unless that was an image or the user has deleted it."""
    if (name := _read_record(_project_key()).prefix) is None:
        return None
    if not (prefix := Path(os.fsdecode(name))).parent.is_dir():
        raise UnavailableError(
            f"This project was last built into {prefix}, and {prefix.parent} is not there now.",
            f"Mount that disk, or run `envbuilder build` again. To use a managed environment instead, create "
            f"{prefix.parent} and leave it empty.",
            cause="not-built",
        )
    return prefix if prefix.is_dir() else None


def check_folder_is_ours(prefix: Path) -> None:
    """Raise if another project has built into the folder since this project did."""
    if owner := _other_owner(prefix):
        raise InputError(
            f"{prefix} now has the environment of {owner}.",
            "Give this project a folder of its own: `envbuilder build --prefix DIR`.",
            cause="not-built",
        )


def was_built_with_these_settings(lock: Lock, saved: Request) -> bool:
    """Return whether `build` made the lock while envbuilder.toml had this request."""
    record = _read_record(_project_key())
    if record.project is None and record != _Record():  # the record is of an earlier release
        return settings_path().stat().st_mtime <= _record_path(_project_key()).stat().st_mtime
    return record.settings == _settings_digest(lock, saved)


def open_image(name: str, workspace: Workspace) -> Image:
    """Return the engine's image of this name, with the lock that is stored in it."""
    from envbuilder.engine.images import lock_in_image  # imports the Docker SDK

    if not is_image_name(name):
        raise InputError(f"{name!r} is not the name of an image.", "`docker images` lists the names.")
    return Image(name, lock_in_image(workspace.engine, name))


def remember(environment: Environment) -> None:
    """Record the environment as that of its lock, and as the last one built in this project and anywhere."""
    folder = environment.local_folder
    try:
        settings = read_settings()
    except EnvbuilderError:  # `verify --repair` does not need the project's settings
        settings = None
    record = _Record(
        image=None if folder else environment.name,
        prefix=os.fsencode(folder.absolute()) if folder else None,
        project=bytes(project_root()),
        settings=_settings_digest(environment.lock, settings.request) if settings else None,
    )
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
        raise IncompatibleError.from_finding(finding)
    return (Managed if is_managed(prefix) else Folder)(prefix.absolute(), read_lock(prefix / layout.LOCK))


def _environment_of(lock: Lock, workspace: Workspace) -> Environment:
    """Return the folder or the image that was built from the project's lock, or else its managed one."""
    prefix = None if prefix_built_here() else find_managed(lock)
    if built := folder_built_from(lock) or image_built_from(lock, workspace, needs_engine=not prefix):
        return built
    if prefix:
        return Managed(prefix, lock)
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
    if not find_managed(lock):  # which is installed only if that release has left nothing
        yield from format_1_digests(lock, read_text(lock_path(), "lock file"))


def _other_owner(prefix: Path) -> str | None:
    """Name the project that last built into the folder, unless it is this one or no longer exists."""
    paths = sorted(cache_folder("built").glob("in-*.msgpack"), key=os.path.getmtime, reverse=True)
    for key in (path.stem for path in paths):
        if (record := _read_record(key)).prefix == bytes(prefix):
            if key == _project_key():
                return None
            if record.project is None:
                return "another project"
            if project := record.other_project():
                return f"the project in {project}"
    return None


def _settings_digest(lock: Lock, saved: Request) -> str:
    return sha256(msgspec.msgpack.encode([lock.request, saved])).hexdigest()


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
    from envbuilder.engine.client import ask_for_info  # imports the Docker SDK
    from envbuilder.engine.images import newest_image

    ask_for_info(workspace.engine)  # a container will probably be started next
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
