"""`up`: make the project in this folder work, and repair its environment if need be."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from envbuilder.api._lock import checked_run_settings
from envbuilder.api._result import Result
from envbuilder.core.findings import Finding
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.start.consent import Ask
from envbuilder.environment.start.options import given_variables
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model.request import parse_request
from envbuilder.probe.events import exit_status
from envbuilder.repair.up import bring_up
from envbuilder.smoke.events import Stage
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions


class UpResult(Result, frozen=True, kw_only=True):
    ok: bool  # the check passed on a GPU or, with `cpu`, on the CPU
    verdict: str  # as for `smoke`
    stopped_at: str | None  # `lock`, `install`, `gpu-code`, `build-steps`, `smoke` or `command`
    stages: tuple[Stage, ...]  # of the last smoke test
    status: int | None  # of the command, or of a build step that failed
    repairs: tuple[dict[str, str | tuple[str, ...]], ...]  # those that this call has kept
    written: tuple[str, ...]  # the project's files that this call has changed
    findings: tuple[Finding, ...]


def up(
    command: Sequence[str] = (),
    *,
    cpu: bool = False,
    trust: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    volume: Sequence[str] = (),
    env: Sequence[str] = (),
    publish: Sequence[str] = (),
    network: str | None = None,
    caches: bool = False,
    ask: Ask | None = None,
    progress: Progress = SILENT,
    **options: "Unpack[PlanOptions]",
) -> UpResult:
    """Lock, install and test the project, run `command`, and repair the environment until all of that works.

    The options are those of `init`, and are saved in envbuilder.toml with each repair that helps.
    `command` and the project's build steps run on this process's standard streams, perhaps more than once.
    The build steps need `trust`, an earlier consent, or a yes from `ask`, which gets a line for each step.
    """
    request = parse_request(options, "up()")
    named = {"volume": volume, "env": env, "publish": publish, "network": network, "caches": caches}
    run, secrets = checked_run_settings(named, "up()")
    start = StartOptions(
        command=command, cpu=cpu, trust=trust, ask=ask, base=base, bootstrap_base=bootstrap_base
    )
    ending = bring_up(request, run, given_variables((), env), start, Workspace(progress))
    state, is_stopped = ending.state, not ending.state.may_run_command
    return UpResult(
        ok=exit_status(state.verdict, cpu) == 0,
        verdict=state.verdict,
        stopped_at=state.step.name.lower().replace("_", "-") if is_stopped else None,
        stages=state.stages,
        status=state.status,
        repairs=tuple(repair.entries() for repair in ending.repairs),
        written=ending.written,
        findings=(*state.findings, *secrets),
    )
