"""Find the declared packages that uv took in an old release because of an undeclared package.

uv steps back through a package's releases without a word, when it prefers the newest version of a
dependency, or when the date excludes all versions of one. That can cost a project a year of releases.
"""

from collections.abc import Collection, Iterable, Mapping

from packaging.version import Version

from envbuilder.model.lock import PythonPackage
from envbuilder.planning.constraints import allows
from envbuilder.resolve.needs import Needs, specifiers

_MAX_PACKAGES = 5  # each costs a run of uv


def passed_over(
    packages: Iterable[PythonPackage],
    movable: Collection[str],
    declared: Collection[str],
    tried: Mapping[tuple[str, str], Needs],
) -> list[str]:
    """Return a requirement for a later release of each movable package that may have one which fits.

    Such a release was tried, and accepts every declared package in the version that was chosen.
    """
    chosen = {package.name: package.version for package in packages}

    def refused(needs: Needs) -> set[str]:
        return {
            name
            for name, versions in needs
            if name in chosen and not any(allows(part, chosen[name]) for part in specifiers(versions))
        }

    later = (
        (name, refused(needs))
        for (name, version), needs in tried.items()
        if name in movable and name in chosen and Version(version) > Version(chosen[name])
    )
    names = {name for name, others in later if others.isdisjoint(declared)}
    return [f"{name}>{Version(chosen[name]).public}" for name in sorted(names)[:_MAX_PACKAGES]]


def is_no_older(
    packages: Iterable[PythonPackage], before: Iterable[PythonPackage], names: Collection[str]
) -> bool:
    """Return whether none of the named packages has an older version than before."""
    old = {package.name: Version(package.version) for package in before if package.name in names}
    return all(Version(package.version) >= old[package.name] for package in packages if package.name in old)
