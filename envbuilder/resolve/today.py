"""Bring the packages that the user added or upgraded up to today, after the project's own are resolved.

The framework's build is fixed by then. Every other package keeps its version wherever that still fits.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.version import Version as PackageVersion

from envbuilder.compat.history import toolchain_packages
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.planning.constraints import allows, package_name, specifier_of
from envbuilder.planning.plan import Plan
from envbuilder.resolve.choice import own_specs
from envbuilder.resolve.needs import specifiers
from envbuilder.resolve.newest import Newest
from envbuilder.resolve.reasons import describe, python_limits
from envbuilder.resolve.wheels import Metadata, Packages, Resolution, WheelResolver

# Resolves requirements under constraints, preferring some packages, with no date.
Resolve = Callable[[Sequence[str], Sequence[str], Collection[PythonPackage]], Packages]


@dataclass(frozen=True)
class Today:
    """Moves the newest packages in one resolution of a plan, whose requirements include the added ones."""

    newest: Newest
    plan: Plan
    resolver: WheelResolver
    resolve: Resolve
    previous: Lock | None

    def bring_up_to_date(self, dated: Resolution) -> Resolution:
        """Return the packages with the newest ones moved, and a cutoff that allows them."""
        newest, wanted = self.newest, self.plan.constraints
        at_date = {package.name: package for package in dated.packages}
        earlier = {p.name: p for p in self.previous.python_packages} if self.previous else {}
        if self.previous and str(self.previous.as_of) != str(wanted.as_of):
            earlier = {n: p for n, p in earlier.items() if n in newest.undated or n not in at_date}
        free = newest.moving | (newest.undated - earlier.keys())
        kept = {name: package for name, package in (at_date | earlier).items() if name not in free}
        required = self._requirements(dated.packages)
        # uv gives the newest release to the package that it meets first.
        first = sorted(free & {*at_date, *map(package_name, required)})
        limits = list(self._limits(kept, at_date, free))
        try:
            packages = self.resolve([*first, *required], limits, kept.values())
        except UnsolvableError:
            if not limits:
                raise
            packages = self.resolve([*first, *required], (), kept.values())
        if {*first} - {*map(package_name, required)} and any(
            kept.get(p.name, p).version != p.version for p in packages
        ):
            packages = self.resolve(required, (), packages)  # what moved may no longer need those names
        changed = {package.name for package in packages if at_date.get(package.name) != package}
        cutoff = dated.cutoff.exempting(sorted(changed | newest.undated))
        return Resolution(packages, replace(cutoff, relaxed=cutoff.relaxed - changed - newest.undated))

    def explain(self, lock: Lock) -> Iterator[Finding]:
        """Yield a finding for each moving package that has not reached its newest release."""
        for package in lock.python_packages:
            if package.name not in self.newest.moving or (package.origin and not package.origin.index):
                continue
            name, wanted = package.name, self.plan.constraints
            # The range that the user has just typed is no news.
            own = (
                [] if self.newest.is_upgrade else [text for text in wanted.pip if package_name(text) == name]
            )
            try:
                (latest,) = self.resolver.resolve([name, *own], assumed=[Metadata(name)]).packages
            except UnsolvableError:  # only a vendor's index has it
                continue
            if PackageVersion(latest.version) > PackageVersion(package.version):
                yield held_back(name, package.version, latest.version, self._obstacles(lock, package, latest))

    def _obstacles(self, lock: Lock, package: PythonPackage, latest: PythonPackage) -> Sequence[str]:
        limits = python_limits(lock).get(package.name, ())
        if lines := [describe(limit) for limit in limits if not allows(limit.range, latest.version)]:
            return lines
        # The limit is in what the newest release itself requires.
        with suppress(UnsolvableError):
            others = [Metadata(p.name) for p in lock.python_packages if p.name != package.name]
            self.resolver.resolve([f"{package.name}=={latest.version}"], assumed=others)
        versions = {other.name: other.version for other in lock.python_packages}
        return [
            f"{latest.name} {latest.version} needs {name}{' or '.join(parts)}, "
            f"and the lock has {versions[name]}"
            for name, text in sorted(self.resolver.needs.get((latest.name, latest.version), ()))
            if name in versions and (parts := specifiers(text))
            if not any(allows(part, versions[name]) for part in parts)
        ]

    def _requirements(self, dated: Packages) -> list[str]:
        """Return all the requirements, less the recipe's pins that have given way."""
        versions = {package.name: package.version for package in dated}
        own = []
        for spec in own_specs(self.plan.build):
            is_soft = (name := package_name(spec)) in toolchain_packages() and name in versions
            own.append(name if is_soft and not allows(specifier_of(spec), versions[name]) else spec)
        return [*own, *self.plan.constraints.pip]

    def _limits(
        self, kept: dict[str, PythonPackage], at_date: dict[str, PythonPackage], free: frozenset[str]
    ) -> Iterator[str]:
        """Yield constraints that keep the other packages from making way too readily."""
        declared = set(map(package_name, self.plan.constraints.pip))
        recorded = self.previous.reasons.needs if self.previous and self.previous.reasons else {}
        for name, package in sorted(kept.items()):
            version, dated = (
                PackageVersion(p.version.partition("+")[0]) for p in (package, at_date.get(name, package))
            )
            needs = {need for need, _ in self.resolver.needs.get((name, package.version), ())}
            needs.update(map(package_name, recorded.get(name, ())))
            # Some old release of almost every package has no upper limits. Going back to it is no upgrade.
            if (self.newest.is_upgrade and name in declared) or needs & free:
                yield f"{name}>={min(version, dated)}"
            # An old project's code was written for its own packages, so an addition has to fit around them.
            is_projects = self.plan.constraints.as_of and name in declared - self.newest.undated
            if is_projects and not self.newest.is_upgrade:
                yield f"{name}<={max(version, dated)}"


def held_back(name: str, version: str, latest: str, evidence: Sequence[str]) -> Finding:
    message = f"{name} is held at {version}, although {latest} exists."
    fix = "Loosen that limit, or give `envbuilder lock --upgrade-package` each package that has to move."
    return Finding("held-back", message, fix, tuple(evidence), "warning")
