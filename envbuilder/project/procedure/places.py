"""Keep track of the folder that the instructions are in, and of the repositories that they clone.

Paths are those of the reader's imagined machine, on which the project is at `PROJECT`.
"""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from envbuilder.core.errors import InputError
from envbuilder.project.procedure.model import name_in
from envbuilder.project.readers.local_packages import declared_name
from envbuilder.sources.local_tree import ask_git, walk

PROJECT = "/envbuilder/project"

_MAX_SCRIPTS = 20_000
_CLONE_OPTIONS_WITH_A_VALUE = ("-b", "--branch", "--depth", "-j", "--jobs", "-o", "-c", "--filter")


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


class Places:
    def __init__(self, root: Path) -> None:
        self.root, self.current = root, PROJECT
        self.title = ""  # of the README
        self._stack: list[str] = []
        self._previous = PROJECT
        self._created: set[str] = set()
        self._clones: dict[str, tuple[str, str]] = {}  # the address and the ref, by folder
        self._own_clones: set[str] = set()

    @cached_property
    def package(self) -> str:
        """The name of the project's package, or "" if it has none."""
        with suppress(InputError):  # the reader of that file reports the error
            return declared_name(self.root)
        return ""

    @cached_property
    def _remotes(self) -> list[str]:
        listing = ask_git(self.root, "config", "--get-regexp", r"^remote\..*\.url$") or ""
        return [name_in(line.partition(" ")[2]) for line in listing.splitlines()]

    def is_project(self, name: str) -> bool:
        """Return whether a repository or a folder with this name is the project itself."""
        own = (self.package, self.root.resolve().name, re.split(r"[:\N{EM DASH}]| - ", self.title)[0])
        return bool(name) and (
            _letters(name) in map(_letters, own) or _letters(name) in map(_letters, self._remotes)
        )

    def clone(self, words: Sequence[str], nearby_text: str) -> str:
        """Record `git clone WORDS`.

        If the clone joins the project's code and is not installed, return a command that makes it.
        """
        pairs = list(zip(["", *words], words, strict=False))
        plain = [w for before, w in pairs if w[:1] != "-" and before not in _CLONE_OPTIONS_WITH_A_VALUE]
        if not plain:
            return ""
        url = re.sub(r"^git@(github\.com):", r"https://\1/", plain[0].rstrip("/"))
        name = re.split("[/:]", url)[-1].removesuffix(".git")
        folder = self.absolute(plain[1] if plain[1:] else name)
        # A user may have renamed the folder, so a first clone is also known by the files that are used next.
        files = re.findall(r"[\w./-]{1,200}\.(?:txt|ya?ml|sh)\b", nearby_text)
        is_first = not (self._clones or self._own_clones) and self.current == PROJECT
        if self.is_project(name) or (is_first and any(map(self.file, files))):
            self._own_clones.add(folder)
            return ""
        self._clones[folder] = url, next((w for before, w in pairs if before in ("-b", "--branch")), "")
        parent = self.in_project(posixpath.dirname(folder))
        is_among_code = plain[1:] and parent and parent != self.root and any(parent.glob("*.py"))
        is_installed = re.search(r"\binstall\b|setup\.py", nearby_text.rpartition(plain[0])[2])
        if not is_among_code or is_installed or re.search(r"[${]", "".join(words)):
            return ""
        return f"test -e {shlex.quote(plain[1])} || git clone {shlex.join(words)}"

    def check_out(self, ref: str) -> None:
        if self.current in self._clones:
            self._clones[self.current] = self._clones[self.current][0], ref

    def create(self, word: str) -> None:
        self._created.add(self.absolute(word))

    def change_folder(self, program: str, word: str) -> None:
        """Follow `cd`, `pushd` or `popd`."""
        if program == "pushd":
            self._stack.append(self.current)
        if program == "popd":
            target = self._stack.pop() if self._stack else PROJECT
        else:
            target = self._previous if word == "-" else self._folder_for(word)
        self._previous, self.current = self.current, target

    def _folder_for(self, word: str) -> str:
        path = self.absolute(word)
        if self.address(path) or (path in self._created and path.startswith(f"{PROJECT}/")):
            return path
        if found := self.folder(word):
            return self.imagined(found)
        # A missing folder is the project under another name, unless it is inside one of its folders.
        parent = self.in_project(posixpath.dirname(path))
        is_missing = parent and parent != self.root and os.path.isdir(parent)  # noqa: PTH112
        is_unpacked = self._own_clones and not word.startswith(("/", "$", "~", ".."))
        return path if is_missing or (is_unpacked and not self.is_project(word.strip("./"))) else PROJECT

    def absolute(self, word: str) -> str:
        word = re.sub(r"^(~|\$\{?HOME\}?)(?=/|$)", "/home", word)
        path = posixpath.normpath(posixpath.join(self.current, word))
        clone = next((one for one in self._own_clones if f"{path}/".startswith(f"{one}/")), None)
        # The project's package often has the name of its repository, and `cd NAME` does not mean the package.
        return PROJECT + path.removeprefix(clone) if clone and clone != PROJECT else path

    def imagined(self, path: Path) -> str:
        return posixpath.normpath(f"{PROJECT}/{os.path.relpath(path, self.root)}")

    def in_project(self, path: str) -> Path | None:
        """Return the real path for an absolute one, or None if it leads out of the project."""
        if not f"{path}/".startswith(f"{PROJECT}/") or not path.isprintable():
            return None
        real = self.root / path.removeprefix(PROJECT).lstrip("/")
        return real if Path(os.path.realpath(real)).is_relative_to(self.root.resolve()) else None

    def file(self, word: str) -> Path | None:
        return next(filter(os.path.isfile, self._candidates(word)), None)

    def script(self, word: str) -> Path | None:
        """Return the Python file that a command runs.

        Instructions may name the script's folder only in prose, so the only file with that name counts too.
        """
        if (path := self.file(word)) or not self.in_project(self.current) or self.address(self.current):
            return path
        named = [file for file in self._python_files if file.endswith(f"/{word.removeprefix('./')}")]
        return self.in_project(f"{PROJECT}/{named[0]}") if len(named) == 1 else None

    @cached_property
    def _python_files(self) -> list[str]:
        return list(islice(walk(self.root, ".py"), _MAX_SCRIPTS))

    def folder(self, word: str) -> Path | None:
        return next(filter(os.path.isdir, self._candidates(word)), None)

    def _candidates(self, word: str) -> Iterator[Path]:
        """Yield what a path may mean. Instructions often omit a `cd`, or start above the project."""
        path = self.absolute(word)
        paths, parts = [path], word.split("/")
        if not self.address(path):
            paths.append(posixpath.normpath(f"{PROJECT}/{word}"))
            if word.startswith(("/", "$", "~", "{")) or (parts[1:] and self.is_project(parts[0])):
                paths += (posixpath.normpath("/".join([PROJECT, *parts[n:]])) for n in range(1, len(parts)))
        return filter(None, map(self.in_project, paths))

    def address(self, path: str) -> str:
        """Return pip's address for an absolute path in a clone of another repository, or else ""."""
        for folder, (url, ref) in reversed(self._clones.items()):
            if f"{path}/".startswith(f"{folder}/"):
                inside = path.removeprefix(folder).lstrip("/")
                return (
                    f"git+{url}" + (f"@{ref}" if ref else "") + (f"#subdirectory={inside}" if inside else "")
                )
        return ""
