"""Keep packages from the releases that are known to break others whose metadata does not say so."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from packaging.version import Version

from envbuilder.compat.history import MissingBound, history
from envbuilder.compat.packages import wheel_table
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.planning.constraints import is_installed, package_name
from envbuilder.resolve.choice import Packages


def within_bounds(
    packages: Packages, resolve: Callable[[list[str]], Packages | None]
) -> tuple[Packages, list[Finding]]:
    """Return the packages with each missing bound that can be met, and findings on those and the rest.

    `resolve` resolves again under these constraints, and returns None for a result that is worse.
    """
    met: list[MissingBound] = []
    unmet: list[MissingBound] = []
    while bound := next((row for row in _exceeded(packages) if row not in (*met, *unmet)), None):
        narrowed = None
        with suppress(UnsolvableError):
            narrowed = resolve([row.needs for row in (*met, bound)])
        (met if narrowed else unmet).append(bound)
        packages = narrowed or packages
    findings = []
    if met:
        message = "These packages are held back, since later releases are known to break others."
        fix = "Nothing needs doing. A pin of your own overrides this."
        findings.append(Finding("held-back", message, fix, _lines(met, packages), "note"))
    if unmet := list(_exceeded(packages)):
        message = "These packages are known not to work together, and could not be held back."
        fix = "`envbuilder smoke` tells whether the project is affected. If so, pin others with --with."
        findings.append(Finding("known-break", message, fix, _lines(unmet, packages), "warning"))
    return packages, findings


def _exceeded(packages: Packages) -> Iterator[MissingBound]:
    versions = {package.name: package.version for package in packages}
    for row in (*_of_shared_modules(versions), *history().missing_bounds):
        is_too_new = package_name(row.needs) in versions and not is_installed(row.needs, versions)
        if is_too_new and any(is_installed(user, versions) for user in row.of):
            yield row


def _of_shared_modules(versions: Mapping[str, str]) -> Iterator[MissingBound]:
    """Yield bounds that hold the packages which write into one folder to the release of the oldest."""
    for row in wheel_table().share_a_module:
        names = sorted((name for name in versions if name in row), key=lambda name: Version(versions[name]))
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
