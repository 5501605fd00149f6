"""Say what cannot be done on Windows, which lacks the file locks, namespaces and programs that it needs."""

import sys

from envbuilder.core.errors import UnavailableError

IS_WINDOWS = sys.platform == "win32"

_WORKS_ON_WINDOWS = ("plan", "diagnose")


def check_runs_here(command: str) -> None:
    """Raise on Windows, unless the command only reads files."""
    if IS_WINDOWS and command not in _WORKS_ON_WINDOWS:
        raise UnavailableError(
            f"`envbuilder {command}` needs Linux. On Windows, only `plan` and `diagnose` of a log work.",
            "Install WSL2 with `wsl --install`, and install and run envbuilder there. It uses your Windows "
            "driver, so do not install a driver in WSL2.",
            cause="system-unsupported",
        )
