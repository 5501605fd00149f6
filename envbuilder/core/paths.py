"""Where the user's project is, and where envbuilder keeps its own data."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from envbuilder.core.errors import InputError, UnavailableError

LOCK_NAME = "envbuilder.lock"
SETTINGS_NAME = "envbuilder.toml"

_PACKAGE = Path(__file__).parent.parent
_SHARED_BY_ALL = stat.S_ISVTX | stat.S_IWOTH  # the mode of /tmp
_named_root: ContextVar[Path | None] = ContextVar("project", default=None)


def shipped(folder: str) -> Path:
    """Return a top-level data folder: inside the package in a wheel, beside it in a checkout."""
    packaged = _PACKAGE / "data" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def home_dir() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises without a passwd entry)


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return a path with its `~` expanded, as no shell does in a file, in Python or in `--option=~/x`."""
    if "\0" in os.fspath(path):
        raise InputError(f"The path {os.fspath(path)!r:.100} holds a null character.", "Check the path.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def project_root() -> Path:
    """Return the project's folder as an absolute path. With no project, that is the current folder.

    It is the nearest folder, from the current one upwards, with an envbuilder.toml or an envbuilder.lock.
    The search ends at the top of a git repository. It does not enter the home folder, a temporary folder or
    `/`, because a lock that was left there would claim everything below it.
    """
    if named := _named_root.get():
        return named
    here = Path.cwd()
    for folder in (here, *here.parents):
        if folder != here and _holds_unrelated_folders(folder):
            break
        if owners := _owners_of_project_files(folder):
            # A stranger who can write above the current folder must not choose what runs in it.
            return folder if folder == here or owners <= {0, os.getuid(), here.stat().st_uid} else here
        if _is_top_of_repository(folder):
            break
    return here


@contextmanager
def new_project_here() -> Iterator[None]:
    """Make the current folder the project, in this thread, before it has any file that says so."""
    token = _named_root.set(Path.cwd())
    try:
        yield
    finally:
        _named_root.reset(token)


def in_project(path: str | os.PathLike[str] = "") -> Path:
    """Return a path of the lock or of envbuilder.toml as one that opens from the current folder."""
    return Path(os.path.relpath(project_root())) / path


def relative_to_project(path: str | os.PathLike[str]) -> str:
    """Return a path that opens from the current folder as the lock and envbuilder.toml store it."""
    return os.path.relpath(path, project_root())


def lock_path() -> Path:
    """Return the path of the project's lock from the current folder. The file need not exist."""
    return in_project(LOCK_NAME)


def settings_path() -> Path:
    """Return the path of the project's envbuilder.toml from the current folder. The file need not exist."""
    return in_project(SETTINGS_NAME)


def _owners_of_project_files(folder: Path) -> set[int]:
    """Return the users who own the folder's envbuilder.toml and lock. Empty where it is no project."""
    names = [SETTINGS_NAME] if _is_inside_environment(folder) else [SETTINGS_NAME, LOCK_NAME]
    return {(folder / name).lstat().st_uid for name in names if os.path.lexists(folder / name)}


def _is_inside_environment(folder: Path) -> bool:
    """Return whether this is where a folder install or a rendered folder keeps its copy of the lock."""
    beside = (folder.parent / name for name in ("conda-meta", "common/list-modes.sh"))
    return folder.name == "envbuilder" and any(map(os.path.lexists, beside))


def _holds_unrelated_folders(folder: Path) -> bool:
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
    """Return the folder for downloads and logs. Everything in it can be made again."""
    # Always a folder of our own, so that `clean` meets nothing of the user's.
    if base := os.environ.get("ENVBUILDER_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME"):
        return user_path(base).absolute() / "envbuilder"
    home = home_dir()
    if home.is_absolute() and os.access(home, os.W_OK):
        return home / ".cache" / "envbuilder"
    return _private_temporary_folder()


def check_cache_is_writable() -> None:
    """Raise now, since the programs that use the cache report its faults as those of a download."""
    folder = cache_dir()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    for path in (folder, *filter(Path.is_dir, folder.glob("*"))):
        if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):  # noqa: PTH112 (never raises)
            raise UnavailableError(
                f"Cannot write to the cache folder {path}.",
                "Make it yours (`sudo` may have made it), or set ENVBUILDER_CACHE_DIR to another folder.",
                cause="cache-unwritable",
            )


def _private_temporary_folder() -> Path:
    import tempfile

    folder = Path(tempfile.gettempdir()) / f"envbuilder-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise UnavailableError(
            f"You have no writable home folder, and {folder} belongs to someone else.",
            "Set ENVBUILDER_CACHE_DIR to a folder of your own.",
        )
    return folder
