"""Drop the pins that a project's own installer would have overruled, where they make it unsolvable."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuilder.core.errors import UnsolvableError
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan

T = TypeVar("T")


def dropping_pins(soft: Collection[str], attempt: Callable[[list[str]], T]) -> tuple[T, list[str]]:
    """Return an attempt that is solvable, and the packages whose pins it could not have."""
    dropped: list[str] = []
    while True:
        try:
            result = attempt(dropped)
            break
        except UnsolvableError as error:
            if not (name := _to_drop(" ".join(error.finding.evidence), set(soft) - set(dropped))):
                raise
            dropped.append(name)
    for name in dropped[:-1]:  # a failure also names pins that are not its cause
        others = [other for other in dropped if other != name]
        with suppress(UnsolvableError):
            result, dropped = attempt(others), others
    return result, dropped


def _to_drop(failure: str, soft: set[str]) -> str | None:
    """Return a package of which the failure names a pin: one that others depend on, if there is one."""
    failure = " ".join(failure.split())
    pinned = [name for name in re.findall(r"(?:needs|and) ([\w.-]+)[<>=~]", failure) if name in soft]
    needed = set(re.findall(r"depends? on ([\w.-]+)", failure))
    return max(pinned, key=needed.__contains__, default=None)


def without_pins(plan: Plan, names: Collection[str]) -> Plan:
    """Return the plan with any version allowed of these packages."""

    def unpinned(text: str) -> str:
        requirement = Requirement(text)
        requirement.specifier = SpecifierSet()
        return str(requirement)

    pip = tuple(unpinned(text) if package_name(text) in names else text for text in plan.constraints.pip)
    return replace(plan, constraints=replace(plan.constraints, pip=pip))
