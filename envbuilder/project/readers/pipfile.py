"""Read Pipenv's Pipfile."""

from pathlib import Path

from envbuilder.project.model import Located, Location, Project, Selection, TomlTable, read_toml
from envbuilder.project.readers.index_tables import IndexRow, add_pipenv_indexes
from envbuilder.project.readers.poetry import Dependencies, add_dependency, rows_of


class _Pipfile(TomlTable):
    packages: Dependencies = {}
    dev_packages: Dependencies = {}
    source: tuple[IndexRow, ...] = ()
    requires: dict[str, str] = {}


def read_pipfile(project: Project, path: Path, selection: Selection, *, only_indexes: bool = False) -> None:
    """Add a Pipfile to the project. Its indexes are needed even if another file lists the packages."""
    pipfile = read_toml(path, _Pipfile)
    listed = pipfile.dev_packages | pipfile.packages
    ties = {name: row.index for name, value in listed.items() for row in rows_of(value) if row.index}
    add_pipenv_indexes(project, path, pipfile.source, ties)
    if only_indexes:
        return
    project.files_read.add(path.resolve())
    groups = frozenset(["dev"] if pipfile.dev_packages else [])
    project.add_extras_and_groups(path, Selection(groups=groups), selection)
    packages = listed if "dev" in selection.groups else pipfile.packages
    project.count_entries(len(packages), path)
    if python := pipfile.requires.get("python_version") or pipfile.requires.get("python_full_version"):
        project.python_ranges.append(
            Located(f"=={python}.*", Location(path, text=f"python_version {python}"))
        )
    for name, value in packages.items():
        for dependency in rows_of(value):
            add_dependency(project, name, dependency, Location(path, text=name))
