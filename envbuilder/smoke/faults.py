"""Turn what the probe reports into findings.

A stage's fault code is looked up in stage_faults.yaml. The project's failed imports get findings of their
own, with the help of import_faults.yaml.
"""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.core.causes import causes
from envbuilder.core.documents import load_table
from envbuilder.core.findings import Finding
from envbuilder.diagnosis import explain_failed_command
from envbuilder.diagnosis.blame import blame
from envbuilder.diagnosis.case import changes_in
from envbuilder.diagnosis.failure import (
    PYTHON,
    Failure,
    package_of_module,
    read_failure,
    with_asserted_version,
)
from envbuilder.project.imports.table import providers_of
from envbuilder.smoke.events import FailedImport

# Returns a pin with which the failed import was seen to work, or None.
FindPin = Callable[[FailedImport], str | None]

_SHOWN_LINES, _SHOWN_IMPORTS = 20, 12


class FaultRow(Struct, frozen=True, forbid_unknown_fields=True):
    codes: tuple[str, ...]
    cause: str
    source: str = ""
    fix: str = ""
    cpu_fix: str = ""  # in place of the fix, when the run used no GPU
    meaning: str = ""
    vague: bool = False


class _Patterns(Struct, frozen=True, forbid_unknown_fields=True):
    patterns: tuple[str, ...]
    source: str


class _ImportFaults(Struct, frozen=True, forbid_unknown_fields=True):
    lacks_gpu: _Patterns
    reasons: dict[str, str]


@cache
def fault_rows() -> dict[str, FaultRow]:
    """Return the rows of stage_faults.yaml by fault code."""
    rows = load_table(Path(__file__).with_name("stage_faults.yaml"), tuple[FaultRow, ...])
    return {code: row for row in rows for code in row.codes}


def finding_for(
    code: str, summary: str, output: Sequence[str] = (), stack: Sequence[str] = (), *, on_gpu: bool = True
) -> Finding:
    """Return the finding for a stage's fault code. For a vague code, the stage's output is diagnosed."""
    table = fault_rows()
    row = table.get(code) or table.get(code.partition(":")[0]) or table["exception"]
    # Keep the end of the output, and the start of the call stack, which has the innermost call first.
    evidence = (*output[-_SHOWN_LINES:], *filter(None, stack[: 2 * _SHOWN_LINES]))
    if row.vague:
        for found in explain_failed_command("\n".join([*output, *stack, summary])):
            return Finding(found.cause, f"{summary}\n{found.message}", found.fix, evidence)
    fix = ("" if on_gpu else row.cpu_fix) or row.fix or causes()[row.cause].fix
    return Finding(row.cause, f"{summary} {row.meaning}".strip(), fix, evidence)


def warning_for(code: str, message: str) -> Finding:
    return replace(finding_for(code, message), severity="warning")


@cache
def _import_faults() -> _ImportFaults:
    return load_table(Path(__file__).with_name("import_faults.yaml"), _ImportFaults)


def lacks_gpu_pattern() -> str:
    """Return a regular expression for the errors of an import that only lacks a GPU."""
    return "|".join(_import_faults().lacks_gpu.patterns)


def failure_of_import(failed: FailedImport) -> Failure:
    """Return the shape of a failed import. The probe knows the packages better than the traceback does."""
    names = tuple(canonicalize_name(one.name) for one in failed.suspects)
    text = _traceback(failed)
    failure = read_failure(text, names) or Failure(message=failed.error, lines=(failed.error,), text=text)
    if failed.missing and failed.missing != failure.missing:  # the program exited with words of its own
        owner = package_of_module(failed.missing, names)
        failure = replace(failure, kind="module", missing=failed.missing, holder="", owner=owner)
    module = failed.statement.module
    if (
        failure.lacks_package
        and module.startswith(f"{failure.missing}.")
        and not providers_of(failure.missing)
    ):
        # Python names only the first missing part, but several packages may share that namespace.
        known = (name for name in _parents(module) if providers_of(name))
        failure = replace(failure, missing=next(known, failure.missing))
    if names and failure.owner not in ("", PYTHON, *names) and failure.kind in ("name", "module"):
        failure = failure if failure.lacks_package else replace(failure, owner=names[0])
    is_own = not failure.caller and failed.where.rpartition(":")[2].isdecimal()
    failure = replace(
        failure,
        own_line=failed.where if is_own else "",
        code=failure.code or failed.statement.text,
        packages=tuple(dict.fromkeys((*names, *failure.packages))),
    )
    return with_asserted_version(failure, names)


def _parents(module: str) -> Iterator[str]:
    """Yield `a`, `a.b` and `a.b.c` for the module `a.b.c`."""
    return accumulate(module.split("."), "{}.{}".format)


def _traceback(failed: FailedImport) -> str:
    """Return the end of the traceback. The probe keeps few lines, so a long message may lack its start."""
    exception = failed.error.partition(":")[0]
    is_whole = any(line.partition(":")[0].endswith(exception) for line in failed.trace)
    return "\n".join(failed.trace if is_whole else [*failed.trace, failed.error])


