"""Turn what the probe reports into findings.

A stage's fault code is looked up in stage_faults.yaml. The project's failed imports get findings of their
own, with the help of import_faults.yaml.
"""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.core.causes import causes
from envbuilder.core.documents import load_table
from envbuilder.core.findings import Finding
from envbuilder.diagnosis import explain
from envbuilder.project.imports.table import is_standard, providers_of
from envbuilder.smoke.events import FailedImport

# Returns a pin with which the failed import was seen to work, or None.
FindPin = Callable[[FailedImport], str | None]

_SHOWN_LINES, _SHOWN_IMPORTS = 20, 12


class FaultRow(Struct, frozen=True, forbid_unknown_fields=True):
    codes: tuple[str, ...]
    cause: str
    source: str = ""
    fix: str = ""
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


def finding_for(code: str, summary: str, output: Sequence[str] = (), stack: Sequence[str] = ()) -> Finding:
    """Return the finding for a stage's fault code. For a vague code, the stage's output is diagnosed."""
    table = fault_rows()
    row = table.get(code) or table.get(code.partition(":")[0]) or table["exception"]
    # Keep the end of the output, and the start of the call stack, which has the innermost call first.
    evidence = (*output[-_SHOWN_LINES:], *filter(None, stack[: 2 * _SHOWN_LINES]))
    if row.vague:
        for found in explain("\n".join([*output, *stack, summary])):
            return Finding(found.cause, f"{summary}\n{found.message}", found.fix, evidence)
    return Finding(
        row.cause, f"{summary} {row.meaning}".strip(), row.fix or causes()[row.cause].fix, evidence
    )


def warning_for(code: str, message: str) -> Finding:
    return replace(finding_for(code, message), severity="warning")


@cache
def _import_faults() -> _ImportFaults:
    return load_table(Path(__file__).with_name("import_faults.yaml"), _ImportFaults)


def lacks_gpu_pattern() -> str:
    """Return a regular expression for the errors of an import that only lacks a GPU."""
    return "|".join(_import_faults().lacks_gpu.patterns)


def import_findings(failures: Iterable[FailedImport], find_pin: FindPin | None) -> Iterator[Finding]:
    """Yield an error for each package that fails in the main code, then one warning for all other imports."""
    groups: dict[tuple[bool, str, str], list[FailedImport]] = {}
    for failure in failures:
        subject = failure.suspects[0].name if failure.suspects else failure.missing.partition(".")[0]
        groups.setdefault(
            (failure.main, failure.unsettled if failure.main else "", subject or failure.error), []
        ).append(failure)
    for (is_main, unsettled, _), (first, *others) in sorted(groups.items(), key=lambda one: bool(one[0][1])):
        if is_main:
            yield _inconclusive_import(first) if unsettled else _failed_import(first, others, find_pin)
    if optional := [_one_line(group) for (is_main, _, _), group in groups.items() if not is_main]:
        yield Finding(
            "optional-import-failed",
            "Some imports fail, but the main code can start without them.",
            "If you need one of these imports, add or pin its package with --with.",
            tuple(optional),
            "warning",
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


def _failed_import(failure: FailedImport, others: list[FailedImport], find_pin: FindPin | None) -> Finding:
    package = f" with {failure.package.name} {failure.package.version}" if failure.package else ""
    message = f"{_location(failure)} fails{package}."
    alike = [_location(other) for other in others]
    evidence = (*(failure.trace or [failure.error]), *(f"Also {place}" for place in alike[:_SHOWN_IMPORTS]))
    if len(alike) > _SHOWN_IMPORTS:
        evidence += (f"and {len(alike) - _SHOWN_IMPORTS} more",)
    if not _missing_packages(failure) and (pin := find_pin and find_pin(failure)):
        return Finding(
            "import-failed", f"{message} It works with {pin}, which was tried.", _advice_to_add(pin), evidence
        )
    return Finding("import-failed", message, _advice(failure), evidence)


def _advice(failure: FailedImport) -> str:
    """Return what to do if no other release was found to work."""
    top = failure.missing or failure.statement.module.partition(".")[0]
    if is_standard(top):
        return "This Python's standard library lacks the module. Choose the project's Python with --python."
    if packages := _missing_packages(failure):
        return _advice_to_add(packages[0])
    if failure.missing.isidentifier():
        return f"Add the package that provides {top} with --with."
    for found in explain("\n".join([*failure.trace, failure.error])):
        return found.fix
    suspects = " or ".join(f"{one.name} (now {one.version})" for one in failure.suspects[:2])
    pin = f"Pin another release of {suspects} with --with, or resolve" if suspects else "Resolve"
    return f"{pin} at another date with --as-of."


def _missing_packages(failure: FailedImport) -> tuple[str, ...]:
    """Return the packages that provide a missing module, unless only a part of a package is missing."""
    packages = providers_of(failure.missing)
    is_whole_package = failure.missing.isidentifier() or packages != providers_of(
        failure.missing.rpartition(".")[0]
    )
    return packages if is_whole_package else ()


def _advice_to_add(requirement: str) -> str:
    quoted = shlex.quote(requirement)
    return f"Run `envbuilder add {quoted}` and build again, or build with --with {quoted}."


def _location(failure: FailedImport) -> str:
    statement = failure.statement
    what = f"{statement.module}.{statement.attribute}" if statement.attribute else statement.text
    return f"{failure.where}: `{what}`"


def _one_line(group: list[FailedImport]) -> str:
    first, more = group[0], f" (and {len(group) - 1} more)" if group[1:] else ""
    packages = _missing_packages(first)
    return f"{first.where}: {first.error[:160]}{f'; it is in {packages[0]}' if packages else ''}{more}"
