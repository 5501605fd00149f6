"""`clean`: list and remove envbuilder's own images and caches."""

from envbuilder.api._result import Result
from envbuilder.core.findings import Finding
from envbuilder.environment import cleanup
from envbuilder.workspace import Workspace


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
    """List envbuilder's images, store and caches and, with `yes`, remove them.

    `homes` adds the containers' home folders, with their JIT caches. `unused` selects only the packages in
    the store that no folder uses.
    """
    found, findings = cleanup.clean(Workspace(), remove=yes, homes=homes, unused=unused)
    items = tuple(Item(item.kind, item.name, item.size) for item in found)
    return CleanResult(not findings, yes, items, tuple(findings))
