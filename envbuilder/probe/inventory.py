"""List what is installed in a prefix, and which files differ from their package's record."""

from __future__ import annotations

import base64
import csv
import hashlib
import json
import os
import re
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, Iterator

ENTER = "envbuilder/enter"
MODES = "envbuilder/modes"  # the environment's links and programs, written by list-modes.sh
MAX_THREADS = 8
LOCAL_BUILDS = "/local/builds/"  # a part of the path from which the project's own packages are installed


def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def conda_packages(prefix: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(path.read_text(encoding="utf-8"))
        files: dict[str, str | None] = {}  # each file's SHA-256, or None to check only that it exists
        for entry in record.get("paths_data", {}).get("paths", ()):
            if entry.get("path_type") == "hardlink":
                files[entry["_path"]] = entry.get("sha256_in_prefix") or entry.get("sha256")
            elif entry.get("path_type") in ("softlink", "unix_python_entry_point"):
                files[entry["_path"]] = None
        yield {"kind": "conda", "name": record["name"], "version": record["fn"], "files": files}


def python_packages(
    prefix: Path, conda_files: dict[str, str | None], local_builds: str
) -> Iterator[dict[str, Any]]:
    site = prefix / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    for info in sorted([*site.glob("*.dist-info"), *site.glob("*.egg-info"), *site.glob("*.egg-link")]):
        # distutils writes an .egg-info as one file, and an .egg-link contains only a path.
        metadata_file = (
            info / ("METADATA" if info.suffix == ".dist-info" else "PKG-INFO") if info.is_dir() else info
        )
        metadata, parts = HeaderParser().parsestr(text_of(metadata_file)), [*info.stem.split("-"), "unknown"]
        package = {"name": metadata["Name"] or parts[0], "version": metadata["Version"] or parts[1]}
        installer = os.path.relpath(info / "INSTALLER", prefix)
        is_from_uv = text_of(prefix / installer).strip() == "uv"
        is_from_uv = is_from_uv and conda_files.get(installer) != sha256_of(prefix / installer)
        if not is_from_uv and os.path.relpath(metadata_file, prefix) in conda_files:
            yield {"kind": "from-conda", **package, "files": {}}
            continue
        files: dict[str, str | None] = {}
        if info.suffix == ".dist-info":
            files[os.path.relpath(info / "RECORD", prefix)] = None
        for name, digest, *_ in (
            [*row, ""] for row in csv.reader(text_of(info / "RECORD").splitlines()) if row
        ):
            if digest.startswith("sha256="):
                files[os.path.relpath(site / name, prefix)] = base64.urlsafe_b64decode(
                    digest[7:] + "=="
                ).hex()
            elif not name.endswith(".pyc"):
                files[os.path.relpath(site / name, prefix)] = None
        is_local = re.search(local_builds, text_of(info / "direct_url.json"))
        yield {"kind": "local" if is_local else "python", **package, "files": files}


def sha256_of(path: Path) -> str | None:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as stream:
            for chunk in iter(lambda: stream.read(2**20), b""):
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


def recorded_modes(prefix: Path) -> dict[str, str]:
    """Return the target of each link, and an empty string for each program."""
    entries = (entry.partition("\t") for entry in os.fsdecode((prefix / MODES).read_bytes()).split("\0"))
    return {name: target for name, _, target in entries if name}


def is_program(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4).startswith((b"#!", b"\x7fELF"))


def has_mode(path: Path, target: str) -> bool:
    if target:
        return path.is_symlink() and os.readlink(path) == target
    return path.is_file() and bool(path.stat().st_mode & stat.S_IXUSR)


def list_packages(
    folder: str, local_builds: str = LOCAL_BUILDS, *program_folders: str
) -> list[dict[str, Any]] | None:
    """Return each package with the number of files checked, and the files that are missing or changed.

    The last entry, of the kind `own`, stands for the links and programs that belong to no package.
    `local_builds` is a regular expression. The MODES file says which files must be executable, unless
    `program_folders` are given. With neither, return None.
    """
    prefix = Path(folder)
    if not (program_folders or (prefix / MODES).is_file()):
        return None
    packages = list(conda_packages(prefix))
    conda_files = {name: digest for package in packages for name, digest in package["files"].items()}
    packages += python_packages(prefix, conda_files, local_builds)
    # Packages may overwrite each other's files, so a file is intact if it matches any owner's record.
    known_digests: dict[str, set[str | None]] = {}
    for package in packages:
        for name, digest in package["files"].items():
            known_digests.setdefault(name, set()).add(digest)
    programs = (name for name in known_digests if name.rpartition("/")[0] in program_folders)
    modes = {n: "" for n in programs if is_program(prefix / n)} if program_folders else recorded_modes(prefix)
    modes[ENTER] = ""
    own = dict.fromkeys(name for name in modes if name not in known_digests)
    packages.append({"kind": "own", "name": "envbuilder", "version": "", "files": own})

    def is_intact(name: str) -> bool:
        digests = known_digests.get(name, {None})
        if name in modes and not has_mode(prefix / name, modes[name]):
            return False
        return None in digests or sha256_of(prefix / name) in digests

    def check(package: dict[str, Any]) -> dict[str, Any]:
        present = {name: os.path.lexists(prefix / name) for name in package.pop("files")}
        package["checked"] = len(present)
        package["missing"] = [name for name in present if not present[name]]
        package["changed"] = [name for name in present if present[name] and not is_intact(name)]
        return package

    # Hashing takes most of the time, and lets other threads run.
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MAX_THREADS)) as threads:
        return list(threads.map(check, packages))
