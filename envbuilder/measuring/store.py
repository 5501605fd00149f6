"""Write measured rows to a recipe's builds.yaml and toolchains.yaml."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from envbuilder.compat.versions import Version
from envbuilder.core.documents import parse_yaml, to_plain
from envbuilder.core.files import read_text, write_atomically
from envbuilder.model.platform import X86_64
from envbuilder.planning.recipes import FORMAT, MEASURED_FILE, TOOLCHAINS_FILE, BuildRow, Toolchain

_HEADING = "# Written by `envbuilder measure` from the wheels that each row names. Do not edit.\n"
_TOOLCHAINS_HEADING = "# Written by `envbuilder measure --toolchains` from what compiled. Do not edit.\n"
_FIELDS = dict.fromkeys(
    ("version", "machine", "python", "cuda", "cudnn", "code", *BuildRow.__struct_fields__)
)


class _Dumper(yaml.SafeDumper):
    """Writes 3.10 without quotes, since recipes are read with every scalar as text."""

    yaml_implicit_resolvers = {}  # noqa: RUF012


def store_builds(folder: Path, rows: Sequence[BuildRow], released: date | None) -> None:
    """Write one release's rows to a recipe's builds.yaml, replacing its earlier rows."""
    path, (version,) = folder / MEASURED_FILE, rows[0].version
    earlier = parse_yaml(read_text(path, "recipe"), str(path)) if path.is_file() else {"builds": []}
    others = [row for row in earlier["builds"] if _key(row) != _key(measured_fields(rows[0]))]
    is_first = rows[0].machine == X86_64.machine  # other wheels may come later, and must not move the date
    dates = earlier.get("released", {})
    if released and (is_first or str(version) not in dates):
        dates[str(version)] = str(released)
    document: dict[str, Any] = {
        "format": str(FORMAT),
        "builds": sorted([*others, *map(measured_fields, rows)], key=_key),
    }
    if dates:
        document["released"] = {key: dates[key] for key in sorted(dates, key=Version)}
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120)
    write_atomically(path, _HEADING + text)


def store_toolchain(folder: Path, row: Toolchain) -> None:
    """Write a measurement to a recipe's toolchains.yaml, replacing any for the same series and CUDA."""
    path = folder / TOOLCHAINS_FILE
    earlier = parse_yaml(read_text(path, "recipe"), str(path))["toolchains"] if path.is_file() else []
    rows = [other for other in earlier if not row.covers(Version(other["version"]), Version(other["cuda"]))]
    rows.append({name: value for name, value in to_plain(row).items() if value})
    rows.sort(key=lambda other: (Version(other["version"]), Version(other["cuda"])))
    lines = (
        f"- {yaml.dump(r, Dumper=_Dumper, sort_keys=False, default_flow_style=True, width=120)}" for r in rows
    )
    write_atomically(path, f"{_TOOLCHAINS_HEADING}format: {FORMAT}\ntoolchains:\n{''.join(lines)}")


def _key(row: dict[str, Any]) -> tuple[bool, list[Version]]:
    """Return the key by which rows are replaced and sorted. The rows for x86-64 come first."""
    return row.get("machine", X86_64.machine) != X86_64.machine, _versions(row)


def _versions(row: dict[str, Any]) -> list[Version]:
    versions = row.get("version", [])
    return list(map(Version, [versions] if isinstance(versions, str) else versions))


def measured_fields(row: BuildRow) -> dict[str, Any]:
    """Return the row as a person would write it: no empty values, and no list around one version."""
    fields: dict[str, Any] = {}
    for name in _FIELDS:
        value = to_plain(getattr(row, name))
        if name == "code":
            fields[name] = {kind: codes for kind, codes in value.items() if codes}
        elif value and (name, value) != ("machine", X86_64.machine):
            fields[name] = value[0] if name in ("version", "cuda", "cudnn") and len(value) == 1 else value
    return fields
