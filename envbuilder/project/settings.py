"""Read and edit `envbuilder.toml`, the file in which a project saves its options."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from envbuilder.core.documents import check_format, convert, parse_toml
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.paths import settings_path
from envbuilder.model.request import (
    Option,
    Repair,
    Request,
    RunSettings,
    option_name,
    parse_options,
    parse_request,
    parse_run_settings,
)

FORMAT = 1

_NEW_FILE = f"""\
# Keys are the options of `envbuilder plan`. An option on the command line wins.
format = {FORMAT}
"""


class SmokeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    commands: Annotated[
        tuple[Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")], ...],
        Option("A shell command of your own, which `smoke` runs after the project's imports."),
    ] = ()


class Settings(Struct, frozen=True):
    request: Request
    run: RunSettings = RunSettings()
    smoke: SmokeSettings = SmokeSettings()


def read_settings() -> Settings | None:
    """Return the project's settings, or None if it has no envbuilder.toml."""
    if (text := settings_text()) is None:
        return None
    origin = str(settings_path())
    data = parse_toml(text, origin, parse_float=str)  # `python = 3.10` must not become 3.1
    check_format({"format": str(data.pop("format", FORMAT))}, FORMAT, origin)
    if not isinstance(table := data.pop("run", {}), dict):
        raise InputError(f"{origin}: `run` is not a table.", "Write [run], and its keys below it.")
    run = parse_run_settings(table, f"{origin}: [run]")
    fix = 'Write it as commands = ["python train.py --steps 1"].'
    smoke = convert(data.pop("smoke", {}), SmokeSettings, f"{origin}: [smoke]", fix)
    repairs = tuple(_parse_repairs(data.pop("repair", []), origin))
    return Settings(replace(parse_request(data, origin), repair=repairs), run, smoke)


def _parse_repairs(tables: object, origin: str) -> Iterator[Repair]:
    """Yield the repairs with their keys checked. project/repairs.py checks the values."""
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise InputError(
            f"{origin}: `repair` is not a list of tables.", "Write [[repair]] above the keys of each repair."
        )
    for number, table in enumerate(tables, 1):
        repair = parse_options(Repair, table, where := f"{origin}: [[repair]] {number}")
        if not repair.entries().keys() - {"package", "because"}:
            raise InputError(
                f"{where} changes nothing.", "Give it with, with-conda, build-with, env or python."
            )
        if repair.package is not None and not repair.build_with:
            raise InputError(
                f"{where} has `package` without `build-with`.", "Add `build-with`, or delete `package`."
            )
        yield repair


def settings_text() -> str | None:
    path = settings_path()
    return read_text(path, "settings file") if path.is_symlink() or path.exists() else None


def edited_settings(
    text: str | None, changes: Mapping[str, object], comments: Mapping[str, str] | None = None
) -> str:
    """Return the file's text with these options set. Comments and the order of keys are kept.

    None removes an option. The repairs in `repair` are added to the file's. `comments` go beside options.
    """
    import tomlkit

    document = tomlkit.parse(_NEW_FILE if text is None else text)
    _set_options(document, {field: value for field, value in changes.items() if field != "repair"})
    for field, comment in (comments or {}).items():
        if field in changes:
            key = option_name(field)
            document[key] = item = tomlkit.item(document[key]).comment(" ".join(comment.split()))
            item.trivia.comment_ws = "  "
    added = changes.get("repair")
    return _with_repairs(tomlkit.dumps(document), added if isinstance(added, tuple) else ())


def _set_options(table: MutableMapping[str, Any], changes: Mapping[str, object]) -> None:
    spellings = {option_name(key): key for key in table}
    for field, value in changes.items():
        key = spellings.get(option_name(field), option_name(field))
        if value is None:
            table.pop(key, None)
        elif isinstance(value, tuple) and isinstance(items := table.get(key), list):
            # Edit the array in place, because each item may have its own comment.
            for index in reversed([index for index, item in enumerate(items) if item not in value]):
                del items[index]
            items.extend([item for item in value if item not in items])
        elif isinstance(value, dict) and key in table:
            _set_options(table[key], value)
        elif isinstance(value, dict):
            table[key] = {option_name(name): item for name, item in value.items()}
        else:
            table[key] = list(value) if isinstance(value, tuple) else value


def _with_repairs(text: str, repairs: Sequence[Repair]) -> str:
    """Return the file's text with these repairs after those that it has."""
    import tomlkit

    tables = [repair.entries() for repair in repairs]
    if isinstance(inline := (document := tomlkit.parse(text)).get("repair"), tomlkit.items.Array):
        inline.extend(tables)  # TOML does not allow [[repair]] after `repair = [...]`
        return tomlkit.dumps(document)
    if tables and not text.endswith("\n"):
        text += "\n"
    header = "[[repair]]  # found by `envbuilder up`; delete it to undo it"
    return text + "".join(f"\n{header}\n{tomlkit.dumps(table)}" for table in tables)
