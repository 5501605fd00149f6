"""Combine a project and the command-line options into one recipe and one set of constraints."""

import dataclasses
import re
from collections.abc import Container, Sequence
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
from envbuilder.model.platform import marker_applies
from envbuilder.model.request import Repair
from envbuilder.planning.apply_rules import DEBIAN_NVCC, DEFAULT_GCC
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import Constraints, allows, overlap, parse_requirement
from envbuilder.planning.plan import Plan
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import (
    companion_series,
    conflicting_lines,
    cuda_in,
    installed_as,
    is_framework,
    is_from_recipe,
    plain_versions,
    variant_of,
    warn_of_cpu_build,
    with_gpu_builds,
)
from envbuilder.project.gpu_packages import (
    check_packages,
    cuda_hints,
    fitting_constraints,
    framework_range,
    locked_dependencies,
)
from envbuilder.project.imports.needs import CodeNeeds, code_at
from envbuilder.project.indexes import link_pages, private_indexes, without_placeholders
from envbuilder.project.model import (
    MISSING_PACKAGE_FIX,
    REPAIR,
    WITH_OPTION,
    Dependency,
    Located,
    Location,
    Notes,
    Project,
    Selection,
)
from envbuilder.project.procedure.follow import add_spare_packages, settle_pins
from envbuilder.project.readers.discover import read_project
from envbuilder.project.readers.entries import add_entry, is_path_or_url
from envbuilder.project.readers.local_packages import local_sources
from envbuilder.project.repairs import apply_repairs
from envbuilder.project.standalone import add_gpu_parts, cudas_of, shared_cudas, with_variants


def read_project_request(
    path: Path | None,
    added: Sequence[str],
    recipe: Recipe | None,
    recipes: Sequence[Recipe],
    asked: Constraints,
    selection: Selection,
    targets: Sequence[Target] = (),
    repairs: Sequence[Repair] = (),
) -> "ProjectRequest":
    """Read the project at `path` (--from) with the `added` packages (--with), and choose its recipe."""
    own = code_at(path) if path else None
    project = read_project(path, selection, asked.platform, own) if path else Project(platform=asked.platform)
    code = CodeNeeds(project, path, own)
    with_packages = _read_with_option(project, added)
    if path and path.is_dir():  # if --from names a file, only what that file lists is installed
        code.build_if_incomplete(project)
    asked = replace(asked, local=local_sources(project))
    code.leave_out_replaced(project)
    _override_dependencies(project, with_packages)
    recipe = recipe or code.choose_recipe(project, recipes, asked.locked)
    settle_pins(project, lambda dep: is_from_recipe(dep, recipe))
    add_spare_packages(project, lambda dep: code.imports(dep.name) and not is_from_recipe(dep, recipe))
    add_gpu_parts(project, recipe.module is not None, code.uses_module)
    code.pin_framework(project, recipe, targets, asked)
    asked = apply_repairs(project, recipe, asked, repairs)
    asked = replace(asked, imported=code.undeclared(project, recipe))
    return ProjectRequest(project, recipe, recipes, asked, code)


def _read_with_option(project: Project, added: Sequence[str]) -> list[Dependency]:
    """Return the packages that --with names. The folders that it names are added to the project."""
    deps, declared = [], len(project.addresses)
    for text in added:
        origin = Location(WITH_OPTION, text=text)
        if is_path_or_url(text) or "@" in text:
            add_entry(project, text, origin, Path())
        else:
            deps.append(Dependency(Requirement(parse_requirement(text)), origin))
    for dep in project.addresses[declared:]:
        deps.append(dataclasses.replace(dep, source=dep.source and replace(dep.source, dated=False)))
    del project.addresses[declared:]
    return deps


def _override_dependencies(project: Project, added: list[Dependency]) -> None:
    """Add the packages of --with to the project, in place of its own lines for the same packages."""
    names = {dep.name for dep in added}
    for deps in (project.dependencies, project.constraints, project.overrides, project.addresses):
        for dep in deps:
            if dep.name in names and (dep.source or dep.versions):
                _warn_of_override(project.notes, "--with", dep.origin)
        deps[:] = [dep for dep in deps if dep.name not in names]
    project.dependencies += (dep for dep in added if not dep.source)
    project.addresses += (dep for dep in added if dep.source)


