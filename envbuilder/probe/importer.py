"""Run import statements, and tell a broken import from one that may work in a real run.

The statements run one after another in a forked process, which is replaced only if it dies.
"""

from __future__ import annotations

import errno
import json
import linecache
import os
import re
import signal
import sys
import tempfile
import traceback
from dataclasses import asdict, dataclass, field
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import IO, Callable, Iterator, NoReturn, Sequence

from .child import STACK_SIGNAL
from .config import Statement
from .faults import describe_exit

_KEPT_LINES = 12
_SLOW_IMPORTS_BEFORE_GIVING_UP = 3  # on a slow disk, each new process would run out of time again


@dataclass
class ImportProblem:
    kinds: list[str]  # the exception's class and its bases, or `crash` or `slow` if the process died
    message: str
    trace: list[str] = field(default_factory=list)
    frames: list[tuple[str, str, int]] = field(default_factory=list)  # module, file, line; innermost first
    missing: str = ""  # the module that was not found
    earlier_kinds: list[str] = field(default_factory=list)  # the same for the exceptions that led to this one
    error_numbers: list[int] = field(default_factory=list)  # the errno of each OSError in that chain


class EntryPointReachedError(BaseException):
    """An import would run one of the project's scripts. `except Exception` must not catch this error."""


class EntryPointGuard:
    """A finder for `sys.meta_path` that stops the import of the given scripts."""

    def __init__(self, scripts: Sequence[Path]) -> None:
        self._scripts = {script.resolve() for script in scripts}
        self._names = {script.stem for script in scripts}

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        spec = PathFinder.find_spec(name, path) if name.rpartition(".")[2] in self._names else None
        if spec and spec.origin and Path(spec.origin).resolve() in self._scripts:
            raise EntryPointReachedError(name, spec.origin)


def run_statements(
    statements: list[Statement], optional_seconds: float, prepare: Callable[[], None]
) -> list[ImportProblem | None]:
    """Run the statements, and return each one's problem, or None if it works.

    Optional statements must come last, and each may take `optional_seconds`.
    Each new process calls `prepare` first.
    """
    results: list[ImportProblem | None] = []
    slow = 0
    while len(results) < len(statements):
        first = len(results)
        status = _run_in_fork(statements[first:], optional_seconds, prepare, results)
        if len(results) == len(statements):
            break
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
            results.append(ImportProblem(["slow"], f"it was stopped after {optional_seconds:g} s"))
            slow += 1
            if slow == _SLOW_IMPORTS_BEFORE_GIVING_UP:
                untried = ImportProblem(["slow"], "it was not tried, because earlier imports were too slow")
                results += [untried] * (len(statements) - len(results))
        elif len(results) == first:  # otherwise an earlier import may be to blame, so try it again
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
            results.append(ImportProblem(["crash"], f"Python {describe_exit(code)}"))
    return results


def _run_in_fork(
    statements: list[Statement],
    seconds: float,
    prepare: Callable[[], None],
    results: list[ImportProblem | None],
) -> int:
    """Append a result for each statement that the process survives, and return its wait status."""
    # Use a file and not a pipe, because an import may start a process that keeps a pipe open.
    with tempfile.TemporaryFile("w+") as answers:
        pid = os.fork()
        if pid == 0:
            _import_all(statements, seconds, prepare, answers)
        status = _wait_for(pid)
        answers.seek(0)
        results += [fields and ImportProblem(**fields) for fields in map(json.loads, answers)]
    return status


def _wait_for(pid: int) -> int:
    """Wait for a process and return its wait status. Forward the watchdog's request for a traceback."""
    wanted = {signal.SIGCHLD, STACK_SIGNAL}
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    try:
        while True:
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                return status
            if signal.sigwait(wanted) == STACK_SIGNAL:
                os.kill(pid, STACK_SIGNAL)
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, wanted)


