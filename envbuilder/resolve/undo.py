"""Undo a deleted repair. A lock keeps every version that still fits, and so would keep the repair's too."""

from msgspec.structs import replace

from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.model.request import Repair, Request
from envbuilder.planning.constraints import package_name


def _deleted(lock: Lock, request: Request) -> list[Repair]:
    present = {replace(repair, because=None) for repair in request.repair}
    earlier = lock.request.repair if lock.request else ()
    return [repair for repair in earlier if replace(repair, because=None) not in present]


def undoes_stack(lock: Lock, request: Request) -> bool:
    """Return whether a repair that chose the lock's Python or framework has been deleted."""
    return any(
        repair.python or any(package_name(text) == lock.framework_package for text in repair.with_)
        for repair in _deleted(lock, request)
    )


def versions_to_keep(lock: Lock, request: Request) -> Lock:
    """Return the lock without the packages whose versions a deleted repair may have chosen."""
    if not (deleted := _deleted(lock, request)):
        return lock
    named = {package_name(text) for one in deleted for text in (*one.with_, *one.with_conda, *one.build_with)}
    # A repair also moves the packages around its own. A date says what all of those were before.
    is_dated = bool(lock.as_of) and any(one.with_ or one.python for one in deleted)

    def staying(packages: tuple[PythonPackage, ...]) -> tuple[PythonPackage, ...]:
        return tuple(p for p in packages if p.name in lock.undated or not (is_dated or p.name in named))

    python, project = (
        replace(one, packages=staying(one.packages), build_requirements=staying(one.build_requirements))
        for one in (lock.python, lock.project)
    )
    return replace(
        lock,
        conda=tuple(package for package in lock.conda if package_name(package.name) not in named),
        python=python,
        project=project,
        local=replace(lock.local, build_requirements=staying(lock.local.build_requirements)),
    )
