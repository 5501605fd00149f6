"""Name the settings under `[run]` that a folder install or an export cannot apply."""

from envbuilder.core.findings import Finding
from envbuilder.environment.start.options import anchored_volume, parse_mount, parse_port
from envbuilder.model.request import RunSettings, option_name


def needs_container(saved: RunSettings) -> RunSettings:
    """Return the settings that a plain process does not have already, as it sees the machine as it is."""
    mounts = {text: parse_mount(anchored_volume(text), local=True, must_exist=False) for text in saved.volume}
    ports = {text: parse_port(text) for text in saved.publish}
    return RunSettings(
        volume=tuple(text for text, one in mounts.items() if one.read_only or one.source != one.target),
        publish=tuple(text for text, port in ports.items() if port.outside != port.inside),
        network=None if saved.network in ("host", "bridge", "default") else saved.network,
    )


def unapplied_warnings(lost: RunSettings, subject: str, fix: str) -> tuple[Finding, ...]:
    """Return a warning that lists these settings, or nothing where there are none."""
    lines = tuple(
        option_name(field) + ("" if item is True else f" {item}")
        for field, value in lost.given().items()
        for item in (value if isinstance(value, tuple) else [value])
    )
    message = f"{subject} cannot apply these settings of [run] in envbuilder.toml."
    return (Finding("not-reproduced", message, fix, lines, "warning"),) if lines else ()
