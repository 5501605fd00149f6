"""Run a command with no network or with read-only paths: restricted.py LIMITS [COMMAND...]

LIMITS is JSON with the keys `network`, `read_only` and `writable`. With no command, only try the limits.
`export slurm` copies this script and confine.py to the cluster, so it keeps to Python 3.7's standard library.
"""

import json
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

CANNOT_START = 125


def main() -> None:
    here = Path(__file__).resolve().parent
    sys.path.append(str(here if (here / "confine.py").exists() else here.parent.parent / "probe"))
    limits, command = json.loads(sys.argv[1]), sys.argv[2:]
    writable = ["/", *limits["writable"]]
    confinement = import_module("confine").Confinement
    try:
        confinement(writable, limits["read_only"], dict(os.environ), limits["network"]).enter()
    except OSError as error:
        sys.stderr.write(f"This system cannot apply the network and the :ro volumes of [run]: {error}\n")
        sys.exit(CANNOT_START)
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # the command would inherit that Python ignores these
        signal.signal(number, signal.SIG_DFL)
    if command:
        os.execvp(command[0], command)


if __name__ == "__main__":
    main()
