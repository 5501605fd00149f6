"""The zipapp's entry point: `CONFIG_JSON` runs the stages, `scan FOLDER` and `inventory PREFIX` print JSON.

`can-confine` exits 0 if this system can confine a process. `mpirun COMMAND...` joins an MPI job.
Imports are late, because each stage's child process starts here too, and because a scanned image may lack
parts of the standard library.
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
    elif arguments[:1] == ["mpirun"]:
        from .mpirun import join_mpirun

        join_mpirun(arguments[1:])
    else:
        sys.exit(_run_stages(arguments))


def _run_stages(arguments: list[str]) -> int:
    """Run the stages, and return the same exit status as `envbuilder smoke` would."""
    from .child import CHILD_FLAG, run_child

    if arguments == [CHILD_FLAG]:
        run_child()
    import signal
    import tempfile
    from pathlib import Path

    from .config import Config
    from .events import exit_status
    from .stages import StageRunner

    try:
        (argument,) = arguments
        # `@FILE`, because a project's imports can exceed the limit of 128 KiB for one argument.
        config = Config.from_json(Path(argument[1:]).read_text() if argument.startswith("@") else argument)
    except (OSError, TypeError, ValueError) as error:
        print(f"Usage: python probe.pyz CONFIG_JSON. The argument is wrong: {error}.", file=sys.stderr)
        return 2
    # Exit by an exception, so that cleanup stops the stage's processes. They do not get this signal.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="envbuilder-probe-") as folder:
        verdict = StageRunner(config, Path(folder)).all_stages()
    return exit_status(verdict, config.device == "cpu")
