"""List the files in a folder of the user's. Git decides which of them count."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

# Set while git runs a hook. They would point every command at the repository that ran the hook.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")

_GIT_SECONDS = 120
# A downloaded repository's own settings may name a program as its file monitor. With that switched off,
# reading a repository runs nothing, so one that belongs to another user is safe to read too.
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", "safe.directory=*", "--literal-pathspecs")

_BUILD_OUTPUT = re.compile(r"^(build|dist)/|(^|/)(__pycache__|[^/]*\.egg-info)/|\.(py[co]|o|sif)$")
_MARKS_OF_OTHER_FOLDERS = ("pyvenv.cfg", "conda-meta", ".envbuilder-rendered.json")


def ask_git(folder: Path, *arguments: str) -> str | None:
    """Return what a git command prints in the folder, or None if it fails or git is not installed."""
    variables = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    try:
        result = subprocess.run(
            [*_GIT, *arguments],
            cwd=folder,
            env=variables | {"GIT_NO_LAZY_FETCH": "1"},  # planning uses no network
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if result.returncode else os.fsdecode(result.stdout)


def submodule_urls(listing: str | None) -> dict[str, str]:
    """Return each submodule's URL by its path, given `git config --null --list` of a .gitmodules file."""
    values = dict(entry.partition("\n")[::2] for entry in (listing or "").split("\0"))
    paths = {key.removesuffix(".path"): path for key, path in values.items() if key.endswith(".path")}
    return {path: values.get(f"{section}.url", "") for section, path in paths.items()}


def walk(root: Path, suffix: str = "") -> Iterator[str]:
    """Yield the relative paths of the folder's visible files that git does not ignore, in a fixed order."""
    names = (name for name in unignored_files(root) if name.endswith(suffix) and not is_hidden(name))
    return (name for name in without_generated(root, names) if is_file_inside(root, name))


def tracked_files(root: Path) -> list[str]:
    """Return the files and links that git tracks in the folder and in its submodules."""
    names = []
    for entry in (ask_git(root, "ls-files", "-z", "--stage") or "").split("\0")[:-1]:
        name = entry.partition("\t")[2]
        if not entry.startswith("160000"):
            names.append(name)
        elif name != "./" and os.path.lexists(root / name / ".git"):
            names += (f"{name}/{inner}" for inner in tracked_files(root / name))
    return in_order(names)


def unignored_files(root: Path) -> list[str]:
    """Return the files and links that git tracks, or would track after `git add`."""
    listing = ask_git(root, "ls-files", "-z", "--stage")
    untracked = (
        ask_git(root, "ls-files", "-z", "--others", "--exclude-standard") if listing is not None else ""
    )
    tracked = [entry.partition("\t") for entry in (listing or "").split("\0")[:-1]]
    names = [f"{name}/" if mode.startswith("160000") else name for mode, _, name in tracked]
    names += (untracked or "").split("\0")[:-1]
    # A folder that its repository ignores as a whole, such as third_party/, is judged by itself.
    return _with_inner_repositories(root, names) if set(names) - {"./"} else files_by_gitignore(root)


def files_by_gitignore(root: Path) -> list[str]:
    """Return the files and links that no .gitignore inside the folder excludes, as if it were not in git."""
    with TemporaryDirectory() as empty_repository:
        for part in ("objects", "refs"):
            Path(empty_repository, part).mkdir()
        Path(empty_repository, "HEAD").write_text("ref: refs/heads/main\n")
        options = f"--git-dir={empty_repository}", "--work-tree=."
        listing = ask_git(root, *options, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
    if listing is None:  # git is not installed
        paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
        return in_order(str(path.relative_to(root)) for path in paths)
    return _with_inner_repositories(root, listing.split("\0")[:-1])


def without_generated(root: Path, names: Iterable[str]) -> Iterator[str]:
    """Leave out what builds have made, and the files of environments and rendered folders."""

    @cache
    def is_other_folder(folder: str) -> bool:
        marks = (f"{root}/{folder}/{mark}" for mark in _MARKS_OF_OTHER_FOLDERS)
        return bool(folder) and (
            is_other_folder(folder.rpartition("/")[0]) or any(map(os.path.lexists, marks))
        )

    return (n for n in names if not _BUILD_OUTPUT.search(n) and not is_other_folder(n.rpartition("/")[0]))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or "/." in name


def is_file_inside(root: Path, name: str) -> bool:
    """Return whether the name is a regular file, or a link to one within the folder."""
    path = root / name
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a long name)
        return False
    return not path.is_symlink() or path.resolve().is_relative_to(root.resolve())


def in_order(names: Iterable[str]) -> list[str]:
    """Sort names so that a folder's files come before its subfolders. Locked hashes depend on this order."""
    return sorted(set(names), key=lambda name: (name.split("/")[:-1], name))


def _with_inner_repositories(root: Path, names: Iterable[str]) -> list[str]:
    """Replace each repository in git's listing, which ends in a slash, by the files in it."""
    files = []
    for name in names:
        if not name.endswith("/"):
            files.append(name)
        elif name != "./" and os.path.lexists(root / name / ".git"):
            files += (name + inner for inner in unignored_files(root / name))
    return in_order(files)
