"""What an exported container shares with its user: the settings of `[run]`."""

from msgspec import Struct

from envbuilder.core.errors import InputError
from envbuilder.engine.container_spec import Mount, Port
from envbuilder.environment.start.options import (
    anchored_volume,
    parse_mount,
    parse_port,
    parse_variables,
    setting_lines,
)
from envbuilder.environment.start.surroundings import model_caches
from envbuilder.model.request import RunSettings, option_name


class Sharing(Struct, frozen=True, kw_only=True):
    values: dict[str, str]  # the variables whose values are written in envbuilder.toml
    passed: tuple[str, ...]  # the names of the user's variables, whose values may be secret
    mounts: tuple[Mount, ...]
    ports: tuple[Port, ...]
    network: str | None  # None is the engine's default


def read_sharing(saved: RunSettings, *, on_this_machine: bool) -> Sharing:
    """Parse the settings. Only for this machine are the paths checked and the model caches included."""
    variables: dict[str, str | None] = {}
    mounts = [parse_mount(anchored_volume(v), local=True, must_exist=on_this_machine) for v in saved.volume]
    if saved.caches and on_this_machine:
        folders, passed = model_caches()
        mounts[:0] = (Mount(folder, folder) for folder in folders.values())
        variables = {**folders, **dict.fromkeys(passed)}
    for option in saved.env:
        values = parse_variables([option])
        variables |= values if "=" in option else {option: None}
    return Sharing(
        values={name: value for name, value in variables.items() if value is not None},
        passed=tuple(name for name, value in variables.items() if value is None),
        mounts=tuple({mount.target: mount for mount in mounts}.values()),
        ports=tuple(map(parse_port, saved.publish)),
        network=None if saved.network in ("bridge", "default") else saved.network,
    )


def refuse_settings(lost: RunSettings, subject: str, advice: str = "") -> None:
    """Raise if `lost` has any setting. Without it, the job would not run as the command does under `run`."""
    if names := list(map(option_name, lost.given())):
        options = " ".join(f"--without {name}" for name in names)
        raise InputError(
            f"{subject} cannot hold these settings of [run] in envbuilder.toml.",
            f"{advice}To export anyway, pass {options}.",
            evidence=setting_lines(lost),
        )
