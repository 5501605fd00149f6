"""What a README's install commands say: which list to use, which extras, and which packages."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.core.errors import InputError
from envbuilder.project.model import Dependency, Project, SourceLine, read_build_file
from envbuilder.project.readers.commands import Install, add_indexes, add_install, installs_in, joined_lines

_PAGE = re.compile(r"(readme|install(ation)?)(\.(md|rst|txt))?", re.IGNORECASE)
_COMMAND = re.compile(
    r"(\$ )?(\w+=\S+ )*(python[0-9.]* -m |uv )?(pip[0-9.]*|mim|conda|mamba|micromamba|cd|git) "
)
_INSTALLERS = re.compile(r"(pip|uv|poetry|openmim|virtualenv|setuptools|wheel|pre-commit)(?![\w-])")
# Such a line is for another machine, or for those who work on the project itself.
_ELSEWHERE = re.compile(r"(?<![a-z])(cpu(only)?|rocm|xpu|tpu|mps|nightly)(?![a-z])")
_PARAGRAPH_LINES = 40
_FOR_DEVELOPERS = re.compile(r"dev(elop(ment)?)?|docs?|test(s|ing)?|lint(ing)?|quality")


def is_readme(path: Path) -> bool:
    return bool(_PAGE.fullmatch(path.name))


def note_from_readme(project: Project, dep: Dependency) -> None:
    project.note(
        "taken-from-readme",
        "These are in no list, and are added because the project's install commands name them.",
        "To use a list alone, give that file to --from.",
        dep.origin,
    )


def add_mentioned(project: Project, is_wanted: Callable[[Dependency], bool]) -> None:
    """Add the wanted ones of the packages that the README installs somewhere and no list declares."""
    declared = {dep.name for dep in (*project.dependencies, *project.addresses)}
    for dep in project.mentioned:
        if dep.name not in declared and is_wanted(dep):
            (project.addresses if dep.source else project.dependencies).append(dep)
            note_from_readme(project, dep)
            project.indexes += (
                one for one in project.mentioned_indexes if one.origin.where == dep.origin.where
            )


class Readme:
    """The install commands of a folder's README and INSTALL pages, in their order.

    The pages do not count among the files read, whose last change dates the project: prose changes for years.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        pages = (path for path in folder.iterdir() if is_readme(path) and path.is_file())
        in_order = sorted(pages, key=lambda path: path.name.lower(), reverse=True)
        self._blocks = [block for page in in_order for block in _blocks_on(page)]
        self._installs = [install for block in self._blocks for install in block]

    def lists(self, installs: Sequence[Install] | None = None) -> list[Path]:
        """Return the project's requirements and environment files that these commands install, or any."""
        names = (name for one in (self._installs if installs is None else installs) for name in one.files)
        paths = (Path(os.path.normpath(self._folder / name)) for name in names)
        inside = (path for path in paths if os.path.isfile(path) and self._holds(path))  # noqa: PTH113
        return list(dict.fromkeys(inside))

    def steps_with(self, main_list: Path | None, package: str) -> list[Install]:
        """Return the commands of the first block that installs this list, or else the project itself."""
        with_list = (block for block in self._blocks if main_list in self.lists(block))
        with_project = (
            block
            for block in self._blocks
            if any(_is_project(word, package) for install in block for word in install.packages)
        )
        return next(with_list, None) or next(with_project, [])

    def extras(self, package: str) -> tuple[frozenset[str], SourceLine | None]:
        """Return the extras in the first command that installs the project itself, and that command."""
        for install in self._installs:
            for word in install.packages:
                if _is_project(word, package):
                    listed = map(canonicalize_name, re.findall(r"[\w.-]+", word.partition("[")[2]))
                    return frozenset(e for e in listed if not _FOR_DEVELOPERS.fullmatch(e)), install.origin
        return frozenset(), None

    def add_packages(self, project: Project, package: str, installs: Sequence[Install] | None = None) -> None:
        """Add the packages that these commands name, or any, each as its first command has it."""
        names = (package, self._folder.resolve().name)
        for install in self._installs if installs is None else installs:
            words = tuple(
                word
                for word in install.packages
                if not any(_is_project(word, name) for name in names) and not _INSTALLERS.match(word)
            )
            if words:
                project.count_entries(len(words), install.origin.file)
                add_install(project, replace(install, packages=words), self._folder)
                project.keep_one_line_each(install.origin.file, last=False)

    def add_indexes(self, project: Project) -> None:
        """Add the indexes of the first command that installs each of the lists that have been read."""
        for path in self.lists():
            if path.resolve() in project.files_read:
                add_indexes(project, next(one for one in self._installs if path in self.lists([one])))

    def has(self, line: SourceLine) -> bool:
        return any(install.origin.file == line.file for install in self._installs)

    def _holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._folder.resolve())


def _blocks_on(page: Path) -> list[list[Install]]:
    """Return the page's commands by block of code, without those that a comment calls optional."""
    try:
        text = read_build_file(page)
    except InputError:  # too large or not text: a page is only a help in reading the other files
        return []
    lines = text.split("\n")
    blocks: list[list[Install]] = []
    is_fenced = False
    for line in joined_lines(page, text):
        is_fence = line.text.startswith(("```", "~~~")) and line.text.count("```") < 2
        is_fenced ^= is_fence
        if is_fence or not blocks or not (is_fenced or lines[line.line - 1].startswith(("   ", "\t"))):
            blocks.append([])
        if "optional" in (line.text + _comment_above(lines, line.line)).lower():
            continue
        for code in re.findall(r"`([^`]+)`", line.text) or [line.text]:
            if _COMMAND.match(code):
                installs = installs_in(SourceLine(page, line.line, code))
                blocks[-1] += (
                    one for one in installs if one.tool != "apt" and not _ELSEWHERE.search(one.origin.text)
                )
    return list(filter(None, blocks))


def _comment_above(lines: Sequence[str], number: int) -> str:
    """Return the comment that heads the paragraph of commands in which a line stands."""
    above = map(str.strip, reversed(lines[max(0, number - _PARAGRAPH_LINES) : number - 1]))
    head = next((line for line in above if not line or line.startswith(("#", "```", "~~~"))), "")
    return head if head.startswith("#") else ""


def _is_project(word: str, package: str) -> bool:
    target = re.split(r"[\[=<>#]", word)[0].rstrip("/")
    last = re.sub(r"(\.git)?(@[^@]*)?$", "", target.rpartition("/")[2])
    return target == "." or canonicalize_name(last) == canonicalize_name(package)
