"""Move a project's packages forward when its framework has had to move, and no further than they must.

1. A library that uses the framework's internals loses its upper limit, and is of the framework's date.
2. A pin that has no wheel for the new Python, or that `outgrown` in history.yaml lists, takes the nearest
   later release that has a wheel.
3. Once the packages are resolved, the same two faults are looked for among the indirect and unpinned ones.

A pin that contradicts the new framework's requirements is opened by `attempts.py`, after the conflict.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envbuilder.compat.history import Outgrown, followers_of, history, python_released
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.model.platform import marker_applies
from envbuilder.planning.constraints import allows, overlap, package_name, pythons_for, specifier_of
from envbuilder.planning.moving import Movable, has_upper_limit
from envbuilder.planning.plan import Plan
from envbuilder.resolve.choice import Choice, on_python
from envbuilder.resolve.conflict import Conflict
from envbuilder.resolve.reasons import ceiling
from envbuilder.resolve.wheels import Metadata, Packages, WheelResolver

# The slowest packages get wheels for a new Python about this long after its release.
_LAST_WHEELS = timedelta(240)


class _Move(NamedTuple):
    versions: str  # in place of the project's range
    why: str
    day: date | None = None  # by which such a release is likely to exist


class Follower:
    """Moves the packages of one attempt at a lock. With no `movable`, the framework has not moved."""

    def __init__(self, movable: Movable | None, resolver_for: Callable[[Plan], WheelResolver]) -> None:
        self._movable, self._resolver_for = movable, resolver_for
        self._pins: dict[str, str] = {}  # the project's ranges that may move
        self._moves: dict[str, _Move] = {}

    def move_pins(
        self,
        plans: Sequence[Plan],
        opened: Iterable[str],
        not_on_index: Collection[str],
        available_pythons: Callable[[], set[Version]],
    ) -> list[Plan]:
        """Return the plans with the project's pins moved. The `opened` pins keep only a lower limit."""
        if not self._movable:
            return list(plans)
        plan, available = plans[0], available_pythons()
        pythons = [one for one in pythons_for(plan.build, plan.constraints) if one in available]
        plan = on_python(plan, pythons[0]) if pythons else plan
        self._pins = _ranges_of(plan, self._movable.pins)
        for name in followers_of(plan.build.recipe.packages) if _is_after_date(plan) else ():
            self._open(name, f"it uses the internals of {plan.build.recipe.name}")
        listed = {n: v for n, v in self._pins.items() if n not in not_on_index and n not in self._moves}
        plan, lacking = self._fewest_without_wheels(plan, pythons, listed)
        for name, versions in self._pins.items():
            rows = [row for row in _outgrown(plan, name) if overlap(versions, row.broken)]
            if rows := [row for row in rows if not overlap(versions, row.mended)]:
                floor = ",".join(row.mended for row in rows)
                nearest = self._nearest_wheel(plan, name, floor) if name in listed else None
                self._moves[name] = _Move(f"=={nearest}" if nearest else floor, rows[-1].why)
            elif name in lacking and (
                nearest := self._nearest_wheel(plan, name, f">={ceiling(versions)[0]}")
            ):
                self._moves[name] = _Move(f"=={nearest}", _no_wheel(plan))
        for name in opened:
            self._open(name, f"no set of packages has it beside {plan.build}")
        if lacking & self._moves.keys():  # The new pins were chosen for this Python.
            python = plan.stack.python
            plans = [p.constrained(python=f"=={python}.*") for p in plans if python in _pythons(p)]
        return self._moved(plans)

    def choose(self, plans: Sequence[Plan], choose: Callable[[Sequence[Plan]], Choice]) -> Choice:
        """Choose among the plans, and choose again while that leaves a package that is too old."""
        choice, tried = choose(plans), set[str]()
        while self._movable and (old := {n: move for n, move in self._too_old(choice) if n not in tried}):
            tried |= old.keys()
            before, self._moves = self._moves, self._moves | old
            python = choice.plan.stack.python
            alike = [choice.plan.constrained(python=f"=={python}.*")]
            try:
                choice = self._choose_with_parents_open(alike, choose, old)
            except UnsolvableError:  # The old release may still compile, and `findings` warns of the others.
                self._moves = before
        return choice

    def findings(self, plan: Plan, packages: Packages) -> Iterator[Finding]:
        """Yield a warning that names each package that moved, and one for those that could not."""
        if not self._movable:
            return
        versions = {package.name: package.version for package in packages}
        tied = {package_name(line): specifier_of(line) for line in self._movable.tied}
        reasons = dict.fromkeys(tied, f"it is built for one release of {plan.build.recipe.name}")
        reasons |= {name: move.why for name, move in self._moves.items()}
        pins = self._pins | tied
        lines = tuple(
            f"{name} {versions[name]}{f', in place of {name}{pins[name]}' if name in pins else ''}: {why}"
            for name, why in sorted(reasons.items())
            if name in versions and not (name in pins and allows(pins[name], versions[name]))
        )
        if lines:
            message = f"The packages below move forward together with {plan.build.recipe.name}."
            fix = "Check the project's results. To insist on a version, give it with --with."
            yield Finding("pin-changed", message, fix, lines, "warning")
        broken = tuple(
            f"{name} {version}: {row.why}; {name}{row.mended} works"
            for name, version in versions.items()
            for row in _outgrown(plan, name)
            if allows(row.broken, version)
        )
        if broken:
            message = f"The packages below are known not to work with {plan.build}, and could not be moved."
            fix = "Loosen the pin that holds each one, or give a later version with --with."
            yield Finding("known-break", message, fix, broken, "warning")

    def _choose_with_parents_open(
        self, plans: Sequence[Plan], choose: Callable[[Sequence[Plan]], Choice], moved: Collection[str]
    ) -> Choice:
        """Choose with the moves so far. If a pinned package holds a `moved` one back, it moves too."""
        try:
            return choose(self._moved(plans))
        except UnsolvableError as error:
            conflict = Conflict.of(error)
            if not (parents := (self._pins.keys() & conflict.pinned) - conflict.depended_on - {*moved}):
                raise
        for name in parents:
            self._open(name, f"it holds back {', '.join(sorted(conflict.words.intersection(moved)))}")
        return choose(self._moved(plans))

    def _too_old(self, choice: Choice) -> Iterator[tuple[str, _Move]]:
        assert self._movable
        plan, resolver = choice.plan, self._resolver_for(choice.plan)
        for package in choice.packages:
            name = package.name
            if name in self._movable.fixed or package.origin:
                continue
            if rows := [row for row in _outgrown(plan, name) if allows(row.broken, package.version)]:
                limit = self._pins.get(name, "")  # A range that allows the mended releases keeps its end.
                floor = ",".join(row.mended for row in rows)
                versions = f"{floor},{limit}" if limit and overlap(floor, limit) else floor
                yield name, _Move(versions, rows[-1].why)
            elif (
                resolver.to_compile([package])
                and resolver.has_wheels_elsewhere(package)
                and (nearest := self._nearest_wheel(plan, name, f">={package.version}"))
            ):
                day = python_released(plan.stack.python) + _LAST_WHEELS
                yield name, _Move(f">={nearest}", _no_wheel(plan), day)

    def _fewest_without_wheels(
        self, plan: Plan, pythons: Sequence[Version], pins: dict[str, str]
    ) -> tuple[Plan, set[str]]:
        """Return the plan on the Python for which the fewest pins lack a wheel, and the names of those pins.

        Of two Pythons that both lack some, the older one needs the smaller moves.
        """
        best = plan, self._without_wheels(plan, pins)
        for python in (one for one in pythons if one < plan.stack.python):
            if not best[1]:
                break
            older = on_python(plan, python)
            if len(lacking := self._without_wheels(older, pins)) <= len(best[1]):
                best = older, lacking
        return best

    def _without_wheels(self, plan: Plan, pins: dict[str, str]) -> set[str]:
        """Return the pins that have wheels only for other Pythons. No package is downloaded or built."""
        resolver, left, lacking = self._resolver_for(plan), dict(pins), set[str]()
        while True:
            try:
                found = resolver.resolve([n + v for n, v in left.items()], assumed=[*map(Metadata, left)])
            except UnsolvableError as error:
                conflict = Conflict.of(error)
                if not (named := left.keys() & {*conflict.pinned, *conflict.missing}):
                    return lacking  # The full resolution reports this conflict.
                lacking |= named & conflict.without_wheels
                left = {name: versions for name, versions in left.items() if name not in named}
            else:
                sdists = (package for package in found.packages if not package.is_wheel)
                return lacking | {sdist.name for sdist in sdists if resolver.has_wheels_elsewhere(sdist)}

    def _nearest_wheel(self, plan: Plan, name: str, versions: str) -> str | None:
        with suppress(UnsolvableError):
            resolver = self._resolver_for(plan)
            found = resolver.resolve([name + versions], assumed=[Metadata(name)], lowest_wheels=True)
            return next((package.version for package in found.packages), None)
        return None

    def _open(self, name: str, why: str) -> None:
        """Take the upper limit off a pin."""
        if name in self._pins:
            versions, why, _ = self._moves.get(name, _Move(self._pins[name], why))
            kept = (str(one) for one in SpecifierSet(versions) if one.operator not in ("<", "<="))
            floors = (re.sub(r"^(?:===?|~=)([^+*]*[^+*.]).*", r">=\1", one) for one in kept)
            self._moves[name] = _Move(",".join(sorted(floors)), why)

    def _moved(self, plans: Sequence[Plan]) -> list[Plan]:
        def moved(text: str) -> str:
            if (name := package_name(text)) not in self._moves or name not in self._pins:
                return text
            requirement = Requirement(text)
            requirement.specifier = SpecifierSet(self._moves[name].versions)
            return str(requirement)

        floors = [name + move.versions for name, move in self._moves.items() if name not in self._pins]
        # Without a later day, uv would first build every old sdist that needs the package, in vain.
        later = [(name, None) for name, move in self._moves.items() if move.versions.startswith("==")]
        days = [(name, move.day) for name, move in self._moves.items() if move.day]
        return [
            plan.constrained(
                later=(*days, *later),
                pip=tuple(map(moved, plan.constraints.pip)),
                pip_constraints=tuple(
                    dict.fromkeys((*map(moved, plan.constraints.pip_constraints), *floors))
                ),
            )
            for plan in plans
        ]


