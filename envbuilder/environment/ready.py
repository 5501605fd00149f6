"""Give `run` and `smoke` an environment that matches the project, locking and installing first if need be."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from envbuilder.core.errors import IncompatibleError, InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import lock_path, project_root
from envbuilder.core.progress import Background
from envbuilder.engine.address import is_local
from envbuilder.environment import find
from envbuilder.environment.freshness import changes_since_locking
from envbuilder.environment.install.managed import find_managed, managed_environment
from envbuilder.environment.kinds import Environment, Folder, Managed
from envbuilder.environment.start.starter import DEFAULT_OPTIONS, StartOptions
from envbuilder.model import layout
from envbuilder.model.lock import Base, Lock, check_glibc
from envbuilder.model.request import Request
from envbuilder.workspace import Workspace

_SHOWN_CHANGES = 3


@contextmanager
def ready_environment(workspace: Workspace, options: StartOptions = DEFAULT_OPTIONS) -> Iterator[Environment]:
    """Yield the environment to start commands in. `clean` keeps it until the block ends.

    It is the first of these that applies:

    1. The image or the folder that `options` name. Outside any project, the one that was built last.
    2. The one that `build` made from the project's lock. If the project was last built into a folder, that
       folder is updated.
    3. The lock's managed environment.

    For 2 and 3 the lock is first brought up to date. After you edit the project, pass a new Workspace.
    """
    with ExitStack() as in_use:
        with _Preparation.showing_one_line(workspace) as preparation:
            environment = _prepare(workspace, options, preparation, in_use)
        yield environment


class _Preparation(Background):
    """Announces the work that comes before a command in one line, and shows its steps only as they pass."""

    _is_announced = False

    @classmethod
    @contextmanager
    def showing_one_line(cls, workspace: Workspace) -> Iterator["_Preparation"]:
        workspace.progress = preparation = cls(outer := workspace.progress)
        try:
            yield preparation
        finally:
            workspace.progress = outer
            warnings = dict.fromkeys(preparation.warnings)
            outer.warn([one for one in warnings if one.severity != "note" or _leaves_something_out(one)])

    def announce(self, line: str) -> None:
        if not self._is_announced:
            self.outer.step(line)
        self._is_announced = True

    def step(self, title: str) -> None:
        (self.outer.activity if self._is_announced else self.outer.step)(title)


def _leaves_something_out(note: Finding) -> bool:
    return replace(note, severity="warning").leaves_something_out


def _prepare(
    workspace: Workspace, options: StartOptions, preparation: _Preparation, in_use: ExitStack
) -> Environment:
    is_named = options.image is not None or options.prefix
    if is_named or not find.has_project():
        reason = "No managed environment is used here" if is_named else "This folder has no lock or settings"
        _refuse_a_base(options, reason)
        named = find.choose_environment(options.image, workspace, prefix=options.prefix)
        if not isinstance(named, Managed):
            return named
        return _managed(named.lock, None, workspace, preparation, in_use)
    if prefix := find.folder_to_update():
        _refuse_a_base(options, f"This project was last built into {prefix}")
    base = _named_base(workspace, options) if options.names_base else None
    lock = _current_lock(workspace, options, base, preparation, needs_base=not prefix)
    if folder := find.folder_built_from(lock):
        return folder
    if prefix:
        return _update_folder(prefix, lock, workspace, preparation)
    if image := find.image_built_from(lock, workspace, needs_engine=not is_local()):
        if base != lock.base:
            _refuse_a_base(options, f"{image.name} was built from this lock")
        return image
    if not is_local():
        raise InputError(
            f"The engine is remote, so it needs an image, and none was built from {lock_path()}.",
            "Run `envbuilder build`. To work on this machine, change DOCKER_HOST or the Docker context.",
            cause="not-built",
        )
    return _managed(lock, base, workspace, preparation, in_use)


def _refuse_a_base(options: StartOptions, reason: str) -> None:
    if options.names_base:
        raise InputError(f"{reason}, so no base image can be chosen.", "Drop --base and --bootstrap-base.")


def _named_base(workspace: Workspace, options: StartOptions) -> Base:
    from envbuilder.environment.start.base import named_base  # imports the Docker SDK

    return named_base(workspace, options)


def _current_lock(
    workspace: Workspace,
    options: StartOptions,
    base: Base | None,
    preparation: _Preparation,
    *,
    needs_base: bool,
) -> Lock:
    """Return the project's lock, after locking again if the project has changed or a `base` was named."""
    lock = workspace.required_lock() if options.locked else workspace.lock
    changes = changes_since_locking(lock, workspace) if lock else ()
    if lock and not changes and (options.locked or base in (None, lock.base)):
        return lock
    if options.locked:
        raise IncompatibleError(
            f"{lock_path()} is out of date, and --locked forbids changing it.",
            "Run `envbuilder lock`, or drop --locked.",
            cause="lock-outdated",
            evidence=changes,
        )
    _refuse_a_lock_outside()
    reason = "the project has no lock" if not lock else ", ".join(changes[:_SHOWN_CHANGES])
    preparation.announce(f"Locking and installing first, because {reason or 'the base image has changed'}.")
    with workspace.changing_project():  # of many jobs that start at once, only the first finds a change
        if workspace.lock != lock and (lock := workspace.lock):
            changes = changes_since_locking(lock, workspace)
        if not lock or changes or (base and base.glibc < lock.glibc):
            lock = _lock_again(workspace, base, needs_base=needs_base)
        if base:
            lock = replace(lock, base=check_glibc(base, lock))
        workspace.save_lock(lock)
    return lock


