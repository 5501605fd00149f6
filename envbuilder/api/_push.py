"""`push`: send an environment's image to a registry."""

from envbuilder.api._result import Result
from envbuilder.core.findings import Finding
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.push import push_environment
from envbuilder.workspace import Workspace


class PushResult(Result, frozen=True):
    ok: bool
    image: str  # NAME@DIGEST
    digest: str
    findings: tuple[Finding, ...]


def push(name: str, *, image: str | None = None, progress: Progress = SILENT) -> PushResult:
    """Push the environment's image as `name`, and record the push in envbuilder.lock.

    The exports then name the pushed image, and `build` on another machine pulls it.
    """
    digest, findings = push_environment(image, name, Workspace(progress))
    return PushResult(True, f"{name}@{digest}", digest, findings)
