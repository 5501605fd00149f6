"""Choose the best of a recipe's builds. `_ranked` has the whole order of preference."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from envbuilder.compat.hardware import Target
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.core.findings import Finding
from envbuilder.model.stack import Stack
from envbuilder.planning.apply_rules import (
    broken_rules,
    gpu_warnings,
    is_possible,
    needs_ptx_jit,
    waived_rules,
)
from envbuilder.planning.builds import Build, builds_of
from envbuilder.planning.constraints import (
    Constraints,
    allows,
    conflicting_pins,
    first_version_in,
    machines_of,
    pythons_for,
)
from envbuilder.planning.plan import Plan, plan_for
from envbuilder.planning.recipes import Recipe
from envbuilder.planning.refusal import Refusal, nearest_possible, refuse, suggest

_UNCONSTRAINED = Constraints()


def make_plan(
    recipe: Recipe, targets: Iterable[Target], constraints: Constraints = _UNCONSTRAINED
) -> Plan | Refusal:
    """Return the best build that runs on every target or, with no target, the recipe's default."""
    kinds = distinct_kinds(targets)
    if plan := next(possible_plans(recipe, kinds, constraints), None):
        return plan
    builds = _ranked(recipe, kinds, constraints)
    wanted = wanted_builds(builds, constraints)
    chosen = set(map(id, wanted))
    refusal = refuse(wanted, [build for build in builds if id(build) not in chosen], kinds, constraints)
    return replace(
        refusal, findings=refusal.findings + tuple(_advice_to_drop_gpu(wanted, kinds, constraints))
    )


def possible_plans(recipe: Recipe, targets: Iterable[Target], constraints: Constraints) -> Iterator[Plan]:
    """Yield a plan for each build that runs on every target, best first."""
    kinds = distinct_kinds(targets)
    wanted = wanted_builds(_ranked(recipe, kinds, constraints), constraints, kinds)
    released_by_date = [build for build in wanted if not _is_after_date(build, constraints)]
    for build in wanted:
        if is_possible(build, kinds, constraints):
            newer = [other for other in released_by_date if other.version > build.version]
            plan = plan_for(build, kinds, constraints, _reason_for(build, newer, kinds, constraints))
            notes = (
                *_warn_if_after_date(build, released_by_date, kinds, constraints),
                *_newer_from_vendor(newer, kinds, constraints),
            )
            yield replace(plan, findings=plan.findings + notes)


def hosts_by_kind(targets: Iterable[Target]) -> list[list[Target]]:
    """Group the hosts that get the same answer from every rule."""
    kinds: dict[object, list[Target]] = {}
    for host in targets:
        key = str(host.driver), host.driver.windows, frozenset(gpu.sm for gpu in host.gpus), host.machine
        kinds.setdefault(key, []).append(host)
    return list(kinds.values())


def distinct_kinds(targets: Iterable[Target]) -> tuple[Target, ...]:
    return tuple(hosts[0] for hosts in hosts_by_kind(targets))


def _ranked(recipe: Recipe, targets: tuple[Target, ...], constraints: Constraints) -> list[Build]:
    gpus = {gpu for target in targets for gpu in target.gpus}
    machines = machines_of(targets, constraints)
    nothing, builds = Version("0"), list(builds_of(recipe, machines))
    versions = sorted({build.version for build in builds}) if constraints.as_of else []

    def merit(build: Build) -> tuple[object, ...]:
        cuda, record = build.cuda or nothing, build.test_record
        return (
            build.platform.machine in machines,
            -len(waived_rules(build, targets, constraints)),
            _shared_with_lock(build, constraints.locked),
            not build.spec.caveat,
            not any(needs_ptx_jit(build, gpu) for gpu in gpus),
            not any(gpu_warnings(build, gpu) for gpu in gpus),
            not conflicting_pins(build, constraints, of_toolchain=True),
            constraints.cuda_hint is not None and cuda.is_in(constraints.cuda_hint),
            not targets and not constraints.as_of and _is_default(build),
            build.spec.index is None,
            any(map(cuda.is_in, constraints.cudas_served)),
            -_releases_after_date(build, constraints, versions),
            build.version,
            record is not None and record.reached != "built",
            all(build.toolkit.paired.is_met_by(t.driver) for t in targets) if build.toolkit else True,
            cuda,
            build.cudnn or nothing,
        )

    return sorted(builds, key=merit, reverse=True)


def _is_after_date(build: Build, constraints: Constraints) -> bool:
    """Return whether the build was published after the date that the project is resolved at."""
    return bool(constraints.as_of and build.released and build.released > constraints.as_of)


def _releases_after_date(build: Build, constraints: Constraints, versions: Sequence[Version]) -> int:
    """Return 0 for a build that existed at the date. For a later build, the number grows with its version."""
    return 1 + versions.index(build.version) if _is_after_date(build, constraints) else 0


def _shared_with_lock(build: Build, locked: Stack | None) -> tuple[bool, ...]:
    """Return whether the build has the lock's framework version, its CUDA and its cuDNN, in that order."""
    if not locked or (locked.framework, locked.version) != (build.recipe.name, str(build.version)):
        return False, False, False
    return True, locked.cuda == build.cuda, locked.cudnn == build.cudnn


def _is_default(build: Build) -> bool:
    default = build.recipe.default
    pairs = ((default.version, build.version), (default.cuda, build.cuda), (default.cudnn, build.cudnn))
    matches = [stated == own for stated, own in pairs if stated is not None]
    return bool(matches) and all(matches)