def _refuse_a_lock_outside() -> None:
    """Raise if writing the lock would follow a link out of the project. A clone can bring such a link."""
    if not (target := Path(os.path.realpath(lock_path()))).is_relative_to(project_root()):
        raise InputError(
            f"A new lock is needed, but {lock_path()} is a link to {target}, outside the project.",
            "To write that file, run `envbuilder lock`. Otherwise delete the link.",
            cause="consent-needed",
        )


def lock_for_this_machine(workspace: Workspace, base: Base | None) -> Lock:
    """Return the up-to-date lock for a managed environment, with `base` if one is named. It is not saved."""
    lock = _lock_again(workspace, base, needs_base=True)
    if not base:
        return lock
    return replace(lock, base=check_glibc(base, lock))


def _lock_again(workspace: Workspace, base: Base | None, *, needs_base: bool) -> Lock:
    """Return a lock that suits this machine, where it is installed, and the base image that it runs in."""
    from envbuilder.environment.install.host import host_glibc
    from envbuilder.planning.refusal import Refusal
    from envbuilder.resolve.mode import LockMode
    from envbuilder.resolve.update import obtain_lock

    glibc = min(host_glibc(), base.glibc if base else host_glibc()) if is_local() or not needs_base else None
    update = obtain_lock(Request(), LockMode(folder_glibc=glibc), workspace)
    if isinstance(update, Refusal):
        error = _first_error(update.findings)
        error.fitting_requirement = update.fitting_requirement
        raise error
    if glibc and needs_base and not (base or update.previous) and not find.engine_fault(workspace):
        from envbuilder.environment.start.base import base_to_pin

        return replace(update.lock, base=base_to_pin(update.lock, workspace))
    return update.lock


def _update_folder(prefix: Path, lock: Lock, workspace: Workspace, preparation: _Preparation) -> Folder:
    from envbuilder.environment.install.folder import install_folder

    find.check_folder_is_ours(prefix)
    preparation.announce(f"Installing {lock_path()} into {prefix} first.")
    installation = install_folder(lock, prefix, workspace)
    if not installation.ok:
        raise _first_error(installation.findings)
    find.remember(folder := Folder(prefix, lock))
    return folder


def _managed(
    lock: Lock, base: Base | None, workspace: Workspace, preparation: _Preparation, in_use: ExitStack
) -> Managed:
    if not find_managed(lock):
        preparation.announce(f"Installing {lock_path()} first.")
    return in_use.enter_context(open_managed(lock, base, workspace))


@contextmanager
def open_managed(lock: Lock, base: Base | None, workspace: Workspace) -> Iterator[Managed]:
    """Yield the lock's managed environment, installed if need be. It starts in `base` if one is named."""
    if not (fault := find.engine_fault(workspace)) and is_local():
        from envbuilder.environment.start.base import base_to_run  # imports the Docker SDK

        try:
            base = check_glibc(base or base_to_run(lock, workspace), lock)
        except UnavailableError as error:
            if error.finding.cause != "base-unavailable":
                raise
            fault = error.finding
    with managed_environment(lock, workspace) as prefix:
        if fault and fault.cause != "engine-missing":
            message = f"{fault.message} The environment therefore runs as a plain process, with no container."
            workspace.progress.warn([replace(fault, message=message, severity="warning")])
        yield Managed(prefix, lock, layout.reference(base) if base else None)


def _first_error(findings: Sequence[Finding]) -> IncompatibleError:
    first, *others = [finding for finding in findings if finding.severity == "error"] or findings
    evidence = (*first.evidence, *(finding.message for finding in others))
    return IncompatibleError(first.message, first.fix, cause=first.cause, evidence=evidence)
