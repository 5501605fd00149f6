"""Move the user's files and packages from a folder's old environment into its new one.

A file that cannot stay in its place is "set aside": it is moved below `set-aside/`, and named in a warning.
"""

import filecmp
import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.environment.install import links, manifest, ownership
from envbuilder.model import layout
from envbuilder.model.lock import Lock

SET_ASIDE = "set-aside"

# Written before any file is moved, so that the next install can finish an update that was killed.
_DECISION = f"{ownership.WORK}/decision.json"

_BYTECODE = re.compile(r"/__pycache__/[^/]+\.pyc$")


class _Package(NamedTuple):
    """A package that the user installed."""

    title: str
    files: set[str]
    python_names: set[str]
    conda_record: dict[str, Any]  # empty for a Python package


def plan_moves(old: Path, prefix: Path, lock: Lock, *, keep_packages: bool) -> None:
    """Decide which of the user's files below `old` to keep and which to set aside, and save the decision."""
    installed = manifest.read(old)
    present = set(ownership.files_below(old, [path.name for path in old.iterdir()])) - manifest.BOOKKEEPING
    present = {name for name in present if not _BYTECODE.search(name)}
    theirs = {n for n in present if n not in installed or not manifest.is_unchanged(old / n, installed[n])}
    packages = list(_added_packages(old, theirs - installed.keys(), present))
    reasons = _reasons_to_set_aside(packages, prefix, lock, keep_packages)
    of_kept = {name for package in packages if package.title not in reasons for name in package.files}
    aside = {name for package in packages if package.title in reasons for name in package.files} - of_kept
    keep, listing = [], []
    for name in sorted((theirs | of_kept) - aside):
        if _is_same(old / name, prefix / name):
            continue
        if name in installed and name not in of_kept:
            listing.append(f"{name} (you changed it)")
        elif _is_taken(prefix, name):
            listing.append(f"{name} (the new environment has a file in its place)")
        elif _is_for_another_python(name, lock):
            listing.append(f"{name} (Python is now {lock.stack.python})")
        else:
            keep.append(name)
            continue
        aside.add(name)
    empty = (os.path.relpath(path, old) for path, folders, files in os.walk(old) if not folders + files)
    keep += [name for name in empty if not _is_taken(prefix, name) and not name.startswith("lib/python")]
    decision = {
        "keep": keep,
        "aside": sorted(aside),
        "listing": [*(f"{title} ({reason})" for title, reason in reasons.items()), *listing],
        "place": _new_place(prefix),
    }
    write_atomically(prefix / _DECISION, json.dumps(decision))


def apply_moves(old: Path, prefix: Path) -> tuple[Finding, ...]:
    """Move the files as `plan_moves` decided, if `old` exists. Return a warning if any is set aside."""
    if not old.is_dir() or not (prefix / _DECISION).is_file():
        return ()
    decision = json.loads((prefix / _DECISION).read_bytes())
    place, listing = prefix / decision["place"], decision["listing"]
    for name in decision["keep"]:
        if not _is_taken(prefix, name):
            _move_with_folders(old, name, prefix)
        elif os.path.lexists(old / name):  # written after the update was killed
            listing.append(f"{name} (the new environment has a file in its place)")
            _move_with_folders(old, name, place)
    for name in decision["aside"]:
        _move_with_folders(old, name, place)
        path = place / name
        if not path.is_symlink() and path.is_file() and path.stat().st_nlink > 1 and os.access(path, os.R_OK):
            links.unshare(path)  # otherwise a change in another folder would change this file too
    return _warning(prefix, place, listing)


def restore_old_environment(old: Path, prefix: Path) -> tuple[Finding, ...]:
    """Move the old environment back. Files that the user wrote there meanwhile are set aside."""
    place, listing = prefix / _new_place(prefix), []

    def make_room(path: Path) -> None:
        name = str(path.relative_to(prefix))
        if _is_same(path, old / name) or _BYTECODE.search(name):
            path.unlink()
        else:
            listing.append(f"{name} (the old environment came back in its place)")
            _move_with_folders(prefix, name, place)

    for path in sorted(old.iterdir(), key=lambda path: path.name == "envbuilder"):  # the lock comes last
        for child in list(path.iterdir()) if path.name == "envbuilder" else [path]:
            if child != old / layout.LOCK:
                ownership.move(child, prefix / child.relative_to(old), make_room)
    ownership.move(old / layout.LOCK, prefix / layout.LOCK)
    return _warning(prefix, place, listing)


