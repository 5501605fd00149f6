"""`init`, `add` and `remove`: write and change envbuilder.toml."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from envbuilder.api._lock import LockResult, lock_result
from envbuilder.api._plan import PlanResult, answer_result
from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import check_writable, write_atomically
from envbuilder.core.paths import lock_path, new_project_here, settings_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.core.text import without_credentials
from envbuilder.environment.find import prefix_built_here
from envbuilder.model.lockfile import existing_lock
from envbuilder.model.request import Request, RunSettings, parse_request, parse_run_settings
from envbuilder.planning.refusal import Refusal
from envbuilder.project.readers.entries import is_path_or_url
from envbuilder.project.settings import edited_settings, read_settings, settings_text
from envbuilder.resolve.paths import as_saved
from envbuilder.resolve.request import problem_of
from envbuilder.resolve.update import LockMode, relock
from envbuilder.workspace import Workspace, changed_meanwhile

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions


def init(
    *,
    volume: Sequence[str] = (),
    env: Sequence[str] = (),
    publish: Sequence[str] = (),
    network: str | None = None,
    caches: bool = False,
    **options: "Unpack[PlanOptions]",
) -> PlanResult:
    """Write the options to envbuilder.toml in the current folder, if they have a plan, and return that plan.

    With neither a framework nor a project named, it takes the request of the lock, or else this folder.
    The named keywords are saved for `run`, with your consent to them.
    """
    named = {"volume": volume, "env": env, "publish": publish, "network": network, "caches": caches}
    with new_project_here(), Workspace().changing_project():
        return _init(parse_request(options, "init()"), parse_run_settings(named, "init()"))


def _init(request: Request, run: RunSettings) -> PlanResult:
    if settings_text() is not None:
        raise InputError(f"{settings_path()} exists already.", "Edit it, or delete it and run `init` again.")
    previous = existing_lock()
    if request.framework is None and request.from_ is None:
        request = ((previous and previous.request) or Request(from_=".")).overridden_by(request)
    if "-" in request.host:
        raise InputError("--host - cannot be saved.", "Save that report in a file, and name the file.")
    result = answer_result(PlanResult, problem_of(request, previous, inherit_targets=True).answer())
    if result.ok:
        sections = {"run": run.given()} if run.given() else {}
        if sections:
            from envbuilder.environment.start.consent import record_consent
            from envbuilder.environment.start.options import parse_mount, parse_port, parse_variables

            _ = parse_variables(run.env), list(map(parse_port, run.publish))  # refuse now what `run` would
            _ = [parse_mount(volume, local=True) for volume in run.volume]
            record_consent(run)
        write_atomically(settings_path(), edited_settings(None, request.fit_to_save().given() | sections))
    return result


def add(*packages: str, conda: bool = False, progress: Progress = SILENT) -> LockResult:
    """Add Python packages, or conda-forge's, to envbuilder.toml, and lock again.

    An entry for the same package is replaced. Nothing is written unless the lock succeeds.
    """
    field = "with_conda" if conda else "with_"
    typed = parse_request({field: packages}, "add()")
    for entry in getattr(typed, field):
        _refuse_version_after_at(entry)
    added = dict.fromkeys(getattr(as_saved(typed), field))
    names = set(map(_package_name, added))
    with (workspace := Workspace(progress)).changing_project():
        text, request = settings_text(), _saved_request()
        kept = [entry for entry in getattr(request, field) if _package_name(entry) not in names]
        return _change(text, request, {field: (*kept, *added)}, workspace)


def remove(*packages: str, progress: Progress = SILENT) -> LockResult:
    """Take packages out of envbuilder.toml, and lock again."""
    entries = as_saved(parse_request({"with": packages}, "remove()")).with_
    with (workspace := Workspace(progress)).changing_project():
        return _remove(list(map(_package_name, entries)), workspace)


def _remove(names: list[str], workspace: Workspace) -> LockResult:
    text, request = settings_text(), _saved_request()
    listed = list(map(_package_name, request.with_ + request.with_conda))
    if missing := next((name for name in names if name not in listed), None):
        elsewhere = " If the project's own files list it, edit them and lock again." if request.from_ else ""
        raise InputError(
            f"{settings_path()} does not add {missing}.",
            f"{did_you_mean(missing, listed)}It adds {', '.join(listed) or 'nothing'}.{elsewhere}",
        )
    changes = {
        field: tuple(entry for entry in entries if _package_name(entry) not in names)
        for field, entries in (("with_", request.with_), ("with_conda", request.with_conda))
        if entries
    }
    return _change(text, request, changes, workspace)


def _saved_request() -> Request:
    if settings := read_settings():
        return settings.request
    if (previous := existing_lock()) and previous.request:
        return previous.request
    raise InputError(
        f"There is no {settings_path()}.", "Run `envbuilder init --framework NAME`, or `init --from .`."
    )


def _refuse_version_after_at(entry: str) -> None:
    """Raise for `NAME@latest` and `NAME@1.2`, as npm writes them. To pip, what follows the @ is a path."""
    parts = re.fullmatch(r"\s*([A-Za-z0-9][\w.-]*(?:\[.*\])?)\s*@\s*([\w^~<>=*][^/:]*?)\s*", entry)
    if parts and not os.path.exists(parts[2]):  # noqa: PTH110 (never raises)
        name = parts[1]
        raise InputError(
            f"{entry}: a path or an address must follow the @, and there is no {parts[2]} here.",
            f"Write {name} for any version, or {name}==VERSION for one. "
            "`envbuilder lock --upgrade` moves to the newest versions.",
        )


def _change(
    text: str | None, request: Request, changes: dict[str, tuple[str, ...]], workspace: Workspace
) -> LockResult:
    """Lock the changed request, and write both files. `text` is envbuilder.toml as it was read."""
    request = replace(request, **changes)
    for path in (settings_path(), lock_path()):  # so that neither changes without the other
        check_writable(path)
    update = relock(request, workspace.lock, LockMode(), workspace)
    if isinstance(update, Refusal):
        return answer_result(LockResult, update)
    if settings_text() != text:  # an editor does not wait for us
        raise changed_meanwhile(settings_path())
    if existing_lock() != update.previous:
        raise changed_meanwhile(lock_path())
    saved = request.fit_to_save()
    edits = saved.given() if text is None else {field: getattr(saved, field) for field in changes}
    write_atomically(settings_path(), edited_settings(text, edits))
    workspace.progress.step(f"Wrote {settings_path()}")
    workspace.save_lock(update.lock)
    return lock_result(LockResult, update, lock=str(lock_path()), prefix=prefix_built_here())


def _package_name(entry: str) -> str:
    """Return the normalised name in a requirement. A folder or an address stands for itself."""
    if ":" not in entry and is_path_or_url(entry.strip()):
        path = os.path.normpath(re.split(r"[\[;]", entry)[0].strip())
        return path if path.startswith((".", "/")) else f"./{path}"
    name = re.match(r"\s*([A-Za-z0-9][\w.-]*)(?![\w.+-]*(:|@[\w.-]+:[^/]))", entry)
    return re.sub(r"[-_.]+", "-", name[1]).lower() if name else without_credentials(entry.strip().rstrip("/"))
