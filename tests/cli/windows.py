"""Run envbuilder's command lines, given as JSON, in a Python that lacks what Python on Windows lacks."""

import contextlib
import io
import json
import os
import platform
import shutil  # noqa: F401 (the standard library has its own Windows code, so it is loaded first)
import signal
import socket
import subprocess  # noqa: F401
import sys
import tempfile  # noqa: F401

import typer  # noqa: F401

from envbuilder.core import system

LACKING = {
    os: "uname getuid geteuid getgid getgroups fchmod fork killpg setsid sysconf statvfs "
    "sched_getaffinity O_PATH O_NOFOLLOW O_NONBLOCK O_DIRECTORY",
    signal: "SIGHUP SIGPIPE SIGKILL SIGQUIT SIGUSR1 SIGUSR2 SIGWINCH SIGXFSZ SIGALRM",
    socket: "AF_UNIX",
}

platform.uname()  # it keeps its answer
system.IS_WINDOWS = True
sys.modules |= dict.fromkeys(("fcntl", "termios", "tty", "pty", "pwd", "grp", "resource"))
for module, names in LACKING.items():
    for name in names.split():
        delattr(module, name)

from envbuilder.cli import main  # noqa: E402

results = {}
for line in json.loads(sys.argv[1]):
    sys.argv[1:], output = line.split(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            main()
        except SystemExit as ending:
            results[line] = ending.code, output.getvalue()
print(json.dumps(results))
