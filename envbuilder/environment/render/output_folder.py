"""Write files into a user's folder, replacing only those that envbuilder wrote and nobody has edited.

envbuilder recognises its own files by their SHA-256. A rendered folder lists the hashes in a manifest. For an
export they are kept in the cache, so that a compose.yaml adds no second file to the user's repository.
"""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import file_sha256, write_atomically, write_error
from envbuilder.core.paths import cache_folder

MANIFEST = ".envbuilder-rendered.json"

Files = Mapping[str, str | bytes | Path]  # by relative path: the content, or a file to copy


def write_folder(files: Files, folder: Path) -> None:
    """Write a rendered folder, and delete what an earlier render wrote that is no longer needed."""
    stale = _unchanged_in_manifest(folder) - files.keys()
    _replace(files, folder)
    for name in stale:
        (folder / name).unlink()
    digests = {name: _digest(content) for name, content in files.items()}
    write_atomically(folder / MANIFEST, json.dumps({"format": 1, "files": digests}, indent=2) + "\n")


def write_export(files: Files, folder: Path) -> None:
    """Write an export's files into a folder that may also hold the user's own files."""
    _replace(files, folder)
    with suppress(UnavailableError):  # without the hashes, the next export refuses to overwrite
        for content in files.values():
            write_atomically(_export_marker(_digest(content)), b"")


def check_folder(files: Files, folder: Path) -> None:
    """Raise if writing the files would overwrite anything of the user's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder.", "Give --out an existing folder, or a name that is not in use."
        )
    rendered = _unchanged_in_manifest(folder)
    for name, content in files.items():
        path = folder / name
        if path.is_symlink() or (
            path.exists() and name not in rendered and not _may_be_replaced(path, content)
        ):
            raise InputError(
                f"Will not overwrite {path}: envbuilder did not write it, or it was edited.",
                "Move it away, or choose another folder with --out.",
            )


def _replace(files: Files, folder: Path) -> None:
    """Write all files to a temporary folder and then move them, so that a full disk leaves the old files."""
    check_folder(files, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".envbuilder-") as draft:
            write_files(files, Path(draft))
            for name in files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                Path(draft, name).replace(folder / name)
    except OSError as error:
        raise write_error(folder, error) from None


def _may_be_replaced(path: Path, content: str | bytes | Path) -> bool:
    return path.is_file() and ((found := _digest(path)) == _digest(content) or _export_marker(found).exists())


def _unchanged_in_manifest(folder: Path) -> set[str]:
    try:
        recorded: dict[str, str] = json.loads((folder / MANIFEST).read_text())["files"]
        inside = [name for name in recorded if (folder / name).resolve().is_relative_to(folder.resolve())]
        return {
            name for name in inside if (folder / name).is_file() and _digest(folder / name) == recorded[name]
        }
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def _export_marker(digest: str) -> Path:
    return cache_folder("exported") / digest


def _digest(content: str | bytes | Path) -> str:
    if isinstance(content, Path):
        return file_sha256(content)
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def write_files(files: Files, folder: Path) -> None:
    """Write the files with no check for the user's files. Bytes that start with `#!` become executable."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        elif isinstance(content, bytes):
            path.touch(0o777 if content.startswith(b"#!") else 0o666)
            path.write_bytes(content)
        else:
            path.write_text(content, encoding="utf-8")
