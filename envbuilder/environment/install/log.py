"""Save and show the output of an install, and explain why it failed."""

import os
import re
import shlex
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from envbuilder.compat.system_files import find_system_package
from envbuilder.core.amounts import counted
from envbuilder.core.errors import EnvbuilderError, UnavailableError
from envbuilder.core.files import disk_full, is_disk_full
from envbuilder.core.paths import cache_folder
from envbuilder.core.progress import Progress, Relay
from envbuilder.core.text import redact, strip_escapes
from envbuilder.diagnosis import explain
from envbuilder.diagnosis.failure import SYSTEM_FILES, Failure, read_failure
from envbuilder.environment.render.steps import PythonStep, Step
from envbuilder.model.stack import Stack
from envbuilder.probe.compiler_errors import SHOWN_LINES, continues_error, is_compiler_error
from envbuilder.sources.download import network_error

_SHOWN_LINES = 15
_KILLED = re.compile(
    r"(code:|status) 137\b|Killed signal terminated program|successfully: cannot allocate memory"
)
_TRANSFER_FAILED = re.compile(
    r"Failed to (fetch|download)|Download error|Transfer finalized, status: [45]|Multiple errors occurred"
    r"|Hash mismatch|SHA256 .*match|computed checksum did NOT match|in the package registry",
    re.IGNORECASE,
)
_WITHOUT_GPU_CODE = re.compile(r"\S+\.whl was built without GPU code\.")  # from build_wheel.py
_TRACEBACK = re.compile(r"(?m)^(([^\n]*?)Traceback \(most recent call last\):\n(?:\2 .*\n)+.*)")
_PIP_REPORT = "error: subprocess-exited-with-error"  # starts pip's long account of a build that has failed
# A build may run test compiles that fail. If the build then succeeds, their errors are not the cause.
_BUILT = re.compile(r"Successfully built |^\W*Built \S")


class BuildError(UnavailableError):
    """An install step failed. `failure` is None if the disk, the memory or the network was at fault."""

    failure: Failure | None = None


