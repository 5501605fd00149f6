"""Where the user's project is, and where envbuilder keeps its own data."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.system import IS_WINDOWS

LOCK_NAME = "envbuilder.lock"
SETTINGS_NAME = "envbuilder.toml"

# Every folder of the cache. `clean` lists the folders from here, so a new one must be added here.
CacheFolder = Literal[
    "built",  # where each lock was installed, and the result of its GPU code check
    "bytecode",  # compiled Python of the environments; dockerfiles/enter.j2 names it too
    "certificates",  # the certificates that the user trusts, in one file
    "environments",  # the managed environments; see environment/install/managed_cache.py
    "exported",  # the hashes of the files that `export` wrote
    "imports",  # the parsed code of large projects
    "logs",  # the output of builds
    "releases",  # which releases of a package have a name
    "repodata",  # conda-forge's package lists
    "sources",  # archives of local packages
    "store",  # packages; see sources/store.py
    "toolchains",  # temporary environments of `measure --toolchains`
    "uploaded",  # the upload dates of pinned packages
    "uv",  # uv's own cache
]

_PACKAGE = Path(__file__).parent.parent
_SHARED_BY_ALL = stat.S_ISVTX | stat.S_IWOTH  # the mode of /tmp
_named_root: ContextVar[Path | None] = ContextVar("project", default=None)


def shipped(folder: str) -> Path:
    """Return `recipes` or `dockerfiles`, which is inside an installed package, or beside it in a checkout."""
    packaged = _PACKAGE / "data" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def home_dir() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises without a passwd entry)


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return the path with `~` expanded. No shell does that for a settings file or for `--option=~/x`."""
    if "\0" in os.fspath(path):
        raise InputError(f"The path {os.fspath(path)!r:.100} holds a null character.", "Check the path.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def project_root() -> Path:
    """Return the project's folder as an absolute path. With no project, that is the current folder.

    The project is the nearest folder, from here upwards, that has an envbuilder.toml or an envbuilder.lock.
    The search ends at the top of a git repository. It does not enter the home folder, a temporary folder or
    `/`, because a lock that was left there would make every folder below it part of one project.
    """
    if named := _named_root.get():
        return named
    here = Path.cwd()
    for folder in (here, *here.parents):
        if folder != here and _is_home_or_shared_folder(folder):
            break
        if owners := _owners_of_project_files(folder):
            # Ignore another user's files in a parent folder: they would decide what runs here.
            is_own = IS_WINDOWS or owners <= {0, os.getuid(), here.stat().st_uid}
            return folder if folder == here or is_own else here
        if _is_top_of_repository(folder):
            break
    return here


@contextmanager
def new_project_here() -> Iterator[None]:
    """Treat the current folder as the project inside the block, even if it has no project files yet."""
    token = _named_root.set(Path.cwd())
    try:
        yield
    finally:
        _named_root.reset(token)


def in_project(path: str | os.PathLike[str] = "") -> Path:
    """Convert a path that is relative to the project into one that is relative to the current folder."""
    return Path(os.path.relpath(project_root())) / path


def relative_to_project(path: str | os.PathLike[str]) -> str:
    """Convert a path that is relative to the current folder into one that is relative to the project."""
    return os.path.relpath(path, project_root())


def lock_path() -> Path:
    """Return the path of the project's lock from the current folder. The file need not exist."""
    return in_project(LOCK_NAME)


def settings_path() -> Path:
    """Return the path of the project's envbuilder.toml from the current folder. The file need not exist."""
    return in_project(SETTINGS_NAME)


def _owners_of_project_files(folder: Path) -> set[int]:
    """Return the ids of the users who own the folder's envbuilder.toml and lock, if it has those files."""
    names = [SETTINGS_NAME] if _is_inside_environment(folder) else [SETTINGS_NAME, LOCK_NAME]
    return {(folder / name).lstat().st_uid for name in names if os.path.lexists(folder / name)}


def _is_inside_environment(folder: Path) -> bool:
    """Return whether this is where a folder install or a rendered folder keeps its copy of the lock."""
    beside = (folder.parent / name for name in ("conda-meta", "common/list-modes.sh"))
    return folder.name == "envbuilder" and any(map(os.path.lexists, beside))


def _is_home_or_shared_folder(folder: Path) -> bool:
    named = (str(home_dir()), os.environ.get("TMPDIR") or "/", "/")
    is_shared = folder.stat().st_mode & _SHARED_BY_ALL == _SHARED_BY_ALL
    return is_shared or str(folder) in map(os.path.realpath, named)


def _is_top_of_repository(folder: Path) -> bool:
    """Return whether a git repository starts here. A submodule belongs to the repository around it."""
    marker = folder / ".git"
    with suppress(OSError):
        if marker.is_file():
            with marker.open("rb") as stream:
                return b".git/modules/" not in stream.read(4096)
    return os.path.lexists(marker)


def cache_dir() -> Path:
    """Return the root of the cache. Use `cache_folder` for anything that is stored in it."""
    # Always add a subfolder, so that `clean` cannot remove the user's own files.
    if base := os.environ.get("ENVBUILDER_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME"):
        return user_path(base).absolute() / "envbuilder"
    home = home_dir()
    if home.is_absolute() and os.access(home, os.W_OK):
        return home / ".cache" / "envbuilder"
    return _private_temporary_folder()


def cache_folder(name: CacheFolder) -> Path:
    """Return a folder of the cache. It may not exist yet."""
    return cache_dir() / name


def check_cache_is_writable() -> None:
    """Raise if the cache cannot be written to. uv and micromamba would report that as a failed download."""
    folder = cache_dir()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    for path in (folder, *filter(Path.is_dir, folder.glob("*"))):
        if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):  # noqa: PTH112 (never raises)
            raise UnavailableError(
                f"Cannot write to the cache folder {path}.",
                "Make yourself the owner (`sudo` may have made it), or set ENVBUILDER_CACHE_DIR elsewhere.",
                cause="cache-unwritable",
            )


def _private_temporary_folder() -> Path:
    import tempfile  # late, because it is slow to import and rarely needed

    if IS_WINDOWS:  # each user has a temporary folder there
        return Path(tempfile.gettempdir()) / "envbuilder"
    folder = Path(tempfile.gettempdir()) / f"envbuilder-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise UnavailableError(
            f"You have no writable home folder, and {folder} belongs to someone else.",
            "Set ENVBUILDER_CACHE_DIR to a folder of your own.",
        )
    return folder