def import_findings(
    failures: Iterable[FailedImport], find_pin: FindPin | None
) -> Iterator[tuple[Finding, Failure | None]]:
    """Yield an error for each package that fails in the main code, then one warning for all other imports.

    An import that is known to be broken, or that lacks a module, comes with its failure.
    """
    groups: dict[tuple[bool, str, str], list[FailedImport]] = {}
    for failure in failures:
        subject = failure.suspects[0].name if failure.suspects else failure.missing.partition(".")[0]
        groups.setdefault(
            (failure.main, failure.unsettled if failure.main else "", subject or failure.error), []
        ).append(failure)
    for (is_main, unsettled, _), (first, *others) in sorted(groups.items(), key=lambda one: bool(one[0][1])):
        if is_main:
            if unsettled:
                failure_shape = failure_of_import(first)
                may_be_mended = first.missing or changes_in(failure_shape.text)
                yield _inconclusive_import(first), failure_shape if may_be_mended else None
            else:
                yield _failed_import(first, others, find_pin)
    if optional := [_one_line(group) for (is_main, _, _), group in groups.items() if not is_main]:
        yield (
            Finding(
                "optional-import-failed",
                "Some imports fail, but the main code can start without them.",
                "If you need one of these imports, add or pin its package with `envbuilder add` or --with.",
                tuple(optional),
                "warning",
            ),
            None,
        )


def _inconclusive_import(failure: FailedImport) -> Finding:
    """Return the finding for an import that stopped, but may still work in a real run."""
    reason = _import_faults().reasons.get(failure.unsettled, "")
    script = failure.statement.where.rpartition(":")[0] or "SCRIPT"
    fix = f"Show that the script starts: `envbuilder smoke -- python {script} ARGUMENTS`, for a short run."
    if failure.unsettled == "gpu":
        fix = "Run smoke on a machine with a GPU, without --cpu."
    elif failure.unsettled in ("write", "network", "file"):
        fix = f"Move that line into a function, or try the script with `envbuilder run -- python {script}`."
    message = f"{_location(failure)} stopped, so it is not known whether the project starts. {reason}"
    return Finding("project-unchecked", message.strip(), fix, failure.trace or (failure.error,))


def _failed_import(
    failure: FailedImport, others: list[FailedImport], find_pin: FindPin | None
) -> tuple[Finding, Failure]:
    package = f" with {failure.package.name} {failure.package.version}" if failure.package else ""
    message = f"{_location(failure)} fails{package}."
    alike = [_location(other) for other in others]
    evidence = (*(failure.trace or [failure.error]), *(f"Also {place}" for place in alike[:_SHOWN_IMPORTS]))
    if len(alike) > _SHOWN_IMPORTS:
        evidence += (f"and {len(alike) - _SHOWN_IMPORTS} more",)
    shape = failure_of_import(failure)
    if not _missing_packages(shape) and (pin := find_pin and find_pin(failure)):
        message += f" It works with {pin}, which was tried."
        return Finding("import-failed", message, _advice_to_add(pin), evidence), replace(
            shape, working_pin=pin
        )
    return Finding("import-failed", message, _advice(failure, shape), evidence), shape


def _advice(failed: FailedImport, failure: Failure) -> str:
    """Return what to do if no other release was found to work."""
    if failure.owner == PYTHON:
        lacking = "the module" if failure.kind == "module" else failure.missing
        return f"This Python's standard library lacks {lacking}. Choose the project's Python with --python."
    if packages := _missing_packages(failure):
        return _advice_to_add(packages[0])
    if failure.kind == "requirement" and failure.exception == "AssertionError":
        return _advice_to_add(failure.missing)
    if failure.lacks_package:
        return f"Add the package that provides {failure.missing} with --with."
    for found in explain_failed_command(failure.text):
        # For a mismatch of packages, the advice below also knows their versions.
        if found.cause != "package-conflict" or changes_in(failure.text):
            return f"{found.message} {found.fix}"
    suspects = " or ".join(f"{one.name} (now {one.version})" for one in failed.suspects[:2])
    if suspects:
        return f"Pin another release of {suspects} with --with, or resolve at another date with --as-of."
    if failure.own_line and not blame(failure):
        return "No package takes part in this error. Correct that line of the project."
    return "Resolve at another date with --as-of."


def _missing_packages(failure: Failure) -> tuple[str, ...]:
    """Return the packages that provide a missing module, unless only a part of a package is missing."""
    return providers_of(failure.missing) if failure.lacks_package else ()


def _advice_to_add(requirement: str) -> str:
    quoted = shlex.quote(requirement)
    return f"Run `envbuilder add {quoted}` and build again, or build with --with {quoted}."


def _location(failure: FailedImport) -> str:
    statement = failure.statement
    what = f"{statement.module}.{statement.attribute}" if statement.attribute else statement.text
    return f"{failure.where}: `{what}`"


def _one_line(group: list[FailedImport]) -> str:
    first, more = group[0], f" (and {len(group) - 1} more)" if group[1:] else ""
    packages = _missing_packages(failure_of_import(first))
    return f"{first.where}: {first.error[:160]}{f'; it is in {packages[0]}' if packages else ''}{more}"