class BuildLog(Relay):
    """A `Progress` that also keeps a log file, and reads the cause of a failure from it."""

    def __init__(self, stack: Stack, progress: Progress) -> None:
        moment = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"  # builds may start together
        self.path = cache_folder("logs") / f"{stack.framework}-{moment}.log"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(progress)
        self._step = "start"
        self._building = ""  # the package that is being built, if the installer has said so
        self._recent: deque[str] = deque(maxlen=400)
        self._first_error: list[str] = []  # the compiler's first error, with its context lines
        self._error_is_open = False
        self._pending = ""
        self._titles: dict[str, str] = {}

    def __enter__(self) -> "BuildLog":
        self._file = self.path.open("a", encoding="utf-8", errors="replace", buffering=1)
        self.outer.step(f"Logging to {self.path}")
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def step(self, title: str) -> None:
        self._file.write(f"==> {title}\n")
        self.outer.step(title)

    def expect(self, steps: Sequence[Step]) -> None:
        """Take note of all install steps, so that `begin` can number them and say how large each is."""
        for number, step in enumerate(steps, 1):
            count = (
                len(step.wheels) + len(step.builds) if isinstance(step, PythonStep) else len(step.packages)
            )
            size = f" ({counted(count, 'package')})" if count else ""
            self._titles[step.name] = f"[{number}/{len(steps)}] Installing: {step.name}{size}"

    def begin(self, step: str) -> None:
        """Start an install step, which a failure will name."""
        self._step = step
        self._start_part("")
        self.step(self._titles.get(step, f"Installing: {step}"))

    @contextmanager
    def building(self, package: str, title: str) -> Iterator[None]:
        """Attribute a failure in the `with` block to this package. A local folder has no package name."""
        self._start_part(package)
        self.step(f"Building {title}")
        yield
        self._start_part("")

    def _start_part(self, package: str) -> None:
        self._building = package
        self._recent.clear()
        self._first_error.clear()

    def feed(self, text: str, hidden: re.Pattern[str] | None = None) -> list[str]:
        """Log a piece of output of any size, and return the lines that it completed.

        A line that matches `hidden` goes only into the file. It is neither shown nor quoted by a failure.
        """
        *complete, self._pending = re.split(r"[\r\n]", self._pending + text)
        lines = [line for raw in complete if (line := redact(strip_escapes(raw)).rstrip())]
        for line in lines:
            self._file.write(f"{line}\n")
            if not (hidden and hidden.match(line)):
                self._recent.append(line)
                self._watch_for_error(line)
                self.detail(line)
        return lines

    def _watch_for_error(self, line: str) -> None:
        """Keep the compiler's first error, which thousands of lines may follow."""
        if _BUILT.search(line):
            self._first_error.clear()
        elif not self._first_error:
            self._error_is_open = is_compiler_error(line)
            self._first_error += [line] * self._error_is_open
        elif self._error_is_open and len(self._first_error) < SHOWN_LINES and continues_error(line):
            self._first_error.append(line)
        else:
            self._error_is_open = False

    def failure(self, reason: str) -> EnvbuilderError:
        """Return the error for a failed step, with the cause and the fix that its output suggests."""
        self.feed(f"\n{reason}\n")
        text, last = "\n".join(self._recent), list(self._recent)[-_SHOWN_LINES:]
        failure = None
        if is_disk_full(text):
            full = disk_full("The disk is full.").finding
            cause, fix = full.cause, f"{full.message} {full.fix}"
        elif _KILLED.search(text):
            cause, fix = (
                "out-of-memory",
                "The step was killed, probably because memory ran out. Give it more memory.",
            )
        elif built := _WITHOUT_GPU_CODE.search(text):
            cause, last = "cpu-only-build", [built[0]]
            fix = (
                "No GPU is visible during a build. Make the package's setup.py compile its CUDA files anyway."
            )
        elif self._first_error and not _TRANSFER_FAILED.search("\n".join(last)):
            whole, first = read_failure(text), read_failure("\n".join(self._first_error))
            first = first or Failure(message=self._first_error[0], text="\n".join(self._first_error))
            failure = replace(first, building=self._building or (whole and whole.building) or "")
            (cause, fix), last = _explain_compiler_error(failure), self._first_error
        elif _TRANSFER_FAILED.search(text):
            transfer = network_error("", text).finding
            cause, fix = transfer.cause, transfer.fix
            if cause == "network":
                fix += " If only the host can reach the mirror, pass --network host."
        else:
            if failure := read_failure(text):  # a set-up script's line is not the project's own
                building = self._building or failure.building or ""
                failure = replace(failure, building=building, own_line="")
            # The cause is in a set-up script's traceback, and not in what is printed around it.
            if traceback := _TRACEBACK.search(text):
                text = traceback[1]
                last = text.splitlines()[-_SHOWN_LINES:]
            elif _PIP_REPORT in text:
                last = text.partition(_PIP_REPORT)[0].rstrip().splitlines()[-_SHOWN_LINES:] or last
                if failure and failure.message.strip() == _PIP_REPORT:
                    failure = replace(failure, message=last[-1].strip())
            cause, fix = _explain_other_error(text)
        error = BuildError(
            f"The build failed in the step `{self._step}`.",
            f"{fix}\nThe whole log is {self.path}",
            cause=cause,
            evidence=last,
        )
        error.failure = failure
        return error


def _explain_other_error(text: str) -> tuple[str, str]:
    for found in explain(text)[:1]:
        if found.cause not in ("package-conflict", "package-missing"):
            return found.cause, f"{found.message} {found.fix}"
        # The finding's own fix is a command for pip, which cannot change a locked build.
        return (
            "build-failed",
            f"{found.message} Pin a release that has a wheel, set another date with --as-of, "
            "or take the package from conda-forge with --with-conda.",
        )
    return "build-failed", "Correct the error that the output shows, and build again."


def _explain_compiler_error(failure: Failure) -> tuple[str, str]:
    """Return the cause and the fix for one compiler error."""
    if failure.kind in SYSTEM_FILES:
        row = find_system_package(failure.kind, failure.missing)
        add = (
            f"Pass --with-conda {shlex.quote(row.conda)}"
            if row
            else "Add the conda-forge package that has it with --with-conda"
        )
        otherwise = ", or fetch the git submodules" * (failure.kind == "header")
        return (
            "library-missing",
            f"The build did not find the {failure.kind} {failure.missing}. {add}{otherwise}.",
        )
    if findings := explain(failure.text):
        found = findings[0]
        choose = "Choose another compiler with --gcc, or another CUDA with --cuda."
        return (
            found.cause,
            f"{found.message} {choose if found.cause == 'compiler-unsupported' else found.fix}",
        )
    return "build-failed", (
        "The output shows the compiler's first error. "
        "Old code may need an older framework (--as-of) or compiler (--gcc)."
    )
