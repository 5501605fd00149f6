"""The `project` stage: check the project's syntax, its imports and declared packages, then run commands."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import traceback
import warnings
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, List, Optional

from .config import DEFER_VARIABLE, ProjectChecks, Statement, Task
from .distributions import Distribution, InstalledPackages, normal_name
from .events import Outcome
from .faults import Fault, Skip, describe_exit
from .importer import EntryPointGuard, ImportProblem, is_in_project, run_statements, why_unsettled
from .limits import Enter, how_to_enter, limits_of_unasked_code, limits_of_users_command

_BINARY_MISMATCH = re.compile(r"binary incompatib|_ARRAY_API|multiarray failed to import|undefined symbol")
# `python SCRIPT ARGUMENT...`, with no operator of the shell that could hide its status, and no `--help`.
_SCRIPT_RUN = re.compile(r"python[0-9.]*(?: -[uB])* (?:\./)?(\S+\.py)(?: (?!-h\b|--help\b)[^\s;&|]+)*")

Problems = List[Optional[ImportProblem]]


def check_project(task: Task) -> Outcome:
    project = task.config.project or ProjectChecks()
    scratch, installed = Path("project").absolute(), InstalledPackages()
    os.environ.pop(DEFER_VARIABLE, None)  # the processes that this stage starts have their limits
    if project.folder:
        os.chdir(project.folder)
    for file in project.files:
        _check_syntax(file)
    os.environ["PYTHONPATH"] = ":".join(filter(None, [*project.python_path, os.environ.get("PYTHONPATH")]))
    enter: Enter
    # In a container, `confine` is false, because the container sets the limits.
    enter, is_confined = (
        how_to_enter(limits_of_unasked_code(project, scratch)) if project.confine else (lambda: None, True)
    )
    may_run = is_confined or project.trusted or not project.runs_unasked_code

    imports = _Imports(project, installed, on_gpu=bool(task.gpus))
    if may_run:
        imports.run(task.config.idle_limit / 2, enter)
    facts = {"imports": imports.failures}
    for failure in imports.failures:
        if failure["main"] and not failure["unsettled"]:
            return Outcome("fail", f"{failure['where']}: {failure['error']}", "import-failed", facts=facts)
    if project.users_command and project.confine:
        enter, _ = how_to_enter(limits_of_users_command(project))
    try:
        for command in project.commands if may_run or project.users_command else ():
            _run_command(command, project.start, enter)
            imports.drop_failures_of(_command_line(command))
    except Fault as fault:
        return Outcome("fail", str(fault), fault.code, facts=facts)

    if not may_run:
        return Outcome("incomplete", "The project's code was not run.", "cannot-confine")
    for failure in imports.failures:
        if failure["main"]:
            return Outcome("incomplete", f"{failure['where']}: {failure['error']}", "unchecked", facts=facts)
    if project.unchecked:
        return Outcome("incomplete", " ".join(project.unchecked), "unchecked", facts=facts)
    if not (imports.count or project.commands):
        raise Skip("it imports no package")
    remark = "; the entry point itself was not run" if project.scripts and not project.commands else ""
    remark += "" if is_confined else "; it was not confined"
    return Outcome("pass", _summary(imports, len(project.commands)) + remark, facts=facts)


def _check_syntax(file: str) -> None:
    """Compile a file with the environment's Python, without running it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old code is full of invalid escapes
            compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:  # a null byte is a ValueError before Python 3.12
        *place, message = traceback.format_exception_only(type(error), error)
        print(*place, message, sep="", end="")
        where = f"{file}:{getattr(error, 'lineno', None) or 1}"
        python = "{}.{}".format(*sys.version_info)
        raise Fault("syntax-error", f"{where} is not valid in Python {python}: {message.strip()}") from None


