"""`verify`, `clean` and `push`: look after the environments that have been built."""

from envbuilder.api._result import Result, StrPath
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment import cleanup
from envbuilder.environment.find import choose_environment
from envbuilder.environment.install.managed import is_managed
from envbuilder.environment.install.managed_repair import repair_managed
from envbuilder.environment.push import push_environment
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
    if repair and (folder := environment.local_folder) and is_managed(folder):
        found = repair_managed(environment, folder.resolve(), expected, workspace)
    else:
        found = (repair_environment if repair else verify_environment)(environment, expected, workspace)
    return VerifyResult(found.ok, found.packages, found.files, found.findings, found.repaired)


class Item(Result, frozen=True):
    kind: str
    name: str
    bytes: int | None


class CleanResult(Result, frozen=True):
    ok: bool
    removed: bool
    items: tuple[Item, ...]
    findings: tuple[Finding, ...]


def clean(*, yes: bool = False, homes: bool = False, unused: bool = False) -> CleanResult:
    """List envbuilder's images, managed environments, store and caches and, with `yes`, remove them.

    `homes` adds the containers' home folders, with their JIT caches. `unused` selects only the environments
    and images of locks that their projects have left, and the stored packages that no other folder uses.
    """
    found, findings = cleanup.clean(Workspace(), remove=yes, homes=homes, unused=unused)
    items = tuple(Item(item.kind, item.name, item.size) for item in found)
    return CleanResult(all(finding.severity != "error" for finding in findings), yes, items, tuple(findings))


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
