"""The zipapp's entry point: `CONFIG_JSON` runs the stages, `scan FOLDER` and `inventory PREFIX` print JSON.

`can-confine` exits 0 if this system can confine a process.
Imports are late, because each stage's child starts here too, and a scanned image may have half a Python.
"""

from __future__ import annotations

import json
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["scan"]:
        from .scan import scan_folders

        print(json.dumps(scan_folders(arguments[1:]), indent=0))  # engines split long lines of a log
    elif arguments[:1] == ["inventory"]:
        from .inventory import list_packages

        print(json.dumps(list_packages(*arguments[1:])))
    elif arguments == ["can-confine"]:
        from .confine import Confinement

        sys.exit(0 if Confinement().is_possible() else 1)
    else:
        sys.exit(_run_stages(arguments))


def _run_stages(arguments: list[str]) -> int:
    """Return the exit status, which is that of `envbuilder smoke`."""
    from .child import CHILD_FLAG, serve

    if arguments == [CHILD_FLAG]:
        serve()
    import signal
    import tempfile
    from pathlib import Path

    from .config import Config
    from .events import exit_status
    from .stages import Run

    try:
        (argument,) = arguments
        # `@FILE`, because a project's imports can pass the limit of 128 KiB for one argument.
        config = Config.from_json(Path(argument[1:]).read_text() if argument.startswith("@") else argument)
    except (OSError, TypeError, ValueError) as error:
        print(f"Usage: python probe.pyz CONFIG_JSON. The argument is wrong: {error}.", file=sys.stderr)
        return 2
    # Unwinding stops the stage's processes, which are in a session of their own and get no signal.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="envbuilder-probe-") as folder:
        verdict = Run(config, Path(folder)).all_stages()
    return exit_status(verdict, config.device == "cpu")
