"""Read a README's install commands, for the package list, the extras and the packages that they name."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.core.errors import InputError
from envbuilder.project.model import Dependency, Location, Project, read_build_file
from envbuilder.project.readers.commands import (
    InstallCommand,
    add_indexes,
    add_install,
    install_commands_in,
    shell_lines,
)

_PAGE = re.compile(r"(readme|install(ation)?)(\.(md|rst|txt))?", re.IGNORECASE)
_COMMAND = re.compile(
    r"(\$ )?(\w+=\S+ )*(python[0-9.]* -m |uv )?(pip[0-9.]*|mim|conda|mamba|micromamba|cd|git) "
)
_INSTALLERS = re.compile(r"(pip|uv|poetry|openmim|virtualenv|setuptools|wheel|pre-commit)(?![\w-])")
# A command with one of these words is for another kind of machine, or for a nightly build.
_OTHER_MACHINE = re.compile(r"(?<![a-z])(cpu(only)?|rocm|xpu|tpu|mps|nightly)(?![a-z])")
_PARAGRAPH_LINES = 40
_FOR_DEVELOPERS = re.compile(r"dev(elop(ment)?)?|docs?|test(s|ing)?|lint(ing)?|quality")


def is_readme(path: Path) -> bool:
    return bool(_PAGE.fullmatch(path.name))


def note_from_readme(project: Project, dep: Dependency) -> None:
    project.notes.note(
        "taken-from-readme",
        "These packages are in no dependency file. They are added because the README installs them.",
        "To use one dependency file alone, pass that file to --from.",
        dep.origin,
    )


def add_readme_packages(project: Project, is_wanted: Callable[[Dependency], bool]) -> None:
    """Add each wanted package that the README installs somewhere and that no dependency file declares."""
    declared = {dep.name for dep in project.packages}
    for dep in project.readme_packages:
        if dep.name not in declared and is_wanted(dep):
            (project.addresses if dep.source else project.dependencies).append(dep)
            note_from_readme(project, dep)
            project.indexes += (one for one in project.readme_indexes if one.origin.where == dep.origin.where)


class Readme:
    """The install commands of a folder's README and INSTALL pages, in their order.

    The pages are not added to `files_read`. The last change to those files gives the project's date, and
    a README is often edited for years after the code.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        pages = (path for path in folder.iterdir() if is_readme(path) and path.is_file())
        in_order = sorted(pages, key=lambda path: path.name.lower(), reverse=True)
        self._blocks = [block for page in in_order for block in _blocks_on(page)]
        self._installs = [install for block in self._blocks for install in block]

    def lists(self, installs: Sequence[InstallCommand] | None = None) -> list[Path]:
        """Return the project's package lists that these commands install. The default is all commands."""
        names = (name for one in (self._installs if installs is None else installs) for name in one.files)
        paths = (Path(os.path.normpath(self._folder / name)) for name in names)
        inside = (
            p for p in filter(os.path.isfile, paths) if p.resolve().is_relative_to(self._folder.resolve())
        )
        return list(dict.fromkeys(inside))

    def main_block(self, main_list: Path | None, package: str) -> list[InstallCommand]:
        """Return the first code block that installs `main_list`, or else the project itself."""
        with_list = (block for block in self._blocks if main_list in self.lists(block))
        with_project = (
            block
            for block in self._blocks
            if any(_names_project(word, package) for install in block for word in install.packages)
        )
        return next(with_list, None) or next(with_project, [])

    def extras(self, package: str) -> tuple[frozenset[str], Location | None]:
        """Return the extras in the first command that installs the project itself, and that command."""
        for install in self._installs:
            for word in install.packages:
                if _names_project(word, package):
                    listed = map(canonicalize_name, re.findall(r"[\w.-]+", word.partition("[")[2]))
                    return frozenset(e for e in listed if not _FOR_DEVELOPERS.fullmatch(e)), install.origin
        return frozenset(), None

    def add_packages(
        self, project: Project, package: str, installs: Sequence[InstallCommand] | None = None
    ) -> None:
        """Add the packages that these commands (by default, all) name. A package's first command wins."""
        names = (package, self._folder.resolve().name)
        for install in self._installs if installs is None else installs:
            words = tuple(
                word
                for word in install.packages
                if not any(_names_project(word, name) for name in names) and not _INSTALLERS.match(word)
            )
            if words:
                project.count_entries(len(words), install.origin.file)
                add_install(project, replace(install, packages=words), self._folder)
                project.keep_one_line_each(install.origin.file, last=False)

    def add_indexes(self, project: Project) -> None:
        """For each package list that was read, add the indexes of the first command that installs it."""
        for path in self.lists():
            if project.has_read(path):
                add_indexes(project, next(one for one in self._installs if path in self.lists([one])))


def _blocks_on(page: Path) -> list[list[InstallCommand]]:
    """Return the page's commands, grouped by code block. Commands that are marked optional are skipped."""
    try:
        text = read_build_file(page)
    except InputError:  # the page is too large or not text; it only gives hints, so this is no error
        return []
    lines = text.split("\n")
    blocks: list[list[InstallCommand]] = []
    is_fenced = False
    for line in shell_lines(page, text):
        is_fence = line.text.startswith(("```", "~~~")) and line.text.count("```") < 2
        is_fenced ^= is_fence
        if is_fence or not blocks or not (is_fenced or lines[line.line - 1].startswith(("   ", "\t"))):
            blocks.append([])
        if "optional" in (line.text + _comment_above(lines, line.line)).lower():
            continue
        for code in re.findall(r"`([^`]+)`", line.text) or [line.text]:
            if _COMMAND.match(code):
                installs = install_commands_in(Location(page, line.line, code))
                blocks[-1] += (
                    one
                    for one in installs
                    if one.tool != "apt" and not _OTHER_MACHINE.search(one.origin.text)
                )
    return list(filter(None, blocks))


def _comment_above(lines: Sequence[str], number: int) -> str:
    """Return the comment at the top of the paragraph of commands that contains this line."""
    above = map(str.strip, reversed(lines[max(0, number - _PARAGRAPH_LINES) : number - 1]))
    head = next((line for line in above if not line or line.startswith(("#", "```", "~~~"))), "")
    return head if head.startswith("#") else ""


def _names_project(word: str, package: str) -> bool:
    """Return whether an argument of an install command is `.`, or the project's name or repository."""
    target = re.split(r"[\[=<>#]", word)[0].rstrip("/")
    last = re.sub(r"(\.git)?(@[^@]*)?$", "", target.rpartition("/")[2])
    return target == "." or canonicalize_name(last) == canonicalize_name(package)
