"""`clean`: list and remove envbuilder's own images and caches."""

from envbuilder.api._result import Result
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.engine.client import connect, engine_errors
from envbuilder.environment import cleanup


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

    `homes` adds the JIT caches. `unused` leaves only the packages in the store that no folder uses.
    """
    if unused and homes:
        raise InputError("--unused is about the store alone.", "Drop --homes, or --unused.")
    found, findings = list(cleanup.stored(unused_only=unused)), []
    with engine_errors():
        try:
            if not unused:
                found += cleanup.caches()
                client = connect()
                found += [*cleanup.images(client), *cleanup.build_cache(client)]
                found += cleanup.homes(client) if homes else ()
        except UnavailableError as error:
            if error.finding.cause != "engine-missing":
                findings.append(error.finding)
        for item in found if yes else ():
            try:
                item.remove()
            except UnavailableError as error:
                findings.append(error.finding)
    items = tuple(Item(item.kind, item.name, item.size) for item in found)
    return CleanResult(not findings, yes, items, tuple(dict.fromkeys(findings)))
