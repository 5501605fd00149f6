"""A project's saved settings reach outside its folder only with the user's consent, as with direnv."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import home_dir, project_root
from envbuilder.environment.start.options import anchored_volume, parse_mount
from envbuilder.model.request import RunSettings

Ask = Callable[[Sequence[str]], bool]


def require_consent(saved: RunSettings, ask: Ask | None, *, local: bool) -> None:
    """Raise unless the user has agreed, now or earlier, to all that the settings reach."""
    agreed = _recorded()
    if not (new := [reach for reach in _reaches(saved, local=local) if reach not in agreed]):
        return
    if not (ask and ask(new)):
        raise InputError(
            "envbuilder.toml reaches outside the project's folder, and you have not agreed to that.",
            "Agree when envbuilder asks in a terminal, or pass --trust to allow it for one command.",
            cause="consent-needed",
            evidence=new,
        )
    record_consent(saved, local=local)


def record_consent(saved: RunSettings, *, local: bool = True) -> None:
    if reaches := list(_reaches(saved, local=local)):
        write_atomically(_record_path(), json.dumps(reaches))


def _reaches(saved: RunSettings, *, local: bool) -> Iterator[str]:
    """Yield a line for each thing outside the project. Links are resolved, in case they move."""
    for volume in saved.volume:
        mount = parse_mount(anchored_volume(volume) if local else volume, local=local, must_exist=False)
        source = Path(mount.source).resolve() if local else Path(mount.source)
        if not (local and source.is_relative_to(project_root())):
            yield f"{'read' if mount.read_only else 'read and change'} {source}"
    yield from (f"read your variable {name}" for name in saved.env if "=" not in name)
    yield from (f"open the port {port}" for port in saved.publish)
    if saved.network not in (None, "none", "bridge", "default"):
        yield f"join the network {saved.network}"
    if saved.caches:
        yield "read and change your model caches, with the logins that are kept there"
    if saved.infiniband:
        yield "use the InfiniBand devices"
    yield from (f"set the limit {limit}" for limit in saved.ulimit)


def _recorded() -> list[str]:
    try:
        return list(json.loads(_record_path().read_bytes()))
    except (OSError, ValueError, TypeError):
        return []


def _record_path() -> Path:
    """Return a file outside the cache, which may be shared or mounted, and which `clean` empties."""
    data = Path(os.environ.get("XDG_DATA_HOME") or home_dir() / ".local/share")
    return data / "envbuilder/consent" / f"{sha256(os.fsencode(project_root())).hexdigest()}.json"
