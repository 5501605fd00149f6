"""A project and the command line, joined into one recipe and one set of constraints."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from datetime import date
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from envbuilder.compat.extensions import needs_nvcc
from envbuilder.compat.hardware import Target
from envbuilder.compat.history import history
from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.findings import Finding, by_severity
from envbuilder.model.lock import Checks, Lock
from envbuilder.model.lockfile import LOCK_FILE
from envbuilder.model.platform import holds
from envbuilder.planning.apply_rules import DEBIAN_NVCC
from envbuilder.planning.constraints import Constraints, allows, overlap, parse_requirement
from envbuilder.planning.plan import Plan
from envbuilder.planning.recipes import Recipe
from envbuilder.project.cuda_tags import cuda_in
from envbuilder.project.frameworks import (
    clashing_lines,
    companion_series,
    installed_as,
    is_framework,
    is_supplied,
    plain_specifier,
    replace_cpu_builds,
    variant_of,
)
from envbuilder.project.gpu_packages import check_packages, cuda_hints, fitting_constraints, framework_range
from envbuilder.project.imports.needs import CodeNeeds, code_folder
from envbuilder.project.indexes import link_pages, private_indexes
from envbuilder.project.model import Dependency, Located, Project, Selection, SourceLine
from envbuilder.project.readers.discover import read_project
from envbuilder.project.readers.dockerfile import is_dockerfile
from envbuilder.project.readers.entries import add_entry, is_location
from envbuilder.project.readers.local_packages import local_sources
from envbuilder.project.readers.readme import add_mentioned, is_readme


class ProjectRequest:
    """The recipe and constraints for a project. `asked` holds the user's options, which override it."""

    def __init__(
        self, project: Project, recipe: Recipe, recipes: Sequence[Recipe], asked: Constraints, code: CodeNeeds
    ) -> None:
        self._project, self.recipe, self._asked, self._code = project, recipe, asked, code
        self._others = [other for other in recipes if other.name != recipe.name and other.module]
        self._pins: list[SourceLine] = []  # the lines that decide which builds are wanted
        self._variants: list[Located] = []
        self._direct: list[Dependency] = []
        self._note_addresses()
        self.refuse_missing_packages(only_typed=True)
        replace_cpu_builds(project, recipe)
        self._indexes = private_indexes(project, recipe, recipes)
        self._deps = list(self._lockable(project.dependencies))
        self._constraint_lines = list(self._lockable(project.constraints))
        self._hint = None if asked.cuda or self._variants else next(cuda_hints(project, recipe), None)
        self.constraints = self._joined_constraints()

    @property
    def files(self) -> set[Path]:
        return self._project.files_read

    @property
    def pins(self) -> tuple[str, ...]:
        deps = (*self._deps, *self._constraint_lines)
        clashing = clashing_lines(deps, self.recipe, self.constraints)
        return tuple(dict.fromkeys(map(str, (*clashing, *self._pins))))

    def public_pins(self) -> list[str]:
        """Return NAME==VERSION for each release that the project's files fix, unless it may be private."""
        deps = (dep for dep in (*self._deps, *self._constraint_lines) if dep.origin.file != Path("--with"))
        deps = (dep for dep in deps if not self._may_be_private(dep))
        pins = ((dep.name, pin) for dep in deps for pin in plain_specifier(dep.requirement))
        return [f"{name}=={pin.version.removesuffix('.*')}" for name, pin in pins if pin.operator == "=="]

    def soft_pins(self, day: date | None) -> dict[str, str]:
        """Return, by package, the lines whose pins the project's installer never checked against wheels."""
        is_unchecked = day is not None and day < history().pip_checks_pins.since
        return {
            dep.name: str(dep.origin)
            for dep in self._deps
            if dep.requirement.specifier and not is_supplied(dep, self.recipe)
            if dep.conda or dep.build or (is_unchecked and dep.origin.file != Path("--with"))
        }

    def lines_named_in(self, message: str) -> tuple[str, ...]:
        words = set(re.findall(r"[\w-]+", message))
        return tuple(str(dep.origin) for dep in (*self._deps, *self._constraint_lines) if dep.name in words)

    def notes(self) -> tuple[Finding, ...]:
        return self._project.findings()

    def complete(self, plan: Plan) -> Plan:
        """Return the plan with the constraints and findings that depend on the chosen build."""
        notes, stack, hint = Project(), plan.stack, self._hint
        if hint and not (stack.cuda and stack.cuda.is_in(Version(hint.value))):
            notes.warn(
                "pin-changed",
                f"The project points to CUDA {hint.value}, and the plan is {plan.build}.",
                f"To insist, pass --cuda {hint.value}, which also shows why it was not chosen.",
                hint.origin,
            )
        supplied = {spec.partition("=")[0] for spec in plan.build.spec.pip}
        foreign = [dep for dep in self._deps if not is_supplied(dep, self.recipe)]
        check_packages(notes, foreign, stack, self._others, skip=supplied)
        pins = plan.constraints.pip_constraints + fitting_constraints(foreign, stack)
        return replace(
            plan,
            constraints=replace(plan.constraints, pip_constraints=pins),
            findings=by_severity(plan.findings + notes.findings() + self.notes()),
        )

    def review(self, lock: Lock) -> tuple[Finding, ...]:
        """Return findings on the indirect GPU dependencies, which only the lock shows."""
        self.refuse_missing_packages()
        notes = Project()
        pins = (f"{package.name}=={package.version}" for package in lock.project.packages)
        deps = [Dependency(Requirement(pin), SourceLine(LOCK_FILE, text=pin)) for pin in pins]
        check_packages(notes, deps, lock.stack, self._others, skip=(dep.name for dep in self._deps))
        _note_other_channels(notes, self._deps, lock)
        _check_hashes(notes, self._project, self._deps, lock)
        return notes.findings() + self._code.review(lock, self.recipe)

    def refuse_missing_packages(self, *, only_typed: bool = False) -> None:
        """Raise if a listed path holds no package. A README or a Dockerfile may fetch its own folders."""
        lines = [
            str(line)
            for line in self._project.lines_with("local-package-missing")
            if not (is_readme(line.file) or is_dockerfile(line.file))
            if not only_typed or line.file == Path("--with")
        ]
        if lines:
            raise InputError(
                "A folder or a file is listed, and there is no Python package at that path.",
                "Put it there (for a submodule: git submodule update --init --recursive), or remove it.",
                cause="local-package-missing",
                evidence=list(dict.fromkeys(lines)),
            )

    def checks(self, lock: Lock) -> Checks:
        return self._code.checks(lock)

    def _may_be_private(self, dep: Dependency) -> bool:
        return any(
            dep.name in index.packages
            or index.role == "default"
            or (index.role == "first" and not is_supplied(dep, self.recipe))
            for index in self._indexes
        )

    def _note_addresses(self) -> None:
        project = self._project
        for dep in project.addresses:
            if is_supplied(dep, self.recipe):
                project.dependencies.append(dep)
                project.warn(
                    "pin-changed",
                    f"{dep.name} comes from its recipe, as a release, and not from this address.",
                    "Check that the project needs nothing that only this address has.",
                    dep.origin,
                )
            elif (
                dep.source
                and dep.source.url.startswith("file:")
                and not (dep.source.is_git or dep.source.sha256)
            ):
                project.warn(
                    "local-package-missing",
                    "These are not installed: there is no such file.",
                    "Put it there, or name a release with --with.",
                    dep.origin,
                )
            else:
                self._direct.append(dep)

    def _lockable(self, deps: Sequence[Dependency]) -> Iterator[Dependency]:
        """Yield each dependency without its variant tag. The framework's tag becomes a CUDA constraint."""
        for dep in deps:
            if not is_supplied(dep, self.recipe):
                yield self._without_local_tag(dep)
                continue
            requirement = copy(dep.requirement)
            requirement.specifier = plain_specifier(requirement)
            if requirement.specifier and self._version_is_overridden():
                self._note_override("--framework", dep.origin)
                requirement.specifier = SpecifierSet()
            elif variant := variant_of(dep.requirement):
                self._note_variant(variant, dep.origin)
            elif series := companion_series(dep, self.recipe):
                requirement.specifier = series
                self._project.note(
                    "pin-changed",
                    "These are taken by their series: the framework comes with another patch release.",
                    "Nothing needs doing.",
                    dep.origin,
                )
            if requirement.specifier:
                self._pins.append(dep.origin)
            yield Dependency(requirement, dep.origin)

    def _without_local_tag(self, dep: Dependency) -> Dependency:
        """Drop a tag such as +pt21cu121, since the locked framework decides which wheel fits."""
        from_a_page = any(index.is_flat for index in self._project.indexes) or needs_nvcc(dep.name)
        if any(dep.name in index.packages for index in self._indexes):
            return dep
        if not (from_a_page and "+" in str(dep.requirement.specifier)):
            return dep
        self._project.warn(
            "pin-changed",
            "These lose the tag after the +, which names a wheel for one build of the framework.",
            "The wheel that fits the plan is taken, or else the release is compiled.",
            dep.origin,
        )
        requirement = copy(dep.requirement)
        requirement.specifier = plain_specifier(requirement)
        return Dependency(requirement, dep.origin)

    def _version_is_overridden(self) -> bool:
        deps = (*self._project.dependencies, *self._project.constraints)
        pins = (plain_specifier(dep.requirement) for dep in deps if is_framework(dep, self.recipe))
        return bool(self._asked.version) and not all(overlap(self._asked.version, str(pin)) for pin in pins)

    def _note_variant(self, variant: str, origin: SourceLine) -> None:
        cuda = cuda_in(variant)
        if not cuda:
            self._project.warn(
                "pin-changed",
                f"These ask for a +{variant} build; one for NVIDIA GPUs is planned.",
                f"Remove +{variant} from them.",
                origin,
            )
        elif self._asked.cuda and not Version(cuda).is_in(self._asked.cuda):
            self._note_override("The CUDA that you asked for", origin)
        elif self._variants and self._variants[0].value != cuda:
            first = self._variants[0]
            problem = f"this asks for CUDA {cuda}, and {first.origin.where} for {first.value}"
            raise origin.error(problem, "Make them agree.")
        else:
            self._variants.append(Located(cuda, origin))

    def _note_override(self, by: str, origin: SourceLine) -> None:
        self._project.warn("pin-changed", f"{by} overrides these pins.", "Update them to match.", origin)

    def _python(self) -> str:
        ranges, syntax = [], self._code.python_range()
        for declared in filter(None, (*self._project.python, syntax)):
            try:
                specifier = SpecifierSet(declared.value)
            except InvalidSpecifier:
                raise declared.origin.error("this is not a version range", "Write it as >=3.10.") from None
            if self._asked.python and not overlap(self._asked.python, str(specifier)):
                self._note_override("--python", declared.origin)
                continue
            if syntax and not self._asked.python and not overlap(syntax.value, str(specifier)):
                self._note_override(
                    f"The code at {syntax.origin.where}, which needs Python {syntax.value},", declared.origin
                )
                continue
            ranges.append(str(specifier))
            self._pins.append(declared.origin)
            if any(pin.operator == "==" and pin.version.rstrip(".*").count(".") > 1 for pin in specifier):
                self._project.note(
                    "pin-changed",
                    "Python's patch version is ignored: conda-forge's last release of the series is used.",
                    "Nothing needs doing, unless the project depends on that very release.",
                    declared.origin,
                )
        return _joined(self._asked.python, *ranges)

    def _lines_needing_nvcc(self, cuda: Version | None) -> list[SourceLine]:
        """Return what asks for nvcc. Where none that old can be locked, only what cannot do without it."""
        project, is_old = self._project, cuda is not None and cuda.major < DEBIAN_NVCC.major
        for source in project.loose_cuda:
            if is_old:
                project.leave_out(
                    f"The project cannot compile these CUDA sources: no nvcc for CUDA {cuda} can be locked.",
                    f"If it cannot do without them, choose CUDA {DEBIAN_NVCC.major} or later with --cuda.",
                    source,
                )
            else:
                project.note(
                    "compiled-at-run-time",
                    "These CUDA sources belong to no package, so nvcc is added to compile them at run time.",
                    "Nothing needs doing.",
                    source,
                )
        packages = (dep.origin for dep in self._deps if needs_nvcc(dep.name, unless_prebuilt=is_old))
        return [*project.nvcc, *(() if is_old else project.loose_cuda), *packages]

    def _joined_constraints(self) -> Constraints:
        project, asked, recipe = self._project, self._asked, self.recipe
        pip = [str(dep.requirement) for dep in self._deps if not is_framework(dep, recipe) and not dep.conda]
        constraints = [
            str(dep.requirement) for dep in self._constraint_lines if not is_framework(dep, recipe)
        ]
        version = asked.version
        own = [dep for dep in (*self._deps, *self._constraint_lines) if is_framework(dep, recipe)]
        # The recipe installs the framework, under its own name and with its own CUDA.
        for dep in sorted(own, key=lambda dep: dep.name != recipe.packages[0]):
            specifier, marker = str(dep.requirement.specifier), dep.requirement.marker
            if extras := sorted(e for e in dep.requirement.extras if "cu" not in e and e != "cpu"):
                pip.append(f"{recipe.packages[0]}[{','.join(extras)}]")
            if marker or not overlap(version, specifier):
                pin = specifier + (f"; {marker}" if marker else "")
                constraints += [name + pin for name in installed_as(dep, recipe)]
            else:
                version = _joined(version, specifier)
        for dep in self._deps:
            if (needed := framework_range(dep, recipe)) and overlap(version, needed):
                version = _joined(version, needed)
                self._pins.append(dep.origin)
        cuda = Version(self._variants[0].value) if self._variants else asked.cuda
        compiled = self._lines_needing_nvcc(cuda)
        self._pins += compiled[:1]
        return replace(
            asked,
            version=version,
            python=self._python(),
            cuda=cuda,
            cuda_hint=Version(self._hint.value) if self._hint else None,
            # Only `lock` sees whether a package from an address holds CUDA code.
            nvcc=asked.nvcc or bool(compiled or (self._direct and asked.locked and asked.locked.nvcc)),
            pip=tuple(dict.fromkeys(pip)),
            pip_constraints=tuple(dict.fromkeys(constraints)),
            indexes=self._indexes,
            link_pages=link_pages(project, recipe),
            direct=tuple(dict.fromkeys(dep.source for dep in self._direct if dep.source)),
            other_channel=tuple(dep.conda for dep in self._deps if dep.conda and dep.other_channel),
            overrides=tuple(
                str(dep.requirement) for dep in project.overrides if not is_supplied(dep, recipe)
            ),
            conda=(*project.conda, *asked.conda),
            conda_or_pip=tuple((dep.conda, str(dep.requirement)) for dep in self._deps if dep.conda),
        )


