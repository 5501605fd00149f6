"""Where each conda package of a project goes: to a wheel, to conda-forge or to the recipe; never to two."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from envbuilder.compat.packages import conda_table
from envbuilder.project.cuda_tags import cuda_in
from envbuilder.project.model import Dependency, Located, Project, SourceLine

_PYTHON_BUILD = re.compile(r"(?<![a-z])py(pi|h|[0-9_])")  # py37h5eee18b_0, pyhd8ed1ab_0, cuda112py39_0
_USUAL_CHANNELS = {"conda-forge", "defaults", "nodefaults", "anaconda", "main", "free"}


@dataclass(frozen=True)
class _Spec:
    name: str
    version: str
    build: str
    channel: str
    origin: SourceLine


def add_conda_specs(
    project: Project,
    origins: Sequence[SourceLine],
    *,
    texts: Sequence[str] = (),
    channels: Sequence[str] = (),
) -> None:
    """Add one file's conda lines, or `texts` in their place. An export is recognised as a whole."""
    specs = [_parse(*pair) for pair in zip(origins, texts or [one.text for one in origins], strict=True)]
    exported = any(spec.name in conda_table().export_marks and spec.version for spec in specs)
    for spec in specs:
        if cuda := cuda_in(spec.build) or cuda_in(spec.channel):
            project.cuda.append(Located(cuda, spec.origin))
        if not _take_toolchain_line(project, spec):
            sources = [spec.channel] if spec.channel else channels
            _add_package(project, spec, exported, other_channel=not all(map(is_usual_channel, sources)))


def is_usual_channel(channel: str) -> bool:
    """Whether a name in this channel means what it means on conda-forge."""
    return bool(_USUAL_CHANNELS.intersection(channel.rstrip("/").split("/")[-1:]))


def _parse(origin: SourceLine, text: str) -> _Spec:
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
    """Record a Python or CUDA line as a hint for the plan, and return whether it was one."""
    table, origin = conda_table(), spec.origin
    if spec.name == "python":
        project.python.append(Located(_specifier(project, spec), origin))
    elif spec.name in table.cpu_switches:
        project.warn(
            "pin-changed", "These ask for a CPU-only build; a GPU build is planned.", "Remove them.", origin
        )
    elif any(spec.name in row for row in (table.cuda_version, table.cuda_compiler, table.cuda_parts)):
        project.toolkit.append(origin)
        if spec.name in table.cuda_compiler:
            project.nvcc.append(origin)
        series = re.match(r"(?:==)?([0-9]{1,2}(\.[0-9])?)(?![0-9])", spec.version)
        if series and spec.name in table.cuda_version:
            project.cuda.append(Located(series[1], origin))
        elif spec.name in table.cuda_parts:
            project.warn(
                "not-reproduced",
                "These parts of CUDA are left to the recipe, which brings those that its framework needs.",
                "Add any other with --with-conda.",
                origin,
            )
    else:
        return False
    return True


def _add_package(project: Project, spec: _Spec, exported: bool, *, other_channel: bool) -> None:
    table, origin = conda_table(), spec.origin
    is_python = spec.name in table.renamed.names or _PYTHON_BUILD.search(spec.build)
    is_library = exported and spec.build and not is_python and spec.name not in table.programs
    if spec.name == "pip" and not spec.version:
        return  # every environment has it
    if spec.name in table.no_wheel:
        project.leave_out(
            "These are left out: their conda releases have no matching wheels.",
            "Name a wheel with --with, or take conda-forge's with --with-conda, for the plan's CUDA.",
            origin,
        )
        return
    if spec.name in table.plumbing or is_library:
        project.warn(
            "not-reproduced",
            "These are left out: conda's own packages need them, and wheels bring what they need themselves.",
            "Add any that the project calls directly with --with-conda.",
            origin,
        )
        return
    # An export's native pins are those of another channel and another year, and would not solve.
    native = spec.name if exported else f"{spec.name} {spec.version}".strip()
    if exported and spec.version and not is_python:
        project.warn(
            "pin-changed",
            "The versions of these are ignored, unless they are Python packages: conda-forge's are used.",
            "Pin one with --with-conda NAME=VERSION.",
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
    """Return conda's version range as a PEP 440 specifier. `|` and versions such as 9b have none."""
    clauses = (f"=={part}" if part[:1].isdigit() else part for part in spec.version.split(","))
    text = ",".join(clauses)
    if re.fullmatch(r"==[0-9.]+", text) and spec.name in conda_table().renamed.names:
        text += ".*" if text.count(".") > 1 else ""  # opencv 4.5.5 is opencv-python 4.5.5.64
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        project.warn(
            "pin-changed",
            "These versions have no equivalent in pip's notation, so a wheel of any version is taken.",
            "Write each as one range, such as >=1.2,<1.4.",
            spec.origin,
        )
        return ""
