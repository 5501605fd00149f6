"""Run a package's build code, such as its setup.py, with no access to the user's files and secrets.

A build keeps the network, because some builds download. Unlike the code that `smoke` confines, it could
therefore send away what it reads, so the home folder and the project are hidden from it as well.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from envbuilder.core.credentials import SECRET_NAME
from envbuilder.core.paths import home_dir, project_root
from envbuilder.probe.confine import _BIND, _RECURSIVE, Confinement, _enter_namespaces, _host_sockets, _mount

# The command's first line of output where the system has no namespaces for this user.
NOT_CONFINED = "This system cannot confine a build, so the build can read and write your files."

_BUILD_SETTINGS = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|USER|LOGNAME|CC|CXX|CPP|FC|F77|F90|AR|AS|LD|LDSHARED|RANLIB|MPI\w+"
    r"|(CMAKE|SKBUILD|SETUPTOOLS|CARGO|RUST|QEMU)\w*|\w*(FLAGS|ARCH)\w*"
    r"|\w+_(HOME|DIRS?|ROOT|PATH|PREFIX|INCLUDE|LIBS?|VERSION|CONFIG|ARGS|OPS|OPERATIONS)"
)
_SWITCH = re.compile(r"[0-9]{1,3}|true|false|yes|no|on|off", re.IGNORECASE)
_USERS_FOLDERS = re.compile(
    r"(XDG|HF|DOCKER|GH|AWS|AZURE|CLOUDSDK|KAGGLE|WANDB|CARGO)_\w*(HOME|DIRS?|CONFIG)"
)
_LOGIN = re.compile(r"://[^/\s]*@")
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s:;,=]|-[IL])(/[^\s:;,]+)")
_START = "import sys; sys.path += sys.argv[1].split(':'); from envbuilder.core.confined import _main; _main()"


def build_variables(variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the variables that a build may see: compilers' settings, locations and on-off switches."""
    return {
        name: value
        for name, value in variables.items()
        if (_BUILD_SETTINGS.fullmatch(name) or _SWITCH.fullmatch(value))
        and not (re.fullmatch(SECRET_NAME, name, re.IGNORECASE) or _USERS_FOLDERS.fullmatch(name))
        and not _LOGIN.search(value)
    }


@contextmanager
def confined(
    command: Sequence[str | Path], *, writable: Iterable[Path], readable: Iterable[Path] = ()
) -> Iterator[list[str]]:
    """Yield a command line that runs the command confined. Start it with `build_variables()`, plus your own.

    The command can write only to `writable`, which must exist, and to a temporary home and /tmp. Of the home
    folder and the project, it sees only `writable`, `readable`, this Python and the paths in its variables.
    """
    with TemporaryDirectory(prefix="envbuilder-", ignore_cleanup_errors=True) as temporary:
        limits = {
            "temporary": temporary,
            "writable": [str(path.absolute()) for path in writable],
            "readable": [sys.prefix, sys.base_prefix, *(str(path.absolute()) for path in readable)],
            "hidden": [os.path.realpath(folder) for folder in (home_dir(), project_root())],
        }
        # -I ignores the build's PYTHONPATH, but also the user's, by which envbuilder may have been found.
        packages = ":".join([str(Path(__file__).parents[2]), *filter(os.path.isabs, sys.path)])
        yield [sys.executable, "-I", "-B", "-c", _START, packages, json.dumps(limits), *map(str, command)]


def _main() -> None:
    """Confine this process if the system allows it, and replace it by the command."""
    limits, command = json.loads(sys.argv[2]), sys.argv[3:]
    for variable, name in (("HOME", "home"), ("TMPDIR", "tmp")):
        (folder := Path(limits["temporary"], name)).mkdir()
        os.environ[variable] = str(folder)
    if (trial := os.fork()) == 0:  # a system may refuse halfway, and that cannot be undone
        try:
            _confine(limits)
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(trial, 0)[1] == 0:
        _confine(limits)
    else:
        print(NOT_CONFINED, file=sys.stderr, flush=True)
    os.execvp(command[0], command)


def _confine(limits: Mapping[str, Any]) -> None:
    here, temporary, hidden = Path.cwd(), limits["temporary"], [Path(name) for name in limits["hidden"]]
    named = [path for path in _paths_in_variables() if not any(map(Path(path).samefile, _existing(hidden)))]
    visible = [*limits["readable"], *limits["writable"], *named, temporary]
    sockets = _host_sockets()  # Docker's socket, for example, would undo every limit
    _enter_namespaces(network=True)
    for path in sockets:
        with suppress(OSError):  # the socket is gone, or this user cannot reach it
            _mount(os.devnull, path, _BIND)
    for number, folder in enumerate(hidden):
        if folder.is_dir() and folder != folder.parent:
            _hide(folder, Path(temporary, f"hidden-{number}"), visible)
    os.chdir(here if here.is_dir() else temporary)
    Confinement(
        writable=limits["writable"],
        variables=dict(os.environ),
        network=True,
        temporary=temporary,
        visible=visible,
    ).enter()


def _paths_in_variables() -> Iterator[str]:
    """Yield the existing paths that the variables name. A compiler in X/bin needs the rest of X too."""
    names = {name for value in os.environ.values() for name in _ABSOLUTE_PATH.findall(value)}
    for path in _existing(map(Path, names)):
        yield str(path)
        for folder in (path, path.parent):
            if folder.name == "bin" and folder.parent.name != ".local" and (folder.parent / "lib").is_dir():
                yield str(folder.parent)


def _existing(paths: Iterable[Path]) -> Iterator[Path]:
    return (path for path in paths if os.path.exists(path))  # noqa: PTH110 (never raises)


def _hide(folder: Path, empty: Path, visible: Iterable[str]) -> None:
    """Cover the folder with an empty one, in which only the visible paths appear again."""
    forms = {Path(form) for path in visible for form in (os.path.normpath(path), os.path.realpath(path))}
    inside = {path for path in _existing(forms) if path.is_relative_to(folder)}
    if folder in inside:
        return
    sources = {path: os.open(path, os.O_PATH) for path in inside if inside.isdisjoint(path.parents)}
    for path in sources:
        place = empty / path.relative_to(folder)
        (place if path.is_dir() else place.parent).mkdir(parents=True, exist_ok=True)
        place.touch()
    empty.mkdir(exist_ok=True)
    _mount(empty, folder, _BIND)
    for path, descriptor in sources.items():
        _mount(f"/proc/self/fd/{descriptor}", path, _BIND | _RECURSIVE)
        os.close(descriptor)
