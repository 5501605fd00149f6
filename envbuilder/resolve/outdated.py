"""Whether a lock still answers its request and the project's files. Needs no network, and writes nothing."""

import os
import shlex
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, lock_path, relative_to_project
from envbuilder.model.lock import Lock
from envbuilder.model.request import Request, option_name
from envbuilder.planning.plan import Plan
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.diff import plan_digest
from envbuilder.resolve.format_1 import answers_in_format_1
from envbuilder.resolve.paths import as_typed
from envbuilder.resolve.request import read_saved_problem
from envbuilder.resolve.targets import resolve_targets

OUTDATED = "lock-outdated"


def input_digests(files: Iterable[Path]) -> dict[str, str]:
    """Return each file's SHA-256 by its path from the lock. Encoding and line ends do not count."""
    return {relative_to_project(path): _text_digest(path) for path in sorted(files) if path.is_file()}


def is_made_for(lock: Lock, plan: Plan) -> bool:
    """Return whether the lock was solved for this plan."""
    return lock.plan == plan_digest(plan) or answers_in_format_1(lock, plan)


def check_lock(lock: Lock, request: Request | None) -> tuple[Finding, ...]:
    """Plan again and return why the lock does not answer `request`, or else its own. Empty where it does."""
    named = request and (request.gpu or request.host or request.driver or not lock.request)
    targets = resolve_targets(as_typed(request)) if request and named else lock.targets
    request = request or recorded_request(lock, "--check")
    answer = read_saved_problem(request, targets, lock).answer()
    if not isinstance(answer, Refusal) and is_made_for(lock, answer):
        return ()
    changes = [*_changed_options(lock, request), *_changed_files(lock)]
    if (
        not (changes or isinstance(answer, Refusal))
        and plan_digest(_with_locked_hashes(answer, lock)) == lock.plan
    ):
        return ()
    finding = Finding(
        OUTDATED,
        f"{lock_path()} no longer answers the request and the project's files.",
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
    """Return a warning where a lock that is used as it is was made from other files or options."""
    changes = (*(_changed_options(lock, request) if request else ()), *_changed_files(lock))
    if not changes:
        return ()
    options = "" if request or not lock.request else f" {as_options(as_typed(lock.request))}"
    message = f"{lock_path()} is used as it is, but what it was made from has changed."
    return (Finding(OUTDATED, message, f"Run `envbuilder lock{options}`.", changes, severity="warning"),)


def dropped_packages_warnings(previous: Lock, request: Request) -> tuple[Finding, ...]:
    """Return a warning where the options that brought packages into the lock are now left out."""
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
    """Return the request as a shell's words."""
    words = []
    for field, value in request.fit_to_save().given().items():
        for item in value if isinstance(value, tuple) else [value]:
            words += [f"--{option_name(field)}", *([] if item is True else [str(item)])]
    return shlex.join(words)


def _changed_options(lock: Lock, request: Request) -> Iterator[str]:
    before, after = (lock.request or request).given(), request.fit_to_save().given()
    for field in before | after:
        if before.get(field) != after.get(field):
            yield f"--{option_name(field)} has changed"


def _changed_files(lock: Lock) -> Iterator[str]:
    for name, digest in lock.inputs.items():
        if not os.path.isfile(in_project(name)):  # noqa: PTH113 (Path.is_file raises on a long name)
            yield f"{name} is gone"
        elif _text_digest(in_project(name)) != digest:
            yield f"{name} has changed"
    for package in lock.local.packages:
        from envbuilder.sources import local_package

        if not local_package.is_unchanged(package):
            yield f"the sources in {package.path} have changed"


def _text_digest(path: Path) -> str:
    return sha256(read_text(path, "project's file").encode()).hexdigest()
