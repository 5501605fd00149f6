"""Write envbuilder.toml for `init`, and change its packages for `add` and `remove`."""

import os
import re
from collections.abc import Sequence

from msgspec.structs import replace

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.files import check_writable, write_atomically
from envbuilder.core.paths import in_project, lock_path, settings_path
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import existing_lock
from envbuilder.model.request import Request, RunSettings
from envbuilder.planning.plan import Plan
from envbuilder.planning.refusal import Refusal
from envbuilder.project.settings import edited_settings, settings_text
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.options import as_saved, combined, entry_name
from envbuilder.resolve.request import read_request, targets_for
from envbuilder.resolve.update import LockUpdate, relock
from envbuilder.workspace import Workspace, changed_meanwhile

# The comment also records that the user has been told.
_NOT_IN_PYPROJECT = "# `envbuilder add` writes to this file, and leaves pyproject.toml as it is."


def write_settings(request: Request, run: RunSettings, workspace: Workspace) -> Plan | Refusal:
    """Write a new envbuilder.toml if the request has a plan, and return the planner's answer."""
    if settings_text() is not None:
        raise InputError(f"{settings_path()} exists already.", "Edit it, or delete it and run `init` again.")
    lock = workspace.lock
    if request.framework is None and request.from_ is None:
        request = combined((lock and lock.request) or Request(from_="."), request)
    if "-" in request.host:
        raise InputError("--host - cannot be saved.", "Save that report in a file, and name the file.")
    answer = read_request(request, targets_for(request, lock), lock).answer()
    if isinstance(answer, Plan):
        fields = request.fit_to_save().given() | ({"run": run.given()} if run.given() else {})
        write_atomically(settings_path(), edited_settings(None, fields))
    return answer


def add_packages(typed: Request, workspace: Workspace) -> LockUpdate | Refusal:
    """Add the entries of `with_` and `with_conda` to the saved request, and write both files."""
    for entry in typed.with_ + typed.with_conda:
        _refuse_version_after_at(entry)
    typed = replace(
        typed, with_=tuple(dict.fromkeys(typed.with_)), with_conda=tuple(dict.fromkeys(typed.with_conda))
    )
    with workspace.changing_project():
        text, saved = settings_text(), _saved_request(workspace)
        return _change(text, saved, combined(saved, adding := as_saved(typed)), adding, workspace)


def remove_packages(entries: Sequence[str], workspace: Workspace) -> LockUpdate | Refusal:
    """Take these packages out of the saved request, and write both files."""
    names = list(map(entry_name, as_saved(Request(with_=tuple(entries))).with_))
    with workspace.changing_project():
        text, saved = settings_text(), _saved_request(workspace)
        listed = list(map(entry_name, saved.with_ + saved.with_conda))
        if missing := next((name for name in names if name not in listed), None):
            elsewhere = (
                " If the project's own files list it, edit them and lock again." if saved.from_ else ""
            )
            raise InputError(
                f"{settings_path()} does not add {missing}.",
                f"{did_you_mean(missing, listed)}It adds {', '.join(listed) or 'nothing'}.{elsewhere}",
            )
        pip, conda = (
            tuple(e for e in own if entry_name(e) not in names) for own in (saved.with_, saved.with_conda)
        )
        return _change(text, saved, replace(saved, with_=pip, with_conda=conda), Request(), workspace)


def _change(
    text: str | None, saved: Request, request: Request, adding: Request, workspace: Workspace
) -> LockUpdate | Refusal:
    """Lock the changed request, and write both files. `text` is envbuilder.toml as it was read."""
    for path in (settings_path(), lock_path()):  # Neither file may change without the other.
        check_writable(path)
    update = relock(request, LockMode(adding=adding), workspace)
    if isinstance(update, Refusal):
        return update
    if settings_text() != text:  # An editor does not wait for our lock on the project.
        raise changed_meanwhile(settings_path())
    if existing_lock() != update.previous:
        raise changed_meanwhile(lock_path())
    public = request.fit_to_save()
    lists = {
        field: getattr(public, field)
        for field in ("with_", "with_conda")
        if getattr(public, field) != getattr(saved, field)
    }
    edited = edited_settings(text, public.given() if text is None else lists)
    is_first = bool(adding.given()) and _NOT_IN_PYPROJECT not in edited and _has_pyproject(update.lock)
    write_atomically(settings_path(), f"{_NOT_IN_PYPROJECT}\n{edited}" if is_first else edited)
    workspace.progress.step(f"Wrote {settings_path()}")
    if is_first:
        workspace.progress.step(
            f"The entry went into {settings_path()}, and pyproject.toml is unchanged. "
            "If the project itself depends on the package, list it there too."
        )
    workspace.save_lock(update.lock)
    return update


def _has_pyproject(lock: Lock) -> bool:
    return in_project("pyproject.toml").is_file() or any(
        name.endswith("pyproject.toml") for name in lock.inputs
    )


def _saved_request(workspace: Workspace) -> Request:
    if (
        request := workspace.settings.request
        if workspace.settings
        else workspace.lock and workspace.lock.request
    ):
        return request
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
            "`envbuilder lock --upgrade-package NAME` moves a package to its newest version.",
        )
