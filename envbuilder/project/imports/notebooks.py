"""Find the imports and the install commands of a project's Jupyter notebooks."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.project.imports.code import MAX_FILE_BYTES, Code, Use
from envbuilder.project.imports.entry_points import shallowest
from envbuilder.project.imports.syntax import When, parse_file
from envbuilder.project.imports.table import is_standard
from envbuilder.project.model import Location, Notes, Project
from envbuilder.project.procedure.choose import choose_script_steps
from envbuilder.project.procedure.follow import follow_commands, follow_lists
from envbuilder.project.procedure.steps import StepReader
from envbuilder.sources.local_tree import walk

SUFFIX = ".ipynb"
MAX_NOTEBOOKS = 200
MAX_NOTEBOOK_BYTES = 64 * 2**20  # a notebook's size is mostly images

_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:\w+ *= *)?[%!].*", re.MULTILINE)
_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|prun)")  # a cell magic such as %%bash


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def topmost_notebooks(notes: Notes, root: Path) -> list[Path]:
    """Return the notebooks that are the fewest folders below `root`."""
    paths = [root / name for name in shallowest(list(map(PurePosixPath, walk(root, SUFFIX))))]
    if len(paths) > MAX_NOTEBOOKS:
        _warn_of_unread(notes, paths[MAX_NOTEBOOKS], f"only the first {MAX_NOTEBOOKS} notebooks are read")
    return paths[:MAX_NOTEBOOKS]


def read_notebook(project: Project, code: Code, path: Path, *, required: bool) -> Iterator[Use]:
    """Follow the notebook's install commands, and yield its uses of third-party packages.

    Raise if the notebook is `required` and cannot be read.
    """
    try:
        cells = _code_cells(path)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        if required:
            fix = "Check the path, and save the notebook again with Jupyter."
            raise InputError(f"{path} cannot be read as a notebook: {error}.", fix) from None
        _warn_of_unread(project.notes, path, str(error))
        return
    file = PurePosixPath(path.relative_to(code.root))
    steps = choose_script_steps(list(StepReader(code.root).notebook(path, cells)), code.root)
    with project.only_new_packages():  # each notebook repeats the installation
        follow_lists(project, steps)
        follow_commands(project, steps, last_wins=True)
    for cell in cells:
        if not _NOT_PYTHON.match(cell):
            for item in parse_file(_IPYTHON_LINE.sub(r"\1pass", cell).encode()).imports:
                if item.when <= When.AS_SCRIPT and not (
                    is_standard(item.top) or code.modules.is_own(item, file)
                ):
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


def _warn_of_unread(notes: Notes, path: Path, problem: str) -> None:
    notes.warn(
        "code-unread",
        "These notebooks were not read, so their imports are not known.",
        "If such a notebook needs a package, add the package with --with.",
        Location(path, text=problem),
    )
