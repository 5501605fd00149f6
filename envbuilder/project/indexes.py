"""Decide which of the indexes that a project names are searched, and for which packages."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.packages import Names, conda_table
from envbuilder.core.credentials import has_unreadable_login, without_login
from envbuilder.core.documents import load_table
from envbuilder.core.text import without_credentials
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import package_name
from envbuilder.planning.recipes import Recipe
from envbuilder.project.frameworks import warn_of_cpu_build
from envbuilder.project.model import WITH_OPTION, Dependency, Location, NamedIndex, Notes, Project
from envbuilder.sources.sources import ProjectIndex

_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,200}")
_NON_CUDA_FOLDER = re.compile(r"/(cpu|xpu|rocm[0-9.]*)(/|$)")
_RECORDABLE = re.compile(r"https?://[A-Za-z0-9._-]+(:[0-9]{1,5})?(/[A-Za-z0-9._:/+%~-]*)?")


class _KnownIndexes(Struct, frozen=True, forbid_unknown_fields=True):
    mirror_operators: Names
    mirror_labels: Names
    vendors: Names
    conda_channels: Names


def private_indexes(
    project: Project, recipe: Recipe, recipes: Sequence[Recipe], notes: Notes
) -> tuple[ProjectIndex, ...]:
    """Return the project's own indexes that packages may come from, in the project's order."""
    own, found = {*recipe.packages, *recipe.companions}, list[ProjectIndex]()
    lists_public_index = any(
        _is_public(one) and one.role != "explicit" and not one.is_flat for one in project.indexes
    )
    for index in project.indexes:
        is_used = index.role != "explicit" or index.packages
        if is_used and _is_recipe_index(index.address, recipe) and _NON_CUDA_FOLDER.search(index.address):
            warn_of_cpu_build(notes, index.origin)
        if _is_public(index) or any(_is_recipe_index(index.address, other) for other in (recipe, *recipes)):
            continue
        names = {package_name(name) for name in index.packages}
        if tied := own & names:
            notes.change_pin(
                f"The recipe chooses the index for {', '.join(sorted(tied))}, so this one is not used.",
                "Check that the project does not need the special build on this index.",
                index.origin,
            )
        role = "first" if index.role == "default" and lists_public_index else index.role
        if _is_vendor_index(index.address) or _is_test_index(index.address):
            if role != "explicit" and not index.packages and _is_test_index(index.address):
                notes.leave_out(
                    "These indexes are not searched, because anybody can publish any name there.",
                    "To take a package from there, pass --with 'NAME @ ADDRESS'.",
                    index.origin,
                )
            role = "explicit"
        packages = tuple(sorted(filter(_NAME.fullmatch, names - own)))
        if packages or role != "explicit":
            found.append(ProjectIndex(_address_for_lock(index), role, packages, index.is_flat))
            notes.note(
                "project-index",
                "These indexes of the project are used. Their packages are not looked up on any other index.",
                "Check that you trust these indexes.",
                index.origin,
            )
    return tuple(_merged(found))


def link_pages(project: Project, recipe: Recipe) -> tuple[str, ...]:
    """Return the project's --find-links pages, except those of the framework's vendor."""
    pages = (index.address for index in project.indexes if index.is_flat and index.role != "explicit")
    return tuple(
        dict.fromkeys(p for p in pages if re.match("https?://", p) and not _is_recipe_index(p, recipe))
    )


def without_placeholders(
    project: Project, searched: Sequence[ProjectIndex], notes: Notes
) -> Iterator[Dependency]:
    """Yield the project's dependencies, except those whose real package is on an index that is not searched.

    The public index has only a placeholder for such a package, which fails to install.
    """
    skips_an_index = project.indexes and all(index.role == "explicit" for index in searched)
    tied = {name for index in searched for name in index.packages}
    for dep in project.dependencies:
        is_placeholder = dep.name in conda_table().placeholders and dep.name not in tied
        if skips_an_index and is_placeholder and dep.origin.file != WITH_OPTION:
            notes.leave_out(
                "These packages are left out, because their vendor's index is not searched.",
                "Add that index to PIP_EXTRA_INDEX_URL, and name each package with --with.",
                dep.origin,
            )
        else:
            yield dep


def is_private_index(index: NamedIndex) -> bool:
    """Return whether the index is neither the public one, nor a mirror of it, nor a well-known vendor's."""
    return not (_is_public(index) or _is_vendor_index(index.address) or _is_test_index(index.address))


