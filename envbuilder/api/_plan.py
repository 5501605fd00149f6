"""`plan`, and the result that `lock`, `render` and `build` extend."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from msgspec import field
from msgspec.structs import replace

from envbuilder.api._paths import as_saved, as_typed, names_another_project
from envbuilder.api._planning import Problem, read_problem
from envbuilder.api._result import Result, StrPath
from envbuilder.api._targets import resolve_targets
from envbuilder.core.documents import to_plain
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.model.platform import parse_platform
from envbuilder.model.request import Request, parse_request
from envbuilder.model.stack import Stack
from envbuilder.planning.fleet import FleetRefusal
from envbuilder.planning.plan import Plan
from envbuilder.planning.refusal import Refusal
from envbuilder.project.settings import read_settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.compat.hardware import Target
    from envbuilder.model.lock import Lock

_TITLES = {"python": "Python", "cuda": "CUDA", "cudnn": "cuDNN", "gcc": "gcc"}
_SOURCES = {"machine": "machine", "index": "index", "as_of": "as of"}


class PlanOptions(TypedDict, total=False):
    """The keywords of `plan`, `lock`, `render`, `build` and `init`. One value may stand for a list."""

    framework: str | None
    from_: StrPath | None
    extra: Sequence[str] | None
    group: Sequence[str] | None
    python: str | None
    cuda: str | None
    nvcc: bool
    gcc: str | int | None
    compile: Sequence[str] | None
    allow: Sequence[str] | None
    as_of: str | date | None
    with_: Sequence[str] | None
    with_conda: Sequence[str] | None
    gpu: Sequence[str] | None
    driver: str | None
    host: StrPath | Sequence[StrPath] | None
    devices: str | None
    machine: str | None
    recipes: StrPath | Sequence[StrPath] | None


class PlanResult(Result, frozen=True, kw_only=True):
    """The chosen stack or, where `ok` is false, why there is none."""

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
    index: str | None = None  # a vendor's, where the framework comes from one
    as_of: str | None = None
    reasons: dict[str, str] = field(default_factory=dict)  # by part of the stack
    min_driver: str | None = None  # in a refusal: the lowest driver that gives a plan
    nearest_version: str | None = None  # in a refusal: the nearest version that does
    findings: tuple[Finding, ...] = ()
    groups: "tuple[PlanResult, ...]" = ()  # where no one build serves a fleet
    hosts: tuple[str, ...] = ()  # those of a group

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | ({"groups": [g.as_dict() for g in self.groups]} if self.groups else {})

    def rows(self) -> list[tuple[str, str, str]]:
        """Return the stack as a table: each part, its version, and why it was chosen."""
        titles = {part: title for part, title in (_TITLES | _SOURCES).items() if part in self.reasons}
        first = self.framework, str(self.version), self.reasons["framework"]
        return [
            first,
            *((title, getattr(self, part) or "-", self.reasons[part]) for part, title in titles.items()),
        ]


P = TypeVar("P", bound=PlanResult)


def plan(*, locked: bool = False, **options: "Unpack[PlanOptions]") -> PlanResult:
    """Choose a CUDA, cuDNN, compiler and framework build for a GPU and driver. Uses no network.

    Options that are not given come from envbuilder.toml, and the target is this host unless one is named.
    With `locked`, say instead whether envbuilder.lock runs on the target.
    """
    request = parse_request(options, "plan()")
    settings = read_settings()
    if locked:
        from envbuilder.api._plan_locked import plan_locked

        return plan_locked(request, as_typed(settings.request) if settings else None)
    request = as_saved(request)
    if not settings or names_another_project(request, settings.request):
        return answer_result(PlanResult, problem_of(request, None).answer())
    from envbuilder.model.lockfile import existing_lock

    problem = problem_of(settings.request.overridden_by(request), existing_lock(), inherit_targets=True)
    return answer_result(PlanResult, problem.answer())


def problem_of(
    request: Request, previous: "Lock | None", *, inherit_targets: bool = False, upgrade: bool = False
) -> Problem:
    """Read a saved request. With `inherit_targets`, a host with no GPU plans for the targets of the lock."""
    targets = resolve_targets(as_typed(request))
    if previous and inherit_targets and not targets:
        named = request.machine and parse_platform(request.machine)
        targets = previous.targets if named in (None, previous.platform) else ()
    return read_saved_problem(request, targets, None if upgrade else previous)


def read_saved_problem(request: Request, targets: "tuple[Target, ...]", lock: "Lock | None") -> Problem:
    """Read a request whose paths start at the project's folder. All that --with names must be installable."""
    if lock and lock.request:
        lock = replace(lock, request=as_typed(lock.request))
    problem = read_problem(as_typed(request), targets, lock)
    for finding in problem.project.notes() if problem.project else ():
        entries = [line for line in finding.evidence if line.startswith("--with")]
        if entries and finding.leaves_something_out:
            raise InputError(finding.message, finding.fix, cause=finding.cause, evidence=entries)
    return problem


def answer_result(kind: type[P], answer: Plan | Refusal, hosts: tuple[str, ...] = ()) -> P:
    if isinstance(answer, Plan):
        fields: dict[str, Any] = stack_fields(answer.stack)
        fields |= {"index": answer.build.ingredients.index, "machine": answer.build.platform.machine}
        fields |= {"as_of": to_plain(answer.constraints.as_of)}
        return kind(
            ok=True, **fields, reasons=answer.reasons, findings=by_severity(answer.findings), hosts=hosts
        )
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


def stack_fields(stack: Stack) -> dict[str, Any]:
    fields = {name: to_plain(getattr(stack, name)) for name in ("framework", "version", *_TITLES, "nvcc")}
    return fields | {"archs": tuple(map(str, stack.archs)), "needs_driver": str(stack.min_driver)}
