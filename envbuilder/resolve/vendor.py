"""Decide which packages of a build come from its vendor's index.

They are the framework, its companions, its kernel compiler, and whichever of its dependencies the user's
indexes lack. A vendor's copies of other packages are years old.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from envbuilder.compat.history import toolchain_packages
from envbuilder.core.credentials import without_login
from envbuilder.planning.builds import Build
from envbuilder.planning.constraints import allows, package_name, specifier_of
from envbuilder.sources.download import Downloader, file_name
from envbuilder.sources.index import Links, package_page, write_page
from envbuilder.sources.sources import Source, mirrored, vendor_index


@dataclass(frozen=True)
class Vendor:
    """A vendor's index, and the only packages that come from it."""

    address: str
    pages: Mapping[str, Links]  # of those packages
    is_closed: bool = False  # the project's packages are being resolved, and none of them may come from it

    @property
    def source(self) -> Source:
        return vendor_index(self.address)

    @property
    def packages(self) -> frozenset[str]:
        return frozenset(self.pages)

    def also_serving(self, names: Iterable[str], downloader: Downloader) -> "Vendor | None":
        """Return the vendor with those of these packages added that its index has, or None if it has none."""
        new = _pages(self.source, () if self.is_closed else set(names) - self.packages, downloader)
        return replace(self, pages={**self.pages, **new}) if new else None

    def uv_project(self, folder: Path) -> str:
        """Copy the pages into the folder, and return a pyproject.toml that ties their packages to it."""
        names = sorted(self.pages)
        for name in names:
            write_page(folder, name, self.pages[name])
        return (
            f'[project]\nname = "the-recipe"\nversion = "0"\ndependencies = {json.dumps(names)}\n'
            f'[[tool.uv.index]]\nname = "copy"\nurl = {json.dumps(folder.as_uri())}\nexplicit = true\n'
            "[tool.uv.sources]\n" + "".join(f'"{name}" = {{index = "copy"}}\n' for name in names)
        )


def vendor_of(build: Build, downloader: Downloader) -> Vendor | None:
    """Return the build's vendor, serving the packages that the recipe pins, or None if it needs no vendor.

    A companion's page may hold only releases of years ago. If the recipe names one release, it then comes
    from the user's indexes. A series does not, since their release of it may be built for another CUDA.
    """
    if not (address := build.spec.index):
        return None
    specs = {package_name(spec): spec for spec in map(build.fill, build.spec.pip)}
    own = (*build.recipe.packages, *build.recipe.companions)
    pinned = {name for name, spec in specs.items() if name in own or "==" in spec or not own}
    pages = _pages(vendor_index(address), pinned - toolchain_packages(), downloader)
    for name in pages.keys() - build.recipe.packages:
        if "*" not in specs[name] and not _may_satisfy(pages[name], specifier_of(specs[name])):
            del pages[name]
    return Vendor(address, pages)


def _pages(index: Source, names: Iterable[str], downloader: Downloader) -> dict[str, Links]:
    """Return the page of each package that the index has. Its links lead to the user's mirrors."""
    return {
        name: {
            _on_mirror(url): attributes | {"href": _on_mirror(attributes["href"])}
            for url, attributes in page.items()
        }
        for name in sorted(names)
        if (page := package_page(downloader, index, name))
    }


def _on_mirror(url: str) -> str:
    return without_login(mirrored(url))


def _may_satisfy(page: Links, specifier: str) -> bool:
    """Return whether a page has a wheel in this range, or has no wheels by which to tell."""
    versions = []
    for url in page:
        with suppress(InvalidWheelFilename):
            versions.append(parse_wheel_filename(file_name(url))[1])
    return not versions or any(allows(specifier, version) for version in versions)
