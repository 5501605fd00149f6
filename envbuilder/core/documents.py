"""Parse YAML and TOML with limits on their size, and convert between plain data and msgspec structs."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from envbuilder.core.errors import InputError
from envbuilder.core.files import MAX_FILE_BYTES

T = TypeVar("T")

MAX_DEPTH = 32
MAX_VALUES = 200_000

_LIMITS = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
_TOML_KEY = r"""[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_PASTING_MISTAKES = (("^```", "Markdown's ``` fence"), ("\N{NO-BREAK SPACE}", "a no-break space"))
_TOML_MISTAKES = (
    ("^<{7} ", "a merge conflict marker"),
    (r"^[\w-]+ *= *\[?[\u2018\u201c]", "curly quotes"),
    (r"^[\w-]+ *: ", "`:` where TOML has `=`"),
    (r"^[\w-]+ *= *\[?(?!true\b|false\b)([A-Za-z./~]|\d+\.\d+\.)", "text without quotes"),
)


def parse_yaml(text: str, origin: str) -> Any:
    """Return lists, mappings and strings from YAML or JSON, within the limits on size and nesting.

    Every scalar stays a string, so Python 3.10 never becomes the float 3.1.
    """
    import yaml  # late, as it is slow to import and `detect` seldom needs it

    try:
        return _assemble(yaml.parse(text, yaml_loader()), origin)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}," if mark else origin
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        fix = _syntax_fix(text, ("^ *\t", "a tab in its indentation"), *_PASTING_MISTAKES)
        raise InputError(f"{where} is not valid YAML: {problem}.", fix) from None


def yaml_loader() -> Any:
    """Return the loader that keeps scalars as text: libyaml's, if PyYAML was built with it."""
    import yaml

    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _assemble(events: Iterable[Any], origin: str) -> Any:
    """Build the document from parser events. Unlike `yaml.load`, count an alias at its full size."""
    import yaml

    anchored: dict[str, tuple[Any, int, int, int]] = {}  # anchor: value, count of values, length, depth
    outer: list[tuple[list[Any], Any, int, int, int]] = []  # for each open node, the state when it opened
    items: list[Any] = []
    values = length = deepest = 0
    names: set[str] = set()
    for event in events:
        kind = type(event)
        if kind is not yaml.AliasEvent and getattr(event, "anchor", None):
            if event.anchor in names:
                raise _invalid("found a duplicate anchor", event)
            names.add(event.anchor)
        if kind is yaml.ScalarEvent:
            items.append(event.value)
            values, length = values + 1, length + len(event.value)
            if event.anchor:
                anchored[event.anchor] = event.value, 1, len(event.value), 0
        elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            outer.append((items, event, values, length, deepest))
            items, values, deepest = [], values + 1, len(outer)
        elif kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
            inner, (items, start, values_before, length_before, deepest_before) = items, outer.pop()
            items.append(inner if kind is yaml.SequenceEndEvent else _mapping(inner, start))
            if start.anchor:
                size = values - values_before, length - length_before, deepest - len(outer)
                anchored[start.anchor] = items[-1], *size
            deepest = max(deepest, deepest_before)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchored:
                raise _invalid("found undefined alias", event)
            value, its_values, its_length, levels = anchored[event.anchor]
            items.append(value)
            values, length = values + its_values, length + its_length
            deepest = max(deepest, len(outer) + levels)
        elif kind is yaml.DocumentStartEvent and items:
            raise _invalid("found a second document", event)
        if values > MAX_VALUES or deepest > MAX_DEPTH:
            raise _too_large(origin, f"{_LIMITS}, aliases included")
        if length > MAX_FILE_BYTES:
            raise _too_large(origin, f"{MAX_FILE_BYTES // 2**20} MiB, aliases included")
    return items[0] if items else None


