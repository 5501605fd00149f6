"""What the results of the use cases share."""

import os
from typing import Any, ClassVar, TypeVar

import msgspec

from envbuilder.core.documents import to_plain

StrPath = str | os.PathLike[str]
R = TypeVar("R", bound="Result")


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """The keys of a command's JSON, as attributes."""

    _absent_if_empty: ClassVar[tuple[str, ...]] = ()
    _not_in_json: ClassVar[tuple[str, ...]] = ()

    def as_dict(self) -> dict[str, Any]:
        """Return what the command prints with --json, less its `schema`."""
        return {
            key: value
            for key, value in to_plain(self).items()
            if key not in self._not_in_json and (value or key not in self._absent_if_empty)
        }


def plain_result(kind: type[R], fields: object) -> R:
    """Return a result made from the engine's values, with versions and paths turned into text."""
    return msgspec.convert(to_plain(fields), kind)
