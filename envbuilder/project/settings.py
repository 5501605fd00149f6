"""Read and edit `envbuilder.toml`, the file in which a project saves its options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from envbuilder.core.documents import check_format, convert, parse_toml
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.paths import SETTINGS_NAME, settings_path
from envbuilder.model.request import Request, RunSettings, option_name, parse_request, parse_run_settings

FORMAT = 1
SETTINGS_FILE = Path(SETTINGS_NAME)  # only the name; `settings_path()` returns the project's file

_NEW_FILE = f"""\
# Keys are the options of `envbuilder plan`. An option on the command line wins.
format = {FORMAT}
"""


class SmokeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    commands: tuple[Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")], ...] = ()  # each is run by `sh -c`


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
    return Settings(parse_request(data, origin), run, smoke)


def settings_text() -> str | None:
    path = settings_path()
    return read_text(path, "settings file") if path.is_symlink() or path.exists() else None


def edited_settings(text: str | None, changes: Mapping[str, object]) -> str:
    """Return the file's text with these options set. Comments and the order of keys are kept."""
    import tomlkit

    document = tomlkit.parse(_NEW_FILE if text is None else text)
    spellings = {option_name(key): key for key in document}
    for field, value in changes.items():
        key = spellings.get(option_name(field), option_name(field))
        if isinstance(value, tuple) and isinstance(items := document.get(key), list):
            # Edit the array in place, because each item may have its own comment.
            for index in reversed([index for index, item in enumerate(items) if item not in value]):
                del items[index]
            items.extend([item for item in value if item not in items])
        elif isinstance(value, dict):
            document[key] = {option_name(name): item for name, item in value.items()}
        else:
            document[key] = list(value) if isinstance(value, tuple) else value
    return tomlkit.dumps(document)
