"""`list`: the locked packages."""

from envbuilder.api._result import Result
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import lock_path
from envbuilder.resolve.listing import ListedPackage as ListedPackage, listed_packages
from envbuilder.workspace import Workspace


class ListResult(Result, frozen=True, kw_only=True):
    ok: bool = True
    lock: str  # the file
    as_of: str | None = None
    packages: tuple[ListedPackage, ...]
    findings: tuple[Finding, ...] = ()


def list_packages() -> ListResult:
    """Return the locked packages, where each came from and what holds it back. Uses no network."""
    if not (lock := Workspace().lock):
        raise InputError(f"There is no {lock_path()}.", "Run `envbuilder lock`.")
    unexplained = Finding(
        "not-applicable",
        f"An earlier envbuilder wrote {lock_path()}, so it does not say which package needs or limits which.",
        "The next change to its packages records that.",
        severity="warning",
    )
    return ListResult(
        lock=str(lock_path()),
        as_of=lock.as_of,
        packages=tuple(listed_packages(lock)),
        findings=() if lock.reasons else (unexplained,),
    )
