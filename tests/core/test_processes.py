"""Child processes, and calls with a timeout."""

import os
import sys
import threading

import pytest

from envbuilder.core.processes import streaming, within


def test_a_call_in_time_gives_its_result_or_its_error():
    assert within(30, lambda: 7) == 7
    with pytest.raises(IndexError):
        within(30, [].pop)


@pytest.mark.parametrize("seconds", [0.01, 0, -1])  # a caller's deadline may have passed already
def test_a_slow_call_times_out(seconds):
    finish = threading.Event()
    with pytest.raises(TimeoutError):
        within(seconds, finish.wait)
    finish.set()


def test_an_interrupted_command_takes_children_in_other_process_groups_with_it():
    """ninja gives each compiler its own group. The pipe closes only when the last of them has ended."""
    script = (
        "import os, time\nif not os.fork():\n os.setpgrp(); print('compiling', flush=True)\ntime.sleep(60)"
    )
    with pytest.raises(KeyboardInterrupt), streaming([sys.executable, "-c", script], env={}) as process:
        output = os.dup(process.stdout.fileno())
        assert process.stdout.readline() == "compiling\n"
        raise KeyboardInterrupt
    assert within(10, lambda: os.read(output, 1)) == b""
