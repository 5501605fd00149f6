"""Read users' text files, write files atomically, and turn the system's errors into envbuilder's."""

import errno
import hashlib
import json
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from envbuilder.core.errors import EnvbuilderError, InputError, UnavailableError

MAX_FILE_BYTES = 8 * 2**20

# The system's messages for a full disk, which may be wrapped over lines, and then those of tar and curl.
_DISK_FULL = (
    r"no\W+space\W+left\W+on\W+device|disk\W+quota\W+exceeded"
    r"|wrote only \d+ of \d+ bytes|failed writing received data"
)


def read_text(path: Path, kind: str) -> str:
    """Return a small file's text with Unix line ends. `-` is standard input; `kind` names it in errors."""
    try:
        if str(path) == "-":
            data = standard_input().read(MAX_FILE_BYTES + 1)
        else:
            with path.open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(
            f"The {kind} {path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.",
            "Check that this is the right file.",
        )
    text = data.decode(text_encoding(data), errors="replace")
    if "\0" in text:
        raise InputError(f"The {kind} {path} is binary, not text.", "Check that this is the right file.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def text_encoding(start: bytes) -> str:
    """Return the encoding of a file that starts with these bytes: UTF-8, UTF-16 or UTF-32, BOM or not."""
    # A library that guesses from statistics takes some short Latin-1 files for UTF-16, and is slow to import.
    return json.detect_encoding(start)


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise InputError("Standard input is closed.", "Pipe the text in, or name a file.")
    return sys.stdin.buffer


def files_under(folder: Path, choose: Callable[[list[str]], list[str]] = sorted) -> Iterator[Path]:
    """Yield the visible files at any depth, visiting each folder once. `choose` selects the subfolders."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.", "Check the path.")

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = choose([name for name in folders if not name.startswith(".")])
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def write_atomically(path: Path, content: str | bytes, *, executable: bool = False) -> None:
    """Replace a file in one step, so that an interrupt or a full disk leaves the old one.

    A symlink is written through, an existing file keeps its mode, and a read-only file is refused.
    """
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        mode = _mode_to_keep(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if executable else 0o666)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                if mode is not None:
                    temporary.chmod(mode | (stat.S_IXUSR if executable else 0))
                stream.write(data)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from None


def write_error(path: Path, error: OSError) -> UnavailableError:
    message = f"Cannot write {path}: {error.strerror}."
    if is_disk_full(str(error.strerror)):
        return disk_full(message)
    return UnavailableError(message, f"Make the folder {path.absolute().parent} writable.")


def check_writable(path: Path) -> None:
    """Raise now what `write_atomically` would raise for a read-only file."""
    _mode_to_keep(path)


def _mode_to_keep(path: Path) -> int | None:
    """Return the mode of the file that is to be replaced, or None if there is none yet."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise UnavailableError(f"Cannot write {path}: it is not a regular file.", f"Move {path} away.")
    if not mode & 0o222:  # not os.access, which lets root write anything
        raise UnavailableError(
            f"{path} is read-only, so it was left as it is.", "To let it change, run `chmod u+w` on it."
        )
    return stat.S_IMODE(mode)


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def is_disk_full(text: str) -> bool:
    """Return whether a message reports a full disk. Other programs give only text, not an errno."""
    return bool(re.search(_DISK_FULL, text, re.IGNORECASE))


def disk_full(message: str, evidence: Iterable[str] = ()) -> UnavailableError:
    fix = "Free some space: `envbuilder clean` lists what envbuilder keeps."
    return UnavailableError(message, fix, cause="disk-full", evidence=evidence)


@contextmanager
def system_errors() -> Iterator[None]:
    """Turn an OSError that the block has not handled into an EnvbuilderError."""
    try:
        yield
    except BrokenPipeError:  # the program that reads our output has exited, which is not an error to report
        raise
    except OSError as error:
        raise system_error(error) from error
    except RuntimeError as error:
        # This is how Path.resolve reports a loop of links before Python 3.13.
        if isinstance(cause := error.__context__, OSError) and cause.errno == errno.ELOOP:
            raise system_error(cause) from error
        raise


def system_error(error: OSError) -> EnvbuilderError:
    """Return the error to show for an OSError that no caller has handled."""
    if error.filename and error.errno in (errno.ELOOP, errno.ENAMETOOLONG, errno.ENOTDIR):
        return InputError(
            f"Cannot use the path {error.filename!s:.300}: {error.strerror}.", "Check the path."
        )
    if is_disk_full(str(error)):
        return disk_full(f"A disk is full: {error}")
    return UnavailableError(
        str(error), "Check the permissions, the free disk space and the network connection."
    )
