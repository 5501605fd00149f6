"""Find the date as of which a project's packages are resolved."""

import os
from collections.abc import Iterable
from datetime import date, datetime, timezone
from pathlib import Path
from typing import NamedTuple

from envbuilder.core.errors import InputError
from envbuilder.sources.local_tree import ask_git

NOW = "now"


class Dated(NamedTuple):
    """A date to resolve at, and the reason for it that the plan shows."""

    day: date | None  # None means the newest release of every package
    reason: str
    left: date | None = None  # the project's own date, if --upgrade has left it

    @property
    def project_day(self) -> date | None:
        """The date that says how old the project's pins are, even if it holds no package."""
        return self.day or self.left


def parse_as_of(text: str) -> Dated:
    """Parse the value of --as-of."""
    if text.strip().lower() == NOW:
        return Dated(None, "as asked")
    try:
        day = datetime.strptime(text.strip(), "%Y-%m-%d").date()
    except ValueError:
        day = None
    if day is None or not 2000 <= day.year < 3000:
        raise InputError(f"--as-of: {text!r:.60} is not a date.", f"Write it as 2023-05-31, or as {NOW}.")
    return Dated(day, "as asked")


def after_upgrade(day: date | None) -> Dated:
    """Return the lack of a date that follows --upgrade, for a project whose own date is `day`."""
    if day is None:
        return Dated(None, "the lock has no date")
    return Dated(None, f"--upgrade has left the project's date; --as-of {day} returns to it", day)


def commit_dates(project: Path, files: Iterable[Path]) -> list[Dated]:
    """Return the dates of the last commit to the dependency files and of the project's last commit.

    The list is in order of preference. It is empty if git does not track the project.
    """
    folder = project if project.is_dir() else project.parent
    inside = [os.path.relpath(file, folder) for file in sorted(files)]
    inside = [name for name in inside if not name.startswith(os.pardir + os.sep)]
    declared = _last_commit(folder, inside) if inside else None
    if inside and not declared:
        return []
    last = _last_commit(folder, [os.curdir])
    dates = [Dated(declared, "the last commit to the project's dependency files")] if declared else []
    return dates + ([Dated(last, "the project's last commit")] if last and last != declared else [])


def _last_commit(folder: Path, paths: list[str]) -> date | None:
    seconds = ask_git(folder, "log", "-1", "--no-show-signature", "--format=%ct", "--", *paths)
    try:
        return datetime.fromtimestamp(int(seconds or ""), timezone.utc).date()
    except (OSError, ValueError, OverflowError):  # there is no commit, or its date is out of range
        return None
