"""The steps of a project's instructions."""

import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name

from envbuilder.project.model import LocalFolder, Location, Selection

ALL_EXTRAS = "*"


@dataclass(frozen=True)
class Context:
    """The text around a command, which says whom the command is for."""

    headings: tuple[str, ...] = ()  # the outermost first, without the page's title
    lead: str = ""  # the sentence that introduces the code, or that contains it
    block: Location | None = None  # where the code block starts
    is_inline: bool = False  # the code is part of a sentence
    link: Location | None = None  # the README's link that leads to this page


@dataclass(frozen=True)
class Command:
    """One shell command. Variables are filled in, and a word with a `$` has an unknown part."""

    words: tuple[str, ...]
    origin: Location
    comment: str = ""  # the comments above and beside it
    branch: str = ""  # the condition that it runs under, if that condition cannot be evaluated
    variables: tuple[tuple[str, str], ...] = ()  # the exported ones


class Skip(Enum):
    """Why a step is not followed. The value completes "These commands are not followed, as they"."""

    OTHER_MACHINE = "are for another kind of machine"
    OPTIONAL = "are optional, or are for developers"
    OTHER_USE = "are outside the section on installing"
    ALTERNATIVE = "belong to another way to install, or to another environment"


@dataclass(frozen=True)
class Step:
    """What one command of the instructions does."""

    # `pip` stands for every installer of wheels. `run` starts the project's code, `image` builds the
    # Dockerfile, `mention` is a version in a sentence, and `unclear` is an install command that is not read.
    kind: Literal["pip", "conda", "apt", "build", "run", "image", "mention", "unclear", "other"]
    command: Command
    context: Context = Context()
    folder: str = "."  # where the command runs, relative to the project's folder
    packages: tuple[str, ...] = ()  # requirements and addresses; for a build, the programs that it needs
    lists: tuple[Path, ...] = ()
    folders: tuple[LocalFolder, ...] = ()
    project: Selection | None = None  # set if the command installs the project itself
    options: tuple[tuple[str, str], ...] = ()
    unread: tuple[str, ...] = ()  # arguments with a placeholder, and paths that are not in the project
    python: str = ""  # such as 3.10
    creates_environment: bool = False
    script: str = ""  # what a `run` starts: a path from the project's folder, or else a module
    setup_script: Path | None = None  # of a package that a `build` compiles in place, and does not install
    skipped: Skip | None = None

    @property
    def origin(self) -> Location:
        return self.command.origin

    @property
    def installs(self) -> bool:
        return self.kind in ("pip", "conda", "apt", "unclear")

    @property
    def installs_declared(self) -> bool:
        """Whether the step installs what the project's own files declare."""
        return bool(self.lists or self.project)

    def values(self, *names: str) -> list[str]:
        return [value for option, value in self.options if option in names]


def name_in(word: str) -> str:
    """Return the normalised name of a requirement, or the last part of an address."""
    if "/" in word and not re.match(r"[\w.-]+(\[.*\])? ?@ ?\w+[:+]", word):
        path = re.sub(r"(\.git)?/?(@[^/]*)?$", "", re.split(r"[#?\[]", word)[0])
        word = re.sub(r"-[0-9].*", "", path.rpartition("/")[2])
    return canonicalize_name(re.split(r"[^\w.-]", word.rpartition("::")[2])[0])
