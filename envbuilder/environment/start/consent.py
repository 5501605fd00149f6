"""Ask for the user's consent before a project's settings reach outside its folder, as direnv does."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import LOCK_NAME, SETTINGS_NAME, home_dir, project_root
from envbuilder.environment.start.options import anchored_volume, parse_mount
from envbuilder.model.request import RunSettings

# Shows the user one line for each action, and returns whether they agree.
Ask = Callable[[Sequence[str]], bool]


class ConsentRecord:
    """The actions that the user has allowed for one project. `suffix` separates the kinds of consent."""

    def __init__(self, project: Path, suffix: str = "") -> None:
        # The record is not in the cache, which may be shared or mounted, and which `clean` empties.
        data = Path(os.environ.get("XDG_DATA_HOME") or home_dir() / ".local/share")
        self._path = data / "envbuilder/consent" / f"{sha256(os.fsencode(project)).hexdigest()}{suffix}.json"

    def not_yet_agreed(self, actions: Iterable[str]) -> list[str]:
        try:
            agreed = list(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            agreed = []
        return [action for action in actions if action not in agreed]

    def save(self, actions: Sequence[str]) -> None:
        write_atomically(self._path, json.dumps(actions))


def require_consent(saved: RunSettings, ask: Ask | None, *, local: bool) -> None:
    """Raise unless the user has agreed, now or earlier, to everything that the settings reach."""
    _require(ConsentRecord(project_root()), list(_outside_actions(saved, local=local)), SETTINGS_NAME, ask)


def require_consent_to_read(paths: Iterable[Path], ask: Ask | None, suffix: str) -> None:
    """Raise unless the user has agreed to each path that leads out of the project's folder."""
    targets = dict.fromkeys(Path(os.path.realpath(path)) for path in paths)
    actions = [f"read {target}" for target in targets if not target.is_relative_to(project_root())]
    _require(ConsentRecord(project_root(), suffix), actions, LOCK_NAME, ask)


def _require(record: ConsentRecord, actions: Sequence[str], file_name: str, ask: Ask | None) -> None:
    if not (new := record.not_yet_agreed(actions)):
        return
    if not (ask and ask(new)):
        raise InputError(
            f"{file_name} reaches outside the project's folder, and you have not agreed to that.",
            "Agree when envbuilder asks in a terminal, or pass --trust to allow it for one command.",
            cause="consent-needed",
            evidence=new,
        )
    record.save(actions)


def record_consent(saved: RunSettings, *, local: bool = True) -> None:
    """Remember that the user has agreed to these settings for the current project."""
    if actions := list(_outside_actions(saved, local=local)):
        ConsentRecord(project_root()).save(actions)


def _outside_actions(saved: RunSettings, *, local: bool) -> Iterator[str]:
    """Yield a line for each thing that the settings allow outside the project's folder.

    Records store these lines, so their wording must not change. Links are resolved, so that a link which
    now leads elsewhere needs new consent.
    """
    for volume in saved.volume:
        mount = parse_mount(anchored_volume(volume) if local else volume, local=local, must_exist=False)
        path = Path(mount.source).resolve() if local else Path(mount.source)
        if not (local and path.is_relative_to(project_root())):
            yield f"{'read' if mount.read_only else 'read and change'} {path}"
    yield from (f"read your variable {name}" for name in saved.env if "=" not in name)
    yield from (f"open the port {port}" for port in saved.publish)
    if saved.network not in (None, "none", "bridge", "default"):
        yield f"join the network {saved.network}"
    if saved.caches:
        yield "read and change your model caches, with the logins that are kept there"
    if saved.infiniband:
        yield "use the InfiniBand devices"
    yield from (f"set the limit {limit}" for limit in saved.ulimit)