def is_vendor_channel(channel: str) -> bool:
    """Return whether this is a well-known public conda channel, or one of its labels."""
    return channel.partition("/label/")[0].rpartition("/")[2].lower() in _known_indexes().conda_channels


def _merged(indexes: Sequence[ProjectIndex]) -> Iterator[ProjectIndex]:
    """Merge the entries that have the same address. Only the last default index stays the default."""
    default = next((one.address for one in reversed(indexes) if one.role == "default"), None)
    for address in dict.fromkeys(index.address for index in indexes):
        same = [index for index in indexes if index.address == address]
        merged = replace(same[0], packages=tuple(sorted({name for one in same for name in one.packages})))
        if any(index.role != "explicit" for index in same):
            merged = replace(merged, role="default" if address == default else "first")
        yield merged


def _address_for_lock(index: NamedIndex) -> str:
    """Return the index's address without its login, or its path relative to the current folder."""
    address = without_login(index.address).rstrip("/")
    if "$" not in address and (address.startswith("file:") or "://" not in address):
        path = unquote(re.sub("^file:(//)?", "", address)).replace("\0", "")
        return os.path.relpath(index.origin.file.parent / path)
    is_plain = _RECORDABLE.fullmatch(address) and not has_unreadable_login(index.address)
    if not is_plain or without_credentials(address) != address:
        raise Location(index.origin.file, index.origin.line).error(
            "this index's address has a variable, a token or a character that a lock cannot record",
            "Write the plain http or https address, and put the login in ~/.netrc.",
        )
    return address


@cache
def _known_indexes() -> _KnownIndexes:
    return load_table(Path(__file__).with_name("known_indexes.yaml"), _KnownIndexes)


def _host_and_path(address: str) -> tuple[str, str]:
    try:
        parts = urlsplit(address)
    except ValueError:
        return "", ""
    return parts.hostname or "", parts.path


def _public_host() -> str:
    from envbuilder.sources.uv import default_index  # late, as it is slow to import

    return _host_and_path(default_index().url)[0]


def _is_public(index: NamedIndex) -> bool:
    """Return whether this is the public index or a well-known mirror. The user's settings replace both."""
    host, known = _host_and_path(index.address)[0], _known_indexes()
    has_mirror_domain = host.endswith(tuple(f".{domain}" for domain in known.mirror_operators.names))
    is_mirror = has_mirror_domain and host.partition(".")[0] in known.mirror_labels.names
    return not index.address or is_mirror or host.removeprefix("www.") == _public_host()


def _is_test_index(address: str) -> bool:
    """Return whether this is the test instance of the public index, where anybody can publish."""
    return _host_and_path(address)[0].endswith(f".{_public_host()}")


def _is_vendor_index(address: str) -> bool:
    host, path = _host_and_path(address)
    rows = (row.partition("/") for row in _known_indexes().vendors.names)
    return any(
        f".{host}".endswith(f".{domain}") and path.startswith(mark + rest) for domain, mark, rest in rows
    )


def _is_recipe_index(address: str, recipe: Recipe) -> bool:
    """Return whether the address is the index of the recipe's vendor, for any CUDA version."""
    for index in filter(None, {build.spec.index for build in builds_of(recipe)}):
        folder = index.rpartition("/")[0] if urlsplit(index).path else index
        if f"{address}/".startswith(f"{folder}/"):
            return True
    return False
