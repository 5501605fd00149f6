"""Keep the parsed files of a large project between commands, each under the hash of its source code."""

import os
import sys
import time
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import msgspec

from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.files import write_atomically
from envbuilder.core.paths import cache_folder
from envbuilder.project.imports import syntax
from envbuilder.project.imports.syntax import ParsedFile, parse_file

WORTH_SAVING_SECONDS = 0.2


class ParseCache:
    """One file of the cache for each project. A damaged or unwritable cache only costs time."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._used: set[bytes] = set()
        self._unsaved_seconds = 0.0

    @cached_property
    def _path(self) -> Path:
        # The result also depends on this Python's grammar and on our own reader.
        key = os.fsencode(self._root.resolve()) + sys.version.encode() + Path(syntax.__file__).read_bytes()
        return cache_folder("imports") / sha256(key).hexdigest()[:32]

    @cached_property
    def _entries(self) -> dict[bytes, msgspec.Raw]:
        with suppress(OSError, EnvbuilderError, msgspec.DecodeError):
            return msgspec.msgpack.decode(self._path.read_bytes(), type=dict[bytes, msgspec.Raw])
        return {}

    def parse(self, source: bytes) -> ParsedFile:
        self._used.add(key := sha256(source).digest())
        if key in self._entries:
            with suppress(ValueError, msgspec.DecodeError):
                return msgspec.msgpack.decode(self._entries[key], type=ParsedFile)
        started = time.process_time()
        parsed = parse_file(source)
        with suppress(UnicodeError):  # a string in the code may have a lone surrogate
            self._entries[key] = msgspec.Raw(msgspec.msgpack.encode(parsed))
        self._unsaved_seconds += time.process_time() - started
        return parsed

    def save(self, file_count: int) -> None:
        """Write the cache if that saves time. Old versions go once they outnumber the project's files."""
        if self._unsaved_seconds < WORTH_SAVING_SECONDS:
            return
        self._unsaved_seconds, is_bloated = 0.0, len(self._entries) > 2 * file_count
        kept = {key: value for key, value in self._entries.items() if key in self._used or not is_bloated}
        with suppress(EnvbuilderError):
            write_atomically(self._path, msgspec.msgpack.encode(kept))
