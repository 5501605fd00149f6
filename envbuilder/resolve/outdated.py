"""Tell whether a lock is up to date with its request and the project's files, without using the network."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from envbuilder.core.documents import to_plain
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, lock_path, relative_to_project
from envbuilder.core.stable_yaml import without_defaults
from envbuilder.model import migrations
from envbuilder.model.lock import Lock
from envbuilder.model.platform import X86_64
from envbuilder.model.request import Request, option_name
from envbuilder.planning.constraints import allows, package_name, specifier_of
from envbuilder.planning.plan import Plan
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.gpu_code import judge_recorded_code
from envbuilder.resolve.options import as_typed
from envbuilder.resolve.request import read_request, targets_for
from envbuilder.sources import local_package

OUTDATED = "lock-outdated"

# Other fields count only when they are set, so that a new field leaves the digests in users' locks as they
# are.
_ALWAYS_DIGESTED = {*migrations.FORMAT_1_BUILD_FIELDS, *migrations.FORMAT_1_CONSTRAINTS}


def plan_digest(plan: Plan) -> str:
    """Return the SHA-256 of everything that decides which packages the plan is locked to."""
    direct = tuple(replace(source, login_url=None) for source in plan.constraints.direct)
    deciding = replace(plan.constraints, direct=direct, locked=None, python_hint=None, cudas_served=())
    parts = to_plain([plan.build.spec, deciding])
    machine = plan.build.platform.machine
    parts[1]["platform"] = machine != X86_64.machine and machine
    inputs = [
        {key: value for key, value in part.items() if value or key in _ALWAYS_DIGESTED} for part in parts
    ]
    compact = json.dumps(
        [without_defaults(plan.stack), *inputs], sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    return sha256(compact.encode()).hexdigest()


def input_digests(files: Iterable[Path]) -> dict[str, str]:
    """Return each file's SHA-256 by its path from the lock. Encoding and line ends do not count."""
    return {relative_to_project(path): _text_digest(path) for path in sorted(files) if path.is_file()}


def is_made_for(lock: Lock, plan: Plan, request: Request) -> bool:
    """Return whether the lock was solved for this plan."""
    if plan.spare_env:
        with_spare = replace(plan.stack, env=plan.stack.env | plan.spare_env)
        if is_made_for(lock, replace(plan, stack=with_spare, spare_env={}), request):
            return True
    if stack := migrations.with_patching_script(plan.stack, lock.stack):
        build = replace(plan.build, spec=replace(plan.build.spec, patches=()))
        plan = replace(plan, stack=stack, build=build)
    if lock.plan == plan_digest(plan):
        return not _insists_on_a_changed_pin(lock, request)
    if lock.local.packages and lock.plan == plan_digest(_with_locked_hashes(plan, lock)):
        return not any((*_changed_options(lock, request), *_changed_files(lock)))
    if lock.request or lock.platform != plan.build.platform:
        return False
    spec, constraints = to_plain([plan.build.spec, plan.constraints])
    return migrations.format_1_lock_matches(lock, plan.stack, spec, constraints, plan.build.fill)


def _insists_on_a_changed_pin(lock: Lock, request: Request) -> bool:
    """Return whether a new option or repair repeats a pin of the project's that the lock does not meet.

    The plan is the same with and without such an entry.
    """

    def entries(one: Request) -> set[str]:
        return {*one.with_, *(text for repair in one.repair for text in repair.with_)}

    versions = {package.name: package.version for package in lock.python_packages}
    return any(
        not allows(specifier_of(text), versions[name])
        for text in entries(request) - entries(lock.request or request)
        if re.fullmatch(r"[\w., \[\]-]+[<=~!>][^@;/]*", text) and (name := package_name(text)) in versions
    )


