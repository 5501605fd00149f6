"""Make a project work: check it, repair it, and say what is left for the user to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import project_root, settings_path
from envbuilder.diagnosis.case import changes_in
from envbuilder.diagnosis.failure import CALLS, Failure
from envbuilder.engine.address import is_local
from envbuilder.environment.start.consent import record_consent
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model.request import Repair, Request, RunSettings
from envbuilder.repair.candidates import Candidates
from envbuilder.repair.check import Checker
from envbuilder.repair.loop import MAX_SECONDS, MAX_TRIALS, Loop, describe
from envbuilder.repair.saving import ProjectFiles, settings_with
from envbuilder.repair.state import State
from envbuilder.resolve.request import ResolvedRequest, read_request, targets_for
from envbuilder.workspace import Workspace


@dataclass(frozen=True)
class Ending:
    state: State
    repairs: tuple[Repair, ...]  # those that this run has kept
    written: tuple[str, ...]  # the project's files that it has changed


def bring_up(
    typed: Request, run: RunSettings, variables: Sequence[str], options: StartOptions, workspace: Workspace
) -> Ending:
    """Check and repair the project. `typed` and `run` are saved, and `variables` are only for this run."""
    if not is_local():
        raise InputError(
            "The engine is remote, so it cannot run the project's code or a managed environment.",
            "Change DOCKER_HOST or the Docker context, or use `envbuilder build` and `envbuilder smoke`.",
        )
    settings = settings_with(typed, run, workspace)
    request, files = settings.request, ProjectFiles(settings.run, workspace)
    targets = targets_for(request, files.lock)
    project = read_request(structs.replace(request, repair=()), targets, None)
    if run.given() and settings.run == run:  # The user has typed all of it.
        record_consent(run)

    def keep(state: State) -> None:
        is_dated_now = state.request.as_of != request.as_of
        files.save(state, _reason_for_date(project, state.request.as_of) if is_dated_now else "")

    checker = Checker(settings, project, options, variables, workspace)
    loop = Loop(checker, Candidates(project, settings.run, workspace), keep, workspace.progress)
    try:
        workspace.progress.step("Checking the lock" if files.lock else "Locking")
        state = checker.check(request, files.lock, announces=True)
        if state.lock and (
            state.may_run_command or not files.lock
        ):  # A failure must not replace what worked.
            keep(state)
        state = checker.restore_build(loop.repair(state))
        if options.command and state.may_run_command:
            state = checker.restore_build(loop.repair(checker.run_command(state)))
    finally:
        checker.remove_unused(files.lock)
    findings = by_severity(_with_advice(state, loop))
    return Ending(
        replace(state, findings=findings), tuple(loop.kept), tuple(sorted(files.written, reverse=True))
    )


def _reason_for_date(project: ResolvedRequest, day: str | None) -> str:
    reasons = (dated.reason for dated in project.dates if str(dated.day) == day)
    return next(
        reasons, "the day of the project's newest pin" if project.awaits_pin_date else "from the lock"
    )


def _with_advice(state: State, loop: Loop) -> Iterator[Finding]:
    """Yield the state's findings, and then why no repair has mended its failures."""
    if not state.failures:
        yield from state.findings
        return
    forbidden, notes = loop.candidates.forbidden, tuple(dict.fromkeys(loop.candidates.notes))
    tried = tuple(f"Tried {describe(repair)}" for repair in loop.rejected)
    own = [failure for failure in state.failures if _must_change(failure)]
    if loop.reached_limit:
        message = (
            f"No more repairs were tried: the limit is {MAX_TRIALS} trials or {MAX_SECONDS // 60} minutes."
        )
        advice = [Finding("not-repaired", message, "Run `envbuilder up` again to go on from here.", tried)]
    elif forbidden:
        lines = tuple(dict.fromkeys(f"{change.value}: {change.because}" for change in forbidden))
        message = "A change may mend this failure, but it contradicts a version that you have chosen."
        advice = [
            Finding("not-repaired", message, f"Loosen your option, which {settings_path()} may have.", lines)
        ]
    elif own and not notes and not any(finding.cause == "consent-needed" for finding in state.findings):
        advice = [_change_of_code(failure, tried) for failure in own]
    elif tried or notes:
        advice = [Finding("not-repaired", "No repair got the check further.", "", (*tried, *notes))]
    else:
        advice = []
    for finding in state.findings:
        # The check's own advice is to add or pin a package, which has just been tried.
        is_spent = advice and finding.cause == "import-failed" and (tried or own)
        yield structs.replace(finding, fix="") if is_spent else finding
    yield from advice


def _must_change(failure: Failure) -> bool:
    """Return whether the project's own line asks for something that the environment does not have."""
    is_mismatch = failure.kind in ("name", "attribute", "module", *CALLS) and not failure.lacks_package
    is_known = failure.exception == "SyntaxError" or bool(changes_in(failure.text))
    return bool(failure.own_line) and (is_mismatch or is_known)


def _change_of_code(failure: Failure, tried: tuple[str, ...]) -> Finding:
    where = failure.own_line.removeprefix(f"{project_root()}/")
    known = (reason for _, _, reason in changes_in(failure.text))
    why = next(known, ": ".join(filter(None, (failure.exception, failure.message.partition(" (/")[0]))))
    return Finding(
        "code-must-change",
        f"The project's code must change at {where}, because no repair of the environment mends it. {why}.",
        "Edit that line, and run `envbuilder up` again.",
        (*filter(None, [failure.code]), *tried),
    )
