"""Calls with a timeout."""

import threading

import pytest

from envbuilder.core.processes import within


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
