"""Find the imports that cannot work because a git submodule has not been checked out."""

from collections.abc import Collection
from pathlib import PurePosixPath

from envbuilder.planning.constraints import package_name
from envbuilder.project.imports.code import Code, Use
from envbuilder.sources.local_tree import ask_git, submodule_urls


class EmptySubmodules:
    """The project's submodules that have no files, apart from those that are `installed` as packages."""

    def __init__(self, code: Code, installed: Collection[str]) -> None:
        self._code = code
        listing = None
        if (code.root / ".gitmodules").is_file():
            listing = ask_git(code.root, "config", "--file", ".gitmodules", "--null", "--list")
        paths = (PurePosixPath(path) for path in submodule_urls(listing))
        self._paths = [
            path
            for path in paths
            if all(map(str.isidentifier, path.parts)) and package_name(path.name) not in installed
            if not any((code.root / path).glob("*"))
        ]

    def needed_by(self, use: Use) -> PurePosixPath | None:
        """Return the empty submodule that an import leads to, directly or through the project's own files."""
        if not self._paths:
            return None
        for reached in (use, *self._code.uses_run_by(use)):
            parts = self._code.modules.absolute(reached.item, reached.file).dotted.split(".")
            for folder in (reached.file.parent, *self._code.modules.roots):
                for path in filter(folder.joinpath(*parts).is_relative_to, self._paths):
                    return path
        return None
