"""The exceptions and assertions with which a stage fails. The `smoke` package explains each fault's code."""

from __future__ import annotations

import math
import signal
from typing import Any, Iterable, Iterator


class Fault(Exception):
    """A stage's failure. `code`, such as `cuda:222`, is a row of smoke/stage_faults.yaml."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Skip(Exception):
    """The stage has nothing to check here."""


def describe_exit(status: int) -> str:
    """Return how a process ended. As in `subprocess`, a negative status is the number of a signal."""
    if status >= 0:
        return f"exited with status {status}"
    names = {int(known): known.name for known in signal.Signals}
    return f"was ended by {names.get(-status, f'signal {-status}')}"


def flatten(values: Any) -> Iterator[float]:
    """Yield the numbers of a scalar, nested lists, or any array that has `tolist`."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, Iterable):
        for value in values:
            yield from flatten(value)
    else:
        yield float(values)


def expect_close(what: str, actual: Any, expected: Any, tolerance: float) -> None:
    """Raise unless all values match. `tolerance` is relative to the largest, since a sum may be near 0."""
    found, wanted = list(flatten(actual)), list(flatten(expected))
    if len(found) != len(wanted) or not wanted:
        raise Fault("wrong-numbers", f"{what} has {len(found)} values where {len(wanted)} were expected.")
    allowed = tolerance * max(map(abs, wanted))
    wrong = [
        index
        for index, value in enumerate(found)
        if not (math.isfinite(value) and abs(value - wanted[index]) <= allowed)
    ]
    if wrong:
        first = wrong[0]
        raise Fault(
            "wrong-numbers",
            f"{what} is wrong in {len(wrong)} of {len(wanted)} values: "
            f"number {first} is {found[first]:.6g}, not {wanted[first]:.6g}.",
        )


def expect_same_bytes(code: str, what: str, actual: bytes | bytearray, expected: bytes) -> None:
    if actual != expected:
        first = next(index for index, pair in enumerate(zip(actual, expected)) if pair[0] != pair[1])
        found, wanted = actual[first], expected[first]
        raise Fault(
            code, f"{what} is wrong from byte {first} of {len(expected)}: {found:#04x}, not {wanted:#04x}."
        )
