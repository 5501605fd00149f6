"""Combine the options of `up` with envbuilder.toml, and write that file and the lock."""

from msgspec.structs import asdict, replace

from envbuilder.core.errors import InputError
from envbuilder.core.files import check_writable, write_atomically
from envbuilder.core.paths import lock_path, project_root, settings_path
from envbuilder.model.request import Request, RunSettings, option_defaults
from envbuilder.project.settings import Settings, edited_settings, settings_text
from envbuilder.repair.state import State
from envbuilder.resolve.options import as_saved, combined, names_another_project
from envbuilder.workspace import Workspace, changed_meanwhile


def settings_with(typed: Request, run: RunSettings, workspace: Workspace) -> Settings:
    """Return the settings as they are to be saved: the file's, or else those of `init`, and the options."""
    given, saved, lock = as_saved(typed), workspace.settings, workspace.lock
    if "-" in given.host:
        raise InputError("--host - cannot be saved.", "Save that report in a file, and name the file.")
    own = saved.request if saved else (lock and lock.request) or Request(from_=".")
    if names_another_project(given, own):
        raise InputError(
            f"This folder is part of the project in {project_root()}, and --from names another project.",
            "To make this folder a project of its own, run `envbuilder init` with that option first.",
        )
    if not saved:
        return Settings(given if given.framework or given.from_ else combined(own, given), run)
    return replace(saved, request=combined(own, given), run=saved.run.joined_with(run))


class ProjectFiles:
    """Writes envbuilder.toml and envbuilder.lock, unless they have changed since they were read."""

    def __init__(self, run: RunSettings, workspace: Workspace) -> None:
        self._run = run
        self._text, self._saved, self.lock = settings_text(), workspace.settings, workspace.lock
        self.written: set[str] = set()

    def save(self, state: State, why_dated: str) -> None:
        """Save a state that has a lock. envbuilder.toml comes first, since the lock can be made from it."""
        assert state.lock
        text = self._edited(state.request.fit_to_save(), why_dated)
        if (text, state.lock) == (self._text, self.lock):
            return
        workspace = Workspace()
        with workspace.changing_project():
            if settings_text() != self._text:
                raise changed_meanwhile(settings_path())
            if workspace.lock not in (self.lock, state.lock):
                raise changed_meanwhile(lock_path())
            for path in (settings_path(), lock_path()):
                check_writable(path)
            if text != self._text:
                write_atomically(settings_path(), text)
                self.written.add(str(settings_path()))
            if state.lock != self.lock:
                workspace.save_lock(state.lock)
                self.written.add(str(lock_path()))
        self._text, self._saved, self.lock = text, Settings(state.request, self._run), state.lock

    def _edited(self, request: Request, why_dated: str) -> str:
        before = self._saved or Settings(Request())
        old, new = asdict(before.request.fit_to_save()), asdict(request)
        changes = {name: new[name] or None for name in option_defaults(Request) if new[name] != old[name]}
        if self._run != before.run:
            changes["run"] = self._run.given()
        if added := request.repair[len(before.request.repair) :]:
            changes["repair"] = added
        if self._text is not None and not changes:
            return self._text
        return edited_settings(self._text, changes, {"as_of": why_dated} if why_dated else None)