class ProjectRequest:
    """The recipe and the constraints for a project. The user's options in `asked` override the project.

    The constructor works out `constraints`. Afterwards no method changes the object.
    """

    def __init__(
        self, project: Project, recipe: Recipe, recipes: Sequence[Recipe], asked: Constraints, code: CodeNeeds
    ) -> None:
        self.recipe, self._recipes, self._asked, self._code = recipe, recipes, asked, code
        self.files = frozenset(project.files_read)
        self.build_steps = tuple(project.build_steps)  # for the user, or `up`, to run
        self._command_files = project.command_files
        self._notes = notes = project.notes.copy()
        self._deciding_lines: list[Location] = []  # the lines that narrow the choice of a build
        self._python_hint = Version(project.python_hints[0].value) if project.python_hints else None
        self._cuda_pin: Located | None = None  # from a variant such as +cu118
        released, self._direct = self._split_addresses(project.addresses)
        self.refuse_missing_packages(only_typed=True)
        project = dataclasses.replace(
            project,
            dependencies=list(with_gpu_builds([*project.dependencies, *released], recipe, notes)),
            constraints=list(with_gpu_builds(project.constraints, recipe, notes)),
        )
        self._indexes = private_indexes(project, recipe, recipes, notes)
        installable = list(without_placeholders(project, self._indexes, notes))
        self._project = project = dataclasses.replace(project, dependencies=installable)
        self._deps = [self._without_variant(dep) for dep in project.dependencies]
        self._constraint_deps = [self._without_variant(dep) for dep in project.constraints]
        self._all_deps = [*self._deps, *self._constraint_deps]
        self._hint = None if asked.cuda or self._cuda_pin else next(cuda_hints(project, recipe), None)
        self.constraints = self._make_constraints()

    # For planning and solving

    @property
    def pins(self) -> tuple[str, ...]:
        """The project's lines that narrow the choice of a build, to be shown when no build fits."""
        conflicting = conflicting_lines(self._all_deps, self.recipe, self.constraints)
        return tuple(dict.fromkeys(map(str, (*conflicting, *self._deciding_lines))))

    def public_pins(self) -> list[str]:
        """Return NAME==VERSION for each exact pin of the project, unless the package may be private."""
        deps = (
            dep
            for dep in self._all_deps
            if dep.origin.file not in (WITH_OPTION, REPAIR) and not self._may_be_private(dep)
        )
        pins = ((dep.name, pin) for dep in deps for pin in SpecifierSet(plain_versions(dep)))
        return [f"{name}=={pin.version.removesuffix('.*')}" for name, pin in pins if pin.operator == "=="]

    def is_mostly_pinned(self) -> bool:
        """Return whether the project's exact pins include the framework, or most of its packages."""
        pinned = {pin.partition("==")[0] for pin in self.public_pins()}
        listed = {dep.name for dep in self._deps if dep.origin.file not in (WITH_OPTION, REPAIR)}
        own = (*self.recipe.packages, *self.recipe.companions)
        return not pinned.isdisjoint(own) or 2 * len(pinned & listed) > len(listed)

    def _may_be_private(self, dep: Dependency) -> bool:
        return any(
            dep.name in index.packages
            or index.role == "default"
            or (index.role == "first" and not is_from_recipe(dep, self.recipe))
            for index in self._indexes
        )

    def soft_pins(self, day: date | None) -> dict[str, str]:
        """Return the pins that may be dropped in a conflict, as a line of the project for each package.

        Such a pin was never checked against the others: it is from conda, it is from a command of its own,
        or pip did not check pins on `day`.
        """
        is_unchecked = day is not None and day < history().pip_checks_pins.since
        return {
            dep.name: str(dep.origin)
            for dep in self._deps
            if dep.versions and not is_from_recipe(dep, self.recipe)
            if dep.conda
            or dep.build
            or dep.origin.file in self._command_files
            or (is_unchecked and dep.origin.file not in (WITH_OPTION, REPAIR))
        }

    def outdated_pins(self) -> dict[str, Path]:
        """Return, by package, the lock file that pins it, if the project's own files contradict that lock."""
        deps = (dep for dep in self._constraint_deps if not is_from_recipe(dep, self.recipe))
        return {dep.name: dep.origin.file for dep in deps if dep.origin.file in self._project.outdated_locks}

    def lines_named_in(self, message: str) -> tuple[str, ...]:
        """Return the project's lines for the packages that a solver's message names."""
        words = set(re.findall(r"[\w-]+", message))
        return tuple(str(dep.origin) for dep in self._all_deps if dep.name in words)

    def notes(self) -> tuple[Finding, ...]:
        """Return the findings on the project that do not depend on the chosen build."""
        return self._notes.findings()

    def complete(self, plan: Plan, read: Container[str] = ()) -> Plan:
        """Return the plan with the project's findings, and with the constraints that depend on its build.

        `read` are the packages whose GPU code a lock has read.
        """
        notes, stack, hint = Notes(), plan.stack, self._hint
        if hint and not (stack.cuda and stack.cuda.is_in(Version(hint.value))):
            notes.change_pin(
                f"The project suggests CUDA {hint.value}, but the plan is {plan.build}.",
                f"To require that version, or to see why it was not chosen, pass --cuda {hint.value}.",
                hint.origin,
            )
        named = self._project.python_hints[:1] if not self._asked.python else []
        for python in (one for one in named if Version(one.value) != stack.python):
            notes.note(
                "pin-changed",
                f"The project names Python {python.value}, but the plan has Python {stack.python}.",
                f"To require that version, pass --python {python.value}.",
                python.origin,
            )
        in_build = {spec.partition("=")[0] for spec in plan.build.spec.pip}
        others = [dep for dep in self._deps if not is_from_recipe(dep, self.recipe)]
        plan, others = with_variants(plan, others, notes)
        check_packages(notes, others, stack, self._recipes, skip=in_build, read=read)
        pins = plan.constraints.pip_constraints + fitting_constraints(others, stack)
        conda, platform = plan.constraints.conda, plan.build.platform
        if self.build_steps and not stack.gcc:
            conda += (f"{platform.conda_compiler} {max(DEFAULT_GCC, platform.oldest_gcc)}.*",)
        return replace(
            plan,
            constraints=replace(plan.constraints, pip_constraints=pins, conda=conda),
            findings=by_severity(plan.findings + notes.findings() + self.notes()),
        )

    # For the finished lock

    def review(self, lock: Lock) -> tuple[Finding, ...]:
        """Check the lock against the project: indirect GPU packages, missing packages, hashes and imports."""
        self.refuse_missing_packages()
        notes, declared, locked = Notes(), {dep.name for dep in self._deps}, lock.package_names()
        deps, read = locked_dependencies(lock), lock.with_gpu_code()
        check_packages(notes, deps, lock.stack, self._recipes, skip=declared, read=read)
        for dep in self._deps:
            if dep.other_channel and dep.name not in locked:
                notes.leave_out(
                    "These packages are left out, because conda-forge does not have them. "
                    "A wheel with the same name could be somebody else's package.",
                    "If the authors publish a wheel, name it with --with. Otherwise install it by hand.",
                    dep.origin,
                )
        self._check_hashes(lock, notes)
        return notes.findings() + self._code.review(self._project, lock, self.recipe)

    def refuse_missing_packages(self, *, only_typed: bool = False) -> None:
        """Raise if there is no package at a listed path. With `only_typed`, check only the paths of --with.

        Paths in the instructions are not checked, because an earlier command there may download them.
        """
        lines = [
            str(line)
            for line in self._notes.lines_with("local-package-missing")
            if line.file not in self._command_files
            if not only_typed or line.file == WITH_OPTION
        ]
        if lines:
            raise InputError(
                "A folder or a file is listed, but there is no Python package at that path.",
                f"{MISSING_PACKAGE_FIX} Or remove the path from the list.",
                cause="local-package-missing",
                evidence=list(dict.fromkeys(lines)),
            )

    def checks(self, lock: Lock) -> Checks:
        """Return what `smoke` should check for this project."""
        return self._code.checks(self._project, lock)

    def _check_hashes(self, lock: Lock, notes: Notes) -> None:
        """Raise if a locked file does not match a line's --hash. Only warn if we chose another file."""
        packages = {package.name: package for package in lock.python_packages}
        for dep in self._deps:
            allowed, package = self._project.hashes.get(dep.origin), packages.get(dep.name)
            if not (allowed and package) or f"sha256:{package.sha256}" in allowed:
                continue
            if not marker_applies(dep.requirement.marker, lock.stack.python, lock.platform):
                continue
            is_our_choice = package in lock.python.packages or (package.origin and package.origin.url)
            is_comparable = any(value.startswith("sha256:") for value in allowed)
            if is_comparable and not is_our_choice and allows(dep.versions, package.version):
                raise UnavailableError(
                    f"The SHA-256 of {package.file} is not among the hashes that the project allows.",
                    f"Check the index. If the file is right, add --hash=sha256:{package.sha256} to the line.",
                    cause="hash-mismatch",
                    evidence=[str(dep.origin)],
                )
            notes.change_pin(
                "These packages are locked to files that fit the plan, but are not among the lines' hashes.",
                "Check their entries in envbuilder.lock.",
                dep.origin,
            )

    # Steps of the constructor

    def _split_addresses(self, deps: Sequence[Dependency]) -> tuple[list[Dependency], list[Dependency]]:
        """Return the packages that the recipe installs as releases, and those taken from their address."""
        released, direct = [], []
        for dep in deps:
            source = dep.source
            if is_from_recipe(dep, self.recipe):
                released.append(dep)
                self._notes.change_pin(
                    f"{dep.name} is installed from its recipe, as a release, and not from this address.",
                    "Check that the project does not need the special version at this address.",
                    dep.origin,
                )
            elif source and source.url.startswith("file:") and not (source.is_git or source.sha256):
                self._notes.leave_out_missing(dep.origin)
            else:
                direct.append(dep)
        return released, direct

    def _without_variant(self, dep: Dependency) -> Dependency:
        """Return the dependency without a variant such as +cu118, if the plan chooses the variant."""
        versions = plain_versions(dep)
        if is_from_recipe(dep, self.recipe):
            if versions and self._version_is_overridden():
                _warn_of_override(self._notes, "--framework", dep.origin)
                versions = ""
            elif variant := variant_of(dep):
                self._pin_cuda(cuda_in(variant), dep.origin)
            elif series := companion_series(dep, self.recipe):
                versions = series
                message = "These pins are widened to X.Y.* to allow the framework's own patch release."
                self._notes.note("pin-changed", message, "", dep.origin)
            if versions:
                self._deciding_lines.append(dep.origin)
        else:
            may_be_prebuilt = any(index.is_flat for index in self._project.indexes) or needs_nvcc(dep.name)
            is_private = any(dep.name in index.packages for index in self._indexes)
            if is_private or not may_be_prebuilt or "+" not in dep.versions:
                return dep
            self._notes.change_pin(
                "These pins lose the tag after the +, which names a wheel for one build of the framework.",
                "envbuilder takes the wheel that fits the plan, or else compiles the release.",
                dep.origin,
            )
        return Dependency(dep.changed(versions=versions).requirement, dep.origin)

    def _version_is_overridden(self) -> bool:
        """Return whether --framework asks for a version that the project's pins exclude."""
        deps = (*self._project.dependencies, *self._project.constraints)
        pins = (plain_versions(dep) for dep in deps if is_framework(dep, self.recipe))
        return bool(self._asked.version) and not all(overlap(self._asked.version, pin) for pin in pins)

    def _pin_cuda(self, cuda: str | None, origin: Location) -> None:
        """Require the CUDA version of a framework's variant. `cuda` is None for a variant such as +cpu."""
        if not cuda:
            warn_of_cpu_build(self._notes, origin)
        elif self._asked.cuda and not Version(cuda).is_in(self._asked.cuda):
            _warn_of_override(self._notes, "The CUDA version that you asked for", origin)
        elif not (first := self._cuda_pin):
            self._cuda_pin = Located(cuda, origin)
        elif first.value != cuda:
            problem = f"this line asks for CUDA {cuda}, but {first.origin.where} asks for {first.value}"
            raise origin.error(problem, "Use the same CUDA version in both lines.")

    def _make_constraints(self) -> Constraints:
        project, asked, recipe = self._project, self._asked, self.recipe
        pip = [str(dep.requirement) for dep in self._deps if not is_framework(dep, recipe) and not dep.conda]
        constraints = [str(dep.requirement) for dep in self._constraint_deps if not is_framework(dep, recipe)]
        version = asked.version
        # The recipe installs the framework, so only the versions and the extras are taken from its lines.
        framework_deps = [dep for dep in self._all_deps if is_framework(dep, recipe)]
        for dep in sorted(framework_deps, key=lambda dep: dep.name != recipe.packages[0]):
            if extras := sorted(e for e in dep.requirement.extras if "cu" not in e and e != "cpu"):
                pip.append(f"{recipe.packages[0]}[{','.join(extras)}]")
            if (marker := dep.requirement.marker) or not overlap(version, dep.versions):
                pin = dep.versions + (f"; {marker}" if marker else "")
                constraints += [name + pin for name in installed_as(dep, recipe)]
            else:
                version = _intersection(version, dep.versions)
        for dep in self._deps:
            if (needed := framework_range(dep, recipe)) and overlap(version, needed):
                version = _intersection(version, needed)
                self._deciding_lines.append(dep.origin)
        cuda = Version(self._cuda_pin.value) if self._cuda_pin else asked.cuda
        served = shared_cudas(self._deps)
        if recipe.without_framework and len(served) == 1 and not (cuda or version):
            cuda = served[0]  # Nothing else would use the GPU, so another CUDA is of no use.
            self._deciding_lines += (dep.origin for dep in self._deps if cudas_of(dep))
        nvcc_lines = self._lines_needing_nvcc(cuda)
        self._deciding_lines += nvcc_lines[:1]
        python = self._python_range()
        return replace(
            asked,
            version=version,
            python=python,
            python_hint=self._python_hint,
            cuda=cuda,
            cuda_hint=Version(self._hint.value) if self._hint else None,
            cudas_served=served,
            # Only `lock` can see whether a package from an address has CUDA code, so keep its last answer.
            nvcc=asked.nvcc or bool(nvcc_lines or (self._direct and asked.locked and asked.locked.nvcc)),
            pip=tuple(dict.fromkeys(pip)),
            pip_constraints=tuple(dict.fromkeys(constraints)),
            indexes=self._indexes,
            link_pages=link_pages(project, recipe),
            direct=tuple(dict.fromkeys(dep.source for dep in self._direct if dep.source)),
            other_channel=tuple(dep.conda for dep in self._deps if dep.conda and dep.other_channel),
            overrides=tuple(
                str(dep.requirement) for dep in project.overrides if not is_from_recipe(dep, recipe)
            ),
            conda=(*project.conda, *asked.conda),
            conda_or_pip=tuple((dep.conda, str(dep.requirement)) for dep in self._deps if dep.conda),
        )

    def _lines_needing_nvcc(self, cuda: Version | None) -> list[Location]:
        """Return the lines and files that need nvcc. If `cuda` is too old to have one, omit optional uses."""
        is_old, files = cuda is not None and cuda.major < DEBIAN_NVCC.major, self._project.unpackaged_cuda
        if files and is_old:
            self._notes.leave_out(
                f"The project cannot compile these CUDA files: no nvcc for CUDA {cuda} can be locked.",
                f"If the project needs them, choose CUDA {DEBIAN_NVCC.major} or later with --cuda.",
                *files,
            )
        elif files:
            message = "These CUDA files belong to no package, so nvcc is added to compile them at run time."
            self._notes.note("compiled-at-run-time", message, "", *files)
        packages = (dep.origin for dep in self._deps if needs_nvcc(dep.name, unless_prebuilt=is_old))
        # A compiler for code that is not used is not worth a move away from the project's framework.
        unused = self._project.unused_cuda
        if unused and (is_old or self._pins_release_without_nvcc()):
            unused = []
        return [*self._project.nvcc_lines, *(() if is_old else files), *unused, *packages]

    def _pins_release_without_nvcc(self) -> bool:
        """Return whether the project pins a release of its framework that has no build with nvcc."""
        pins = [dep.versions for dep in self._all_deps if is_framework(dep, self.recipe)]
        builds = [b for b in builds_of(self.recipe) if all(allows(pin, b.version) for pin in pins)]
        return bool(builds) and all(b.cuda and b.cuda.major < DEBIAN_NVCC.major for b in builds)

    def _python_range(self) -> str:
        """Return the allowed Pythons. --python wins over the code's syntax, which wins over a pin."""
        asked, syntax, ranges = self._asked.python, self._code.python_range(), []
        oldest = min((one for b in builds_of(self.recipe) for one in b.spec.python or ()), default=None)
        for declared in filter(None, (*self._project.python_ranges, syntax)):
            try:
                specifier = SpecifierSet(declared.value)
            except InvalidSpecifier:
                raise declared.origin.error("this is not a version range", "Write it as >=3.10.") from None
            if asked and not overlap(asked, declared.value):
                _warn_of_override(self._notes, "--python", declared.origin)
            elif not asked and oldest and not overlap(f">={oldest}", declared.value):
                self._python_hint = oldest
                self._notes.change_pin(
                    f"These Pythons are too old to be locked. The oldest for {self.recipe.name} is {oldest}.",
                    "Check the project's results.",
                    declared.origin,
                )
            elif syntax and not asked and not overlap(syntax.value, declared.value):
                code = f"The code at {syntax.origin.where}, which needs Python {syntax.value},"
                _warn_of_override(self._notes, code, declared.origin)
            else:
                ranges.append(str(specifier))
                self._deciding_lines.append(declared.origin)
                if any(pin.operator == "==" and pin.version.rstrip(".*").count(".") > 1 for pin in specifier):
                    message = "Python's patch version is ignored: conda-forge's last patch release is used."
                    self._notes.note("pin-changed", message, "", declared.origin)
        return _intersection(asked, *ranges)


def _warn_of_override(notes: Notes, subject: str, origin: Location) -> None:
    notes.change_pin(f"{subject} overrides these pins.", "Update the pins to match.", origin)


def _intersection(*ranges: str) -> str:
    return str(SpecifierSet(",".join(filter(None, ranges))))
