"""Write files into a user's folder, replacing only those that envbuilder wrote and nobody has edited.

A file is known by its SHA-256. A rendered folder lists these in a manifest. An export has them in the cache
instead, so that a compose.yaml brings no second file into the user's repository.
"""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import file_sha256, write_atomically, write_error
from envbuilder.core.paths import cache_folder
from envbuilder.environment.render.context import Files, write_files

MANIFEST = ".envbuilder-rendered.json"


def write_folder(files: Files, folder: Path) -> None:
    """Write a rendered folder, and delete what an earlier render wrote that is no longer needed."""
    stale = _unchanged_in_manifest(folder) - files.keys()
    _replace(files, folder)
    for name in stale:
        (folder / name).unlink()
    digests = {name: _digest(content) for name, content in files.items()}
    write_atomically(folder / MANIFEST, json.dumps({"format": 1, "files": digests}, indent=2) + "\n")


def write_export(files: Files, folder: Path) -> None:
    """Write an export's files among the user's own."""
    _replace(files, folder)
    with suppress(UnavailableError):  # without receipts, the next export is only more careful
        for content in files.values():
            write_atomically(_receipt(_digest(content)), b"")


def check_folder(files: Files, folder: Path) -> None:
    """Raise if writing the files would overwrite anything of the user's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Give --out a folder, or a new name.")
    rendered = _unchanged_in_manifest(folder)
    for name, content in files.items():
        path = folder / name
        if path.is_symlink() or (path.exists() and name not in rendered and not _is_ours(path, content)):
            raise InputError(
                f"{path} is yours: envbuilder did not write it, or it was edited since.",
                "Move it away, or choose another folder with --out.",
            )


def _replace(files: Files, folder: Path) -> None:
    """Write every file aside before moving any, so that a full disk leaves the old ones."""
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


def _is_ours(path: Path, content: str | bytes | Path) -> bool:
    return path.is_file() and ((found := _digest(path)) == _digest(content) or _receipt(found).exists())


def _unchanged_in_manifest(folder: Path) -> set[str]:
    try:
        recorded: dict[str, str] = json.loads((folder / MANIFEST).read_text())["files"]
        inside = [name for name in recorded if (folder / name).resolve().is_relative_to(folder.resolve())]
        return {
            name for name in inside if (folder / name).is_file() and _digest(folder / name) == recorded[name]
        }
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def _receipt(digest: str) -> Path:
    return cache_folder("exported") / digest


def _digest(content: str | bytes | Path) -> str:
    if isinstance(content, Path):
        return file_sha256(content)
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()
