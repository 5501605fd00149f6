"""Apply the `[[repair]]` entries of envbuilder.toml to a project that has been read.

A repair narrows the project's range for a package, and overrules the project where the two contradict each
other. It never overrules the user's options. Of two repairs that contradict each other, the later counts.
"""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier

from envbuilder.core.paths import settings_path
from envbuilder.model.request import Repair
from envbuilder.planning.constraints import Constraints, overlap, package_name, parse_range
from envbuilder.planning.moving import moves_with
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import is_framework, is_from_recipe, plain_versions
from envbuilder.project.model import REPAIR, WITH_OPTION, Dependency, Location, Project


def apply_repairs(
    project: Project, recipe: Recipe, asked: Constraints, repairs: Sequence[Repair]
) -> Constraints:
    """Change the project's packages, and return the user's constraints with the rest of the repairs."""
    python, variables, tools = "", dict[str, str](), dict[tuple[str, str], str]()
    for number, repair in enumerate(repairs, 1):
        where = Location(Path(f"{settings_path()}: [[repair]] {number}"))
        for text in repair.with_:
            dep = Dependency(_requirement(text, where), Location(REPAIR, text=text))
            _require(project, dep, recipe, asked)
        for spec in repair.with_conda:
            _require_from_conda(project, spec, asked, where)
        for text in repair.build_with:
            tools[package_name(repair.package or ""), package_name(text)] = str(_requirement(text, where))
        variables.update(_variable(entry, where) for entry in repair.env)
        if repair.python is not None:
            if not re.fullmatch(r"3\.[0-9]{1,2}", repair.python):
                raise where.error(f"{repair.python!r:.60} is not a series of Python", 'Write it as "3.10".')
            python = parse_range(repair.python, "Python")
    return replace(
        asked,
        python=_python_range(project, python, asked.python),
        variables=tuple(variables.items()),
        build_with=tuple((package, text) for (package, _), text in tools.items()),
    )


def _require(project: Project, repair: Dependency, recipe: Recipe, asked: Constraints) -> None:
    """Add a requirement, and take the versions off the project's lines that contradict it."""
    moves_framework = is_framework(repair, recipe)
    typed = [dep for dep in project.packages if dep.origin.file == WITH_OPTION and dep.name == repair.name]
    ranges = [*(dep.versions for dep in typed), *([asked.version] if moves_framework else [])]
    if any(dep.source for dep in typed) or not all(overlap(one, repair.versions) for one in ranges):
        _warn_of_unused(project, repair.origin)
        return

    def is_overruled(dep: Dependency) -> bool:
        if dep.origin.file == WITH_OPTION or not repair.versions:
            return False
        if dep.name == repair.name or (moves_framework and is_framework(dep, recipe)):
            return bool(dep.source) or not overlap(plain_versions(dep), repair.versions)
        # A package that is built for one release of the framework has to move with the framework.
        is_tied = moves_framework and moves_with(dep.name, recipe) and "==" in dep.versions
        return is_tied and dep.origin.file != REPAIR

    for deps in (project.dependencies, project.constraints, project.overrides, project.addresses):
        for position, dep in enumerate(deps):
            if is_overruled(dep):
                _warn_of_overruled(project, dep.origin)
                project.hashes.pop(dep.origin, None)
                conda = dep.name if dep.conda and not is_from_recipe(dep, recipe) else None
                deps[position] = dataclasses.replace(dep.changed(versions=""), conda=conda, build="")
    if repair.versions:
        project.addresses[:] = [dep for dep in project.addresses if dep.name != repair.name]
    project.dependencies.append(repair)


def _require_from_conda(project: Project, spec: str, asked: Constraints, where: Location) -> None:
    """Add a conda spec. One with a version replaces the project's lines for the same package."""
    if not re.fullmatch(r"\w[\w.-]*( ?[<>=!~0-9][\w.*<>=!~,| +-]*)?", spec):
        raise where.error(f"{spec!r:.60} is not a conda package", 'Write it as "libgl" or "ffmpeg<8".')
    name = package_name(spec)
    if any(package_name(typed) == name and _has_version(typed) for typed in asked.conda):
        _warn_of_unused(project, Location(REPAIR, text=spec))
        return
    if _has_version(spec):
        for own in [own for own in project.conda if package_name(own) == name and _has_version(own)]:
            project.conda.remove(own)
            _warn_of_overruled(project, Location(project.root, text=own))
        for dep in [dep for dep in project.dependencies if dep.conda and dep.name == name]:
            project.dependencies.remove(dep)
            if dep.versions:
                _warn_of_overruled(project, dep.origin)
    project.conda.append(spec)


def _has_version(spec: str) -> bool:
    return not re.fullmatch(r"[\w.-]+", spec.strip())


def _python_range(project: Project, repaired: str, typed: str) -> str:
    if not repaired:
        return typed
    if not overlap(typed, repaired):
        _warn_of_unused(project, Location(REPAIR, text=f"python{repaired}"))
        return typed
    for declared in list(project.python_ranges):
        try:
            if not overlap(repaired, declared.value):
                project.python_ranges.remove(declared)
                _warn_of_overruled(project, declared.origin)
        except InvalidSpecifier:  # reported with its line when the ranges are combined
            continue
    return ",".join(filter(None, (typed, repaired)))


def _requirement(text: str, where: Location) -> Requirement:
    try:
        if not (requirement := Requirement(text)).url:
            return requirement
    except InvalidRequirement:
        pass
    shown = "an address" if "://" in text else f"{text!r:.60}"  # an address may contain a password
    raise where.error(f"{shown} is not a package on an index", 'Write it as "NAME" or "NAME<VERSION".')


def _variable(entry: str, where: Location) -> tuple[str, str]:
    if not (parts := re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=([^\x00-\x1f\x7f]*)", entry)):
        # The value is left out: it may be a secret.
        raise where.error("`env` does not set a variable", 'Write it as "NAME=VALUE", on one line.')
    return parts[1], parts[2]


def _warn_of_overruled(project: Project, origin: Location) -> None:
    project.notes.change_pin(
        f"A repair in {settings_path()} overrules the pins below.",
        "To go back to a pin, delete the repair.",
        origin,
    )


def _warn_of_unused(project: Project, origin: Location) -> None:
    project.notes.change_pin(
        "The repairs below are not applied, because your own options choose those versions.",
        f"Delete the repair from {settings_path()}, or loosen the option.",
        origin,
    )
