"""What the `project` stage is to run, read from the project's code as it is now."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, lock_path, project_root
from envbuilder.model.lock import Lock
from envbuilder.probe.config import ProjectChecks, Statement
from envbuilder.project.imports.code import Code, Use
from envbuilder.project.own_code import import_folders, is_lock_of_here, project_folder
from envbuilder.smoke.import_faults import lacks_gpu_pattern

# The test chooses the GPUs.
_OUR_VARIABLES = ("CUDA_VISIBLE_DEVICES",)


def project_checks(
    lock: Lock | None, command: Sequence[str], saved_commands: Sequence[str], sees_files: bool = True
) -> tuple[ProjectChecks | None, tuple[Finding, ...]]:
    """Return the checks, or None where there is nothing to check, and warnings of what they leave out.

    `lock` is None for the current Python. A remote engine does not see this machine's files.
    """
    commands = [list(command)] if command else [["sh", "-c", line] for line in saved_commands]
    checks = ProjectChecks(
        folder=str(project_root()) if commands and sees_files else None,
        start=_start(project_root()) if command and sees_files else ".",
        packages=list(lock.checks.packages) if lock else [],
        commands=commands,
        users_command=bool(command),
        lacks_gpu=lacks_gpu_pattern(),
    )
    if lock and not is_lock_of_here(lock):
        return _for_another_folder(lock, checks)
    if not (lock and lock.checks.project):
        return checks if commands or checks.packages else None, ()
    if not (folder := project_folder(lock)):
        return replace(checks, unchecked=[f"The project's folder {lock.checks.project} is not there."]), ()
    code = Code(folder)
    checks = replace(
        checks,
        statements=[one for one in _statements(code) if sees_files or not one.own],
        variables={name: value for name, value in code.variables().items() if name not in _OUR_VARIABLES},
        unchecked=[f"{file} was not read: {problem}." for file, problem in code.unread_main_files().items()],
    )
    if not sees_files:
        remote = "The engine is remote, so the project's own modules were not checked."
        return replace(checks, unchecked=[*checks.unchecked, remote]), ()
    checks = replace(
        checks,
        folder=str(folder),
        start=_start(folder) if command else ".",
        python_path=list(map(str, import_folders(lock, folder))),
        files=[str(file) for file in code.main_files if file not in code.unread_main_files()],
        scripts=list(map(str, code.scripts)),
    )
    return checks, code.warnings()


def _start(folder: Path) -> str:
    """Return where in the project the user's own command starts: where they are, if that is inside it."""
    return str(Path.cwd().relative_to(folder)) if Path.cwd().is_relative_to(folder) else "."


def _for_another_folder(
    lock: Lock, checks: ProjectChecks
) -> tuple[ProjectChecks | None, tuple[Finding, ...]]:
    """Return the checks of an environment that is not the current folder's, whose code must not run."""
    has_saved_commands = bool(checks.commands) and not checks.users_command
    looks_like_project = lock_path().exists() or any(in_project(name).exists() for name in lock.inputs)
    if has_saved_commands:
        checks = replace(checks, folder=None, commands=[])
    if has_saved_commands or (lock.checks.project and looks_like_project):
        reason = "The environment was not built from this folder's lock, so the code here was not run."
        return replace(checks, unchecked=[reason]), ()
    if not lock.checks.project:
        return checks if checks.commands or checks.packages else None, ()
    message = "The project's code is not in this folder, so only the environment was checked."
    fix = "To check the project too, run smoke in the folder that holds its envbuilder.lock."
    return checks, (Finding("project-unchecked", message, fix, severity="warning"),)


def _statements(code: Code) -> Iterator[Statement]:
    """Yield each distinct statement once, at its first place in the main code if it has one there."""
    seen = set()
    for use in (*code.main_uses, *code.demanded_uses(), *code.optional_uses()):
        if (key := (use.item.statement, use.item.attribute)) not in seen and use.item.top != "__future__":
            seen.add(key)
            yield _statement(use)
    for use, text in code.version_checks():
        yield replace(_statement(use), text=text)
    for use in code.own_uses():
        folders = [str(code.root / folder) for folder in code.search_folders(use)]
        if (key := (use.item.statement, str(folders))) not in seen:
            seen.add(key)
            yield replace(_statement(use), own=True, folders=folders)


def _statement(use: Use) -> Statement:
    item = use.item
    module = ".".join(filter(None, (item.module, item.name)))
    return Statement(item.statement, module, use.where, use.is_main, item.attribute)
