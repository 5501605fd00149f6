"""The indexes and pages of wheels that a project names: which are searched, and for which packages."""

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
from envbuilder.project.frameworks import is_cpu_index, note_cpu_build
from envbuilder.project.model import NamedIndex, Project, SourceLine
from envbuilder.sources.sources import ProjectIndex

_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,200}")
_RECORDABLE = re.compile(r"https?://[A-Za-z0-9._-]+(:[0-9]{1,5})?(/[A-Za-z0-9._:/+%~-]*)?")


class _KnownIndexes(Struct, frozen=True, forbid_unknown_fields=True):
    mirror_operators: Names
    mirror_labels: Names
    vendors: Names


def private_indexes(project: Project, recipe: Recipe, recipes: Sequence[Recipe]) -> tuple[ProjectIndex, ...]:
    """Return the indexes to take packages from, in the project's order. The others get their findings."""
    own, found = {*recipe.packages, *recipe.companions}, list[ProjectIndex]()
    names_public = any(
        _is_public(one) and one.role != "explicit" and not one.is_flat for one in project.indexes
    )
    for index in project.indexes:
        if _is_recipes(index.value, recipe) and is_cpu_index(index.value):
            note_cpu_build(project, index.origin)
        if _is_public(index) or any(_is_recipes(index.value, other) for other in (recipe, *recipes)):
            continue
        names = {package_name(name) for name in index.packages}
        if tied := own & names:
            project.warn(
                "pin-changed",
                f"The recipe decides where {', '.join(sorted(tied))} comes from, and not this index.",
                "Check that the project needs nothing that only this index's build has.",
                index.origin,
            )
        role = "first" if index.role == "default" and names_public else index.role
        if _is_vendors(index.value) or _is_open_to_all(index.value):
            if role != "explicit" and not index.packages and _is_open_to_all(index.value):
                project.leave_out(
                    "These indexes are not searched, because anybody can publish any name there.",
                    "Give a package's file as --with 'NAME @ ADDRESS'.",
                    index.origin,
                )
            role = "explicit"
        packages = tuple(sorted(filter(_NAME.fullmatch, names - own)))
        if packages or role != "explicit":
            found.append(ProjectIndex(_address(index), role, packages, index.is_flat))
            project.note(
                "project-index",
                "Packages come from these indexes of the project, and are not looked for on any other.",
                "Nothing needs doing if you trust them.",
                index.origin,
            )
    _drop_placeholders(project, found)
    return tuple(_merged(found))


def link_pages(project: Project, recipe: Recipe) -> tuple[str, ...]:
    """Return the addresses of the project's -f pages, less the framework vendor's."""
    pages = (index.value for index in project.indexes if index.is_flat and index.role != "explicit")
    return tuple(dict.fromkeys(p for p in pages if re.match("https?://", p) and not _is_recipes(p, recipe)))


def _merged(indexes: Sequence[ProjectIndex]) -> Iterator[ProjectIndex]:
    """Yield each address once, with its widest role. Of several defaults, the others are searched first."""
    default = next((one.address for one in reversed(indexes) if one.role == "default"), None)
    for address in dict.fromkeys(index.address for index in indexes):
        same = [index for index in indexes if index.address == address]
        merged = replace(same[0], packages=tuple(sorted({name for one in same for name in one.packages})))
        if any(index.role != "explicit" for index in same):
            merged = replace(merged, role="default" if address == default else "first")
        yield merged


def _address(index: NamedIndex) -> str:
    """Return the address as a lock may record it: without a login, or as a path from the lock's folder."""
    address = without_login(index.value).rstrip("/")
    if "$" not in address and (address.startswith("file:") or "://" not in address):
        path = unquote(re.sub("^file:(//)?", "", address)).replace("\0", "")
        return os.path.relpath(index.origin.file.parent / path)
    is_plain = _RECORDABLE.fullmatch(address) and not has_unreadable_login(index.value)
    if not is_plain or without_credentials(address) != address:
        raise SourceLine(index.origin.file, index.origin.line).error(
            "this index's address holds a variable, a token or a character that a lock cannot record",
            "Write the plain http or https address, and put the login in ~/.netrc.",
        )
    return address


def _drop_placeholders(project: Project, searched: Sequence[ProjectIndex]) -> None:
    """Leave out the packages that are only on a vendor's index which is not searched for them."""
    if not project.indexes or any(index.role != "explicit" for index in searched):
        return
    tied = {name for index in searched for name in index.packages}
    for dep in list(project.dependencies):
        if (
            dep.name in conda_table().placeholders
            and dep.name not in tied
            and dep.origin.file.name != "--with"
        ):
            project.dependencies.remove(dep)
            project.leave_out(
                "These are left out: they are only on an index that the project names.",
                "Add that index to PIP_EXTRA_INDEX_URL, and name each with --with.",
                dep.origin,
            )


@cache
def _known() -> _KnownIndexes:
    return load_table(Path(__file__).with_name("known_indexes.yaml"), _KnownIndexes)


def _host_and_path(address: str) -> tuple[str, str]:
    try:
        parts = urlsplit(address)
    except ValueError:
        return "", ""
    return parts.hostname or "", parts.path


def _public_host() -> str:
    from envbuilder.sources.index import default_index  # late, as it is slow to import

    return _host_and_path(default_index().url)[0]


def _is_public(index: NamedIndex) -> bool:
    """Whether it is the public index or a well-known mirror, for which the user's own settings stand in."""
    host, known = _host_and_path(index.value)[0], _known()
    is_operators = host.endswith(tuple(f".{domain}" for domain in known.mirror_operators.names))
    is_mirror = is_operators and host.partition(".")[0] in known.mirror_labels.names
    return not index.value or is_mirror or host.removeprefix("www.") == _public_host()


def _is_open_to_all(address: str) -> bool:
    """Whether it is the public index's twin for tests."""
    return _host_and_path(address)[0].endswith(f".{_public_host()}")


def _is_vendors(address: str) -> bool:
    host, path = _host_and_path(address)
    rows = (row.partition("/") for row in _known().vendors.names)
    return any(
        f".{host}".endswith(f".{domain}") and path.startswith(mark + rest) for domain, mark, rest in rows
    )


def _is_recipes(address: str, recipe: Recipe) -> bool:
    """Whether the address is the framework vendor's index, for any CUDA version."""
    for index in filter(None, {build.spec.index for build in builds_of(recipe)}):
        folder = index.rpartition("/")[0] if urlsplit(index).path else index
        if f"{address}/".startswith(f"{folder}/"):
            return True
    return False
