"""`verify`: compare an environment with its lock, and repair a folder install."""

from envbuilder.api._result import Result, StrPath
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.find import choose_environment
from envbuilder.environment.verify import repair_environment, verify_environment
from envbuilder.model.lockfile import read_lock
from envbuilder.workspace import Workspace


class VerifyResult(Result, frozen=True):
    ok: bool
    packages: int
    files: int
    findings: tuple[Finding, ...]
    repaired: tuple[Finding, ...] = ()  # what `repair` found, before it installed the lock again


def verify(
    image: StrPath | None = None,
    *,
    lock: StrPath | None = None,
    repair: bool = False,
    progress: Progress = SILENT,
) -> VerifyResult:
    """Compare an image or a folder install, file by file, with its own lock or with the file `lock`.

    With `repair`, a folder that differs is installed again from the store, and then compared once more.
    Warnings among the findings name the user's files and packages that the repair has set aside.
    """
    workspace = Workspace(progress)
    environment = choose_environment(image, workspace, allow_moved=True)
    expected = read_lock(user_path(lock)) if lock else environment.lock
    found = (repair_environment if repair else verify_environment)(environment, expected, workspace)
    return VerifyResult(found.ok, found.packages, found.files, found.findings, found.repaired)
