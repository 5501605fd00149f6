"""Run a package's build code, such as its setup.py, with no access to the user's files and secrets.

A build keeps the network, because some builds download. Unlike the code that `smoke` confines, it could
therefore send away what it reads, so the home folder and the project are hidden from it as well.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from envbuilder.core.credentials import SECRET_NAME
from envbuilder.core.paths import home_dir, project_root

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
_START = "import sys; sys.path += [sys.argv[1]]; from envbuilder.core.confined_start import main; main()"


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
    command: Sequence[str | Path],
    *,
    writable: Iterable[Path],
    readable: Iterable[Path] = (),
    variables: Mapping[str, str] | None = None,
) -> Iterator[list[str]]:
    """Yield a command line that runs the command confined. Start it with `build_variables()`, plus your own.

    The command can write only to `writable`, which must exist, and to a temporary home and /tmp. Of the home
    folder and the project, it sees only `writable`, `readable`, this Python and the paths in its variables.
    Pass a lock's variables as `variables`. They are set last, so they cannot change the limits.
    """
    with TemporaryDirectory(prefix="envbuilder-", ignore_cleanup_errors=True) as temporary:
        limits = {
            "temporary": temporary,
            "variables": dict(variables or {}),
            "writable": [str(path.absolute()) for path in writable],
            "readable": [sys.prefix, sys.base_prefix, *(str(path.absolute()) for path in readable)],
            "hidden": [os.path.realpath(folder) for folder in (home_dir(), project_root())],
        }
        packages = str(Path(__file__).parents[2])
        python = [sys.executable, "-I", "-S", "-B"]  # -I ignores the build's PYTHONPATH
        yield [*python, "-c", _START, packages, json.dumps(limits), *map(str, command)]
