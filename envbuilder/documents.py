"""YAML in, validated frozen values out, and back."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from envbuilder.errors import InputError

T = TypeVar("T")

MAX_DEPTH = 32
MAX_VALUES = 200_000


def parse_yaml(text: str, origin: str) -> Any:
    """Lists, mappings and strings from YAML or JSON, within the limits on size and nesting.

    Every scalar stays a string, so Python 3.10 never becomes the float 3.1.
    """
    import yaml  # late, as it is slow to import and `detect` seldom needs it

    try:
        return _assemble(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), origin)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}," if mark else origin
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{where} is not valid YAML: {problem}.", "Correct the file.") from None


def _assemble(events: Iterable[Any], origin: str) -> Any:
    """In place of `yaml.load`, which has no limits: an alias counts here as all that it stands for."""
    import yaml

    anchored: dict[str, tuple[Any, int, int]] = {}  # anchor: its value, count of values, and levels
    outer: list[tuple[list[Any], Any, int, int]] = []  # items, opening event, `values` and `deepest`
    items: list[Any] = []
    values = deepest = 0
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            items.append(event.value)
            values += 1
            if event.anchor:
                anchored[event.anchor] = event.value, 1, 0
        elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            outer.append((items, event, values, deepest))
            items, values, deepest = [], values + 1, len(outer)
        elif kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
            inner, (items, start, values_before, deepest_before) = items, outer.pop()
            items.append(inner if kind is yaml.SequenceEndEvent else _mapping(inner, start))
            if start.anchor:
                anchored[start.anchor] = items[-1], values - values_before, deepest - len(outer)
            deepest = max(deepest, deepest_before)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchored:
                raise _invalid("found undefined alias", event)
            value, size, levels = anchored[event.anchor]
            items.append(value)
            values, deepest = values + size, max(deepest, len(outer) + levels)
        elif kind is yaml.DocumentStartEvent and items:
            raise _invalid("found a second document", event)
        if values > MAX_VALUES or deepest > MAX_DEPTH:
            raise InputError(
                f"{origin} holds more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, aliases included.",
                "Check that this is the right file.",
            )
    return items[0] if items else None


def _mapping(items: list[Any], start: Any) -> dict[str, Any]:
    try:
        return dict(zip(items[::2], items[1::2], strict=True))
    except TypeError:
        raise _invalid("found a list or a mapping as a key", start) from None


def _invalid(problem: str, event: Any) -> Exception:
    from yaml import MarkedYAMLError

    return MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def convert(data: object, model: type[T], origin: str, fix: str) -> T:
    """Validate parsed data against a model. An error names the place in the document."""
    try:
        return msgspec.convert(data, model, strict=False, dec_hook=_parse_scalar)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin} is malformed: {error}.", fix) from None


def check_format(data: object, newest: int, origin: str) -> None:
    """Stored files say which format they are in, so that a newer one is not misread."""
    found = data.get("format") if isinstance(data, dict) else None
    if not (isinstance(found, str) and found.isascii() and found.isdigit() and int(found[:9]) > 0):
        raise InputError(
            f"{origin} has no format version.", f"Check the file: it should hold `format: {newest}`."
        )
    if int(found[:9]) > newest:
        raise InputError(
            f"{origin} is in format {found}; this envbuilder reads up to {newest}.", "Upgrade envbuilder."
        )


def load_table(path: Path, model: type[T]) -> T:
    """One of envbuilder's own tables."""
    return convert(parse_yaml(path.read_text("utf-8"), str(path)), model, str(path), "Reinstall envbuilder.")


def to_plain(value: object) -> Any:
    """Lists, dicts and scalars, ready for JSON or YAML. Versions become strings."""
    return msgspec.to_builtins(value, enc_hook=str)


def _parse_scalar(model: Any, value: object) -> object:
    """Types such as `Version` read themselves from text, and raise ValueError."""
    if not isinstance(value, str):
        raise TypeError(f"Expected text, got `{type(value).__name__}`")
    return _from_text(model, value)


@lru_cache(maxsize=1024)  # a recipe spells the same few versions hundreds of times
def _from_text(model: Any, text: str) -> object:
    return model(text)
