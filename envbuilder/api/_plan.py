"""`plan`, and the result that `lock`, `render` and `build` extend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import field
from msgspec.structs import asdict

from envbuilder.api._result import Result, StrPath
from envbuilder.core.documents import to_plain
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import user_path
from envbuilder.model.request import parse_request
from envbuilder.planning.fleet import FleetRefusal
from envbuilder.planning.plan import Plan
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.request import plan_request
from envbuilder.resolve.summary import lock_fields, plan_fields, table_rows
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions
    from envbuilder.resolve.verdicts import Verdict


class HostVerdict(Result, frozen=True, kw_only=True):
    """Whether a lock runs on one host."""

    name: str
    gpus: tuple[str, ...]
    driver: str
    ok: bool
    causes: tuple[str, ...]  # of its errors


class LockVerdict(Result, frozen=True, kw_only=True):
    """Whether a lock runs on all the hosts that it was judged for."""

    path: str
    framework: str
    version: str
    ok: bool
    hosts: tuple[HostVerdict, ...]
    findings: tuple[Finding, ...]


class PlanResult(Result, frozen=True, kw_only=True):
    """The chosen stack or, if `ok` is false, why there is none."""

    _absent_if_empty = ("hosts", "groups", "locks", "lock", "image", "prefix", "dockerfile")

    ok: bool
    framework: str
    version: str | None = None
    python: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    gcc: str | None = None
    nvcc: str | None = None
    archs: tuple[str, ...] = ()
    needs_driver: str | None = None
    machine: str | None = None
    index: str | None = None  # the vendor's index, if the framework comes from one
    as_of: str | None = None
    reasons: dict[str, str] = field(default_factory=dict)  # by part of the stack
    min_driver: str | None = None  # in a refusal: the lowest driver that gives a plan
    nearest_version: str | None = None  # in a refusal: the nearest version that has a plan
    findings: tuple[Finding, ...] = ()
    groups: "tuple[PlanResult, ...]" = ()  # if no single build serves all the hosts
    hosts: tuple[str, ...] = ()  # the hosts of such a group
    locks: tuple[LockVerdict, ...] = ()  # with `locked`

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | ({"groups": [g.as_dict() for g in self.groups]} if self.groups else {})

    def rows(self) -> list[tuple[str, str, str]]:
        """Return the stack as a table: each part, its version, and why it was chosen."""
        return table_rows(asdict(self))


P = TypeVar("P", bound=PlanResult)


def plan(
    *, locks: Sequence[StrPath] = (), locked: bool = False, **options: "Unpack[PlanOptions]"
) -> PlanResult:
    """Choose a CUDA, cuDNN, compiler and framework build for a GPU and driver. Uses no network.

    Options that are not given come from envbuilder.toml, and the target is this host unless one is named.
    With `locked`, say instead whether envbuilder.lock, or each of `locks`, runs on the target. A `driver`
    alone then means the lock's own targets. The result's stack is that of the first lock that fails, if any.
    """
    request, workspace = parse_request(options, "plan()"), Workspace()
    if locks and not locked:
        raise InputError(
            f"`plan` takes a path such as {locks[0]} only as a lock to judge.",
            "Add --locked. To plan for a project, use --from; for a framework, use --framework.",
        )
    if not locked:
        return answer_result(PlanResult, plan_request(request, workspace))
    from envbuilder.resolve.verdicts import judge_locks  # slow to import

    judged = judge_locks(list(map(user_path, locks)), request, workspace)
    verdicts = tuple(map(_lock_verdict, judged))
    worst = min(range(len(verdicts)), key=lambda number: verdicts[number].ok)
    findings = by_severity(dict.fromkeys(finding for verdict in verdicts for finding in verdict.findings))
    return PlanResult(
        ok=verdicts[worst].ok, **lock_fields(judged[worst].lock), findings=findings, locks=verdicts
    )


def _lock_verdict(verdict: "Verdict") -> LockVerdict:
    hosts = []
    for host, findings in verdict.hosts:
        causes = tuple(dict.fromkeys(finding.cause for finding in findings if finding.severity == "error"))
        gpus = tuple(map(str, host.gpus))
        hosts.append(
            HostVerdict(name=host.name, gpus=gpus, driver=str(host.driver), ok=not causes, causes=causes)
        )
    return LockVerdict(
        path=str(verdict.path),
        framework=verdict.lock.stack.framework,
        version=verdict.lock.stack.version,
        ok=all(host.ok for host in hosts),
        hosts=tuple(hosts),
        findings=by_severity(dict.fromkeys(finding for _, findings in verdict.hosts for finding in findings)),
    )


def answer_result(kind: type[P], answer: Plan | Refusal, hosts: tuple[str, ...] = ()) -> P:
    if isinstance(answer, Plan):
        return kind(ok=True, **plan_fields(answer), findings=by_severity(answer.findings), hosts=hosts)
    groups = answer.groups if isinstance(answer, FleetRefusal) else ()
    return kind(
        ok=False,
        framework=answer.framework,
        min_driver=to_plain(answer.min_driver),
        nearest_version=to_plain(answer.nearest_version),
        findings=by_severity(answer.findings),
        groups=tuple(answer_result(PlanResult, g.answer, tuple(h.name for h in g.hosts)) for g in groups),
        hosts=hosts,
    )
