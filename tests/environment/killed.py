"""An install that is killed before it finishes."""

import signal
import subprocess
import sys

from envbuilder.model.lockfile import format_lock
from tests.engines import wait_for

QUIET = "# envbuilder: edits no file in place\n"


def killed_in_finish(shop, *wheels):
    """Starts an install whose last script waits, and kills it there."""
    started = shop.root / "started"
    lock = shop.lock(*wheels, stack={"files": {"finish.sh": f"{QUIET}touch {started}; sleep 600"}})
    (shop.root / "envbuilder.lock").write_text(format_lock(lock))
    with subprocess.Popen(
        [sys.executable, "-m", "envbuilder", "build", "--locked", "--prefix", "env"]
    ) as build:
        wait_for(lambda: started.exists() or build.poll() is not None, "its last script", seconds=300)
        build.kill()
    assert build.returncode == -signal.SIGKILL
    return shop.root / "env"
