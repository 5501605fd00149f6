"""Read a project and the packages of --with, and choose the recipe for them."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

from envbuilder.compat.hardware import Target
from envbuilder.planning.constraints import Constraints, parse_requirement
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import is_supplied
from envbuilder.project.imports.needs import CodeNeeds, code_folder
from envbuilder.project.model import Dependency, Project, Selection, SourceLine
from envbuilder.project.readers.discover import read_project
from envbuilder.project.readers.entries import add_entry, is_location
from envbuilder.project.readers.local_packages import local_sources
from envbuilder.project.readers.readme import add_mentioned
from envbuilder.project.to_request import ProjectRequest


def read_project_request(
    path: Path | None,
    added: Sequence[str],
    recipe: Recipe | None,
    recipes: Sequence[Recipe],
    asked: Constraints,
    selection: Selection,
    targets: Sequence[Target] = (),
) -> ProjectRequest:
    project = read_project(path, selection, asked.platform) if path else Project(platform=asked.platform)
    deps = _read_added(project, added)
    code = CodeNeeds(project, code_folder(path), path)
    if path and path.is_dir():  # a file that is given alone is all that is installed
        code.build_if_incomplete()
    asked = replace(asked, local=local_sources(project))
    _override_dependencies(project, deps)
    recipe = recipe or code.recipe(recipes)
    add_mentioned(project, lambda dep: code.imports(dep.name) and not is_supplied(dep, recipe))
    code.pin_framework(recipe, targets, asked)
    return ProjectRequest(project, recipe, recipes, replace(asked, imported=code.undeclared(recipe)), code)


def _read_added(project: Project, added: Sequence[str]) -> list[Dependency]:
    """Return the packages that --with names, and add its folders to the project."""
    deps, declared = [], len(project.addresses)
    for text in added:
        origin = SourceLine(Path("--with"), text=text)
        if is_location(text) or "@" in text:
            add_entry(project, text, origin, Path())
        else:
            deps.append(Dependency(Requirement(parse_requirement(text)), origin))
    for dep in project.addresses[declared:]:
        deps.append(
            Dependency(dep.requirement, dep.origin, source=dep.source and replace(dep.source, dated=False))
        )
    del project.addresses[declared:]
    return deps


def _override_dependencies(project: Project, added: list[Dependency]) -> None:
    names = {dep.name for dep in added}
    for deps in (project.dependencies, project.constraints, project.overrides, project.addresses):
        for dep in deps:
            if dep.name in names and (dep.source or dep.requirement.specifier):
                project.warn("pin-changed", "--with overrides these.", "Update them to match.", dep.origin)
        deps[:] = [dep for dep in deps if dep.name not in names]
    project.dependencies += (dep for dep in added if not dep.source)
    project.addresses += (dep for dep in added if dep.source)