def _import_all(
    statements: list[Statement], seconds: float, prepare: Callable[[], None], answers: IO[str]
) -> NoReturn:
    me, status = os.getpid(), 1
    try:
        prepare()
        broken: dict[str, ImportProblem] = {}  # by top-level module, so that it is not tried again
        for statement in statements:
            print(f"{statement.where}: {statement.text}", file=sys.__stdout__, flush=True)
            top = statement.module.partition(".")[0]
            signal.setitimer(signal.ITIMER_REAL, 0 if statement.main else seconds)
            problem = broken.get(top) or _attempt(statement)
            if os.getpid() != me:  # a module has forked
                break
            if problem and top not in sys.modules and not statement.own:
                broken[top] = problem
            print(json.dumps(problem and asdict(problem)), file=answers, flush=True)
        status = 0
    finally:
        os._exit(status)


def _attempt(statement: Statement) -> ImportProblem | None:
    sys.argv[:] = [statement.where.rpartition(":")[0]]
    sys.path[:0] = statement.folders
    _unload_same_named_module(statement)
    try:
        exec(statement.text, {"__name__": "envbuilder_check"})
        if statement.attribute:
            _look_up(f"{statement.module}.{statement.attribute}")
    except EntryPointReachedError as error:
        name, file = error.args
        if statement.own and f"{statement.module}.".startswith(f"{name}."):
            return _absent_name(statement.module[len(name) + 1 :], file)  # its imports are checked separately
        return _problem_from(error)
    except BaseException as error:  # a module may call sys.exit
        return _problem_from(error)
    finally:
        for folder in statement.folders:  # only the copy from above, as the project's folder is there anyway
            if folder in sys.path:
                sys.path.remove(folder)
    return None


def _absent_name(name: str, script: str) -> ImportProblem | None:
    """Return a problem if the script's text shows that it cannot define the name. Do not run the script."""
    text = Path(script).read_text(encoding="utf-8", errors="replace")
    if not name.isidentifier() or re.search(rf"\b({name}|globals|__getattr__)\b|import\s*\*", text):
        return None
    return ImportProblem(["ImportError"], f"ImportError: cannot import name {name!r} from {script}")


def _unload_same_named_module(statement: Statement) -> None:
    """Unload a module such as `utils` that came from another script's folder."""
    top = statement.module.partition(".")[0]
    loaded = getattr(sys.modules.get(top), "__file__", None)
    for folder in statement.folders if loaded else ():
        files = [Path(folder, f"{top}.py"), Path(folder, top, "__init__.py")]
        if any(map(Path.is_file, files)) and Path(str(loaded)) not in files:
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]


def _look_up(dotted: str) -> None:
    """Look up a dotted name. Stop at an object that is not a module, since a program may change it later."""
    top, *names = dotted.split(".")
    value = import_module(top)
    for name in names:
        if not isinstance(value, ModuleType):
            return
        try:
            value = getattr(value, name)
        except AttributeError as error:
            try:  # another file may import it
                value = import_module(f"{value.__name__}.{name}")
            except ImportError:
                raise error from None


def _problem_from(error: BaseException) -> ImportProblem:
    history = list(_history(error))
    # A program that finds a package missing often exits with advice of its own.
    origin = history[-1] if isinstance(error, SystemExit) else error
    frames = [
        (str(frame.f_globals.get("__name__")), frame.f_code.co_filename, line)
        for cause in _chain(error)
        for frame, line in traceback.walk_tb(cause.__traceback__)
    ]
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    lines = [line[:300] for line in text.splitlines() if line.strip(" ^~")]
    after_ours = max(number for number, line in enumerate(["<string>", *lines]) if _is_probe_frame(line))
    return ImportProblem(
        kinds=[kind.__name__ for kind in type(error).__mro__],
        message=f"{type(error).__name__}: {' '.join(str(error).split())[:500]}",
        trace=lines[after_ours:][-_KEPT_LINES:],
        frames=frames[::-1],
        missing=(origin.name or "") if isinstance(origin, ModuleNotFoundError) else "",
        earlier_kinds=[kind.__name__ for one in history[1:] for kind in type(one).__mro__],
        error_numbers=[one.errno for one in history if isinstance(one, OSError) and type(one.errno) is int],
    )


