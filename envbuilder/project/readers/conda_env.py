"""Read conda's environment.yml, and send each package to a wheel, to conda-forge or to the recipe."""

from pathlib import Path

import yaml

from envbuilder.core.documents import parse_yaml, yaml_loader
from envbuilder.core.files import read_text
from envbuilder.planning.constraints import overlap
from envbuilder.project.model import Dependency, Project, SourceLine
from envbuilder.project.readers.conda_specs import add_conda_specs, is_usual_channel
from envbuilder.project.readers.requirements import read_line

_FIX = "Write `dependencies:` with a list of packages under it, as `conda env export` does."

_NAMING_KEYS = ("name", "prefix", "description")  # they say where conda would put the environment


def read_environment(project: Project, path: Path) -> None:
    text = read_text(path, "environment file")
    project.files_read.add(path.resolve())
    document = parse_yaml(text, str(path))  # within limits, so it is safe to read again
    root = yaml.compose(text, yaml_loader())  # nodes know their lines
    if not isinstance(root, yaml.MappingNode) or "dependencies" not in document:
        raise SourceLine(path).error("this is not a conda environment: it has no `dependencies`", _FIX)
    listed = (value for key, value in root.value if key.value == "channels")
    channels = [_origin(path, item) for value in listed for item in _items(path, value)]
    for key, value in root.value:
        if key.value == "dependencies":
            _read_dependencies(project, _items(path, value), path, [origin.text for origin in channels])
        elif key.value == "channels":
            for origin in channels:
                if not is_usual_channel(origin.text):
                    project.warn(
                        "not-reproduced",
                        "These channels are not used: packages come from conda-forge and as wheels.",
                        "Check that conda-forge's packages and the wheels of these names are the ones meant.",
                        origin,
                    )
        elif key.value not in _NAMING_KEYS:
            project.leave_out(
                "These sections have no effect here.",
                "Set variables with `envbuilder run --env`.",
                _origin(path, key),
            )


def _read_dependencies(project: Project, items: list[yaml.Node], path: Path, channels: list[str]) -> None:
    project.count_entries(len(items), path)
    specs = [_origin(path, one) for one in items if not isinstance(one, yaml.MappingNode)]
    start = len(project.dependencies)
    add_conda_specs(project, specs, channels=channels)
    from_conda = project.dependencies[start:]
    for section in (item for item in items if isinstance(item, yaml.MappingNode)):
        for key, value in section.value:
            if key.value != "pip":
                raise _origin(path, key).error("only `pip:` can have a list of its own", _FIX)
            lines = _items(path, value)
            project.count_entries(len(lines), path)
            for item in lines:
                read_line(project, _origin(path, item))
    _let_pip_replace(project, from_conda, project.dependencies[start + len(from_conda) :])


def _let_pip_replace(project: Project, from_conda: list[Dependency], from_pip: list[Dependency]) -> None:
    """Drop each conda package that the `pip:` list, which conda installs last, replaces."""
    pins = {dep.name: str(dep.requirement.specifier) for dep in from_pip}
    addressed = {dep.name for dep in project.addresses}
    for dep in from_conda:
        if dep.name in addressed or not overlap(str(dep.requirement.specifier), pins.get(dep.name, "")):
            project.dependencies.remove(dep)
            project.note("pin-changed", "The `pip:` list replaces these.", "Nothing needs doing.", dep.origin)


def _items(path: Path, node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.SequenceNode) and node.value:
        raise SourceLine(path, node.start_mark.line + 1).error("a list was expected here", _FIX)
    return [item for item in node.value if item.value]


def _origin(path: Path, node: yaml.Node) -> SourceLine:
    line = node.start_mark.line + 1
    if not isinstance(node, yaml.ScalarNode):
        raise SourceLine(path, line).error("a name was expected here", _FIX)
    return SourceLine(path, line, " ".join(node.value.split()))
