"""`diagnose`: explain a failing run from its log."""

from typing import Any

from msgspec.structs import replace

from envbuilder.api._result import Result, StrPath, plain_result
from envbuilder.core.errors import InputError
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.core.system import check_runs_here
from envbuilder.diagnosis.advice import next_step
from envbuilder.diagnosis.case import RatedFinding
from envbuilder.diagnosis.checkup import check_this_machine
from envbuilder.diagnosis.reading import excerpt_of_file
from envbuilder.diagnosis.scoring import diagnose as diagnose_excerpt
from envbuilder.diagnosis.summary import as_markdown, fact_table, headline, redactor_for
from envbuilder.workspace import Workspace


class DiagnoseResult(Result, frozen=True):
    _not_in_json = ("rows", "advice", "markdown", "headline")

    ok: bool  # no fault was found, and no failure is left unexplained
    host: dict[str, Any] | None
    framework: str | None
    version: str | None
    cuda: str | None
    toolkit: str | None
    cudnn: str | None
    gcc: str | None
    findings: tuple[RatedFinding, ...]  # likeliest first
    unexplained: tuple[str, ...]  # the lines of a failure whose cause is not known
    notes: tuple[str, ...]
    command: str | None  # the command that builds an environment without the fault
    rows: tuple[tuple[str, ...], ...]  # the facts, as a table
    advice: tuple[str, ...]  # the notes without the command
    markdown: str | None
    headline: str | None  # what to say where there is no finding


def diagnose(
    log: StrPath | None = None,
    *,
    here: bool = False,
    markdown: bool = False,
    search: bool = False,
    progress: Progress = SILENT,
) -> DiagnoseResult:
    """Say what is wrong in a log or a bug report.

    `here` adds this machine's driver, GPUs and Python packages, and needs no log. `markdown` adds a summary
    without names or tokens. `search` looks on your indexes for the releases that have a missing name.
    """
    if log is None and not here:
        raise InputError("There is nothing to diagnose.", "Name a log, or pass --here to check this machine.")
    if log is None and search:
        raise InputError("--search needs a log.", "Name the log that shows the missing name.")
    if here:
        check_runs_here("diagnose --here")  # it reads only Linux's libraries
    excerpt = "" if log is None else excerpt_of_file(user_path(log))
    checkup = check_this_machine(gpu_required=log is None) if here else None
    if search:
        from envbuilder.diagnosis.search import IndexSearch  # it imports requests

        workspace = Workspace(progress)
        index_search = IndexSearch(workspace.sources, workspace.lock, progress)
        diagnosis = diagnose_excerpt(excerpt, checkup, index_search)
        diagnosis = replace(diagnosis, notes=(*diagnosis.notes, *index_search.notes))
    else:
        diagnosis = diagnose_excerpt(excerpt, checkup)
    facts, step = diagnosis.facts, next_step(diagnosis, here=here, searched=search)
    toolkit = facts.toolkit or facts.stated_cuda
    fields = {
        "ok": not (diagnosis.findings or diagnosis.unexplained),
        "host": facts.host,
        "framework": facts.framework and facts.framework.name,
        "version": facts.version,
        "cuda": facts.runtime and facts.runtime.version,
        "toolkit": toolkit and toolkit.version,
        "cudnn": facts.cudnn or facts.cudnn_installed,
        "gcc": facts.gcc,
        "findings": diagnosis.findings,
        "unexplained": diagnosis.unexplained,
        "headline": headline(diagnosis),
        "notes": [*diagnosis.notes, *([f"{step.message} {step.command or ''}".strip()] if step else [])],
        "command": step and step.command,
        "rows": fact_table(facts),
        "advice": [*diagnosis.notes, *([step.message] if step else [])],
        "markdown": as_markdown(diagnosis, step, redactor_for(excerpt)) if markdown else None,
    }
    return plain_result(DiagnoseResult, fields)
