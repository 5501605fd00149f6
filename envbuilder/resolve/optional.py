"""Requirements that a lock meets if it can: undeclared imports, and upper bounds that metadata lacks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from packaging.version import Version as PackageVersion

from envbuilder.compat.history import MissingBound, history
from envbuilder.compat.packages import wheel_table
from envbuilder.core.errors import EnvbuilderError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.planning.constraints import is_installed, package_name, with_plain_names
from envbuilder.resolve.wheels import Packages

T = TypeVar("T")


def with_as_many_as_fit(
    wanted: Sequence[str], solve: Callable[[Sequence[str]], T], failure: type[EnvbuilderError]
) -> T | None:
    """Solve with all the wanted requirements, or else add them one by one. Return None if none fits."""
    if len(wanted) > 1:
        with suppress(failure):
            return solve(wanted)
    taken: list[str] = []
    result = None
    for one in wanted:
        with suppress(failure):
            result = solve([*taken, one])
            taken.append(one)
    return result


def missing_imports(imported: Iterable[Sequence[str]], versions: Mapping[str, str]) -> list[str]:
    """Return the usual package for each import that none of the installed packages provides."""
    versions = with_plain_names(versions)
    lacking = (names for names in imported if not any(is_installed(name, versions) for name in names))
    return list(dict.fromkeys(names[0] for names in lacking))


def within_known_bounds(
    packages: Packages, resolve: Callable[[list[str]], Packages | None]
) -> tuple[Packages, list[Finding]]:
    """Hold back each package whose locked release is known to break another, and report the outcome.

    `resolve` resolves again under the given constraints, and returns None for a result that is worse.
    """
    met: list[MissingBound] = []
    unmet: list[MissingBound] = []
    while bound := next((row for row in exceeded_bounds(packages) if row not in (*met, *unmet)), None):
        narrowed = None
        with suppress(UnsolvableError):
            narrowed = resolve([row.needs for row in (*met, bound)])
        (met if narrowed else unmet).append(bound)
        packages = narrowed or packages
    findings = []
    if met:
        message = "Some packages are held back, because their later releases are known to break others."
        fix = "To take a later release all the same, pin it with --with."
        findings.append(Finding("held-back", message, fix, _lines(met, packages), "note"))
    if unmet := list(exceeded_bounds(packages)):
        message = "Some packages are known not to work together, and could not be held back."
        fix = (
            "`envbuilder smoke` tells whether the project is affected. If so, pin other versions with --with."
        )
        findings.append(Finding("known-break", message, fix, _lines(unmet, packages), "warning"))
    return packages, findings


def exceeded_bounds(packages: Packages) -> Iterator[MissingBound]:
    versions = {package.name: package.version for package in packages}
    for row in (*_of_shared_modules(versions), *history().missing_bounds):
        is_too_new = package_name(row.needs) in versions and not is_installed(row.needs, versions)
        if is_too_new and any(is_installed(user, versions) for user in row.of):
            yield row


def applying_bounds(packages: Packages) -> Iterator[tuple[str, str]]:
    """Yield each known bound that applies to these packages and is met, with the reason for it."""
    versions = {package.name: package.version for package in packages}
    for row in history().missing_bounds:
        users = [package_name(user) for user in row.of if is_installed(user, versions)]
        if users and is_installed(row.needs, versions):
            yield row.needs, f"a known break of {users[0]}"


def _of_shared_modules(versions: Mapping[str, str]) -> Iterator[MissingBound]:
    """Yield bounds that give one version, the oldest, to packages that write into the same folder."""
    for row in wheel_table().share_a_module:
        names = sorted(
            (name for name in versions if name in row), key=lambda name: PackageVersion(versions[name])
        )
        for name in names[1:]:
            needs = f"{name}=={versions[names[0]]}"
            yield MissingBound((names[0],), needs, "they overwrite each other's files", row.source)


def _lines(rows: list[MissingBound], packages: Packages) -> tuple[str, ...]:
    versions = {package.name: package.version for package in packages}
    return tuple(
        f"{package_name(user)} {versions[package_name(user)]} needs {row.needs}: {row.why}"
        for row in rows
        for user in row.of
        if is_installed(user, versions)
    )
