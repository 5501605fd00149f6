"""Add packages to a lock with one small run of uv, where nothing that is locked has to change.

Only the added requirements are resolved. If the newest releases agree with the lock and need nothing but
wheels, the result is what the whole resolution would give. In every other case, `attempts.py` does the work.
"""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from envbuilder.compat.extensions import find_extension
from envbuilder.compat.packages import needed_variables, system_libraries
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.progress import SILENT
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.planning.standalone import replaced_packages
from envbuilder.resolve.choice import on_python
from envbuilder.resolve.conflict import Retries
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.gpu_code import wheels_to_read
from envbuilder.resolve.optional import applying_bounds, exceeded_bounds
from envbuilder.resolve.outdated import plan_digest
from envbuilder.resolve.reasons import needs_of, stated_limits
from envbuilder.resolve.wheels import Metadata, Packages, WheelResolver, glibc_need
from envbuilder.sources.private import IndexFinder
from envbuilder.workspace import Workspace


def extend_lock(
    lock: Lock, plan: Plan, names: Collection[str], glibc: Version, workspace: Workspace
) -> Lock | None:
    """Return the lock with the plan's requirements of these names added, or None if more has to change."""
    wanted, locked = plan.constraints, {package.name: package for package in lock.python_packages}
    added = [text for text in wanted.pip if package_name(text) in names]
    before = replace(
        plan.constrained(pip=tuple(text for text in wanted.pip if text not in added)),
        stack=replace(plan.stack, archs_assumed=lock.stack.archs_assumed),
    )
    if (
        not (lock.reasons and added)
        or wanted.indexes
        or wanted.link_pages
        or lock.plan != plan_digest(before)
    ):
        return None
    if any(map(find_extension, names)) or any(locked[name].origin for name in names if name in locked):
        return None
    solved = on_python(plan, lock.stack.python)
    stubs = [_stub(package) for package in locked.values() if package.origin]
    resolver = WheelResolver(solved, glibc, stubs, IndexFinder(workspace.sources), Retries(SILENT))
    staying = [package for package in locked.values() if package.name not in names]
    try:
        found = resolver.resolve(
            added,
            constraints=wanted.pip_constraints,
            assumed=[
                Metadata(package.name, package.version) for package in staying
            ],  # their needs are locked
            prefer=staying,
        )
    except UnsolvableError:
        return None
    new = tuple(package for package in found.packages if package.name not in locked)
    moves = any(locked.get(package.name, package).version != package.version for package in found.packages)
    if moves or found.lacking_extras or not _are_plain(new, lock):
        return None
    # uv takes an older release if the newest one's needs do not fit the versions that it prefers.
    if any(
        pin[0] in names and not any(pin == (p.name, p.version) for p in found.packages)
        for pin in resolver.needs
    ):
        return None
    packages = (*lock.python_packages, *new)
    needs = lock.reasons.needs | needs_of(packages, resolver.needs)
    limits = (*stated_limits(solved, packages, applying_bounds(packages)), *lock.reasons.limits)
    newer = {*lock.reasons.newer, *names, *(package.name for package in new)} if lock.as_of else set()
    extended = replace(
        lock,
        plan=plan_digest(plan),
        pushed=None,
        stack=replace(lock.stack, archs_assumed=plan.stack.archs_assumed),
        glibc=max([lock.glibc, *map(glibc_need, new)]),
        project=replace(
            lock.project, packages=tuple(sorted((*lock.project.packages, *new), key=lambda p: p.name))
        ),
        reasons=replace(
            lock.reasons,
            needs=dict(sorted(needs.items())),
            limits=tuple(dict.fromkeys(limits)),
            newer=tuple(sorted(newer & {package.name for package in packages})),
        ),
    )
    return None if any(package in new for package in wheels_to_read(extended)) else extended


def _are_plain(new: Packages, lock: Lock) -> bool:
    """Return whether these are wheels that need no compiler, system library, variable or bound of ours."""
    if needed_variables((package.name, package.version) for package in new):
        return False
    old, cuda = lock.python_packages, lock.stack.cuda
    libraries = [system_libraries([package.name for package in group], cuda) for group in (old, old + new)]
    tools = {
        tool.name for layer in (lock.python, lock.project, lock.local) for tool in layer.build_requirements
    }
    return (
        all(p.is_wheel and p.name not in tools and not find_extension(p.name) for p in new)
        and replaced_packages(p.name for p in old).keys().isdisjoint(p.name for p in new)
        and libraries[0] == libraries[1]
        and list(exceeded_bounds(old)) == list(exceeded_bounds(old + new))
    )


def _stub(package: PythonPackage) -> DirectPackage:
    """Return a package that is not on the user's indexes in a form for which uv asks no index."""
    metadata = f"Metadata-Version: 2.1\nName: {package.name}\nVersion: {package.version}\n"
    return DirectPackage(replace(package, file=f"{package.name}.tar.gz"), (), Path(), metadata)
