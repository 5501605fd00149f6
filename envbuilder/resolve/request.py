"""Read a request: its recipe, its targets and its project. The planner can then answer it."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envbuilder.compat.hardware import Target
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, IncompatibleError, InputError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.model.lock import Lock
from envbuilder.model.platform import PLATFORMS, parse_platform
from envbuilder.model.request import Request
from envbuilder.planning.constraints import (
    Constraints,
    package_name,
    parse_allowed,
    parse_gcc,
    parse_range,
    parse_requirement,
)
from envbuilder.planning.fleet import split_fleet
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import distinct_kinds, make_plan, possible_plans
from envbuilder.planning.recipes import Recipe, load_recipes
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.framework_option import is_known_package, read_framework_option
from envbuilder.resolve.options import as_saved, as_typed, combined, entry_name, names_another_project
from envbuilder.resolve.targets import resolve_targets
from envbuilder.resolve.undo import undoes_stack
from envbuilder.workspace import Workspace

# A plan for a framework alone must start quickly, so all that is about projects is imported late.
if TYPE_CHECKING:
    from envbuilder.planning.moving import Movable
    from envbuilder.project.dates import Dated
    from envbuilder.project.to_request import ProjectRequest

BEST_ALLOWED = "the best that your packages and sources allow"
UNCHECKED = "gpu-package-unchecked"


@dataclasses.dataclass(frozen=True)
class ResolvedRequest:
    """A request whose recipe, targets and project have been read."""

    recipe: Recipe
    targets: tuple[Target, ...]
    asked: Constraints  # from the options alone
    undated: Constraints  # from the options and the project's files
    constraints: Constraints  # the same at the date in use, which may move a pin of the framework forward
    project: "ProjectRequest | None" = None  # with --from or --with
    dates: "tuple[Dated, ...]" = ()  # the one in use, and then those to try if it cannot be locked
    awaits_pin_date: bool = False  # the date is that of the newest pin, which only the index knows
    moved: Finding | None = None  # set if the project's pin of the framework does not run on the target
    typed: frozenset[str] = frozenset()  # the packages whose versions --with limits
    movable: "Movable | None" = None  # what may follow the framework, if the framework moves

    def at(self, *dates: "Dated") -> "ResolvedRequest":
        """Return the request at the first of these dates."""
        constraints, moved = replace(self.undated, as_of=dates[0].day), None
        if self.project and dates[0].project_day:
            from envbuilder.planning.moving import move_forward

            forward = move_forward(
                self.recipe, distinct_kinds(self.targets), constraints, self.asked, self.typed
            )
            constraints, moved = forward or (constraints, None)
        return dataclasses.replace(
            self, constraints=constraints, dates=dates, awaits_pin_date=False, moved=moved
        )

    def following(self, plan: Plan) -> "Movable | None":
        """Return what may follow the framework, or None if the plan has the project's own framework."""
        day, released = self.constraints.as_of, plan.build.released
        is_projects = "==" in self.constraints.version and not self.asked.version
        return (
            self.movable if self.moved or (day and released and released > day and not is_projects) else None
        )

    def with_nvcc_if_possible(self) -> "ResolvedRequest":
        """Return the request with a CUDA compiler added, unless no plan would be left."""
        changed = dataclasses.replace(self, constraints=replace(self.constraints, nvcc=True))
        return changed if isinstance(changed.answer(), Plan) else self

    def answer(self) -> Plan | Refusal:
        """Return the best plan, or the reasons why there is none."""
        try:
            answer = make_plan(self.recipe, self.targets, self.constraints)
        except IncompatibleError as error:
            return Refusal(
                framework=self.recipe.name,
                findings=(self._with_pins(error.finding),),
                fitting_requirement=error.fitting_requirement,
            )
        except EnvbuilderError as error:
            raise type(error).from_finding(self._with_pins(error.finding)) from None
        if isinstance(answer, Plan):
            return self._completed(answer)
        first, *rest = answer.findings
        answer = replace(answer, findings=(self._with_pins(first), *rest))
        if len(self.targets) > 1:
            answer = split_fleet(self.recipe, self.targets, self.constraints, answer)
        return replace(answer, findings=answer.findings + self.project.notes()) if self.project else answer

    def plans(self) -> Iterator[Plan]:
        """Yield every possible plan, best first."""
        return map(self._completed, possible_plans(self.recipe, self.targets, self.constraints))

    def as_locked(self, plan: Plan, lock: Lock) -> Plan:
        """Return the plan with the lock's stack, and without the doubts that the lock has settled."""
        findings, reasons = plan.findings, plan.reasons
        if self.project and (read := lock.with_gpu_code()):
            doubts = self.project.complete(replace(plan, findings=()), read).findings
            findings = (
                *(finding for finding in findings if finding.cause != UNCHECKED),
                *(finding for finding in doubts if finding.cause == UNCHECKED),
            )
        if plan.stack.python != lock.stack.python:
            reasons = reasons | {"python": BEST_ALLOWED}
        return replace(plan, stack=lock.stack, findings=findings, reasons=reasons)

    def review(self, lock: Lock) -> tuple[Finding, ...]:
        """Return the warnings that only the locked packages reveal."""
        findings = self.project.review(lock) if self.project else ()
        locked = lock.package_names()
        if absent := [name for name in self.constraints.compile if name not in locked]:
            message = f"--compile names packages that are not in the lock: {', '.join(absent)}."
            fix = "Check the name, or add it with --with. A package in a local folder is always compiled."
            findings += (Finding("not-applicable", message, fix, severity="warning"),)
        return findings

    def _completed(self, plan: Plan) -> Plan:
        reasons = dict(plan.reasons)
        if self.dates:
            reasons["as_of"] = self.dates[0].reason
        elif self.awaits_pin_date:
            reasons["as_of"] = "git has no history of the project, so `lock` takes the date of its newest pin"
        if self.moved:
            reasons["framework"] = "the nearest to the project's pin that runs there"
        findings = (self._with_pins(self.moved), *plan.findings) if self.moved else plan.findings
        if not self.targets:
            from envbuilder.host.detect import other_vendors_gpus  # not needed where a target is named

            findings += other_vendors_gpus()
        plan = replace(plan, reasons=reasons, findings=findings)
        return self.project.complete(plan) if self.project else plan

    def _with_pins(self, finding: Finding) -> Finding:
        """Return the finding with the project's lines that narrowed the choice of a build."""
        return replace(finding, evidence=finding.evidence + self.project.pins) if self.project else finding


