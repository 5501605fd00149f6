"""Check one request: lock it, install it, run the build steps, the smoke test and the user's command.

Nothing here writes envbuilder.toml or envbuilder.lock.
"""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from envbuilder.core.errors import IncompatibleError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, relative_to_project, user_path
from envbuilder.core.progress import Background, Progress
from envbuilder.diagnosis import explain_failed_command
from envbuilder.diagnosis.changes import Change
from envbuilder.diagnosis.failure import Failure, failure_of_finding, read_failure
from envbuilder.environment.install.log import BuildError
from envbuilder.environment.install.managed import find_managed
from envbuilder.environment.install.managed_cache import managed_prefix
from envbuilder.environment.kinds import Managed
from envbuilder.environment.ready import lock_for_this_machine, open_managed
from envbuilder.environment.start.consent import require_consent
from envbuilder.environment.start.starter import Outcome, StartOptions
from envbuilder.model.lock import Base, Lock
from envbuilder.model.request import Request
from envbuilder.planning.constraints import package_name
from envbuilder.project.imports.code import Code
from envbuilder.project.procedure.steps import script_in
from envbuilder.project.settings import Settings
from envbuilder.repair.behaviours import changed_behaviours
from envbuilder.repair.build_steps import BuildSteps, title
from envbuilder.repair.commands import run_command
from envbuilder.repair.state import State, Step
from envbuilder.resolve.request import ResolvedRequest
from envbuilder.smoke.launch import SmokeOptions, smoke_environment
from envbuilder.workspace import Workspace

# An install that fails for one of these causes would fail with any other lock too.
_CAUSES_OF_THE_PACKAGES = ("build-failed", "cpu-only-build", "library-missing", "compiler-unsupported")


