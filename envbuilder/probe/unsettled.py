"""Tell an import that is broken from one that may only lack what the test withholds.

The exception's type and the place where it was raised decide. Neither answer is a pass.
"""

from __future__ import annotations

import errno
import linecache
import re
from pathlib import Path

from .config import Statement
from .importer import EntryPointReachedError, ImportProblem

# Each of these means that the code does not fit this Python or these packages.
_MISFITS = {"ImportError", "SyntaxError", "NameError"}
_WRONG_USES = {"AttributeError", "TypeError"}
_NO_NETWORK = {errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL, errno.ECONNREFUSED}

# The names through which a line of code reads what the test withholds.
_INPUT_NAMES = {
    "arguments": {"argv", "parse_args", "parse_known_args"},
    "variable": {"environ", "getenv"},
    "file": {"exists", "isdir", "isfile", "is_dir", "is_file", "glob", "rglob", "listdir", "iterdir"},
    "gpu": {"cuda", "has_cuda", "device_count", "list_physical_devices"},
}
_ARGUMENT_PARSERS = {"argparse", "optparse", "getopt"}
_STRING_OR_COMMENT = re.compile(r"""(["']).*?\1|#.*""")


def is_in_project(file: str, folder: str | None) -> bool:
    return bool(folder) and Path(str(folder)) in Path(file).parents and "site-packages" not in file


def why_unsettled(statement: Statement, problem: ImportProblem, folder: str | None, on_gpu: bool) -> str:
    """Return a key of `reasons` in smoke/import_faults.yaml, or nothing where the import is broken."""
    kinds = {*problem.kinds, *problem.earlier_kinds}
    if EntryPointReachedError.__name__ in kinds:
        return "entry-point"
    if errno.EROFS in problem.error_numbers:
        return "write"
    if "gaierror" in kinds or _NO_NETWORK.intersection(problem.error_numbers):
        return "network"
    if not statement.own or not problem.frames or _MISFITS & set(problem.kinds):
        return ""
    module, file, _ = problem.frames[0]
    if "SystemExit" in problem.kinds:
        return "" if _MISFITS & kinds else "arguments" if module in _ARGUMENT_PARSERS else "exit"
    if module == "ctypes":  # a library that does not load
        return ""
    if "OSError" in kinds:
        return "file"
    names = _names_on_failing_line(problem, folder)
    for reason, readers in _INPUT_NAMES.items():
        if names & readers and not (reason == "gpu" and (on_gpu or _WRONG_USES & kinds)):
            return reason
    # A package that the project called may have refused its input, in an exception of its own.
    return "" if (_MISFITS | _WRONG_USES) & kinds or is_in_project(file, folder) else "call"


def _names_on_failing_line(problem: ImportProblem, folder: str | None) -> set[str]:
    """Return the names in the project's line that failed, and for a `raise`, in its condition."""
    for _, file, number in problem.frames:
        if is_in_project(file, folder):
            before, line = (linecache.getline(file, one).strip() for one in (number - 1, number))
            lines = [before, line] if line.startswith("raise ") and before.endswith(":") else [line]
            return set(re.findall(r"\w+", _STRING_OR_COMMENT.sub("", "\n".join(lines))))
    return set()
