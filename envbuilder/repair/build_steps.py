"""The build steps of the project's instructions: the user's consent, and whether they have to run again."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder, project_root
from envbuilder.environment.start.consent import ConsentRecord
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model.lock import Lock, lock_digest
from envbuilder.project.model import BuildStep

# What a compiler reads and writes. A program that it has linked has no suffix, and is executable.
_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".f", ".f90", ".rs"),
    *(".so", ".a", ".o", ".sh", ".cmake", "setup.py", "setup.cfg", "Makefile", "makefile", "CMakeLists.txt"),
)


class BuildSteps:
    """The commands that compile something in `root`, the folder of the project's code."""

    def __init__(self, steps: Sequence[BuildStep], root: Path, options: StartOptions) -> None:
        self.steps, self._root, self._options = steps, root, options
        self._stamp = cache_folder("built") / f"{sha256(bytes(project_root())).hexdigest()}.steps"

    @cached_property
    def are_allowed(self) -> bool:
        """Whether the user has agreed, now or earlier, to run every step."""
        record = ConsentRecord(project_root(), "-build")
        actions = [f"run {title(step)}" for step in self.steps]
        if self._options.trust or not (new := record.not_yet_agreed(actions)):
            return True
        if not (self._options.ask and self._options.ask(new)):
            return False
        record.save(actions)
        return True

    def refusal(self) -> Finding:
        return Finding(
            "consent-needed",
            "The build steps of the project's instructions were not run, since you have not agreed to them.",
            "Agree when `envbuilder up` asks in a terminal, or pass --trust.",
            tuple(f"{step.origin.where}: {title(step)}" for step in self.steps),
            "warning",
        )

    def command(self, step: BuildStep) -> list[str]:
        """Return the command that runs a step from the current folder."""
        folder = shlex.quote(os.path.join(os.curdir, os.path.relpath(self._root / step.folder)))  # noqa: PTH118
        return ["bash", "-c", f"mkdir -p {folder} && cd {folder} || exit\n{_exports(step)}{step.command}"]

    def are_done(self, lock: Lock) -> bool:
        """Return whether the steps have run with this lock, and their files have not changed since."""
        try:
            return self._stamp.read_text() == self._fingerprint(lock)
        except OSError:
            return False

    def record(self, lock: Lock | None) -> None:
        """Record that the steps have run with this lock, or with None that they are unfinished."""
        with suppress(UnavailableError):  # with a read-only cache, the steps run every time
            write_atomically(self._stamp, self._fingerprint(lock) if lock else "")

    def _fingerprint(self, lock: Lock) -> str:
        steps = [(step.folder, step.command, step.variables) for step in self.steps]
        return sha256(ascii([lock_digest(lock), steps, sorted(self._files())]).encode()).hexdigest()

    def _files(self) -> Iterator[tuple[str, int, int]]:
        # The whole project counts, because a step in `build` compiles the source code of other folders.
        for folder, inner, names in os.walk(self._root):
            inner[:] = [name for name in inner if not name.startswith(".")]
            for path in (Path(folder, name) for name in names if name.endswith(_SUFFIXES) or "." not in name):
                with suppress(OSError):  # a broken link
                    found = path.stat()
                    if path.name.endswith(_SUFFIXES) or found.st_mode & 0o100:
                        yield str(path.relative_to(self._root)), found.st_size, found.st_mtime_ns


def title(step: BuildStep) -> str:
    """Return a step with its variables and its folder. Records of consent store this text."""
    return f"`{_exports(step)}{step.command}`" + ("" if step.folder == "." else f" in {step.folder}")


def _exports(step: BuildStep) -> str:
    # The environment has its own CUDA and compilers, and the paths of the authors' machine would hide them.
    own = ("PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CC", "CXX")
    kept = ((name, value) for name, value in step.variables if name not in own and "$" not in value)
    return "".join(f"export {shlex.quote(f'{name}={value}')}; " for name, value in kept)
