"""The base class of the API's results."""

import os
from typing import Any, ClassVar, TypeVar

import msgspec

from envbuilder.core.documents import to_plain

StrPath = str | os.PathLike[str]
R = TypeVar("R", bound="Result")


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """A command's result. Its attributes are the keys of the command's JSON."""

    _absent_if_empty: ClassVar[tuple[str, ...]] = ()
    _not_in_json: ClassVar[tuple[str, ...]] = ()

    def as_dict(self) -> dict[str, Any]:
        """Return what the command prints with --json, without the key `schema`."""
        return {
            key: value
            for key, value in to_plain(self).items()
            if key not in self._not_in_json and (value or key not in self._absent_if_empty)
        }


def plain_result(kind: type[R], fields: object) -> R:
    """Convert internal values to a result. Versions and paths become strings."""
    return msgspec.convert(to_plain(fields), kind)
