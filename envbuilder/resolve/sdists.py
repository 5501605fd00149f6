"""Read what an sdist needs, to be built and to run, without running any of it."""

import ast
import configparser
import re
import tarfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement

from envbuilder.compat.packages import build_programs, wheel_table
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.files import MAX_FILE_BYTES
from envbuilder.core.toml import tomllib

_TOP_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "PKG-INFO")
_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90")


class Sdist(NamedTuple):
    build_system: tuple[str, ...]  # from pyproject.toml
    setup_requires: tuple[str, ...]
    requires: tuple[str, ...] | None  # None where only its setup.py can say
    is_native: bool  # it holds sources for a compiler
    programs: tuple[str, ...]  # the conda specs of what compiling it calls, besides a compiler


@cache
def read_sdist(path: Path, subdirectory: str | None = None) -> Sdist:
    texts: dict[str, str] = {}
    is_native = False
    try:
        for name, data in _members(path, PurePosixPath(subdirectory or "").parts):
            is_native |= name.suffix.lower() in _NATIVE_SUFFIXES
            if data is not None:
                key = f"egg-info/{name.name}" if name.parent.suffix == ".egg-info" else name.name
                texts.setdefault(key, data.decode("utf-8-sig", errors="replace"))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise UnsolvableError(f"{path.name} is not an archive: {error}.", "Pin another version.") from None
    setup_requires = (*_in_setup_py(texts.get("setup.py", "")), *_in_setup_cfg(texts.get("setup.cfg", "")))
    return Sdist(
        _valid(_in_pyproject(texts.get("pyproject.toml", ""))),
        _valid(setup_requires),
        _recorded_requirements(texts),
        is_native,
        build_programs(texts.get("setup.py", "") + texts.get("pyproject.toml", "")) if is_native else (),
    )


def _members(path: Path, folder: tuple[str, ...]) -> Iterator[tuple[PurePosixPath, bytes | None]]:
    """Yield each file's name, with its content if it is one that describes the package."""

    def describes(name: PurePosixPath) -> bool:
        depth = len(name.parts) - len(folder)
        if name.parts[1 : len(folder) + 1] != folder:
            return False
        if name.parent.suffix == ".egg-info":
            return depth <= 4 and name.name in ("requires.txt", "PKG-INFO")
        return depth == 2 and name.name in _TOP_FILES

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                name = PurePosixPath(entry.filename)
                yield name, zipped.open(entry).read(MAX_FILE_BYTES) if describes(name) else None
        return
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            content = archive.extractfile(member) if member.isfile() and describes(name) else None
            yield name, content.read(MAX_FILE_BYTES) if content else None


def _valid(entries: Iterable[object]) -> tuple[str, ...]:
    found = []
    for entry in entries:
        with suppress(InvalidRequirement):
            if isinstance(entry, str) and not (requirement := Requirement(entry.strip())).url:
                found.append(str(requirement))
    return tuple(found)


def _in_pyproject(text: str) -> list[object]:
    try:
        return list(tomllib.loads(text)["build-system"]["requires"])
    except (tomllib.TOMLDecodeError, KeyError, TypeError):
        return []


def _in_setup_cfg(text: str) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
    try:
        parser.read_string(text)
    except configparser.Error:
        return []
    return parser.get("options", "setup_requires", fallback="").splitlines()


def _in_setup_py(text: str) -> Iterator[str]:
    """Yield the tools that it imports, and the literals of `setup_requires`, also through a name or a sum."""
    tools = wheel_table().undeclared_build_tools.names
    yield from (tools[top] for top in re.findall(r"(?m)^(?:from|import) +(\w+)", text) if top in tools)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old scripts are full of invalid escapes
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def strings(node: ast.expr) -> Iterator[str]:
        match node:
            case ast.Constant(value=str(value)):
                yield from value.splitlines()
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                for part in parts:
                    yield from strings(part)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                yield from (*strings(left), *strings(right))
            case ast.Name(id=name) if name in assigned:
                yield from strings(assigned.pop(name))

    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "setup_requires":
            yield from strings(node.value)


def _recorded_requirements(texts: dict[str, str]) -> tuple[str, ...] | None:
    """Return the requirements that its build backend wrote down when the sdist was made."""
    if listed := parse_email(texts.get("PKG-INFO", ""))[0].get("requires_dist"):
        return _valid(listed)
    if "egg-info/PKG-INFO" not in texts and "egg-info/requires.txt" not in texts:
        return None
    lines, condition = [], ""
    for line in texts.get("egg-info/requires.txt", "").splitlines():
        if section := re.fullmatch(r"\[([^:]*):?(.*)\]", line.strip()):
            extra, marker = section.groups()
            tests = filter(None, (extra and f"extra == '{extra}'", marker and f"({marker})"))
            condition = "; " + " and ".join(tests)
        else:
            lines.append(line + condition)
    return _valid(lines)
