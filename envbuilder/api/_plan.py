"""`plan`, and the result that `lock`, `render` and `build` extend."""

from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import field
from msgspec.structs import asdict

from envbuilder.api._result import Result
from envbuilder.core.documents import to_plain
from envbuilder.core.findings import Finding, by_severity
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


class PlanResult(Result, frozen=True, kw_only=True):
    """The chosen stack or, if `ok` is false, why there is none."""

    _absent_if_empty = ("hosts", "groups", "lock", "image", "prefix", "dockerfile")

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

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | ({"groups": [g.as_dict() for g in self.groups]} if self.groups else {})

    def rows(self) -> list[tuple[str, str, str]]:
        """Return the stack as a table: each part, its version, and why it was chosen."""
        return table_rows(asdict(self))


P = TypeVar("P", bound=PlanResult)


def plan(*, locked: bool = False, **options: "Unpack[PlanOptions]") -> PlanResult:
    """Choose a CUDA, cuDNN, compiler and framework build for a GPU and driver. Uses no network.

    Options that are not given come from envbuilder.toml, and the target is this host unless one is named.
    With `locked`, say instead whether envbuilder.lock runs on the target.
    """
    request, workspace = parse_request(options, "plan()"), Workspace()
    if not locked:
        return answer_result(PlanResult, plan_request(request, workspace))
    from envbuilder.resolve.judge import judge_existing_lock  # slow to import

    findings = judge_existing_lock(request, workspace)
    is_ok = all(finding.severity != "error" for finding in findings)
    return PlanResult(ok=is_ok, **lock_fields(workspace.required_lock()), findings=findings)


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