def _ranges_of(plan: Plan, names: Collection[str]) -> dict[str, str]:
    """Return the range of each of these packages that has an upper limit on the plan's Python."""
    ranges: dict[str, SpecifierSet] = {}
    for text in (*plan.constraints.pip, *plan.constraints.pip_constraints):
        requirement, name = Requirement(text), package_name(text)
        if name in names and marker_applies(requirement.marker, plan.stack.python, plan.build.platform):
            ranges[name] = ranges.get(name, SpecifierSet()) & requirement.specifier
    return {name: str(versions) for name, versions in ranges.items() if has_upper_limit(str(versions))}


def _outgrown(plan: Plan, name: str) -> list[Outgrown]:
    """Return the rows about a package that apply to the plan's stack."""
    stack = plan.stack
    versions = dict.fromkeys(plan.build.recipe.packages, stack.version) | {"python": str(stack.python)}
    versions |= {"cuda": str(stack.cuda)} if stack.cuda else {}
    return [
        row
        for row in history().outgrown
        if row.package == name and (part := package_name(row.by)) in versions
        if allows(row.by[len(part) :], versions[part])
    ]


def _pythons(plan: Plan) -> list[Version]:
    return pythons_for(plan.build, plan.constraints)


def _is_after_date(plan: Plan) -> bool:
    day, released = plan.constraints.as_of, plan.build.released
    return not (day and released) or released > day


def _no_wheel(plan: Plan) -> str:
    return f"the older release has no wheel for Python {plan.stack.python}"
