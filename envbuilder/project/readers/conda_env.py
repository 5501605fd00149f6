"""Read conda's environment.yml."""

from pathlib import Path

import yaml

from envbuilder.core.documents import parse_yaml, yaml_loader
from envbuilder.core.files import read_text
from envbuilder.planning.constraints import overlap
from envbuilder.project.model import Dependency, Location, Project
from envbuilder.project.readers.conda_specs import add_conda_specs, is_usual_channel
from envbuilder.project.readers.requirements import read_line

_FIX = "Write `dependencies:` with a list of packages under it, as `conda env export` does."

_IGNORED_KEYS = ("name", "prefix", "description")  # they do not change what is installed


def read_environment(project: Project, path: Path) -> None:
    text = read_text(path, "environment file")
    project.files_read.add(path.resolve())
    document = parse_yaml(text, str(path))  # this enforces the size limits, so parsing again is safe
    root = yaml.compose(text, yaml_loader())  # unlike `document`, nodes have line numbers
    if not isinstance(root, yaml.MappingNode) or "dependencies" not in document:
        raise Location(path).error("this is not a conda environment: it has no `dependencies`", _FIX)
    listed = (value for key, value in root.value if key.value == "channels")
    channels = [_location_of(path, item) for value in listed for item in _items(path, value)]
    for key, value in root.value:
        if key.value == "dependencies":
            _read_dependencies(project, _items(path, value), path, [origin.text for origin in channels])
        elif key.value == "channels":
            for origin in channels:
                if not is_usual_channel(origin.text):
                    project.notes.leave_out(
                        "These channels are not used. Packages come from conda-forge or as wheels.",
                        "Check that the packages with the same names there are the ones that you mean.",
                        origin,
                    )
        elif key.value not in _IGNORED_KEYS:
            project.notes.leave_out(
                "These sections are ignored.",
                "Set variables with `envbuilder run --env`.",
                _location_of(path, key),
            )


def _read_dependencies(project: Project, items: list[yaml.Node], path: Path, channels: list[str]) -> None:
    project.count_entries(len(items), path)
    specs = [_location_of(path, one) for one in items if not isinstance(one, yaml.MappingNode)]
    start = len(project.dependencies)
    add_conda_specs(project, specs, channels=channels)
    from_conda = project.dependencies[start:]
    for section in (item for item in items if isinstance(item, yaml.MappingNode)):
        for key, value in section.value:
            if key.value != "pip":
                raise _location_of(path, key).error("only `pip:` can have a list of its own", _FIX)
            lines = _items(path, value)
            project.count_entries(len(lines), path)
            for item in lines:
                read_line(project, _location_of(path, item))
    _let_pip_replace(project, from_conda, project.dependencies[start + len(from_conda) :])


def _let_pip_replace(project: Project, from_conda: list[Dependency], from_pip: list[Dependency]) -> None:
    """Drop each conda package that the `pip:` list contradicts, because conda installs that list last."""
    pins = {dep.name: dep.versions for dep in from_pip}
    addressed = {dep.name for dep in project.addresses}
    for dep in from_conda:
        if dep.name in addressed or not overlap(dep.versions, pins.get(dep.name, "")):
            project.dependencies.remove(dep)
            project.notes.note("pin-changed", "The `pip:` list overrides these lines.", "", dep.origin)


def _items(path: Path, node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode) and node.value:
        raise Location(path, node.start_mark.line + 1).error("a list was expected here", _FIX)
    return [item for item in node.value if item.value]


def _location_of(path: Path, node: yaml.Node) -> Location:
    line = node.start_mark.line + 1
    if not isinstance(node, yaml.ScalarNode):
        raise Location(path, line).error("a name was expected here", _FIX)
    return Location(path, line, " ".join(node.value.split()))
