"""The pip and conda commands in a Dockerfile or a README. Nothing is run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.project.model import Project, SourceLine
from envbuilder.project.readers.conda_specs import add_conda_specs
from envbuilder.project.readers.entries import add_entry
from envbuilder.project.readers.requirements import INDEX_OPTIONS, index_of_option

MAX_COMMAND_LENGTH = 20_000

_INSTALL = re.compile(
    r"(?:^|[\s/])(?:(?P<pip>pip[0-9.]*|mim)|(?P<conda>conda|mamba|micromamba)|(?P<apt>apt(-get)?))"
    r"(?:\s+-\S+)*\s+(?:install|create|env\s+(?:create|update))\s(?P<words>.*)"
)
_FILE_OPTIONS = {"pip": ("-r", "--requirement"), "conda": ("-f", "--file"), "apt": ()}
_CHANNEL_OPTIONS = ("-c", "--channel")
_EDITABLE = "--editable"
_OPTIONS_WITH_A_VALUE = {
    *("-r", "--requirement", "--file", "--constraint", *INDEX_OPTIONS, *_CHANNEL_OPTIONS),
    *("-n", "--name", "-p", "--prefix", "-t", "--target", "-o", "-C", "--config-settings", "--global-option"),
    *("--install-option", "--no-binary", "--only-binary", "--trusted-host", "--timeout", "--default-timeout"),
    *("--retries", "--python", "--upgrade-strategy", "--use-feature", "--use-deprecated", "--cache-dir"),
    *("--solver", "--index-strategy", "--torch-backend", "--progress-bar", "--root-user-action", "--proxy"),
}


@dataclass(frozen=True)
class Install:
    """One command that installs packages."""

    tool: str  # pip, conda or apt
    packages: tuple[str, ...]
    options: tuple[tuple[str, str], ...]
    origin: SourceLine

    def values(self, names: tuple[str, ...]) -> list[str]:
        return [value for option, value in self.options if option in names]

    @property
    def files(self) -> list[str]:
        return self.values(_FILE_OPTIONS[self.tool])


def installs_in(origin: SourceLine) -> Iterator[Install]:
    """Yield the installing commands in one line of shell."""
    line = re.sub(r"(^|\s)#.*", "", origin.text[:MAX_COMMAND_LENGTH])
    for command in re.split(r"""&&|\|\|?|\s[0-9]?>+\s*[/&]|;(?=(?:[^"']|"[^"]*"|'[^']*')*$)""", line):
        if not (match := _INSTALL.search(command)):
            continue
        try:
            words = iter(shlex.split(match["words"]))
        except ValueError:  # an open quote: this is prose
            continue
        packages, options = [], []
        for word in words:
            option, _, value = word.partition("=")
            if option in _OPTIONS_WITH_A_VALUE:
                options.append((option, value or next(words, "")))
            elif word in ("-e", "--editable"):  # always a folder or an address, never an index's package
                target = next(words, ".")
                packages.append(target if re.search(r"[./@]", target) else f"./{target}")
                options.append((_EDITABLE, packages[-1]))
            elif word and not word.startswith("-"):
                packages.append(word)
        tool = next(name for name in _FILE_OPTIONS if match[name])
        where = SourceLine(origin.file, origin.line, command.strip())
        yield Install(tool, tuple(packages), tuple(options), where)


def add_install(project: Project, install: Install, folder: Path) -> None:
    """Add the packages that a pip or conda command names. Paths are relative to `folder`."""
    origin, known = install.origin, len(project.dependencies)
    for word in install.packages:
        one = SourceLine(origin.file, origin.line, word)
        try:
            if "$" in word:
                project.leave_out_computed(one)
            elif install.tool == "conda":
                add_conda_specs(project, [one], channels=install.values(_CHANNEL_OPTIONS))
            else:
                with project.editable_folders((_EDITABLE, word) in install.options):
                    add_entry(project, word, one, folder)
        except InputError:  # a shell's line can hold anything, and is no list to be corrected
            project.leave_out("These words are not understood.", "Add what they name with --with.", one)
    add_indexes(project, install, [dep.name for dep in project.dependencies[known:]])


def add_indexes(project: Project, install: Install, packages: Sequence[str] = ()) -> None:
    """Add a pip command's indexes. Its --index-url is the default only for what the command installs."""
    indexes = [
        index_of_option(option, address, replace(install.origin, text=f"{option} {address}"))
        for option, address in install.options
        if install.tool == "pip" and option in INDEX_OPTIONS
    ]
    for index in indexes:
        if index.role == "default" and not install.files:
            index = replace(index, role="first", packages=tuple(packages) if len(indexes) == 1 else ())
        if index not in project.indexes:
            project.indexes.append(index)


def joined_lines(path: Path, text: str) -> Iterator[SourceLine]:
    """Yield the lines, each with those that a backslash joins to it. Comment lines among them are dropped."""
    start, parts = 0, []
    for number, line in enumerate(map(str.strip, text.replace("\N{NO-BREAK SPACE}", " ").split("\n")), 1):
        if line and not line.startswith("#"):
            start = start or number
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                yield SourceLine(path, start, " ".join(parts))
                start, parts = 0, []
    if parts:
        yield SourceLine(path, start, " ".join(parts))