def _added_packages(old: Path, added: set[str], present: set[str]) -> Iterator[_Package]:
    """Yield the packages whose records are among the added files."""

    def real(names: Iterable[str]) -> set[str]:
        return set(ownership.real_names(old, names).values()) & present

    infos = {str(info.relative_to(old)): info for info in ownership.distributions(old)}
    infos |= {name: old / name for name in added if name.endswith(".egg-link")}
    for name, record in ownership.conda_records(old).items():
        if name in added and record:
            files = real([name, *record.get("files", ())])
            places = {place for file in files for place in (file, file.rpartition("/")[0])}
            names = {ownership.name_of(infos.pop(place)) for place in places & infos.keys()}
            yield _Package(
                f"the conda package {record.get('name')} {record.get('version')}", files, names, record
            )
    for place, info in infos.items():
        if added & {place, f"{place}/METADATA", f"{place}/PKG-INFO"}:
            title = f"the Python package {' '.join(info.stem.split('-')[:2])}"
            yield _Package(title, real(ownership.files_of(info, old)), {ownership.name_of(info)}, {})


def _reasons_to_set_aside(
    packages: list[_Package], prefix: Path, lock: Lock, keep_packages: bool
) -> dict[str, str]:
    """Return the titles of the packages that cannot stay, each with the reason."""
    python_names = set(map(ownership.name_of, ownership.distributions(prefix)))
    locked = {record.get("name"): record for record in ownership.conda_records(prefix).values()}
    reasons = {}
    for package in packages:
        if not keep_packages:
            reasons[package.title] = "it is not in the lock"
        elif package.python_names & python_names or package.conda_record.get("name", "") in locked:
            reasons[package.title] = "the lock has a package of that name"
        elif any(_is_for_another_python(name, lock) for name in package.files):
            reasons[package.title] = f"Python is now {lock.stack.python}"
    while True:  # setting one package aside may leave another without a dependency
        kept = [package for package in packages if package.conda_record and package.title not in reasons]
        available = locked | {package.conda_record.get("name"): package.conda_record for package in kept}
        unmet = {
            p.title: f"it needs {need}" for p in kept if (need := _unmet_need(p.conda_record, available))
        }
        if not unmet:
            return reasons
        reasons |= unmet


def _unmet_need(record: dict[str, Any], available: dict[Any, dict[str, Any]]) -> str | None:
    """Return a dependency of a conda package that the available packages do not satisfy."""
    from rattler import BuildString, MatchSpec, PackageRecord  # late, because it is slow to import
    from rattler.exceptions import InvalidMatchSpecError, InvalidVersionError

    for need in map(str, record.get("depends", ())):
        if need.startswith("__"):  # a virtual package describes the host, which has not changed
            continue
        found = available.get(re.split(r"[\s<>=!~\[]", need)[0])
        if not found:
            return need
        try:
            build = BuildString(found["build"])
            package = PackageRecord(
                found["name"], found["version"], build, found["build_number"], found["subdir"]
            )
            if not MatchSpec(need).matches(package):
                return need
        except (KeyError, ValueError, InvalidMatchSpecError, InvalidVersionError):
            return need
    return None


def _is_for_another_python(name: str, lock: Lock) -> bool:
    match = re.match(r"lib/python(3\.\d+)/", name)
    return match is not None and match[1] != f"{lock.stack.python.major}.{lock.stack.python.minor}"


def _is_taken(prefix: Path, name: str) -> bool:
    """Return whether this path exists, or one of its parent folders is a file."""
    folders = (prefix / folder for folder in Path(name).parents)
    return os.path.lexists(prefix / name) or any(os.path.lexists(f) and not f.is_dir() for f in folders)


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False


def _move_with_folders(source: Path, name: str, target: Path) -> None:
    """Move a file. Its new parent folders get the old folders' modes, so that private ones stay private."""
    if not os.path.lexists(source / name):
        return
    for folder in reversed(Path(name).parents):
        if not (target / folder).is_dir():
            (target / folder).mkdir(parents=True)
            (target / folder).chmod((source / folder).stat().st_mode | 0o700)
    if not os.access((source / name).parent, os.W_OK):
        (source / name).parent.chmod(0o700)
    shutil.move(source / name, target / name)


def _new_place(prefix: Path) -> str:
    now = time.strftime("%Y-%m-%d-%H%M%S")
    names = (f"{SET_ASIDE}/{now}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if not os.path.lexists(prefix / name))


def _warning(prefix: Path, place: Path, listing: list[str]) -> tuple[Finding, ...]:
    if not listing:
        return ()
    message = f"Some of your files or packages could not stay in {prefix}, and were moved to {place}."
    fix = "Apply your changes again, add the packages that you need to the project, and delete that folder."
    shown = tuple(os.fsencode(line).decode(errors="replace") for line in listing)
    return (Finding("set-aside", message, fix, shown, "warning"),)
