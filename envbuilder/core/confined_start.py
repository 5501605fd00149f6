"""The program that confined.py puts before a command: it confines itself, and then becomes the command.

It starts before each step of an install, so it imports only the standard library and probe/confine.py.
"""

import json
import os
import re
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from envbuilder.probe.confine import BIND, RECURSIVE, Confinement, enter_namespaces, host_sockets, mount

# The command's first line of output where the system has no namespaces for this user.
NOT_CONFINED = "This system cannot confine a build, so the build can read and write your files."

_ABSOLUTE_PATH = re.compile(r"(?:^|[\s:;,=]|-[IL])(/[^\s:;,]+)")


def main() -> None:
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
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # the command would inherit that Python ignores these
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, os.environ | limits["variables"])


def _confine(limits: Mapping[str, Any]) -> None:
    here, temporary, hidden = Path.cwd(), limits["temporary"], [Path(name) for name in limits["hidden"]]
    named = [path for path in _paths_in_variables() if not any(map(Path(path).samefile, _existing(hidden)))]
    visible = [*limits["readable"], *limits["writable"], *named, temporary]
    sockets = host_sockets()  # Docker's socket, for example, would undo every limit
    enter_namespaces(network=True)
    for path in sockets:
        with suppress(OSError):  # the socket is gone, or this user cannot reach it
            mount(os.devnull, path, BIND)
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
    mount(empty, folder, BIND)
    for path, descriptor in sources.items():
        mount(f"/proc/self/fd/{descriptor}", path, BIND | RECURSIVE)
        os.close(descriptor)
