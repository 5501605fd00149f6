"""Read pip's requirements files. The `pip:` list of an environment.yml has the same lines."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from envbuilder.core.files import read_text
from envbuilder.project.model import MAX_INCLUDE_DEPTH, MAX_LINES, WRONG_FILE, Location, NamedIndex, Project
from envbuilder.project.readers.conda_specs import add_conda_specs
from envbuilder.project.readers.entries import add_entry

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[=\s]*(.*)")
_TRAILING_OPTIONS = re.compile(r"\s(?=--?[a-zA-Z])")
_CONDA_EXPORT = re.compile(r"[\w.-]+=[0-9][\w.*+!]*(=[\w.*+]+)?")  # from `conda list --export`
_TABLE_ROW = re.compile(r"([A-Za-z0-9][\w.-]*)\s+([0-9]+\.[\w.+]+)")  # from `pip list`
_TABLE_HEAD = re.compile(r"Package\s+Version|-{3,} +-{3,}")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff")) | {0xA0: " "}  # from pasted text and joined files

# These options ask for what envbuilder does anyway, or do not change what is installed.
_HARMLESS_OPTIONS = (
    *("--no-index", "--require-hashes", "--no-build-isolation", "--no-cache-dir", "--prefer-binary"),
    *("--trusted-host", "--upgrade", "-U"),
)
_LINK_OPTIONS = ("-f", "--find-links")
_DEFAULT_INDEX_OPTIONS = ("-i", "--index-url", "--default-index")
INDEX_OPTIONS = (*_DEFAULT_INDEX_OPTIONS, "--extra-index-url", "--index", *_LINK_OPTIONS)


def read_requirements(
    project: Project, path: Path, *, constraint: bool = False, parents: tuple[Path, ...] = ()
) -> None:
    """Add a requirements file to the project. `parents` are the real paths of the files that include it."""
    text = read_text(path, "requirements file")
    project.files_read.add(path.resolve())
    if text.count("\n") > MAX_LINES:
        raise Location(path).error(f"this file has more than {MAX_LINES:,} lines", WRONG_FILE)
    lines = (_COMMENT.sub("", line).strip() for line in text.translate(_INVISIBLE).split("\n"))
    origins = list(join_continued_lines(path, enumerate(lines, 1)))
    project.count_entries(len(origins), path)
    exported, known = [], len(project.dependencies)
    for origin in origins:
        if _CONDA_EXPORT.fullmatch(origin.text):
            exported.append(origin)
        elif not _TABLE_HEAD.fullmatch(origin.text):
            read_line(project, origin, constraint=constraint, parents=(*parents, path.resolve()))
    add_conda_specs(project, exported)
    if any("--no-index" in origin.text.split() for origin in origins):  # then only its -f pages may be used
        names = tuple(dep.name for dep in project.dependencies[known:])
        project.indexes[:] = [replace(one, packages=names) if one.is_flat else one for one in project.indexes]


def read_line(
    project: Project, origin: Location, *, constraint: bool = False, parents: tuple[Path, ...] = ()
) -> None:
    """Add one line of a requirements file: a requirement or an option, and any options after it."""
    line = _COMMENT.sub("", origin.text).strip()
    if not constraint and (row := _TABLE_ROW.fullmatch(line)):
        line = f"{row[1]}=={row[2]}"
    for text in filter(None, _TRAILING_OPTIONS.split(line)):
        if option := _OPTION.fullmatch(text):
            _apply_option(project, option[1], option[2].strip().strip("'\""), origin, constraint, parents)
        else:
            add_entry(project, text, origin, origin.file.parent, constraint=constraint)


def index_of_option(option: str, address: str, origin: Location) -> NamedIndex:
    is_default = option in _DEFAULT_INDEX_OPTIONS
    return NamedIndex(address, origin, "default" if is_default else "first", option in _LINK_OPTIONS)


def join_continued_lines(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[Location]:
    """Yield the numbered lines that are not empty. A line that ends in a backslash is joined to the next."""
    start, parts = 0, []
    for number, line in (*lines, (0, "")):
        start = start or number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join(parts).strip():
                yield Location(path, start, joined)
            start, parts = 0, []


def _apply_option(
    project: Project, option: str, value: str, origin: Location, constraint: bool, parents: tuple[Path, ...]
) -> None:
    if option in ("-r", "--requirement", "-c", "--constraint"):
        _include(project, value, origin, constraint or option in ("-c", "--constraint"), parents)
    elif option in ("-e", "--editable") and value:
        target = value if re.search(r"[./\\@]", value) else f"./{value}"
        with project.editable_folders():
            add_entry(project, target, origin, origin.file.parent)
    elif option in INDEX_OPTIONS:
        project.indexes.append(index_of_option(option, value, origin))
    elif option == "--hash":
        project.hashes.setdefault(origin, set()).add(value.lower())
    elif option not in _HARMLESS_OPTIONS:
        project.notes.leave_out(
            "These pip options are ignored.", "Check that the project works without them.", origin
        )


def _include(
    project: Project, name: str, origin: Location, constraint: bool, parents: tuple[Path, ...]
) -> None:
    if "://" in name:
        project.notes.leave_out(
            "These included files are not read, because they are URLs.",
            "Download each file into the project, and include the copy.",
            origin,
        )
        return
    path = Path(os.path.normpath(origin.file.parent / name.removeprefix("file:").replace("\\", "/")))
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise origin.error("the file that this line includes does not exist", "Correct the path.")
    if path.resolve() in parents:
        project.notes.warn(
            "include-loop",
            "These lines include a file that includes them in turn. The file is read only once.",
            "Remove the lines, because pip refuses such a loop.",
            origin,
        )
    elif len(parents) >= MAX_INCLUDE_DEPTH:
        raise origin.error(
            f"includes are nested more than {MAX_INCLUDE_DEPTH} deep", "Merge some of the files."
        )
    elif (path.resolve(), constraint) not in project.included:
        project.included.add((path.resolve(), constraint))
        read_requirements(project, path, constraint=constraint, parents=parents)
