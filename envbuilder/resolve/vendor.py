"""Decide which packages of a build come from its vendor's index.

They are the framework, its companions, its kernel compiler, and whichever of its dependencies the user's
indexes lack. A vendor's copies of other packages are years old.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from envbuilder.compat.history import toolchain_packages
from envbuilder.core.errors import UnavailableError
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import package_name
from envbuilder.sources.download import Downloader
from envbuilder.sources.index import list_files
from envbuilder.sources.sources import Source, vendor_index


@dataclass(frozen=True)
class Vendor:
    """A vendor's index, and the only packages that come from it."""

    address: str
    packages: frozenset[str]
    is_closed: bool = False  # the project's packages are being resolved, and none of them may come from it

    @property
    def source(self) -> Source:
        return vendor_index(self.address)

    def also_serving(self, names: Iterable[str], downloader: Downloader) -> "Vendor | None":
        """Return the vendor with those of these packages added that its index has, or None if it has none."""
        new = _listed(self.source, () if self.is_closed else set(names) - self.packages, downloader)
        return replace(self, packages=self.packages | new) if new else None

    def uv_project(self) -> str:
        """Return a pyproject.toml that takes these packages, and no others, from the index."""
        names = sorted(self.packages)
        return (
            f'[project]\nname = "the-recipe"\nversion = "0"\ndependencies = {json.dumps(names)}\n'
            f'[[tool.uv.index]]\nname = "vendor"\nurl = {json.dumps(self.source.bare_url)}\nexplicit = true\n'
            "[tool.uv.sources]\n" + "".join(f'"{name}" = {{index = "vendor"}}\n' for name in names)
        )


def vendor_of(build: Build, downloader: Downloader) -> Vendor | None:
    """Return the build's vendor, serving the packages that the recipe pins, or None if it needs no vendor."""
    if not (address := build.spec.index):
        return None
    specs = {package_name(spec): spec for spec in map(build.fill, build.spec.pip)}
    own = (*build.recipe.packages, *build.recipe.companions)
    pinned = {name for name, spec in specs.items() if name in own or "==" in spec or not own}
    return Vendor(
        address, _listed(vendor_index(address), pinned - toolchain_packages(), downloader, required=True)
    )


def _listed(
    index: Source, names: Iterable[str], downloader: Downloader, required: bool = False
) -> frozenset[str]:
    """Return the packages that the index has. If some are `required`, raise where it refuses them all."""
    found, refusals = set(), []
    for name in sorted(names):
        try:
            if list_files(downloader, index, name, missing_ok=True):
                found.add(name)
        except UnavailableError as error:
            if error.finding.cause != "source-forbidden":
                raise
            refusals.append(error)  # An index in a storage bucket answers 403 for a package that it lacks.
    if required and refusals and not found:
        raise refusals[0]
    return frozenset(found)
