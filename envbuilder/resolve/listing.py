"""List a lock's packages, where each came from and what holds it back, from the lock alone."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.paths import in_project, user_path
from envbuilder.core.text import without_credentials
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.planning.constraints import Constraints, package_name
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe
from envbuilder.resolve.reasons import ceiling, describe, python_limits
from envbuilder.sources.sources import CHANNEL


class ListedPackage(Struct, frozen=True, kw_only=True):
    """One package of a lock."""

    name: str
    version: str | None  # a local package has none until it is built
    kind: Literal["python", "conda", "debian", "local"]
    source: str  # "index" for the user's own indexes, or else a channel, an address or a path
    asked_by: tuple[str, ...] = ()  # "framework", "project" or "with"; empty if only packages need it
    needs: tuple[str, ...] = ()
    needed_by: tuple[str, ...] = ()
    held_by: tuple[str, ...] = ()  # the tightest limits on its version, and the date


def listed_packages(lock: Lock) -> Iterator[ListedPackage]:
    """Yield the Python packages by name, and then the local, conda and Debian ones."""
    yield from _python_packages(lock)
    for local in lock.local.packages:
        source = local.path + " (editable)" * local.editable
        yield ListedPackage(name=local.path, version=None, kind="local", source=source, asked_by=("project",))
    limits = [limit for limit in lock.reasons.limits if limit.conda] if lock.reasons else []
    added = set(map(package_name, lock.request.with_conda if lock.request else ()))
    for package in sorted(lock.conda, key=lambda package: package.name):
        yield ListedPackage(
            name=package.name,
            version=package.version,
            kind="conda",
            source=CHANNEL,
            asked_by=("with",) if package_name(package.name) in added else (),
            held_by=tuple(describe(limit) for limit in limits if limit.package == package.name),
        )
    for deb in lock.debian:
        name, _, rest = deb.path.rpartition("/")[2].partition("_")
        yield ListedPackage(name=name, version=rest.rpartition("_")[0], kind="debian", source="Debian")


def _python_packages(lock: Lock) -> Iterator[ListedPackage]:
    reasons, limits = lock.reasons, python_limits(lock)
    needs = {
        name: sorted({*map(package_name, own)}) for name, own in (reasons.needs if reasons else {}).items()
    }
    added = set(map(package_name, lock.request.with_ if lock.request else ()))
    for package in sorted(lock.python_packages, key=lambda package: package.name):
        name, own = package.name, limits.get(package.name, [])
        needed_by = tuple(other for other in needs if name in needs[other])
        is_framework = name == lock.framework_package
        asked = {
            "framework": is_framework or (package in lock.python.packages and not needed_by),
            "with": name in added,
            "project": name not in added
            and (
                name in lock.checks.packages
                or bool(reasons and package in lock.project.packages and not needed_by)
            ),
        }
        held = [describe(limit) for limit in own if ceiling(limit.range) == ceiling(own[0].range)]
        if is_framework:  # Its companions require the locked version only because they were chosen for it.
            held = [
                describe(limit) for limit in own if limit.by not in (p.name for p in lock.python.packages)
            ]
            held += _held_by_target(lock)
        is_newer = lock.stack.framework in lock.undated if is_framework else reasons and name in reasons.newer
        if lock.as_of and not is_newer and not package.origin:
            held.append(f"the date {lock.as_of}")
        yield ListedPackage(
            name=name,
            version=package.version,
            kind="python",
            source=_source(package),
            asked_by=tuple(key for key, value in asked.items() if value),
            needs=tuple(needs.get(name, ())),
            needed_by=needed_by,
            held_by=tuple(held),
        )


def _held_by_target(lock: Lock) -> list[str]:
    """Return why no later framework runs on the lock's targets, if the locked one is the last that does."""
    with suppress(EnvbuilderError):  # A lock is listed without its recipe too.
        folders = [in_project(user_path(name)) for name in (lock.request.recipes if lock.request else ())]
        plan = make_plan(
            find_recipe(lock.stack.framework, folders), lock.targets, Constraints(platform=lock.platform)
        )
        if isinstance(plan, Plan) and plan.stack.version == lock.stack.version:
            return list(filter(None, [plan.reasons["framework"].partition("the newest that fits: ")[2]]))
    return []


def _source(package: PythonPackage) -> str:
    if not (origin := package.origin):
        return "index" if package.is_wheel else "index (sdist)"
    address = without_credentials(origin.git or origin.url or origin.index or "")
    return f"{address}@{origin.commit[:12]}" if origin.commit else address