class Checker:
    """Checks requests for one project. `project` is its request as it was read, without any repair."""

    def __init__(
        self,
        settings: Settings,
        project: ResolvedRequest,
        options: StartOptions,
        variables: Sequence[str],
        workspace: Workspace,
    ) -> None:
        self._settings, self._options, self._variables = settings, options, variables
        self._workspace, self._progress = workspace, workspace.progress
        self._adds_date, self._has_installed = workspace.settings is None, False
        root = in_project(user_path(settings.request.from_ or "."))
        steps = project.project.build_steps if project.project else ()
        self._build_steps = BuildSteps(steps, root if root.is_dir() else root.parent, options)
        self.installed: set[Path] = set()  # the managed environments that these checks have made

    def check(self, request: Request, previous: Lock | None, *, announces: bool = False) -> State:
        """Return how far the request gets, up to the smoke test. The versions of `previous` are preferred."""
        collector = Background(self._progress)
        say = self._progress.step if announces else self._progress.activity
        try:
            request, lock = self._lock(request, previous, collector)
        except IncompatibleError as error:
            state = State(
                request, None, Step.LOCK, findings=(error.finding,), failures=_of_lock(error.finding)
            )
            if line := error.fitting_requirement:
                change = Change("with", line, error.finding.message.rstrip("."), package_name(line))
                state = replace(state, failures=(Failure(message=change.because),), changes=(change,))
        else:
            say(_describe(lock))
            state = self._check_code(request, lock)
            if not state.changes:
                if not self._has_installed:  # The first install is the long one.
                    say, self._has_installed = self._progress.step, True
                say("Running the smoke test" if find_managed(lock) else "Installing, then the smoke test")
                state = self._check_environment(state, lock, collector)
        # `lock` tells the user to run the build steps by hand.
        warnings = (finding for finding in collector.warnings if finding.cause != "build-step")
        return replace(state, findings=tuple(dict.fromkeys((*state.findings, *warnings))))

    def run_command(self, state: State) -> State:
        """Return the state after the user's command has run in its environment."""
        assert state.lock
        command = self._options.command
        with self._environment(state.request, state.lock, Background(self._progress)) as environment:
            outcome = self._run(command, f"`{shlex.join(command)}`", environment, state.request)
        errors = tuple(finding for finding in state.findings if finding.severity == "error")
        others = tuple(finding for finding in state.findings if finding not in errors)
        if outcome.status:
            return _after_failed_command(
                replace(state, findings=others), Step.COMMAND, "The command", outcome
            )
        if state.verdict == "incomplete" and self._code(state.lock) and script_in(command)[0]:
            # The smoke test could not tell whether the project starts, and the command has shown it.
            others += tuple(structs.replace(finding, severity="warning") for finding in errors)
            state = replace(state, verdict="pass" if state.on_gpu else "cpu-only", findings=others)
        return replace(state, step=Step.DONE, failures=(), status=0)

    def restore_build(self, state: State) -> State:
        """Run the build steps again if a trial has left the files of another environment in the project."""
        steps, lock = self._build_steps, state.lock
        if lock and state.step > Step.BUILD_STEPS and steps.steps and steps.are_allowed:
            with self._environment(state.request, lock, Background(self._progress)) as environment:
                return self._build(state, environment) or state
        return state

    def _lock(self, request: Request, previous: Lock | None, progress: Progress) -> tuple[Request, Lock]:
        """Return the lock, and the request with the project's date if envbuilder.toml is to be new."""
        lock = lock_for_this_machine(self._draft(request, previous, progress), self._base)
        if self._adds_date and lock.as_of and request.as_of is None:
            request = structs.replace(request, as_of=lock.as_of)
            lock = lock_for_this_machine(self._draft(request, lock, Background(progress)), self._base)
        return request, lock

    def _check_code(self, request: Request, lock: Lock) -> State:
        code, names = self._code(lock), [entry.partition("=")[0] for entry in self._settings.run.env]
        changes = tuple(changed_behaviours(lock, code, names)) if code else ()
        return State(
            request,
            lock,
            Step.READ_CODE,
            findings=tuple(Finding("package-conflict", f"{one.because}.", "") for one in changes),
            failures=tuple(Failure(message=change.because) for change in changes),
            changes=changes,
        )

    def _check_environment(self, state: State, lock: Lock, progress: Progress) -> State:
        with ExitStack() as in_use:
            try:
                environment = in_use.enter_context(self._environment(state.request, lock, progress))
            except BuildError as error:
                if not (error.failure or error.finding.cause in _CAUSES_OF_THE_PACKAGES):
                    raise
                failures = tuple(filter(None, [error.failure]))
                return replace(state, step=Step.INSTALL, findings=(error.finding,), failures=failures)
            except IncompatibleError as error:
                failures = tuple(filter(None, [failure_of_finding(error.finding, lock.package_names())]))
                return replace(state, step=Step.GPU_CODE, findings=(error.finding,), failures=failures)
            if environment.base and not self._options.trust and (self._options.command or self._may_build):
                require_consent(self._settings.run, self._options.ask, local=True)  # before the long steps
            if self._build_steps.steps and not self._build_steps.are_allowed:
                progress.warn([self._build_steps.refusal()])
            elif failed := self._build(state, environment):
                return failed
            options = SmokeOptions(**structs.asdict(self._options), later_command=self._options.command)
            workspace = self._draft(state.request, lock, progress)
            report = smoke_environment(environment, structs.replace(options, command=()), workspace)
        is_done = report.verdict in ("pass", "cpu-only", "incomplete") and not report.failures
        return replace(
            state,
            step=Step.DONE if is_done else Step.SMOKE,
            verdict=report.verdict,
            findings=report.findings,
            failures=report.failures,
            stages=report.stages,
            on_gpu=bool(report.gpus),
        )

    @property
    def _may_build(self) -> bool:
        return bool(self._build_steps.steps) and self._build_steps.are_allowed

    def _build(self, state: State, environment: Managed) -> State | None:
        """Run the build steps unless they are done. Return the state if one of them fails."""
        steps = self._build_steps
        if not steps.steps or steps.are_done(environment.lock):
            return None
        steps.record(None)
        for step in steps.steps:
            outcome = self._run(steps.command(step), title(step), environment, state.request)
            if outcome.status:
                subject = f"{step.origin.where}: the build step {title(step)}"
                return _after_failed_command(state, Step.BUILD_STEPS, subject, outcome)
        steps.record(environment.lock)
        return None

    def _run(self, command: Sequence[str], shown: str, environment: Managed, request: Request) -> Outcome:
        self._progress.step(f"Running {shown}")
        workspace = self._draft(request, environment.lock, self._progress)
        return run_command(command, environment, self._options, self._variables, workspace)

    @contextmanager
    def _environment(self, request: Request, lock: Lock, progress: Progress) -> Iterator[Managed]:
        if not find_managed(lock):
            self.installed.add(managed_prefix(lock))
        with open_managed(lock, self._base, self._draft(request, lock, progress)) as environment:
            yield environment

    def remove_unused(self, kept: Lock | None) -> None:
        """Remove the environments that these checks have made, apart from that of the lock `kept`."""
        for prefix in self.installed - {kept and managed_prefix(kept)}:
            from envbuilder.environment.cleanup import remove_managed  # imports the Docker SDK

            with suppress(UnavailableError):  # another command has begun to use it
                remove_managed(prefix, None if self._workspace.engine_fault else self._workspace.engine)

    def _draft(self, request: Request, lock: Lock | None, progress: Progress) -> Workspace:
        return self._workspace.trying(structs.replace(self._settings, request=request), lock, progress)

    def _code(self, lock: Lock) -> Code | None:
        if lock.checks.project is None or not (folder := in_project(lock.checks.project)).is_dir():
            return None
        return Code(folder, self._options.command, relative_to_project(Path.cwd()))

    @cached_property
    def _base(self) -> Base | None:
        if not self._options.names_base:
            return None
        from envbuilder.environment.start.base import named_base  # imports the Docker SDK

        return named_base(self._workspace, self._options)