def targets_for(request: Request, lock: Lock | None) -> tuple[Target, ...]:
    """Return the machines that a saved request is for. With no GPU named or found, they are the lock's."""
    targets = resolve_targets(as_typed(request))
    if targets or not lock:
        return targets
    return lock.targets if not request.machine or parse_platform(request.machine) == lock.platform else ()


def read_request(
    saved: Request, targets: tuple[Target, ...], lock: Lock | None, *, upgrade: bool = False
) -> ResolvedRequest:
    """Read what a request names. Without `upgrade`, the `lock`'s date is kept, and its build if it fits."""
    request = as_typed(saved)
    folders, recipe, asked = list(map(user_path, request.recipes)), None, Constraints()
    if request.framework is not None:
        recipe, asked, packages = read_framework_option(request.framework, folders)
        request = replace(request, with_=(*packages, *request.with_))
    shared = (p for p in PLATFORMS.values() if {target.machine for target in targets} == {p.machine})
    asked = replace(
        asked,
        python=parse_range(request.python or "", "Python"),
        cuda=_parse_cuda(request.cuda) or asked.cuda,
        nvcc=request.nvcc,
        gcc=parse_gcc(request.gcc),
        compile=tuple(package_name(parse_requirement(name)) for name in request.compile),
        allow=parse_allowed(request.allow),
        conda=request.with_conda,
        locked=lock.stack if lock and not (upgrade or undoes_stack(lock, request)) else None,
        platform=next(shared, None) or parse_platform(request.machine),
    )
    if (request.extra or request.group) and request.from_ is None:
        raise InputError("--extra and --group choose among a project's dependencies.", "Pass --from too.")
    has_stack = recipe or any(map(is_known_package, map(package_name, request.with_)))
    if request.from_ is not None or (has_stack and (request.with_ or request.repair)):
        resolved = _with_project(request, recipe, targets, asked)
    elif recipe:
        resolved = ResolvedRequest(recipe, targets, asked, asked, asked)
    else:
        raise InputError(
            "No framework was named.",
            "Pass --framework NAME, or --from with a project; `envbuilder recipes` lists the names.",
        )
    if request.as_of is None and request.from_ is None:
        return resolved
    return _dated(resolved, request, lock, upgrade)


