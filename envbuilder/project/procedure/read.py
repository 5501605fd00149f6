"""Find a project's instructions, and read them as one procedure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from envbuilder.project.model import BuildStep, Location
from envbuilder.project.procedure.choose import choose_steps
from envbuilder.project.procedure.model import Context, Step
from envbuilder.project.procedure.steps import StepReader
from envbuilder.sources.local_tree import is_file_inside

_README = re.compile(r"readme([._-]en)?(\.(md|markdown|rst|txt))?", re.IGNORECASE)
_INSTALL_PAGE = re.compile(r"install(ation)?(\.(md|rst|txt))?", re.IGNORECASE)


@dataclass(frozen=True)
class Procedure:
    """The steps of a project's README, of the pages that it links to, and of the scripts that it calls."""

    steps: tuple[Step, ...] = ()
    files: tuple[Path, ...] = ()  # the pages and scripts
    unread: tuple[Location, ...] = ()

    @property
    def followed(self) -> list[Step]:
        return [step for step in self.steps if not step.skipped]


def read_procedure(root: Path) -> Procedure:
    """Return the procedure of the project in this folder. It has no steps if there are no instructions."""
    reader = StepReader(root)
    paths = sorted((path for path in root.glob("[RrIi]*") if is_file_inside(root, path.name)), key=_shortest)
    readmes = [path for path in paths if _README.fullmatch(path.name)]
    steps = list(reader.page(readmes[0])) if readmes else []
    for path in readmes[1:] if not any(step.installs for step in steps) else ():
        steps += reader.page(path)
    for path in (path for path in paths if _INSTALL_PAGE.fullmatch(path.name)):
        steps += reader.page(path, Context(headings=("installation",), link=Location(path)))
    return Procedure(tuple(choose_steps(steps, root)), tuple(reader.files), tuple(reader.unread))


def _shortest(path: Path) -> tuple[int, str]:
    return len(path.stem), path.name


def build_steps(steps: Iterable[Step]) -> tuple[BuildStep, ...]:
    """Return the followed steps that compile something, in their order and each once."""
    builds = (step for step in steps if step.kind == "build" and not step.skipped)
    distinct = {(step.origin.text, step.folder): step for step in builds}.values()
    return tuple(
        BuildStep(step.origin.text, step.folder, step.command.variables, step.origin) for step in distinct
    )