def _describe(lock: Lock) -> str:
    stack = lock.stack
    cuda, day = f", CUDA {stack.cuda}" if stack.cuda else "", f", as of {lock.as_of}" if lock.as_of else ""
    return f"Locked {stack.framework} {stack.version}, Python {stack.python}{cuda}{day}"


def _of_lock(finding: Finding) -> tuple[Failure, ...]:
    """Return the failure behind a solver's error. A conflict of pins has only the solver's proof."""
    if finding.cause != "unsolvable":
        return ()
    proof = " ".join(" ".join(finding.evidence).split())
    proof = proof.partition("cause: ")[2] or proof  # uv starts with a line that is always the same
    failure = failure_of_finding(finding)
    is_shaped = failure and (failure.kind != "other" or failure.building is not None)
    return (failure if failure and is_shaped else Failure(message=proof or finding.message),)


def _after_failed_command(state: State, step: Step, subject: str, outcome: Outcome) -> State:
    assert state.lock
    failure = read_failure(outcome.output, state.lock.package_names())
    if failure and step == Step.BUILD_STEPS:  # It builds no package of the lock, and uses the installed ones.
        failure = structs.replace(failure, building=None)
    message = f"{subject} failed with exit status {outcome.status}."
    finding = Finding("command-failed", message, "", failure.lines if failure else ())
    causes = [one for one in outcome.findings if one.severity == "error"] or explain_failed_command(
        outcome.output
    )
    # The advice for a mismatch of packages is a command for pip, and `up` tries those changes itself.
    for cause in [one for one in causes if not one.cause.startswith("package-")][:1]:
        finding = Finding(cause.cause, f"{message} {cause.message}", cause.fix, cause.evidence)
    return replace(
        state,
        step=step,
        verdict="fail",
        findings=(finding, *state.findings),
        failures=tuple(filter(None, [failure])),
        status=outcome.status,
    )
