"""From a request to plans: read its recipe and its project, and ask the planner."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import date
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envbuilder.compat.hardware import Target
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, IncompatibleError, InputError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.model.platform import PLATFORMS, Platform, parse_platform
from envbuilder.model.request import Request
from envbuilder.planning.constraints import (
    Constraints,
    package_name,
    parse_allowed,
    parse_framework,
    parse_gcc,
    parse_range,
    parse_requirement,
)
from envbuilder.planning.fleet import split_fleet
from envbuilder.planning.plan import Plan
from envbuilder.planning.planner import distinct_kinds, make_plan, possible_plans
from envbuilder.planning.recipes import Recipe, find_recipe, load_recipes
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.paths import as_typed
from envbuilder.resolve.targets import resolve_targets

if TYPE_CHECKING:
    from envbuilder.model.lock import Lock
    from envbuilder.project.dates import Dated
    from envbuilder.project.to_request import ProjectRequest


@dataclasses.dataclass(frozen=True)
class Problem:
    """A request whose recipe, project and targets have been read."""

    recipe: Recipe
    targets: tuple[Target, ...]
    constraints: Constraints
    project: "ProjectRequest | None" = None  # with --from or --with
    asked: Constraints = Constraints()  # noqa: RUF009 (the options alone, without the project's files)
    dates: "tuple[Dated, ...]" = ()  # the one in use, then those to try if it cannot be locked
    awaits_pin_date: bool = False  # the date is that of the newest pin, which takes the network
    moved: Finding | None = None  # where the project's pin of the framework does not run on the target

    def at(self, *dates: "Dated") -> "Problem":
        """Return the problem at the first of these dates."""
        constraints = self.project.constraints if self.project else self.asked
        constraints, moved = replace(constraints, as_of=dates[0].day), None
        if self.project and constraints.as_of:
            from envbuilder.planning.moving import move_forward

            kinds = distinct_kinds(self.targets)
            constraints, moved = move_forward(self.recipe, kinds, constraints, self.asked) or (
                constraints,
                None,
            )
        return dataclasses.replace(
            self, constraints=constraints, dates=dates, awaits_pin_date=False, moved=moved
        )

    def with_nvcc_if_possible(self) -> "Problem":
        """Return the problem with a CUDA compiler added, unless no plan would be left."""
        project = copy(self.project)
        if project:
            project.constraints = replace(project.constraints, nvcc=True)
        changed = dataclasses.replace(self, project=project, constraints=replace(self.constraints, nvcc=True))
        return changed if isinstance(changed.answer(), Plan) else self

    def answer(self) -> Plan | Refusal:
        """Return the best plan, or the reasons why there is none."""
        try:
            answer = make_plan(self.recipe, self.targets, self.constraints)
        except IncompatibleError as error:
            return Refusal(framework=self.recipe.name, findings=(self._with_pins(error.finding),))
        except EnvbuilderError as error:
            error.finding = self._with_pins(error.finding)
            raise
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

    @contextmanager
    def citing_project_lines(self) -> Iterator[None]:
        """Add to a solver's refusal from the block the project's lines that it speaks of."""
        try:
            yield
        except IncompatibleError as error:
            said = error.finding.evidence
            lines = self.project.lines_named_in(" ".join(said)) if self.project else ()
            error.finding = replace(error.finding, evidence=said + lines)
            raise

    def review(self, lock: "Lock") -> tuple[Finding, ...]:
        """Return the warnings that only the solved packages show."""
        findings = self.project.review(lock) if self.project else ()
        locked = lock.package_names()
        if absent := [name for name in self.constraints.compile if name not in locked]:
            message = f"--compile names what is not in the lock: {', '.join(absent)}."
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
        plan = replace(plan, reasons=reasons, findings=findings)
        return self.project.complete(plan) if self.project else plan

    def _with_pins(self, finding: Finding) -> Finding:
        """Add the project's lines that narrowed the choice."""
        return replace(finding, evidence=finding.evidence + self.project.pins) if self.project else finding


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


