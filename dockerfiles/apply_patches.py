"""Apply a recipe's patches to the installed packages: `apply_patches.py PATCHES.json`.

Each changed file gets its new hash in its package's RECORD, so that `envbuilder verify` accepts it.
This runs inside the environment: standard library only.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import json
import re
import sys
import sysconfig
from pathlib import Path
from typing import Dict

Patch = Dict[str, str]  # the fields of `Patch` in envbuilder/model/stack.py


class PatchError(Exception):
    """A patch does not fit the installed package."""


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def record_of(site: Path, package: str) -> Path:
    for record in sorted(site.glob("*.dist-info/RECORD")):
        if normalised(record.parent.name.split("-")[0]) == normalised(package):
            return record
    raise PatchError(f"{package} is not among the framework's installed packages")


def replace_file(path: Path, content: bytes) -> None:
    """Write a new file in place of the old one, which may be a hard link to the store."""
    is_program = path.exists() and path.stat().st_mode & 0o100
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.patched")
    draft.write_bytes(content)
    draft.chmod(0o755 if is_program else 0o644)
    draft.replace(path)


def edited(content: bytes, old: str, new: str) -> bytes:
    count = content.count(old.encode())
    if count != 1:
        raise PatchError(f"the text {old!r} is there {count} times, and must be there once")
    return content.replace(old.encode(), new.encode())


def apply(patch: Patch, site: Path, recipe: Path) -> None:
    """Apply one patch. `recipe` is the folder with the recipe's files."""
    name, record = patch["file"], record_of(site, patch["package"])
    rows = [row for row in csv.reader(record.read_text("utf-8").splitlines()) if row]
    is_listed = any(row[0] == name for row in rows)
    if not is_listed and (not patch.get("copy") or (site / name).exists()):
        raise PatchError(f"it is not a file of {record.parent.stem}")
    if patch.get("copy"):
        content = (recipe / patch["copy"]).read_bytes()
    else:
        content = edited((site / name).read_bytes(), patch["old"], patch.get("new", ""))

    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    new_row = [name, f"sha256={digest}", str(len(content))]
    rows = [new_row if row[0] == name else row for row in rows] if is_listed else [*rows, new_row]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    # RECORD comes first, so that an install which is killed here leaves no file without an owner.
    replace_file(record, text.getvalue().encode())
    replace_file(site / name, content)


def main(listing: Path) -> None:
    site = Path(sysconfig.get_path("purelib"))
    for patch in json.loads(listing.read_text("utf-8")):
        try:
            apply(patch, site, listing.parent)
        except (PatchError, OSError) as error:
            sys.exit(f"error: The recipe's patch of {patch['file']} does not apply: {error}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