def wanted_builds(
    builds: Sequence[Build], constraints: Constraints, targets: tuple[Target, ...] = ()
) -> list[Build]:
    """Return the builds that meet the user's pins, or raise an error that names the pin that none meets."""
    name = builds[0].recipe.name
    pinned = f"{name}{constraints.version}"
    of_version = [build for build in builds if allows(constraints.version, build.version)]
    if not of_version:
        asked = first_version_in(constraints.version)
        nearest = nearest_possible(asked, builds, targets, constraints) if asked else None
        raise InputError(
            f"The recipe lists no {pinned}; it has {_listing(build.version for build in builds)}.",
            f"{suggest(nearest, constraints) if nearest else 'Choose one of those.'} "
            f"To add a release, run `envbuilder measure {name} VERSION`.",
            cause="version-unlisted",
        )
    of_cuda = [build for build in of_version if build.has_cuda(constraints.cuda)]
    if not of_cuda:
        offered = _listing(build.cuda for build in of_version if build.cuda) or "none"
        raise IncompatibleError(
            f"{pinned} has no build for CUDA {constraints.cuda}.", f"Its CUDA versions are: {offered}."
        )
    of_python = [build for build in of_cuda if pythons_for(build, constraints)]
    if not of_python:
        offered = _listing(python for build in of_cuda for python in build.spec.python or ())
        raise IncompatibleError(
            f"{pinned} has no build for Python {constraints.python}.",
            f"Its Python versions are: {offered}.",
            cause="python-unsupported",
        )
    agreeing = [build for build in of_python if not conflicting_pins(build, constraints)]
    if not agreeing:
        closest = min(of_python, key=lambda build: len(conflicting_pins(build, constraints)))
        conflicts = conflicting_pins(closest, constraints)
        error = IncompatibleError(
            f"{closest} comes with {'; '.join(map(str, conflicts))}.",
            "Change that pin, or drop it.",
            cause="pin-conflict",
        )
        error.fitting_requirement = conflicts[0].name + conflicts[0].versions
        raise error
    return agreeing


def _listing(versions: Iterable[Version]) -> str:
    return ", ".join(map(str, sorted(set(versions))))


def _reason_for(
    build: Build, newer: Sequence[Build], targets: tuple[Target, ...], constraints: Constraints
) -> str:
    """Return why this version of the framework was chosen, as `plan` prints it."""
    if (newer or _is_after_date(build, constraints)) and _shared_with_lock(build, constraints.locked)[0]:
        return "kept from the lock; --upgrade chooses anew"
    if not targets and not constraints.as_of and _is_default(build):
        return "the recipe's default"
    among = f" that matches {constraints.version}" if constraints.version else ""
    if _is_after_date(build, constraints):
        return f"the nearest to the project's date{among or ' that fits'}"
    if not newer:
        return f"the newest {'at that date' if constraints.as_of else 'listed'}{among}"
    next_up = min(newer, key=lambda other: other.version)
    if broken := broken_rules(next_up, targets, constraints):
        return f"the newest that fits: {broken[0].message.rstrip('.')}"
    return f"the best fit{among}"


def _warn_if_after_date(
    build: Build, released_by_date: Sequence[Build], targets: tuple[Target, ...], constraints: Constraints
) -> Iterator[Finding]:
    """Yield a warning if the target, and not a pin, forces a framework that is newer than the date."""
    if not (_is_after_date(build, constraints) and released_by_date):
        return
    newest = max(released_by_date, key=lambda other: other.version)
    of_newest = (other for other in released_by_date if other.version == newest.version)
    if _shared_with_lock(build, constraints.locked)[0] and any(
        not other.spec.index and is_possible(other, targets, constraints) for other in of_newest
    ):
        return  # the user has upgraded the framework
    fix = "Check the project's results. Only the framework and the packages that must follow it are newer."
    if runs := next(
        (b for b in released_by_date if b.spec.index and is_possible(b, targets, constraints)), None
    ):
        why = f"{runs} should run there too, but is on the vendor's own index"
        fix += f" To use that build, ask for {build.recipe.name}=={runs.version}."
    elif broken := broken_rules(newest, targets, constraints):
        why = broken[0].message.rstrip(".")
    else:
        return
    message = f"{build} is newer than {constraints.as_of}, the date that is resolved at: {why}."
    yield Finding("framework-moved", message, fix, severity="warning")


def _newer_from_vendor(
    newer: Sequence[Build], targets: tuple[Target, ...], constraints: Constraints
) -> Iterator[Finding]:
    for build in newer:
        if build.spec.index and is_possible(build, targets, constraints):
            yield Finding(
                "newer-on-vendor-index",
                f"{build} should run too, according to the vendor; it is on the vendor's own index.",
                f"To take it, ask for {build.recipe.name}=={build.version}.",
                severity="note",
            )
            return


def _advice_to_drop_gpu(
    wanted: Sequence[Build], targets: tuple[Target, ...], constraints: Constraints
) -> Iterator[Finding]:
    """Suggest leaving out the oldest GPU, which is often a display card beside the real ones."""
    if len(targets) != 1:
        return
    (target,) = targets
    oldest = min(target.gpus, key=lambda gpu: gpu.sm)
    rest = replace(target, gpus=tuple(gpu for gpu in target.gpus if gpu.sm != oldest.sm))
    if rest.gpus and any(is_possible(build, (rest,), constraints) for build in wanted):
        yield Finding(
            "mixed-gpus",
            f"Without the {oldest} there is a plan.",
            "Leave it out with --devices or CUDA_VISIBLE_DEVICES; `envbuilder detect` shows the indexes.",
            severity="warning",
        )
