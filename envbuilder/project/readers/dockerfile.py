"""Read a Dockerfile for its base image's framework and CUDA, and for its pip, conda and apt packages."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from envbuilder.compat.packages import conda_table
from envbuilder.planning.constraints import package_name
from envbuilder.project.frameworks import cuda_in
from envbuilder.project.indexes import is_private_index
from envbuilder.project.model import Dependency, Located, Location, Project, read_build_file
from envbuilder.project.readers.commands import (
    MAX_COMMAND_LENGTH,
    InstallCommand,
    add_indexes,
    add_install,
    install_commands_in,
    shell_lines,
)
from envbuilder.project.readers.lists import read_list_once
from envbuilder.project.readers.requirements import index_of_option

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_INDEX_SETTING = re.compile(
    r"""\b(?:PIP_|UV_|global\.)((?i:(?:extra.)?index.url|default.index|index|find.links))"""
    r"""[= ]+["']?(https?://[^\s"']+)"""
)
_ASSIGNMENT = re.compile(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""")


def is_dockerfile(path: Path) -> bool:
    return bool({"dockerfile", "containerfile"}.intersection(re.split("[._-]", path.name.lower())))


def read_dockerfile(project: Project, path: Path) -> None:
    text = read_build_file(path)
    project.files_read.add(path.resolve())
    base: list[Dependency] = []
    for keyword, origin in _instructions(path, text):
        if keyword == "FROM":
            base = _read_base(project, origin) or base
        else:
            _read_index_settings(project, origin)
        if keyword == "RUN":
            for install in install_commands_in(origin):
                project.count_entries(len(install.packages), path)
                _read_install(project, install)
    project.dependencies[:0] = base
    project.keep_one_line_each(path, last=True)  # a later command replaces what an earlier one installed


def read_dockerfile_indexes(project: Project, path: Path) -> None:
    """Add the private indexes from which a Dockerfile installs the packages that other files declare."""
    declared, found = {dep.name for dep in project.dependencies}, Project()
    for _, origin in _instructions(path, read_build_file(path)):
        _read_index_settings(found, origin)
        for install in install_commands_in(origin):
            names = [package_name(re.split(r"[^\w.-]", word)[0]) for word in install.packages]
            has_folder = any(word.startswith((".", "/")) for word in install.packages)
            if install.files or has_folder:
                add_indexes(found, install)
            elif wanted := [name for name in names if name in declared]:
                add_indexes(found, install, wanted)
    remote = [index for index in found.indexes if re.search(r"https?://|^\$", index.address)]
    if any(map(is_private_index, remote)):
        project.files_read.add(path.resolve())
        project.indexes[:0] = remote  # the last default index wins, and that must stay the project's own


def _read_index_settings(project: Project, origin: Location) -> None:
    """Add the indexes that an instruction sets through pip's or uv's variables, or through `pip config`."""
    for name, address in _INDEX_SETTING.findall(origin.text):
        option = "--" + name.lower().replace("_", "-")
        project.indexes.append(index_of_option(option, address, replace(origin, text=address)))


def _instructions(path: Path, text: str) -> Iterator[tuple[str, Location]]:
    """Yield each instruction's keyword and arguments, with the defaults of ARG and ENV filled in."""
    variables: dict[str, str] = {}

    def value_of(use: re.Match[str]) -> str:
        return variables.get(use[1] or use[2]) or use[3] or use[0]

    in_script = False
    for line in shell_lines(path, text):
        filled = _VARIABLE.sub(value_of, line.text[:MAX_COMMAND_LENGTH])[:MAX_COMMAND_LENGTH]
        keyword, arguments = re.findall(r"(\S*)\s*(.*)", filled)[0]
        if keyword.upper() in ("ARG", "ENV"):
            pairs = _ASSIGNMENT.findall(arguments) or re.findall(r"^(\w+)\s+(.*)", arguments)
            variables |= {name: value.strip("\"'")[:200] for name, value in pairs}
        if in_script and not keyword.isupper():  # the lines of a here-document
            keyword, arguments = "RUN", filled
        else:
            in_script = keyword.upper() == "RUN" and "<<" in arguments
        yield keyword.upper(), Location(path, line.line, arguments)


def _read_base(project: Project, origin: Location) -> list[Dependency]:
    """Record the base image's CUDA version, and return the framework that the image contains."""
    image, _, tag = next((word for word in origin.text.split() if word[0] != "-"), "").rpartition(":")
    if cuda := cuda_in(f"cuda{tag}" if image.endswith("/cuda") else tag):
        project.cuda_hints.append(Located(cuda, origin))
    if not (package := conda_table().base_images.names.get("/".join(image.split("/")[-2:]))):
        return []
    # NVIDIA's images are numbered by month, not by the framework's release.
    version = None if image.startswith("nvcr.io/") else re.match(r"[0-9]+(\.[0-9]+)+", tag)
    return [Dependency(Requirement(package + (f"=={version[0]}.*" if version else "")), origin)]


def _read_install(project: Project, install: InstallCommand) -> None:
    origin, root = install.origin, project.root
    if install.tool == "apt":
        programs = [name for name in install.packages if name in conda_table().programs]
        project.conda += programs
        if len(programs) < len(install.packages):
            project.notes.leave_out(
                "Packages from apt are not installed, except for well-known programs.",
                "If the project needs another of these packages, add it with --with-conda.",
                origin,
            )
        return
    add_install(project, install, root)
    for name in install.files:
        # COPY may have put the file anywhere in the image, so also look for it by name.
        places = (root / name.lstrip("/"), origin.file.parent / Path(name).name, root / Path(name).name)
        if not (found := next(filter(os.path.isfile, places), None)):
            project.notes.leave_out(
                "These commands install files that are not in the project.",
                "Add their packages with --with.",
                origin,
            )
        else:
            read_list_once(project, found)
