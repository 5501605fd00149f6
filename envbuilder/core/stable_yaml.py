"""Write YAML whose bytes depend only on the data, and not on the version of any library."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

_PLAIN = re.compile(r"[\w./][\w./+~=!-]*", re.ASCII)
# What other YAML readers would take for a number, a date or a boolean.
_NOT_TEXT = re.compile(
    r"[0-9_]*\.?[0-9_]*(e[-+]?[0-9]+)?|0[xob]\w+|[0-9]{4}-[0-9-]+|\.inf|\.nan|true|false|null|yes|no|on|off|y|n",
    re.IGNORECASE,
)
_CONTROL = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_ESCAPED = re.compile(rf'[{_CONTROL}\t\n"\\]')
_LITERAL = re.compile(rf"(?=\S)[^{_CONTROL}]*\S\n")


_fields = cache(fields)  # it evaluates the annotations on every call, which is slow for hundreds of packages


def without_defaults(value: object) -> Any:
    """Return lists, dicts and scalars, without the fields that equal their defaults.

    msgspec's `omit_defaults` compares by identity, so its result for an empty tuple depends on the Python.
    """
    if isinstance(value, Struct):
        return {
            field.encode_name: without_defaults(item)
            for field in _fields(type(value))
            if (item := getattr(value, field.name)) != field.default
            and not (callable(field.default_factory) and item == field.default_factory())
        }
    if isinstance(value, Mapping):
        return {key: without_defaults(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [without_defaults(item) for item in value]
    return value if value is None or isinstance(value, int) else str(value)


def format_yaml(data: Mapping[str, Any]) -> str:
    """Return YAML that gives readable diffs: each mapping in a list on one line, and scripts as blocks."""
    return "".join(f"{line}\n" for line in _block(data, ""))


def _block(data: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in data.items():
        head = f"{indent}{_flow(key)}:"
        if isinstance(value, dict) and value:
            yield head
            yield from _block(value, f"{indent}  ")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield head
            yield from (f"{indent}- {_flow(item)}" for item in value)
        elif isinstance(value, str) and _LITERAL.fullmatch(value):
            yield f"{head} |"
            yield from (line and f"{indent}  {line}" for line in value[:-1].split("\n"))
        else:
            yield f"{head} {_flow(value)}"


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    if _ESCAPED.search(value):
        return '"' + _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", value) + '"'
    if _PLAIN.fullmatch(value) and not _NOT_TEXT.fullmatch(value):
        return value
    return "'" + value.replace("'", "''") + "'"
