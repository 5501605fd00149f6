"""Decide where each of a project's conda packages comes from: a wheel, conda-forge or the recipe."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from envbuilder.compat.packages import conda_table
from envbuilder.project.frameworks import cuda_in, warn_of_cpu_build
from envbuilder.project.indexes import is_vendor_channel
from envbuilder.project.model import Dependency, Located, Location, Project

_PYTHON_BUILD = re.compile(r"(?<![a-z])py(pi|h|[0-9_])")  # py37h5eee18b_0, pyhd8ed1ab_0, cuda112py39_0
_USUAL_CHANNELS = {"conda-forge", "defaults", "nodefaults", "anaconda", "main", "free"}


@dataclass(frozen=True)
class _Spec:
    name: str
    version: str
    build: str
    channel: str
    origin: Location


def add_conda_specs(
    project: Project,
    origins: Sequence[Location],
    *,
    texts: Sequence[str] = (),
    channels: Sequence[str] = (),
) -> None:
    """Add conda specifications. They are the texts of `origins`, unless `texts` is given.

    Pass all the lines of a file together: the output of `conda env export` is recognised by its contents.
    """
    specs = [_parse(*pair) for pair in zip(origins, texts or [one.text for one in origins], strict=True)]
    exported = any(spec.name in conda_table().export_marks and spec.version for spec in specs)
    for spec in specs:
        if cuda := cuda_in(spec.build) or cuda_in(spec.channel):
            project.cuda_hints.append(Located(cuda, spec.origin))
        if _take_toolchain_line(project, spec):
            continue
        if spec.channel and not (is_usual_channel(spec.channel) or is_vendor_channel(spec.channel)):
            project.private_names.add(
                canonicalize_name(conda_table().renamed.names.get(spec.name, spec.name))
            )
            project.notes.leave_out(
                "These packages are left out, because they must come from a channel that is not used. "
                "A public package with the same name could be somebody else's.",
                "If the public package is the one that you mean, name it with --with or --with-conda.",
                spec.origin,
            )
        else:
            sources = [spec.channel] if spec.channel else channels
            _add_package(project, spec, exported, other_channel=not all(map(is_usual_channel, sources)))


def is_usual_channel(channel: str) -> bool:
    """Return whether package names on this channel mean the same as on conda-forge."""
    return bool(_USUAL_CHANNELS.intersection(channel.partition("/label/")[0].rstrip("/").split("/")[-1:]))


def _parse(origin: Location, text: str) -> _Spec:
    from rattler import MatchSpec, exceptions

    try:
        spec = MatchSpec(text)
        name = spec.name.normalized
    except exceptions.InvalidMatchSpecError:
        name = None
    if not name or "://" in text.rpartition("::")[2]:
        raise origin.error("this is not a conda package's name", "Write it as NAME or NAME=VERSION.")
    version, channel = str(spec.version or "*"), spec.channel.name if spec.channel else None
    return _Spec(name, "" if version == "*" else version, spec.build or "", channel or "", origin)


def _take_toolchain_line(project: Project, spec: _Spec) -> bool:
    """Record a line that asks for Python or CUDA, and return whether the line was of that kind."""
    table, origin = conda_table(), spec.origin
    if spec.name == "python":
        project.python_ranges.append(Located(_specifier(project, spec), origin))
    elif spec.name in table.cpu_switches:
        warn_of_cpu_build(project.notes, origin)
    elif any(spec.name in row for row in (table.cuda_version, table.cuda_compiler, table.cuda_parts)):
        project.toolkit_lines.append(origin)
        if spec.name in table.cuda_compiler:
            project.nvcc_lines.append(origin)
        series = re.match(r"(?:==)?([0-9]{1,2}(\.[0-9])?)(?![0-9])", spec.version)
        if series and spec.name in table.cuda_version:
            project.cuda_hints.append(Located(series[1], origin))
        elif spec.name in table.cuda_parts:
            project.notes.leave_out(
                "These parts of CUDA are not installed as listed. The recipe adds what its framework needs.",
                "If the project needs another part, add it with --with-conda.",
                origin,
            )
    else:
        return False
    return True


def _add_package(project: Project, spec: _Spec, exported: bool, *, other_channel: bool) -> None:
    table, origin = conda_table(), spec.origin
    is_python = spec.name in table.renamed.names or _PYTHON_BUILD.search(spec.build)
    is_library = exported and spec.build and not is_python and spec.name not in table.programs
    if spec.name == "pip":  # every environment has it
        if spec.version:
            project.notes.change_pin(
                "This pin is ignored, because pip does not install the environment.",
                "If the project's code needs that pip, pass --with-conda pip=VERSION.",
                origin,
            )
        return
    if spec.name in table.no_wheel:
        project.notes.leave_out(
            "These packages are left out, because no wheels match their conda releases.",
            "Name a wheel with --with, or a conda-forge build for the plan's CUDA with --with-conda.",
            origin,
        )
        return
    if spec.name in table.plumbing or is_library:
        project.notes.leave_out(
            "These libraries are left out: only conda packages need them, and wheels include their own.",
            "If the project uses one directly, add it with --with-conda.",
            origin,
        )
        return
    # An export pins native packages as another channel had them years ago, which would not solve.
    native = spec.name if exported else f"{spec.name} {spec.version}".strip()
    if exported and spec.version and not is_python:
        project.notes.change_pin(
            "These pins are ignored, except for Python packages. conda-forge's versions are used.",
            "To keep a pin, pass --with-conda NAME=VERSION.",
            origin,
        )
    if spec.name in table.programs:
        project.conda.append(native)
        return
    try:
        requirement = Requirement(table.renamed.names.get(spec.name, spec.name))
    except InvalidRequirement:
        project.conda.append(native)
        return
    requirement.specifier = SpecifierSet(_specifier(project, spec))
    build = "cpu" if spec.name.endswith("-cpu") else spec.build
    is_known = spec.name in table.renamed.names or spec.name in table.same_name or build.startswith("pypi")
    unsure = other_channel and not is_known
    conda = None if (is_python and not unsure) or (other_channel and is_known) else native
    project.dependencies.append(Dependency(requirement, origin, conda, build, other_channel=unsure))


def _specifier(project: Project, spec: _Spec) -> str:
    """Return conda's version range in pip's notation. `|` and versions such as 9b cannot be translated."""
    clauses = (f"=={part}" if part[:1].isdigit() else part for part in spec.version.split(","))
    text = ",".join(clauses)
    if re.fullmatch(r"==[0-9.]+", text) and spec.name in conda_table().renamed.names:
        text += ".*" if text.count(".") > 1 else ""  # opencv 4.5.5 is opencv-python 4.5.5.64
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        project.notes.change_pin(
            "These version ranges cannot be written in pip's notation, so any version is allowed.",
            "Write each as one range, such as >=1.2,<1.4.",
            spec.origin,
        )
        return ""
