"""The options that say how a lock is obtained, as opposed to what it has."""

import re
from dataclasses import dataclass

from envbuilder.compat.versions import Version
from envbuilder.core.errors import (
    InputError,
    at_most_one,
)
from envbuilder.core.text import redact
from envbuilder.model.request import Request


@dataclass(frozen=True)
class LockMode:
    """How a lock is to be obtained."""

    locked: bool = False
    upgrade: bool = False
    base: str | None = None
    bootstrap_base: bool = False
    needs_base: bool = False  # an image is to be built from the lock
    folder_glibc: Version | None = None  # set if the lock is to be installed into a folder
    upgrade_packages: tuple[str, ...] = ()
    adding: Request | None = None  # the new entries of `add`; `remove` gives an empty request

    def __post_init__(self) -> None:
        if self.upgrade_packages:
            for name, value in (("--locked", self.locked), ("--upgrade", self.upgrade)):
                at_most_one({name: value, "--upgrade-package": True})
        for name in self.upgrade_packages:
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise InputError(
                    f"--upgrade-package takes the name of a package, not {redact(name)!r:.60}.",
                    "To ask for a version, run `envbuilder add NAME==VERSION`.",
                )
        at_most_one({"--base": self.base, "--bootstrap-base": self.bootstrap_base})

    @property
    def names_base(self) -> bool:
        return bool(self.base or self.bootstrap_base)

    @property
    def is_small_change(self) -> bool:
        """Whether only some named packages are to change."""
        return bool(self.upgrade_packages) or self.adding is not None
