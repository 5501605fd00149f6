"""Parse the pip, conda and apt commands in a Dockerfile, a README or a notebook. Nothing is run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.project.model import Location, Project
from envbuilder.project.readers.conda_specs import add_conda_specs
from envbuilder.project.readers.entries import add_entry
from envbuilder.project.readers.requirements import INDEX_OPTIONS, index_of_option, join_continued_lines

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
class InstallCommand:
    """One command that installs packages."""

    tool: str  # pip, conda or apt
    packages: tuple[str, ...]
    options: tuple[tuple[str, str], ...]
    origin: Location

    def values(self, names: tuple[str, ...]) -> list[str]:
        return [value for option, value in self.options if option in names]

    @property
    def files(self) -> list[str]:
        return self.values(_FILE_OPTIONS[self.tool])


def install_commands_in(origin: Location) -> Iterator[InstallCommand]:
    """Yield the commands in one line of shell that install packages."""
    line = re.sub(r"(^|\s)#.*", "", origin.text[:MAX_COMMAND_LENGTH])
    for command in re.split(r"""&&|\|\|?|\s[0-9]?>+\s*[/&]|;(?=(?:[^"']|"[^"]*"|'[^']*')*$)""", line):
        if not (match := _INSTALL.search(command)):
            continue
        try:
            words = iter(shlex.split(match["words"]))
        except ValueError:  # a quote is not closed, so this is prose
            continue
        packages, options = [], []
        for word in words:
            option, _, value = word.partition("=")
            if option in _OPTIONS_WITH_A_VALUE:
                options.append((option, value or next(words, "")))
            elif word in ("-e", "--editable"):  # the value is a folder or a URL, even if it looks like a name
                target = next(words, ".")
                packages.append(target if re.search(r"[./@]", target) else f"./{target}")
                options.append((_EDITABLE, packages[-1]))
            elif word and not word.startswith("-"):
                packages.append(word)
        tool = next(name for name in _FILE_OPTIONS if match[name])
        where = Location(origin.file, origin.line, command.strip())
        yield InstallCommand(tool, tuple(packages), tuple(options), where)


def add_install(project: Project, install: InstallCommand, folder: Path) -> None:
    """Add the packages that a pip or conda command names. Paths are relative to `folder`."""
    origin, known = install.origin, len(project.dependencies)
    for word in install.packages:
        one = Location(origin.file, origin.line, word)
        try:
            if "$" in word:
                project.notes.leave_out_computed(one)
            elif install.tool == "conda":
                add_conda_specs(project, [one], channels=install.values(_CHANNEL_OPTIONS))
            else:
                with project.editable_folders((_EDITABLE, word) in install.options):
                    add_entry(project, word, one, folder)
        except InputError:  # a shell command may contain anything, so this is only a warning
            project.notes.leave_out(
                "These arguments are not understood.", "Add the packages with --with.", one
            )
    add_indexes(project, install, [dep.name for dep in project.dependencies[known:]])


def add_indexes(project: Project, install: InstallCommand, packages: Sequence[str] = ()) -> None:
    """Add a pip command's indexes. Its --index-url applies only to the `packages` that it installs."""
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


def shell_lines(path: Path, text: str) -> Iterator[Location]:
    """Yield the logical lines of a Dockerfile or a README, without blank lines and comment lines."""
    lines = enumerate(map(str.strip, text.replace("\N{NO-BREAK SPACE}", " ").split("\n")), 1)
    return join_continued_lines(path, ((number, line) for number, line in lines if line and line[0] != "#"))