class _Imports:
    """Runs the project's imports, and records their failures."""

    def __init__(self, project: ProjectChecks, installed: InstalledPackages, on_gpu: bool) -> None:
        self.count, self.lacking_gpu = 0, 0
        self.failures: list[dict[str, Any]] = []
        self._project, self._installed, self._on_gpu = project, installed, on_gpu
        self._foreign = {one.module.partition(".")[0] for one in project.statements if not one.own}

    def run(self, optional_seconds: float, enter: Enter) -> None:
        declared = list(self._declared_packages())
        statements = sorted([*self._project.statements, *declared], key=lambda one: (not one.main, one.own))
        self.count = len(statements)
        run = partial(
            run_statements, optional_seconds=optional_seconds, prepare=partial(self._prepare, enter)
        )
        problems = self._after_own_code(statements, run(statements), run)
        for statement, problem in zip(statements, problems):
            is_known = any(failure["main"] and not failure["unsettled"] for failure in self.failures)
            if not problem or (statement.own and is_known):
                continue
            unsettled = self._why_unsettled(statement, problem)
            if unsettled == "gpu" and (not statement.main or statement in declared):
                self.lacking_gpu += 1
                continue
            is_main = statement.main or bool(
                statement in declared and _BINARY_MISMATCH.search(problem.message)
            )
            self.failures.append(
                {**self._failure_record(statement, problem), "main": is_main, "unsettled": unsettled}
            )

    def _after_own_code(
        self, statements: list[Statement], problems: Problems, run: Callable[[list[Statement]], Problems]
    ) -> Problems:
        """Return the problems that remain if the project's own modules are imported first, as in a real run.

        A package's __init__.py may patch a module or extend sys.path before the failing line is reached.
        """
        own = [index for index, one in enumerate(statements) if one.own]
        failed = [index for index, one in enumerate(statements) if problems[index] and not one.own]
        late = [
            one for one in map(statements.__getitem__, failed) if one.main and self._follows_own_code(one)
        ]
        if not (own and late):
            return problems
        tops = {one.module.partition(".")[0] for one in late}
        optional = [
            i for i in failed if not statements[i].main and statements[i].module.partition(".")[0] in tops
        ]
        again = [*own, *(index for index in failed if statements[index] in late), *optional]
        results = dict(zip(again, run([statements[index] for index in again])))
        # If a package still fails, its first error is the clearest, because it was imported alone.
        return [
            problem if results.get(index) and index in failed else results.get(index, problem)
            for index, problem in enumerate(problems)
        ]

    def _follows_own_code(self, statement: Statement) -> bool:
        """Return whether some of the project's modules are imported before Python reaches the statement."""
        file, _, line = statement.where.rpartition(":")
        if file not in self._project.scripts:
            return file in self._project.files
        places = (one.where.rpartition(":") for one in self._project.statements if one.own)
        return any(other == file and int(number) < int(line) for other, _, number in places)

    def drop_failures_of(self, command: str) -> None:
        """Drop the import failures of a script that this command ran successfully: they do not matter."""
        if not _SCRIPT_RUN.fullmatch(command):
            return
        script = Path(self._project.start, _SCRIPT_RUN.sub(r"\1", command))
        self.failures[:] = [
            failure
            for failure in self.failures
            if not (failure["main"] and failure["statement"]["where"].rpartition(":")[0] == str(script))
        ]

    def _prepare(self, enter: Enter) -> None:
        """Set up the process that imports. The project comes onto the path only once it is confined."""
        enter()
        os.environ.update(self._project.variables)
        for name in [name for name in sys.modules if name.startswith("_working_copy_")]:
            for install in getattr(sys.modules[name], "DEFERRED", ()):  # see dockerfiles/working_copy.py
                install()
        sys.path[:0] = self._project.python_path
        sys.meta_path.insert(0, EntryPointGuard(list(map(Path, self._project.scripts))))

    def _declared_packages(self) -> Iterator[Statement]:
        """Yield an import of each declared package that the code does not import."""
        imported = {
            self._installed.provider_of(one.module) for one in self._project.statements if not one.own
        }
        is_only_check = not any(
            one.main and self._installed.provider_of(one.module) for one in self._project.statements
        )
        for package in map(self._installed.by_name.get, self._project.packages):
            if package and package not in imported:
                for module in package.public_modules():
                    yield Statement(
                        f"import {module}",
                        module,
                        f"the declared package {package.name}",
                        main=is_only_check,
                    )

    def _why_unsettled(self, statement: Statement, problem: ImportProblem) -> str:
        if self._lacks_driver(problem):
            return "gpu"
        # A top-level name that no statement lists may be the project's, behind a change to sys.path.
        is_unlisted = problem.missing.isidentifier() and problem.missing not in self._foreign
        if statement.own and is_unlisted and "ImportError" in problem.kinds:
            return "path"
        return why_unsettled(statement, problem, self._project.folder, self._on_gpu)

    def _lacks_driver(self, problem: ImportProblem) -> bool:
        """Return whether a package reported that there is no GPU. No common exception type says so."""
        if self._on_gpu or not self._project.lacks_gpu or not problem.frames:
            return False
        text = "\n".join([*problem.trace[-3:], problem.message])
        is_from_package = not is_in_project(problem.frames[0][1], self._project.folder)
        return is_from_package and bool(re.search(self._project.lacks_gpu, text))

    def _failure_record(self, statement: Statement, problem: ImportProblem) -> dict[str, Any]:
        package = None if statement.own else self._installed.provider_of(statement.module)
        named = [] if problem.kinds == ["slow"] else [*self._named_in(problem), package]
        suspects = dict.fromkeys(filter(None, named))
        return {
            "statement": vars(statement),
            "where": (self._innermost_own_line(problem) if statement.own else None) or statement.where,
            "error": problem.message,
            "trace": problem.trace,
            "missing": problem.missing,
            "package": package and {"name": package.name, "version": package.version},
            "suspects": [{"name": one.name, "version": one.version} for one in suspects],
        }

    def _named_in(self, problem: ImportProblem) -> Iterator[Distribution | None]:
        """Yield the packages that the message names, then those whose code was running."""
        for word in re.findall(r"[\w.-]+", re.sub(r"\S*/\S*", "", problem.message)):
            yield self._installed.provider_of(word) or self._installed.by_name.get(
                normal_name(word.strip("."))
            )
        for module, _, _ in problem.frames:
            yield self._installed.provider_of(module)

    def _innermost_own_line(self, problem: ImportProblem) -> str | None:
        for _, file, line in problem.frames:
            if is_in_project(file, self._project.folder):
                return f"{Path(file).relative_to(self._project.folder or '')}:{line}"
        return None


def _command_line(command: list[str]) -> str:
    is_line = command[:2] == ["sh", "-c"] and len(command) == 3
    return command[2] if is_line else " ".join(map(shlex.quote, command))


def _run_command(command: list[str], start: str, enter: Enter) -> None:
    shown = _command_line(command)
    print(f"$ {shown}", flush=True)
    try:
        status = subprocess.call(command, cwd=start, preexec_fn=enter)
    except OSError as error:
        raise Fault("command-failed", f"`{shown}` did not start: {error.strerror}.") from None
    if status:
        raise Fault("command-failed", f"`{shown}` {describe_exit(status)}.")


def _summary(imports: _Imports, commands: int) -> str:
    worked = imports.count - imports.lacking_gpu - len(imports.failures)
    parts = [
        f"{worked} of {imports.count} imports work" if imports.count else "",
        f"{imports.lacking_gpu} skipped because there is no GPU" if imports.lacking_gpu else "",
        f"{commands} of {commands} commands passed" if commands else "",
    ]
    return "; ".join(filter(None, parts))
