"""What the user asked for, as it was given: on the command line, in envbuilder.toml or to the API."""

import os
import re
from collections.abc import Mapping
from datetime import date
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.text import redact, without_credentials

Options = TypeVar("Options", bound=Struct)

# Naming machines in one way sets aside those that were named in the other.
_REPLACES = {"gpu": ("host", "devices"), "host": ("gpu", "driver"), "devices": ("gpu",)}


def option_name(field: str) -> str:
    """Return the option for a field: `with_conda` is `with-conda`, and `from_` is `from`."""
    return field.rstrip("_").replace("_", "-")


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename=option_name):
    """The options of `plan`. A field at its default was not given."""

    framework: str | None = None
    from_: str | None = None
    extra: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    python: str | None = None
    cuda: str | None = None
    nvcc: bool = False
    gcc: str | None = None
    compile: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    as_of: str | None = None
    with_: tuple[str, ...] = ()
    with_conda: tuple[str, ...] = ()
    gpu: tuple[str, ...] = ()
    driver: str | None = None
    host: tuple[str, ...] = ()
    devices: str | None = None
    machine: str | None = None
    recipes: tuple[str, ...] = ()

    def given(self) -> dict[str, object]:
        """Return the fields that were given."""
        return {name: value for name, value in asdict(self).items() if value not in (None, False, ())}

    def fit_to_save(self) -> "Request":
        """Return the request without the credentials in its addresses."""
        return replace(
            self,
            with_=tuple(map(without_credentials, self.with_)),
            with_conda=tuple(map(without_credentials, self.with_conda)),
        )

    def overridden_by(self, other: "Request") -> "Request":
        given = other.given()
        dropped = {name: getattr(Request(), name) for option in given for name in _REPLACES.get(option, ())}
        return replace(self, **dropped | given)


def parse_request(values: Mapping[str, object], origin: str) -> Request:
    return parse_options(Request, values, origin)


def parse_options(kind: type[Options], values: Mapping[str, object], origin: str) -> Options:
    """Return options that were given by name. One value may stand for a list, and a number for text."""
    defaults = asdict(kind())
    known = {option_name(field): field for field in defaults}
    parsed: dict[str, object] = {}
    for key, value in values.items():
        if not (field := known.get(option_name(key))):
            raise InputError(
                f"{origin} has no option named {key!r}.",
                f"{did_you_mean(key, known)}The options are {', '.join(known)}.",
            )
        if field in parsed:  # as `with-conda` and as `with_conda`
            raise InputError(f"{origin} gives `{option_name(field)}` twice.", "Keep one of the two.")
        where = f"{origin}: `{key}`"
        if value is None:
            continue
        if defaults[field] is False:
            if not isinstance(value, bool):
                raise InputError(f"{where} takes true or false, not {value!r}.", "Correct it.")
            parsed[field] = value
        elif defaults[field] == ():
            items = value if isinstance(value, list | tuple) else [value]
            parsed[field] = tuple(_text(item, where) for item in items)
        else:
            parsed[field] = _text(value, where)
    return kind(**parsed)


def _text(value: object, where: str) -> str:
    # A float is refused because 3.10 would become 3.1.
    if isinstance(value, bool) or not isinstance(value, str | int | date | os.PathLike):
        raise InputError(f"{where} takes text, not {redact(repr(value)):.60}.", "Write one value, in quotes.")
    if re.search(r"[\0\ud800-\udfff]", text := str(value)):
        raise InputError(
            f"{where} holds bytes that are not text: {redact(repr(text)):.60}.", "Rename or retype it."
        )
    return text


class RunSettings(Struct, frozen=True, kw_only=True, rename=option_name):
    volume: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    publish: tuple[str, ...] = ()
    network: str | None = None
    caches: bool = False
    driver_capability: tuple[str, ...] = ()
    infiniband: bool = False
    ulimit: tuple[str, ...] = ()

    def given(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if value}

    def joined_with(self, other: "RunSettings") -> "RunSettings":
        """Return both. Lists add up with `other` last, so that it wins for one variable or mount point."""
        joined = asdict(self)
        for name, value in other.given().items():
            joined[name] = tuple(dict.fromkeys(joined[name] + value)) if isinstance(value, tuple) else value
        return RunSettings(**joined)


def parse_run_settings(values: Mapping[str, object], origin: str) -> RunSettings:
    return parse_options(RunSettings, values, origin)