def read_problem(request: Request, targets: tuple[Target, ...], lock: "Lock | None" = None) -> Problem:
    """Read what the request names. The date of `lock` is kept, and its build while that still runs."""
    folders = list(map(user_path, request.recipes))
    recipe, constraints, project = None, Constraints(), None
    if request.framework is not None:
        name, constraints = parse_framework(request.framework)
        recipe = find_recipe(name, folders)
    constraints = replace(
        constraints,
        python=parse_range(request.python or "", "Python"),
        cuda=_parse_cuda(request.cuda) or constraints.cuda,
        nvcc=request.nvcc,
        gcc=parse_gcc(request.gcc),
        compile=tuple(package_name(parse_requirement(name)) for name in request.compile),
        allow=parse_allowed(request.allow),
        conda=request.with_conda,
        locked=lock.stack if lock else None,
        platform=_platform_of(targets, request),
    )
    asked = constraints
    if (request.extra or request.group) and request.from_ is None:
        raise InputError("--extra and --group choose among a project's dependencies.", "Pass --from too.")
    if request.from_ is not None or (recipe and request.with_):
        from envbuilder.planning.moving import limit_other_frameworks
        from envbuilder.project.model import Selection
        from envbuilder.project.to_request import read_project_request

        selection = Selection.of(request.extra, request.group)
        path = None if request.from_ is None else user_path(request.from_)
        recipes = list(load_recipes(folders).values())
        project = read_project_request(path, request.with_, recipe, recipes, constraints, selection, targets)
        recipe, constraints = project.recipe, project.constraints
        others = [other for other in recipes if other.module and other.name != recipe.name]
        limits = tuple(limit_other_frameworks(others, distinct_kinds(targets), constraints))
        constraints = project.constraints = replace(
            constraints, pip_constraints=constraints.pip_constraints + limits
        )
    if recipe is None:
        raise InputError(
            "No framework was named.",
            "Pass --framework NAME, or --from with a project; `envbuilder recipes` lists the names.",
        )
    return _dated(Problem(recipe, targets, constraints, project, asked), request, lock)


def _platform_of(targets: tuple[Target, ...], request: Request) -> Platform:
    """Return the platform that all the targets share, else the option's."""
    shared = (p for p in PLATFORMS.values() if {target.machine for target in targets} == {p.machine})
    return next(shared, None) or parse_platform(request.machine)


def _dated(problem: Problem, request: Request, lock: "Lock | None") -> Problem:
    """Return the problem at its date: the option's, else the lock's, else git's, else the newest pin's."""
    if request.as_of is None and request.from_ is None:
        return problem
    from envbuilder.project.dates import Dated, commit_dates, parse_as_of

    if request.as_of is not None:
        return problem.at(parse_as_of(request.as_of))
    assert problem.project and request.from_ is not None
    if lock and _is_of_project(lock, request.from_):
        day = date.fromisoformat(lock.as_of) if lock.as_of else None
        reason = "kept from the lock" if day else "the lock has no date"
        return problem.at(Dated(day, f"{reason}; --upgrade looks for one anew"))
    if dates := commit_dates(user_path(request.from_), problem.project.files):
        return problem.at(*dates)
    return dataclasses.replace(problem, awaits_pin_date=bool(problem.project.public_pins()))


def _is_of_project(lock: "Lock", project: str) -> bool:
    """Whether the lock's date, or its lack of one, is this project's. One of format 1 is taken to be."""
    if not (request := lock.request):
        return True
    return (
        request.as_of is None and request.from_ is not None and user_path(request.from_) == user_path(project)
    )


def _parse_cuda(text: str | None) -> Version | None:
    try:
        return Version(text).cut(2) if text else None
    except ValueError as error:
        raise InputError(f"--cuda: {error}.", "Give a release such as 11.8, or a major such as 12.") from None