def _check_hashes(notes: Project, project: Project, deps: Sequence[Dependency], lock: Lock) -> None:
    """Raise if an index gave another file than a line's --hash allows. Warn where the choice was ours."""
    packages = {package.name: package for package in lock.python_packages}
    for dep in deps:
        allowed, package = project.hashes.get(dep.origin), packages.get(dep.name)
        if not (allowed and package) or f"sha256:{package.sha256}" in allowed:
            continue
        if not holds(dep.requirement.marker, lock.stack.python, lock.platform):
            continue
        is_ours = package in lock.python.packages or (package.origin and package.origin.url)
        is_comparable = any(value.startswith("sha256:") for value in allowed)
        if is_comparable and not is_ours and allows(str(dep.requirement.specifier), package.version):
            raise UnavailableError(
                f"The SHA-256 of {package.file} is not among those that the project allows.",
                f"Check the index. If the file is right, add --hash=sha256:{package.sha256} to the line.",
                cause="hash-mismatch",
                evidence=[str(dep.origin)],
            )
        notes.warn(
            "pin-changed",
            "These are locked to a file that fits the plan, and the line's hashes do not vouch for it.",
            "Check their entries in envbuilder.lock.",
            dep.origin,
        )


def _note_other_channels(notes: Project, deps: Sequence[Dependency], lock: Lock) -> None:
    locked = lock.package_names()
    for dep in deps:
        if dep.other_channel and dep.name not in locked:
            notes.leave_out(
                "These are left out: conda-forge lacks them, and on an index the name may be a stranger's.",
                "If the makers publish a wheel, name it with --with. Otherwise install it by hand.",
                dep.origin,
            )


