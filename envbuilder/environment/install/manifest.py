"""Record the state of each file when a folder's install ends, to find out later which files were changed."""

import base64
import csv
import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from envbuilder.core.files import file_sha256, write_atomically
from envbuilder.environment.install import links, ownership
from envbuilder.model import layout

# Installers rewrite these files, and they contain nothing of the user's.
BOOKKEEPING = {"conda-meta/history", layout.LOCK, layout.MODES, ownership.JOURNAL, ownership.MANIFEST}


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """A file or a link, as it was installed."""

    sha256: str = ""  # empty for a link, and for a large file that belongs to no package
    link: str = ""  # a link's target
    size: int = -1
    mtime_ns: int = 0
    ctime_ns: int = 0
    shared_mode: int = 0  # the mode of a hard link to the store


Manifest = dict[str, Entry]


def describe(prefix: Path) -> Manifest:
    """Return the manifest of a folder that has just been installed."""
    manifest, hashes = {}, _recorded_hashes(prefix)
    for name, found in _installed(prefix).items():
        path = f"{prefix}/{name}"
        if stat.S_ISLNK(found.st_mode):
            manifest[name] = Entry(link=os.readlink(path))  # noqa: PTH115 (Path would rewrite the target)
            continue
        is_small = found.st_size < links.LARGE_BYTES
        sha256 = hashes.get(name) or (file_sha256(Path(path)) if is_small else "")
        mode = stat.S_IMODE(found.st_mode) if found.st_nlink > 1 else 0
        manifest[name] = Entry(sha256, "", found.st_size, found.st_mtime_ns, found.st_ctime_ns, mode)
    return manifest


def write(prefix: Path, manifest: Manifest) -> None:
    entries = {os.fsencode(name): entry for name, entry in manifest.items()}  # a name need not be valid text
    write_atomically(prefix / ownership.MANIFEST, msgspec.msgpack.encode(entries))


def read(prefix: Path) -> Manifest:
    """Return a folder's manifest. If it is missing or damaged, reconstruct it from the packages' records."""
    try:
        entries = msgspec.msgpack.decode((prefix / ownership.MANIFEST).read_bytes(), type=dict[bytes, Entry])
    except (OSError, ValueError):
        return _reconstruct(prefix) if (prefix / layout.LOCK).is_file() else {}
    return {os.fsdecode(name): entry for name, entry in entries.items()}


def is_unchanged(path: Path, entry: Entry) -> bool:
    """Return whether the content is as it was installed. Only a file that may have changed is hashed."""
    found = path.lstat()
    if stat.S_ISLNK(found.st_mode):
        return os.readlink(path) == entry.link  # noqa: PTH115
    if not stat.S_ISREG(found.st_mode):
        return False
    is_same = (found.st_size, found.st_mtime_ns) == (entry.size, entry.mtime_ns)
    # Each install that links to a shared file changes its ctime.
    if is_same and (found.st_ctime_ns == entry.ctime_ns or entry.shared_mode or not entry.sha256):
        return True
    return os.access(path, os.R_OK) and file_sha256(path) == entry.sha256


def _reconstruct(prefix: Path) -> Manifest:
    """Return a manifest from the packages' records and the files' times. The user may have changed files."""
    ended = _end_of_install(prefix)
    manifest, hashes, targets = {}, _recorded_hashes(prefix, ended), _link_targets(prefix)
    for name, found in _installed(prefix).items():
        if name in hashes or name in targets:
            manifest[name] = Entry(hashes.get(name, ""), targets.get(name, ""))
        elif found.st_mtime_ns > ended:
            manifest[name] = Entry()  # changed after the install; no file matches an empty entry
        elif stat.S_ISLNK(found.st_mode):
            manifest[name] = Entry(link=os.readlink(prefix / name))  # noqa: PTH115
        else:
            manifest[name] = Entry(size=found.st_size, mtime_ns=found.st_mtime_ns)
    return manifest


def _end_of_install(prefix: Path) -> int:
    """Return when the install wrote its last file, `enter`. The user may have edited that file since."""
    times = {path.name: path.lstat().st_mtime_ns for path in (prefix / "envbuilder").iterdir()}
    enter = times.get("enter", times["envbuilder.lock"])
    modes = times.get("modes", enter)  # written just before `enter`
    return enter if 0 <= enter - modes < 10**8 else modes


def _installed(prefix: Path) -> dict[str, os.stat_result]:
    found = {}
    for name in set(ownership.real_names(prefix, ownership.installed_files(prefix)).values()) - BOOKKEEPING:
        with suppress(OSError):
            if not stat.S_ISDIR((status := os.lstat(f"{prefix}/{name}")).st_mode):
                found[name] = status
    return found


def _link_targets(prefix: Path) -> dict[str, str]:
    if not (prefix / layout.MODES).is_file():
        return {}
    rows = (row.partition("\t") for row in os.fsdecode((prefix / layout.MODES).read_bytes()).split("\0"))
    return {name: target for name, _, target in rows if target}


def _recorded_hashes(prefix: Path, until_ns: int = 2**63) -> dict[str, str]:
    """Return the files' hashes from their packages' records. Records newer than `until_ns` are skipped."""
    hashes = {}
    for name, record in ownership.conda_records(prefix).items():
        if (prefix / name).lstat().st_mtime_ns <= until_ns:
            for entry in record.get("paths_data", {}).get("paths", ()):
                if entry.get("path_type") == "hardlink":
                    hashes[entry["_path"]] = entry.get("sha256_in_prefix") or entry.get("sha256")
    for info in ownership.distributions(prefix):
        site, listing = info.parent.relative_to(prefix), info / "RECORD"
        with suppress(OSError, ValueError, csv.Error):
            # conda writes the prefix into files, so the hashes in a conda package's RECORD may be wrong.
            is_condas = (info / "INSTALLER").read_bytes().strip() == b"conda"
            if is_condas or listing.stat().st_mtime_ns > until_ns:
                continue
            for row in csv.reader(listing.read_text("utf-8", "surrogateescape").splitlines()):
                if len(row) > 1 and row[1].startswith("sha256="):
                    digest = base64.urlsafe_b64decode(f"{row[1].removeprefix('sha256=')}==")
                    hashes[os.path.normpath(f"{site}/{row[0]}")] = digest.hex()
    return {real: hashes[name] for name, real in ownership.real_names(prefix, hashes).items() if hashes[name]}