def _with_project(
    request: Request, recipe: Recipe | None, targets: tuple[Target, ...], asked: Constraints
) -> ResolvedRequest:
    from envbuilder.planning.moving import has_upper_limit, limit_other_frameworks, movable_packages
    from envbuilder.project.model import Selection
    from envbuilder.project.to_request import read_project_request

    selection = Selection.of(request.extra, request.group)
    path = None if request.from_ is None else user_path(request.from_)
    recipes = list(load_recipes(map(user_path, request.recipes)).values())
    project = read_project_request(
        path, request.with_, recipe, recipes, asked, selection, targets, request.repair
    )
    for finding in project.notes():  # A project may list what cannot be installed, but --with may not.
        entries = [line for line in finding.evidence if line.startswith("--with")]
        if entries and finding.leaves_something_out:
            raise InputError(finding.message, finding.fix, cause=finding.cause, evidence=entries)
    others = [other for other in recipes if other.module and other.name != project.recipe.name]
    limits = limit_other_frameworks(others, distinct_kinds(targets), project.constraints)
    constraints = replace(
        project.constraints, pip_constraints=(*project.constraints.pip_constraints, *limits)
    )
    typed = frozenset(entry_name(text) for text in request.with_ if has_upper_limit(text.partition(";")[0]))
    repaired = (package_name(text) for one in request.repair for text in one.with_ if has_upper_limit(text))
    movable = movable_packages(project.constraints, project.recipe, recipes, {*typed, *repaired})
    return ResolvedRequest(
        project.recipe, targets, asked, constraints, constraints, project, typed=typed, movable=movable
    )


def _dated(resolved: ResolvedRequest, request: Request, lock: Lock | None, upgrade: bool) -> ResolvedRequest:
    """Return the request at its date: the option's, or else the lock's, git's or the newest pin's.

    An `upgrade` keeps only the option's date.
    """
    from envbuilder.project.dates import Dated, after_upgrade, commit_dates, parse_as_of

    if request.as_of is not None:
        return resolved.at(parse_as_of(request.as_of))
    if request.from_ is None or not resolved.project:
        return resolved
    if lock and _is_dated_by_project(lock, request.from_):
        day = parse_as_of(text).day if (text := lock.as_of or lock.left_date) else None
        if lock.as_of and not upgrade:
            return resolved.at(Dated(day, "kept from the lock; --upgrade takes the newest packages"))
        return resolved.at(after_upgrade(day))
    if dates := commit_dates(user_path(request.from_), resolved.project.files):
        return resolved.at(after_upgrade(dates[0].day)) if upgrade else resolved.at(*dates)
    return dataclasses.replace(resolved, awaits_pin_date=not upgrade and resolved.project.is_mostly_pinned())


def _is_dated_by_project(lock: Lock, project: str) -> bool:
    """Return whether the lock's date, or its lack of one, came from this project's files."""
    earlier = as_typed(lock.request) if lock.request else Request(from_=project)
    return (
        earlier.as_of is None and earlier.from_ is not None and user_path(earlier.from_) == user_path(project)
    )


def _parse_cuda(text: str | None) -> Version | None:
    try:
        return Version(text).cut(2) if text else None
    except ValueError as error:
        raise InputError(f"--cuda: {error}.", "Give a release such as 11.8, or a major such as 12.") from None


def plan_request(typed: Request, workspace: Workspace) -> Plan | Refusal:
    """Return the best plan for the typed options and envbuilder.toml."""
    request, settings, lock = as_saved(typed), workspace.settings, None
    if settings and not names_another_project(request, settings.request):
        request, lock = combined(settings.request, request), workspace.lock
    return read_request(request, targets_for(request, lock), lock).answer()