def _joined(*ranges: str) -> str:
    return str(SpecifierSet(",".join(filter(None, ranges))))


def read_project_request(
    path: Path | None,
    added: Sequence[str],
    recipe: Recipe | None,
    recipes: Sequence[Recipe],
    asked: Constraints,
    selection: Selection,
    targets: Sequence[Target] = (),
) -> ProjectRequest:
    project = read_project(path, selection, asked.platform) if path else Project(platform=asked.platform)
    deps = _read_added(project, added)
    code = CodeNeeds(project, code_folder(path), path)
    if path and path.is_dir():  # a file that is given alone is all that is installed
        code.build_if_incomplete()
    asked = replace(asked, local=local_sources(project))
    _override_dependencies(project, deps)
    recipe = recipe or code.recipe(recipes)
    add_mentioned(project, lambda dep: code.imports(dep.name) and not is_supplied(dep, recipe))
    code.pin_framework(recipe, targets, asked)
    return ProjectRequest(project, recipe, recipes, replace(asked, imported=code.undeclared(recipe)), code)


def _read_added(project: Project, added: Sequence[str]) -> list[Dependency]:
    """Return the packages that --with names, and add its folders to the project."""
    deps, declared = [], len(project.addresses)
    for text in added:
        origin = SourceLine(Path("--with"), text=text)
        if is_location(text) or "@" in text:
            add_entry(project, text, origin, Path())
        else:
            deps.append(Dependency(Requirement(parse_requirement(text)), origin))
    for dep in project.addresses[declared:]:
        deps.append(
            Dependency(dep.requirement, dep.origin, source=dep.source and replace(dep.source, dated=False))
        )
    del project.addresses[declared:]
    return deps


def _override_dependencies(project: Project, added: list[Dependency]) -> None:
    names = {dep.name for dep in added}
    for deps in (project.dependencies, project.constraints, project.overrides, project.addresses):
        for dep in deps:
            if dep.name in names and (dep.source or dep.requirement.specifier):
                project.warn("pin-changed", "--with overrides these.", "Update them to match.", dep.origin)
        deps[:] = [dep for dep in deps if dep.name not in names]
    project.dependencies += (dep for dep in added if not dep.source)
    project.addresses += (dep for dep in added if dep.source)
