"""Run one task as a child process, so that the probe can report a crash in native code."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import os
import resource
import signal
import sys
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Callable, NoReturn

from .config import Task
from .events import Outcome
from .faults import Fault, Skip

CHILD_FLAG = "--child"

# These files are in the scratch folder, which is the child's current folder.
TASK_FILE, OUTCOME_FILE, STACK_FILE = "task.json", "outcome.json", "stack.txt"
STACK_SIGNAL = signal.SIGRTMIN + 7  # frameworks and schedulers take SIGUSR1 and SIGUSR2 for themselves

_PR_SET_PDEATHSIG = 1


def run_child() -> NoReturn:
    """Run the task in TASK_FILE, write OUTCOME_FILE, and exit."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # free the GPU if the probe is killed
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a CUDA process dumps gigabytes
    stack = os.open(STACK_FILE, os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stack)
    faulthandler.register(STACK_SIGNAL, stack)
    answer = Path(OUTCOME_FILE).absolute()
    outcome = _attempt(Task.from_json(Path(TASK_FILE).read_text()))
    answer.write_text(json.dumps(asdict(outcome)))
    sys.stdout.flush()
    os._exit(0)  # a framework's exit handlers and threads could still crash or hang


def _attempt(task: Task) -> Outcome:
    # Only the module that is needed is imported: Python compiles a zipapp's modules at each start.
    module, function = task.check.split(".")
    check: Callable[[Task], Outcome] = getattr(import_module(f".{module}", __package__), function)
    try:
        return check(task)
    except Skip as skip:
        return Outcome("skipped", str(skip))
    except Fault as fault:
        return Outcome("fail", str(fault), fault.code)
    except Exception as error:
        traceback.print_exc()
        first_line = str(error).strip().partition("\n")[0][:300]
        return Outcome("fail", f"{type(error).__name__}: {first_line}", "exception")
