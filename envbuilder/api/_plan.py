"""`plan`, and the result that `lock`, `render` and `build` extend."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import field
from msgspec.structs import asdict

from envbuilder.api._result import Result
from envbuilder.core.documents import to_plain
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.paths import in_project, user_path
from envbuilder.model.lockfile import LOCK_FILE, required_lock
from envbuilder.model.request import Request, option_name, parse_request
from envbuilder.planning.fleet import FleetRefusal
from envbuilder.planning.locked import judge_lock
from envbuilder.planning.plan import Plan
from envbuilder.planning.recipes import find_recipe, load_recipes
from envbuilder.planning.refusal import Refusal
from envbuilder.project.gpu_packages import judge_packages
from envbuilder.project.settings import read_settings
from envbuilder.resolve.paths import as_saved, as_typed, names_another_project
from envbuilder.resolve.request import problem_of
from envbuilder.resolve.summary import lock_fields, plan_fields, table_rows
from envbuilder.resolve.targets import resolve_targets

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions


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
        return table_rows(asdict(self))


P = TypeVar("P", bound=PlanResult)


def plan(*, locked: bool = False, **options: "Unpack[PlanOptions]") -> PlanResult:
    """Choose a CUDA, cuDNN, compiler and framework build for a GPU and driver. Uses no network.

    Options that are not given come from envbuilder.toml, and the target is this host unless one is named.
    With `locked`, say instead whether envbuilder.lock runs on the target.
    """
    request = parse_request(options, "plan()")
    settings = read_settings()
    if locked:
        return plan_locked(request, as_typed(settings.request) if settings else None)
    request = as_saved(request)
    if not settings or names_another_project(request, settings.request):
        return answer_result(PlanResult, problem_of(request, None).answer())
    from envbuilder.model.lockfile import existing_lock

    problem = problem_of(settings.request.overridden_by(request), existing_lock(), inherit_targets=True)
    return answer_result(PlanResult, problem.answer())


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


def plan_locked(given: Request, saved: Request | None) -> PlanResult:
    if choices := given.given().keys() - {"gpu", "driver", "host", "devices", "machine", "recipes"}:
        raise InputError(
            f"--locked judges {LOCK_FILE} as it is, so --{option_name(min(choices))} cannot be chosen.",
            "Drop --locked, or that option.",
        )
    lock, request = required_lock(), (saved or Request()).overridden_by(given)
    if not (targets := resolve_targets(request)):
        raise InputError("There is no GPU here to judge the lock for.", "Pass --gpu and --driver, or --host.")
    recorded = (in_project(user_path(name)) for name in (lock.request or Request()).recipes)
    folders = request.recipes or [str(folder) for folder in recorded if folder.is_dir()]
    recipe, recipes = None, load_recipes()
    with suppress(InputError):  # a lock builds without its recipe, so it must be judged without one too
        recipe = find_recipe(lock.stack.framework, map(user_path, folders))
        recipes = load_recipes(map(user_path, folders))
    findings = judge_lock(lock, recipe, targets)
    if same_processor := [target for target in targets if target.machine == lock.machine]:
        findings = by_severity(findings + judge_packages(lock, list(recipes.values()), same_processor))
    return PlanResult(
        ok=all(finding.severity != "error" for finding in findings),
        **lock_fields(lock),
        findings=findings,
    )