def _is_probe_frame(line: str) -> bool:
    return "<string>" in line or __file__ in line


def _chain(error: BaseException) -> Iterator[BaseException]:
    """Yield an error, and the one that a lazy importer wrapped in it."""
    yield error
    if error.__cause__:
        yield error.__cause__


def _history(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error, and then each earlier error in its chain of causes."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


# Each of these means that the code does not fit this Python or these packages.
_INCOMPATIBLE = {"ImportError", "SyntaxError", "NameError"}
_WRONG_USES = {"AttributeError", "TypeError"}
_NO_NETWORK = {errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL, errno.ECONNREFUSED}

# The names with which code reads something that a real run has and this test lacks.
_INPUT_NAMES = {
    "arguments": {"argv", "parse_args", "parse_known_args"},
    "variable": {"environ", "getenv"},
    "file": {"exists", "isdir", "isfile", "is_dir", "is_file", "glob", "rglob", "listdir", "iterdir"},
    "gpu": {
        "cuda",
        "has_cuda",
        "use_cuda",
        "cudnn",
        "cublas",
        "nccl",
        "device_count",
        "list_physical_devices",
    },
}
_ARGUMENT_PARSERS = {"argparse", "optparse", "getopt"}
_STRING_OR_COMMENT = re.compile(r"""(["']).*?\1|#.*""")


def is_in_project(file: str, folder: str | None) -> bool:
    return bool(folder) and Path(str(folder)) in Path(file).parents and "site-packages" not in file


def why_unsettled(statement: Statement, problem: ImportProblem, folder: str | None, on_gpu: bool) -> str:
    """Return why a failed import may still work in a real run, or "" if the import is broken.

    The reason is a key of `reasons` in smoke/import_faults.yaml. It follows from the exception's type and
    from where the exception was raised. The import does not pass in either case.
    """
    kinds = {*problem.kinds, *problem.earlier_kinds}
    if EntryPointReachedError.__name__ in kinds:
        return "entry-point"
    if errno.EROFS in problem.error_numbers:
        return "write"
    if "gaierror" in kinds or _NO_NETWORK.intersection(problem.error_numbers):
        return "network"
    if not statement.own or not problem.frames or _INCOMPATIBLE & set(problem.kinds):
        return ""
    module, file, _ = problem.frames[0]
    if "SystemExit" in problem.kinds:
        return "" if _INCOMPATIBLE & kinds else "arguments" if module in _ARGUMENT_PARSERS else "exit"
    if module == "ctypes":  # a library that does not load
        return ""
    if "OSError" in kinds:
        return "file"
    names = _names_on_failing_line(problem, folder)
    # A framework may set a GPU library's module to None where there is no GPU.
    is_wrong_use = _WRONG_USES & kinds and "'NoneType' object" not in problem.message
    for reason, readers in _INPUT_NAMES.items():
        if names & readers and not (reason == "gpu" and (on_gpu or is_wrong_use)):
            return reason
    # A package that the project called may have rejected its input with an exception of its own.
    return "" if (_INCOMPATIBLE | _WRONG_USES) & kinds or is_in_project(file, folder) else "call"


def _names_on_failing_line(problem: ImportProblem, folder: str | None) -> set[str]:
    """Return the names in the project's line that failed, and for a `raise`, in its condition."""
    for _, file, number in problem.frames:
        if is_in_project(file, folder):
            before, line = (linecache.getline(file, one).strip() for one in (number - 1, number))
            lines = [before, line] if line.startswith("raise ") and before.endswith(":") else [line]
            return set(re.findall(r"\w+", _STRING_OR_COMMENT.sub("", "\n".join(lines))))
    return set()
