"""Resolve with as many optional requirements as the solver accepts."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from envbuilder.core.errors import EnvbuilderError

T = TypeVar("T")


def with_as_many_as_fit(
    wanted: Sequence[str], attempt: Callable[[Sequence[str]], T], refusal: type[EnvbuilderError]
) -> T | None:
    """Return the attempt with all that is wanted, or else with what fits in turn. None if nothing does."""
    if len(wanted) > 1:
        with suppress(refusal):
            return attempt(wanted)
    taken: list[str] = []
    result = None
    for one in wanted:
        with suppress(refusal):
            result = attempt([*taken, one])
            taken.append(one)
    return result
