"""Dotted versions of drivers, toolkits, cuDNN, compilers and Python."""

import re
from functools import total_ordering

DOTTED = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,4}")


@total_ordering
class Version:
    """A version that compares as integers (384.111 > 384.81) and prints as it was written (440.33.01)."""

    __slots__ = ("_key", "_text", "parts")

    def __init__(self, text: str) -> None:
        if not DOTTED.fullmatch(text):
            raise ValueError(f"{text!r} is not a version such as 12.4")
        self._text = text
        self.parts = key = tuple(int(part) for part in text.split("."))
        while key and key[-1] == 0:
            key = key[:-1]
        self._key = key

    @property
    def major(self) -> int:
        return self.parts[0]

    @property
    def minor(self) -> int:
        return self.parts[1] if len(self.parts) > 1 else 0

    def cut(self, length: int) -> "Version":
        """Return the version's first parts: 12.4.131 cut to 2 is 12.4."""
        return Version(".".join(self._text.split(".")[:length]))

    def is_in(self, series: "Version") -> bool:
        """Return whether this version is in a series: 8.9.7 is in 8 and in 8.9."""
        return (*self.parts, 0, 0, 0, 0)[: len(series.parts)] == series.parts

    def is_between(self, first: "Version", last: "Version") -> bool:
        """Return whether this is in a range of series: 2.21.3 is between 2.12 and 2.21."""
        return last.reaches(self) and not self < first

    def reaches(self, floor: "Version") -> bool:
        """Return whether this version is at least `floor`. Missing parts pass: 525 reaches 525.60.13."""
        return self.parts >= floor.parts[: len(self.parts)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self._key == other._key

    def __lt__(self, other: "Version") -> bool:
        return self._key < other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Version({self._text!r})"