def _mapping(items: list[Any], start: Any) -> dict[str, Any]:
    try:
        return dict(zip(items[::2], items[1::2], strict=True))
    except TypeError:
        raise _invalid("found a list or a mapping as a key", start) from None


def _invalid(problem: str, event: Any) -> Exception:
    from yaml import MarkedYAMLError

    return MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def parse_toml(text: str, origin: str, parse_float: Callable[[str], object] = float) -> dict[str, Any]:
    from envbuilder.core.toml import tomllib

    # tomllib's time and memory grow with the square of a dotted key's length.
    if re.search(rf"(\.[ \t]*({_TOML_KEY})[ \t]*){{{MAX_DEPTH}}}", text):
        raise _too_large(origin, _LIMITS)
    try:
        data = tomllib.loads(text, parse_float=parse_float)
    except RecursionError:
        raise _too_large(origin, _LIMITS) from None
    except ValueError as error:
        fix = _syntax_fix(text, *_PASTING_MISTAKES, *_TOML_MISTAKES)
        raise InputError(f"{origin} is not valid TOML: {error}.", fix) from None
    check_limits(data, origin)
    return data


def _syntax_fix(text: str, *mistakes: tuple[str, str]) -> str:
    """Return a fix that names the first common mistake in the text. Each mistake is a pattern and a name."""
    for pattern, name in mistakes:
        if match := re.search(pattern, text, re.MULTILINE):
            line = text.count("\n", 0, match.start()) + 1
            return f"Correct the file: line {line} has {name}."
    return "Correct the file."


def check_limits(data: object, origin: str) -> None:
    """Raise if parsed JSON or TOML has too many values or levels."""
    level, values = [data], 0
    for _ in range(MAX_DEPTH + 1):
        values += len(level)
        if values > MAX_VALUES:
            break
        nodes = [node for node in level if isinstance(node, dict | list)]
        if not nodes:
            return
        level = [
            item for node in nodes for item in ((*node, *node.values()) if isinstance(node, dict) else node)
        ]
    raise _too_large(origin, _LIMITS)


def _too_large(origin: str, limit: str) -> InputError:
    return InputError(f"{origin} has more than {limit}.", "Check that this is the right file.")


def convert(data: object, model: type[T], origin: str, fix: str) -> T:
    """Validate parsed data against a model. An error says which key of the document is wrong."""
    try:
        return msgspec.convert(data, model, strict=False, dec_hook=_parse_scalar)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin} is malformed: {error}.", fix) from None


def check_format(data: object, newest: int, origin: str) -> None:
    """Raise unless the document states a format version that this envbuilder reads."""
    found = data.get("format") if isinstance(data, dict) else None
    if not (isinstance(found, str) and found.isascii() and found.isdigit() and int(found[:9]) > 0):
        raise InputError(
            f"{origin} has no format version.", f"Check the file: it should contain `format: {newest}`."
        )
    if int(found[:9]) > newest:
        raise InputError(
            f"{origin} is in format {found}; this envbuilder reads up to {newest}.",
            f"Upgrade envbuilder to the release that wrote {origin}, or a later one.",
        )


def load_table(path: Path, model: type[T]) -> T:
    """Return one of envbuilder's own YAML tables as a validated model."""
    return convert(parse_yaml(path.read_text("utf-8"), str(path)), model, str(path), "Reinstall envbuilder.")


def to_plain(value: object) -> Any:
    """Return the value as lists, dicts and scalars, ready for JSON or YAML. Versions become strings."""
    return msgspec.to_builtins(value, enc_hook=str)


def _parse_scalar(model: Any, value: object) -> object:
    """Build a type such as `Version` from its text. The type raises ValueError for bad text."""
    if not isinstance(value, str):
        raise TypeError(f"Expected text, got `{type(value).__name__}`")
    return _from_text(model, value)


@lru_cache(maxsize=1024)  # a recipe repeats the same few versions hundreds of times
def _from_text(model: Any, text: str) -> object:
    return model(text)
