"""Record in a lock what limits each package's version, and read those limits back."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version as PackageVersion

from envbuilder.model.lock import Limit, Lock, Package
from envbuilder.model.platform import marker_applies
from envbuilder.planning.constraints import allows, package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.needs import Needs, upper_limit

PROJECT, RECIPE = "the project", "the recipe"

_UPPER = ("<", "<=", "==", "~=")


def needs_of(
    packages: Collection[Package], needs: Mapping[tuple[str, str], Needs]
) -> dict[str, tuple[str, ...]]:
    """Return what each of the packages requires of the others. `needs` is by name and version."""
    names, found = {package.name for package in packages}, {}
    for package in sorted(packages, key=lambda package: package.name):
        ranges = needs.get((package.name, package.version), ())
        own = {name + upper_limit(versions) for name, versions in ranges if name in names}
        limited = {package_name(need) for need in own if need not in names}
        if own:
            found[package.name] = tuple(sorted(own - limited))
    return found


def stated_limits(
    plan: Plan, packages: Iterable[Package], others: Iterable[tuple[str, str]] = ()
) -> Iterator[Limit]:
    """Yield the upper limits that the plan sets and the packages meet. `others` are (limit, owner)."""
    wanted, build = plan.constraints, plan.build
    versions = {package.name: package.version for package in packages}
    own = [
        (build.fill(spec), RECIPE)
        for spec in (*build.spec.pip, *build.spec.sdists)
        if "{version}" not in spec
    ]
    lines = [
        *((text, PROJECT) for text in (*wanted.pip, *wanted.overrides)),
        *((name + wanted.version, PROJECT) for name in build.recipe.packages[:1]),
        *((text, "a constraint") for text in wanted.pip_constraints),
        *own,
        *others,
    ]
    for text, owner in dict.fromkeys(lines):
        requirement, name = Requirement(text), package_name(text)
        upper = ",".join(sorted(str(one) for one in requirement.specifier if one.operator in _UPPER))
        is_met = upper and name in versions and allows(upper, versions[name])
        if is_met and marker_applies(requirement.marker, plan.stack.python, build.platform):
            yield Limit(package=name, range=upper, by=owner)


def conda_limits(specs: Iterable[str], owner: str, packages: Iterable[Package]) -> Iterator[Limit]:
    """Yield the upper limits that these conda specs set on the packages."""
    names = {package.name for package in packages}
    for spec in specs:
        parts = re.fullmatch(r"(?:\S*::)?([\w.-]+) *([^ ]*).*", spec.strip())
        if parts and parts[1] in names and re.search(r"<|^[=~0-9]", parts[2]):
            versions = f"={parts[2]}" if parts[2][0].isdigit() else parts[2]
            yield Limit(package=parts[1], range=versions, by=owner, conda=True)


def python_limits(lock: Lock) -> dict[str, list[Limit]]:
    """Return every upper limit on each Python package that has one, the tightest first."""
    limits = [limit for limit in lock.reasons.limits if not limit.conda] if lock.reasons else []
    for owner, needs in lock.reasons.needs.items() if lock.reasons else ():
        for need in needs:
            if versions := need[len(name := package_name(need)) :]:
                limits.append(Limit(package=name, range=versions, by=owner))
    by_name: dict[str, list[Limit]] = {}
    for limit in sorted(limits, key=lambda limit: ceiling(limit.range)):
        by_name.setdefault(limit.package, []).append(limit)
    return by_name


def ceiling(versions: str) -> tuple[PackageVersion, bool]:
    """Return the version at which a range ends, and whether the range includes it."""
    ends = []
    with suppress(InvalidSpecifier, InvalidVersion):  # the lock was edited
        for one in SpecifierSet(versions):
            end = PackageVersion(one.version.removesuffix(".*"))
            if one.operator == "~=" or one.version.endswith(".*"):
                *start, last = end.release[:-1] if one.operator == "~=" else end.release
                ends.append((PackageVersion(".".join(map(str, (*start, last + 1)))), False))
            else:
                ends.append((end, one.operator != "<"))
    return min(ends, default=(PackageVersion("999!0"), True))


def describe(limit: Limit) -> str:
    return f"{limit.by} needs {limit.package}{limit.range}"
