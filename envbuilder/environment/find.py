"""Which environment a command means. The engine is asked only when the answer is not a folder."""

import os
import re
import shlex
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from envbuilder.core.errors import IncompatibleError, InputError, UnavailableError
from envbuilder.core.files import read_text, write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder, lock_path, project_root, settings_path, user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.model import layout
from envbuilder.model.environment import Folder, Image
from envbuilder.model.lock import lock_digest
from envbuilder.model.lockfile import parse_lock, read_lock
from envbuilder.model.migrations import format_1_digests

_LAST = "last"


class _Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a lock was last built. What it names is checked before use."""

    image: str | None = None
    prefix: bytes | None = None  # a path need not be valid text


def remember(environment: Image | Folder) -> None:
    """Make this the environment of its lock, and the last one built, here and anywhere."""
    if isinstance(environment, Image):
        record = _Record(image=environment.name)
    else:
        record = _Record(prefix=os.fsencode(environment.prefix.absolute()))
    with suppress(UnavailableError):  # a read-only cache must not fail a build that is done
        for key in (lock_digest(environment.lock), _LAST, _key_of_here()):
            write_atomically(_record_path(key), msgspec.msgpack.encode(record))


def prefix_built_here() -> str | None:
    """Return the folder that the project's last build installed into, if it is still there."""
    prefix = _recall(_key_of_here()).prefix
    return os.fsdecode(prefix) if prefix and _holds_install(Path(os.fsdecode(prefix))) else None


def choose_environment(
    argument: str | None, *, displaced_ok: bool = False, progress: Progress = SILENT
) -> Image | Folder:
    """Return the named image or folder, or else the project's. With no project, take the last one built."""
    if argument is None:
        if os.path.lexists(lock_path()):
            return _environment_of_lock_file()
        if os.path.lexists(settings_path()):
            raise InputError(
                f"The project in {project_root()} has no lock, so it has not been built.",
                "Run `envbuilder build`, or name what was built.",
                cause="not-built",
            )
        last = _last_built()
        name, stack = last.name if isinstance(last, Image) else last.prefix, last.lock.stack
        title = f"{name} ({stack.framework} {stack.version})"
        progress.step(f"There is no project here. Using {title}, which was built last.")
        return last
    if argument.startswith(("/", ".", "~")) or _holds_install(Path(argument)):
        return open_folder(user_path(argument), displaced_ok=displaced_ok)
    from envbuilder.engine.find_image import named_image

    return named_image(argument)


def open_folder(prefix: Path, *, displaced_ok: bool = False) -> Folder:
    if not _holds_install(prefix):
        from envbuilder.environment.install.ownership import WORK

        if os.path.isdir(prefix / WORK):  # noqa: PTH112 (Path.is_dir raises on a long name)
            raise InputError(
                f"The install in {prefix} has not finished.",
                f"If it is no longer running, run `envbuilder build --prefix {shlex.quote(str(prefix))}`.",
            )
        raise InputError(
            f"{prefix} is not a folder that envbuilder installed: it has no {layout.LOCK}.",
            "Check the path, or install there with `envbuilder build --prefix DIR`.",
        )
    if not displaced_ok and (finding := displacement(prefix)):
        raise IncompatibleError(finding.message, finding.fix, cause=finding.cause)
    return Folder(prefix.absolute(), read_lock(prefix / layout.LOCK))


def displacement(prefix: Path) -> Finding | None:
    """Return a finding if the folder is a copy, or has been moved."""
    original = _installed_at(prefix)
    if original is None or (original.exists() and original.samefile(prefix)):
        return None
    return Finding(
        "differs-from-lock",
        f"{prefix} was copied or moved from {original}, and its programs still lead there.",
        f"Install it again where it is: `envbuilder verify --repair {shlex.quote(str(prefix.absolute()))}`.",
    )


def _installed_at(prefix: Path) -> Path | None:
    """Return the path that a folder's environment was installed at, or None if `enter` no longer says."""
    with suppress(OSError):
        if match := re.search(rb"(?m)^export ENVBUILDER_PREFIX=(.+)$", (prefix / layout.ENTER).read_bytes()):
            return Path(os.fsdecode(match[1]))
    return None


def _environment_of_lock_file() -> Image | Folder:
    text = read_text(lock_path(), "lock file")
    lock = parse_lock(text, str(lock_path()))
    digests = [lock_digest(lock), *format_1_digests(lock, text)]
    records = list(map(_recall, digests))
    for record in records:
        folder = _recorded_folder(record)
        if folder and lock_digest(folder.lock) == digests[0]:
            return Folder(folder.prefix, lock)
        if record.image:  # built since any folder that an older digest names
            break
    from envbuilder.engine.find_image import newest_image

    for digest, record in zip(digests, records, strict=True):
        if name := newest_image(f"{layout.LOCK_LABEL}={digest}", preferred=record.image):
            return Image(name, lock)
    fix = "Run `envbuilder build --locked`, with `--prefix DIR` for a folder, or name what was built."
    if lock.machine != os.uname().machine:
        fix += f" It is for {lock.platform.title}, so on this host it needs emulation."
    raise InputError(
        f"{lock_path()} ({lock.stack.framework} {lock.stack.version}) has not been built here.",
        fix,
        cause="not-built",
    )


def _last_built() -> Image | Folder:
    record = _recall(_LAST)
    if folder := _recorded_folder(record):
        return folder
    from envbuilder.engine.find_image import named_image, newest_image

    if name := newest_image(layout.LOCK_LABEL, preferred=record.image):
        return named_image(name)
    raise InputError(
        "No environment has been built yet.",
        "Build one with `envbuilder build --framework NAME`.",
        cause="not-built",
    )


def _holds_install(prefix: Path) -> bool:
    return os.path.isfile(prefix / layout.LOCK)  # noqa: PTH113 (Path.is_file raises on a long name)


def _recorded_folder(record: _Record) -> Folder | None:
    if record.prefix is None:
        return None
    prefix = Path(os.fsdecode(record.prefix))
    return open_folder(prefix) if _holds_install(prefix) else None


def _key_of_here() -> str:
    return f"in-{sha256(bytes(project_root())).hexdigest()}"


def _record_path(key: str) -> Path:
    return cache_folder("built") / f"{key}.msgpack"


def _recall(key: str) -> _Record:
    try:
        return msgspec.msgpack.decode(_record_path(key).read_bytes(), type=_Record)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return _Record()
