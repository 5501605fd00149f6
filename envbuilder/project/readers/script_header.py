"""Read the dependencies that a script declares in its header (PEP 723), and the file .python-version."""

import re
from pathlib import Path

from envbuilder.core.documents import convert, parse_toml
from envbuilder.project.model import Located, Location, Project, TomlTable, read_build_file
from envbuilder.project.readers.entries import add_entry

_HEADER = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*|\r)?\n)*?)# ///\r?$")
_MAX_HEADER_BYTES = 2**16


class _Header(TomlTable):
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""


def read_script_header(project: Project, path: Path) -> None:
    """Add the script's dependencies, if it has a header."""
    try:
        with path.open("rb") as stream:
            text = stream.read(_MAX_HEADER_BYTES).decode(errors="replace")
    except OSError:  # the reader of the project's code names the file
        return
    if not (match := _HEADER.search(text)):
        return
    table = parse_toml(re.sub(r"(?m)^# ?", "", match[1]), str(path))
    header = convert(table, _Header, str(path), "Correct the script's header.")
    project.count_entries(len(header.dependencies), path)

    def location(words: str) -> Location:
        position = max(text.find(words, match.start()), match.start())
        return Location(path, text.count("\n", 0, position) + 1, words)

    for entry in header.dependencies:
        add_entry(project, entry, location(entry), path.parent)
    if header.requires_python:
        project.python_ranges.append(Located(header.requires_python, location(header.requires_python)))


def read_python_version(project: Project, path: Path) -> None:
    """Prefer the Python of a .python-version file. With pyenv, the file may name an environment instead."""
    if path.is_file() and (named := re.search(r"(?m)^(?:c?python[-@]?)?(3\.[0-9]+)", read_build_file(path))):
        project.python_hints.insert(0, Located(named[1], Location(path, text=named[0])))
