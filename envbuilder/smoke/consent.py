"""The user's consent to run a project's code where this system cannot confine it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from envbuilder.core.archives import probe_file
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import home_dir
from envbuilder.probe.config import ProjectChecks

Ask = Callable[[Sequence[str]], bool]


def may_run_unconfined(project: ProjectChecks, ask: Ask | None) -> bool:
    """Return whether the user has agreed, now or earlier. They are asked only where it is necessary."""
    if not (project.folder and project.runs_unasked_code):
        return False
    wanted = [f"import the modules in {project.folder}"]
    wanted += [] if project.users_command else [f"run `{command[-1]}`" for command in project.commands]
    record = _record_path(project.folder)
    with suppress(OSError, ValueError, TypeError):
        if set(wanted) <= set(json.loads(record.read_bytes())):
            return True
    if not ask or _can_confine() or not ask(wanted):
        return False
    write_atomically(record, json.dumps(wanted))
    return True


def _can_confine() -> bool:
    with probe_file() as archive:
        return (
            subprocess.run([sys.executable, "-I", archive, "can-confine"], capture_output=True).returncode
            == 0
        )


def _record_path(folder: str) -> Path:
    """Return a file outside the cache, which may be shared or mounted, and which `clean` empties."""
    data = Path(os.environ.get("XDG_DATA_HOME") or home_dir() / ".local/share")
    return data / "envbuilder/consent" / f"{sha256(os.fsencode(folder)).hexdigest()}-unconfined.json"