def reasons_outdated(lock: Lock, request: Request | None) -> tuple[Finding, ...]:
    """Plan `request` again, or else the lock's own, and return why the lock is out of date, if it is."""
    named = request and (request.gpu or request.host or request.driver or not lock.request)
    targets = targets_for(request, None) if request and named else lock.targets
    request = request or recorded_request(lock, "--check")
    answer = read_request(request, targets, lock).answer()
    if not isinstance(answer, Refusal) and is_made_for(lock, answer, request):
        faults = (
            one for one in judge_recorded_code(lock, targets) if one.cause not in answer.constraints.allow
        )
        return tuple(
            replace(fault, fix="Run `envbuilder lock`, which looks for a release that fits.")
            for fault in faults
        )
    changes = [*_changed_options(lock, request), *_changed_files(lock)]
    finding = Finding(
        OUTDATED,
        f"{lock_path()} is out of date.",
        "Run `envbuilder lock`, with the same options if you gave any, and commit the result.",
        tuple(changes or ["the recipe, the target or the project's set of files has changed"]),
    )
    return finding, *(answer.findings if isinstance(answer, Refusal) else ())


def _with_locked_hashes(plan: Plan, lock: Lock) -> Plan:
    """Return the plan with its local packages as the lock has them. Release 0.1 hashed other files."""
    locked = {package.path: package for package in lock.local.packages}
    sources = tuple(
        replace(source, sha256=package.sha256, editable=package.editable)
        if (package := locked.get(source.path))
        else source
        for source in plan.constraints.local
    )
    return replace(plan, constraints=replace(plan.constraints, local=sources))


def outdated_warnings(lock: Lock, request: Request | None) -> tuple[Finding, ...]:
    """Return a warning if a lock that is used as it is was made from other files or options."""
    changes = (*(_changed_options(lock, request) if request else ()), *_changed_files(lock))
    if not changes:
        return ()
    options = "" if request or not lock.request else f" {as_options(as_typed(lock.request))}"
    message = f"{lock_path()} is out of date, and is used as it is."
    return (Finding(OUTDATED, message, f"Run `envbuilder lock{options}`.", changes, severity="warning"),)


def has_edited_files(lock: Lock) -> bool:
    """Return whether the files that the lock was made from are all here, and some of them have changed."""
    paths = (*lock.inputs, *(package.path for package in lock.local.packages))
    return all(os.path.lexists(in_project(path)) for path in paths) and any(_changed_files(lock))


def dropped_packages_warnings(previous: Lock, request: Request) -> tuple[Finding, ...]:
    """Return a warning if the options that brought packages into the lock are now left out."""
    earlier = previous.request or Request()
    dropped = Request(
        from_=None if request.from_ else earlier.from_,
        with_=() if request.with_ else earlier.with_,
        with_conda=() if request.with_conda else earlier.with_conda,
    )
    if not dropped.given():
        return ()
    options = as_options(as_typed(dropped))
    message = f"{lock_path()} was made with {options}. Without that, those packages are dropped."
    fix = "Repeat it to keep them. `envbuilder init` saves the options in envbuilder.toml."
    return (Finding("options-dropped", message, fix, severity="warning"),)


def recorded_request(lock: Lock, option: str) -> Request:
    if lock.request is None:
        raise InputError(
            f"{option} plans again, and a lock of format 1 does not record what was asked for.",
            f"Repeat the options that made it, such as --framework {lock.stack.framework}.",
        )
    return lock.request


def as_options(request: Request) -> str:
    """Return the request as options for a command line."""
    words = []
    for field, value in replace(request, repair=()).fit_to_save().given().items():
        for item in value if isinstance(value, tuple) else [value]:
            words += [f"--{option_name(field)}", *([] if item is True else [str(item)])]
    return shlex.join(words)


def _changed_options(lock: Lock, request: Request) -> Iterator[str]:
    before, after = (lock.request or request).given(), request.fit_to_save().given()
    for field in before | after:
        if before.get(field) != after.get(field):
            yield "the repairs have changed" if field == "repair" else f"--{option_name(field)} has changed"


def _changed_files(lock: Lock) -> Iterator[str]:
    for name, digest in lock.inputs.items():
        if not os.path.isfile(in_project(name)):  # noqa: PTH113 (Path.is_file raises on a long name)
            yield f"{name} is gone"
        elif _text_digest(in_project(name)) != digest:
            yield f"{name} has changed"
    for package in lock.local.packages:
        if not local_package.is_unchanged(package):
            yield f"the source code in {package.path} has changed"


def _text_digest(path: Path) -> str:
    return sha256(read_text(path, "project's file").encode()).hexdigest()
