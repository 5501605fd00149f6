"""The imports of a project's Jupyter notebooks."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

import msgspec

from envbuilder.core.errors import InputError
from envbuilder.project.imports.code import MAX_FILE_BYTES, Code, Use
from envbuilder.project.imports.syntax import When, parse_file
from envbuilder.project.model import Project, SourceLine
from envbuilder.project.readers.commands import installs_in
from envbuilder.sources.local_tree import walk

SUFFIX = ".ipynb"
MAX_NOTEBOOKS = 200
MAX_NOTEBOOK_BYTES = 64 * 2**20  # most of a notebook is its pictures

_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:\w+ *= *)?[%!].*", re.MULTILINE)
_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|prun)")  # a cell for the shell, or one that writes a file


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def topmost_notebooks(project: Project, root: Path) -> list[Path]:
    found = [Path(name) for name in walk(root, SUFFIX)]
    depth = min((len(path.parts) for path in found), default=0)
    topmost = (root / path for path in found if len(path.parts) == depth)
    taken = list(islice(topmost, MAX_NOTEBOOKS))
    if first_left := next(topmost, None):
        _note_unread(project, first_left, f"it and those after it are past the limit of {MAX_NOTEBOOKS}")
    return taken


def notebook_uses(project: Project, code: Code, path: Path, *, required: bool) -> Iterator[Use]:
    """Yield what the notebook's cells take from packages. A `required` one must be readable."""
    try:
        cells = _code_cells(path)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        if required:
            fix = "Check the path, and save the notebook again with Jupyter."
            raise InputError(f"{path} cannot be read as a notebook: {error}.", fix) from None
        _note_unread(project, path, str(error))
        return
    file = PurePosixPath(path.relative_to(code.root))
    for cell in cells:
        commands = (SourceLine(path, text=line.strip().lstrip("%!")) for line in cell.split("\n"))
        for install in (install for command in commands for install in installs_in(command)):
            project.leave_out(
                "A notebook's install commands are not followed; only its imports are read.",
                "Add what they install with --with.",
                install.origin,
            )
        if not _NOT_PYTHON.match(cell):
            for item in parse_file(_IPYTHON_LINE.sub(r"\1pass", cell).encode()).imports:
                if item.when <= When.AS_SCRIPT and not code.modules.is_own(item, file):
                    yield Use(replace(item, line=0), file, is_main=True)


def _code_cells(path: Path) -> list[str]:
    if not path.is_file():
        raise ValueError("there is no such file")
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_NOTEBOOK_BYTES // 2**20} MiB")
    notebook = msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=_Notebook)
    cells = ["".join(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    if sum(map(len, cells)) > MAX_FILE_BYTES:
        raise ValueError(f"its code is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    return cells


def _note_unread(project: Project, path: Path, problem: str) -> None:
    project.warn(
        "code-unread",
        "These notebooks were not read, so their imports are missed.",
        "If one needs a package, add it with --with.",
        SourceLine(path, text=problem),
    )
