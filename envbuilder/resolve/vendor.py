"""Which packages of a build come from its vendor's index."""

from collections.abc import Callable, Iterable

from envbuilder.compat.history import history, toolchain_packages
from envbuilder.core.errors import UnavailableError, UnsolvableError
from envbuilder.model.lock import PythonPackage
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import package_name
from envbuilder.resolve.uv import missing_packages
from envbuilder.resolve.wheels import Vendored
from envbuilder.sources.download import Downloader
from envbuilder.sources.index import list_files
from envbuilder.sources.sources import Sources, vendor_index

Packages = tuple[PythonPackage, ...]


def resolve_build(
    build: Build, sources: Sources, resolve: Callable[[Vendored | None], Packages]
) -> tuple[Packages, Vendored | None]:
    """Return the build's packages, and which of them come from a vendor.

    Those are the framework, its companions, its kernel compiler, and anything of the build's that the user's
    indexes lack. A vendor's copies of other packages are years old.
    """
    if not (address := build.spec.index):
        return resolve(None), None
    downloader, index, recipe = Downloader(sources), vendor_index(address), build.recipe
    refusals: list[UnavailableError] = []

    def listed(names: Iterable[str]) -> set[str]:
        found = set()
        for name in names:
            try:
                if list_files(downloader, index, name, missing_ok=True):
                    found.add(name)
            except UnavailableError as error:
                if error.finding.cause != "source-forbidden":
                    raise
                refusals.append(error)  # an index in a storage bucket answers 403 for what it lacks
        return found

    specs = {package_name(spec): spec for spec in map(build.fill, build.spec.pip)}
    own = (*recipe.packages, *recipe.companions)
    pinned = {name for name, spec in specs.items() if name in own or "==" in spec or not own}
    asked = pinned - toolchain_packages()
    if not (taken := listed(sorted(asked))) and refusals:
        raise refusals[0]
    while True:
        vendored = Vendored(address, frozenset(taken))
        try:
            packages = resolve(vendored)
        except UnsolvableError as error:
            wanted = missing_packages(" ".join(error.finding.evidence)) - asked
            if not (more := listed(wanted)):
                raise
        else:
            wanted = {p.name for p in packages if p.name in history().kernel_compilers} - asked
            if not (more := listed(wanted)):
                return packages, vendored
        asked |= wanted
        taken |= more
