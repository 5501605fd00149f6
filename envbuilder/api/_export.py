"""`export`: write an environment in the format of another tool."""

from collections.abc import Sequence

from envbuilder.api._result import Result, StrPath
from envbuilder.core.findings import Finding
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.start.consent import Ask
from envbuilder.exporting.export import export_environment
from envbuilder.workspace import Workspace


class ExportResult(Result, frozen=True):
    ok: bool
    format: str
    files: tuple[str, ...]
    next: tuple[str, ...]  # the commands that use the files
    findings: tuple[Finding, ...] = ()


def export(
    format: str,
    command: Sequence[str] = (),
    *,
    out: StrPath | None = None,
    image: str | None = None,
    prefix: StrPath | None = None,
    pushed_as: str | None = None,
    gpus: int | None = None,
    cpu: bool = False,
    runtime_class: str | None = None,
    driver_capability: Sequence[str] = (),
    infiniband: bool = False,
    ulimit: Sequence[str] = (),
    rdma_resource: str | None = None,
    thorough: bool = False,
    nodes: int | None = None,
    claim: Sequence[str] = (),
    without: Sequence[str] = (),
    trust: bool = False,
    ask: Ask | None = None,
    progress: Progress = SILENT,
) -> ExportResult:
    """Write the environment for another tool, asking for GPUs in that tool's own way.

    A format that starts commands takes `[run]` from envbuilder.toml, with consent as for `run`. It
    refuses the settings that it cannot hold, unless `without` names them.
    """
    keywords = dict(locals())
    name, workspace = keywords.pop("format").lower(), Workspace(keywords.pop("progress"))
    paths, made = export_environment(name, keywords, workspace)
    return ExportResult(True, name, tuple(map(str, paths)), tuple(made.next_steps), made.findings)
