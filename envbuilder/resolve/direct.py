"""Lock the packages that come from a git repository or from a file at an address."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envbuilder.core.archives import wheel_metadata
from envbuilder.core.credentials import public_address
from envbuilder.core.documents import convert
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.files import file_sha256
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.model.lock import Lock, Origin, PythonPackage
from envbuilder.model.platform import Platform, marker_verdict
from envbuilder.planning.addresses import parse_address
from envbuilder.planning.constraints import DirectSource
from envbuilder.planning.plan import Plan
from envbuilder.resolve.sdists import Sdist
from envbuilder.resolve.source_metadata import ask_metadata
from envbuilder.sources import git
from envbuilder.sources.download import Downloader, file_name
from envbuilder.sources.sources import Sources, vendor_index

_LOGIN_NOT_SAVED = "The login or token in this address is not saved. To fetch the package again,"
_GIT_LOGIN = "give git a credential helper, or an `insteadOf` rule that adds the token."
_FILE_LOGIN = "put the login in ~/.netrc, or set ENVBUILDER_MIRRORS to SAVED_ADDRESS=FULL_ADDRESS."


class DirectPackage(NamedTuple):
    """A package that was fetched from a git repository or from a file's address."""

    package: PythonPackage
    requirements: tuple[str, ...]  # how the project asks for it; none if only another package does
    file: Path
    metadata: str
    sdist: Sdist | None = None
    has_cuda: bool = False
    lfs_pointers: tuple[str, ...] = ()

    @property
    def findings(self) -> list[Finding]:
        message = f"{self.package.name} keeps the files below in Git LFS, so their content is not installed."
        fix = "If it needs them, clone it with Git LFS and add the folder with --with ./FOLDER."
        return (
            [Finding("not-reproduced", message, fix, self.lfs_pointers[:20], "warning")]
            if self.lfs_pointers
            else []
        )

    def constraint(self, scratch: Path) -> str:
        """Return the line that makes uv take this package and no index's, writing a wheel in `scratch`.

        For a source tree, the wheel has only the metadata, so that uv does not run its setup.py.
        """
        package, stem = self.package, f"{self.package.name.replace('-', '_')}-{self.package.version}"
        wheel = scratch / (package.file if package.is_wheel else f"{stem}-py3-none-any.whl")
        if package.is_wheel:
            wheel.symlink_to(self.file.resolve())
        else:
            # The packages that it requires by address have been fetched too, so their names suffice.
            metadata = re.sub(r"(?m)^(Requires-Dist: [^@;\n]*)@ *\S+", r"\1", self.metadata)
            with zipfile.ZipFile(wheel, "w") as archive:
                for name, text in (("METADATA", metadata), ("WHEEL", "Wheel-Version: 1.0\n"), ("RECORD", "")):
                    archive.writestr(f"{stem}.dist-info/{name}", text)
        return f"{package.name} @ {wheel.as_uri()}"


def fetch_direct(
    plan: Plan, sources: Sources, previous: Lock | None, progress: Progress
) -> list[DirectPackage]:
    """Fetch the packages that the plan gives by address, and those that they require by address.

    A branch stays at the commit that the `previous` lock has.
    """
    fetcher = _Fetcher(plan, sources, previous, progress)
    found: dict[str, DirectPackage] = {}
    for source in plan.constraints.direct:
        one = fetcher.fetch(source)
        name, extras = one.package.name, f"[{','.join(source.extras)}]" if source.extras else ""
        earlier = found.get(name, one)
        if earlier.package.sha256 != one.package.sha256:
            raise UnsolvableError(
                f"{name} is asked for at two addresses or commits.",
                f"Remove one, or choose with --with '{name} @ ADDRESS'.",
                evidence=[_label(source) for source in plan.constraints.direct],
            )
        line = name + extras + (f"; {source.marker}" if source.marker else "")
        found[name] = one._replace(requirements=(*earlier.requirements, line))
    pending, recipe = list(found.values()), plan.build.recipe
    while pending:
        for name, source in _addresses_in(pending.pop(), plan.build.platform):
            if name not in (*found, *recipe.packages, *recipe.companions):
                found[name] = fetcher.fetch(source)
                pending.append(found[name])
    return list(found.values())


class _Fetcher:
    def __init__(self, plan: Plan, sources: Sources, previous: Lock | None, progress: Progress) -> None:
        self._plan, self._sources, self._progress = plan, sources, progress
        earlier = previous.python_packages if previous else ()
        self._earlier = tuple(map(_without_tokens, earlier))
        self._same_date = previous is not None and str(previous.as_of) == str(plan.constraints.as_of)

    def fetch(self, source: DirectSource) -> DirectPackage:
        self._progress.step(f"Reading {(label := _label(source))}")
        origin, file = self._from_git(source) if source.is_git else self._from_url(source)
        if source.login_url:
            self._progress.step(f"  {_LOGIN_NOT_SAVED} {_GIT_LOGIN if source.is_git else _FILE_LOGIN}")
        name, pointers = file_name(source.url), tuple[str, ...]()
        if not source.is_git and name.endswith(".whl"):
            try:
                metadata, sdist, has_cuda = wheel_metadata(file), None, False
            except (zipfile.BadZipFile, ValueError):
                raise UnsolvableError(
                    f"{label} is not a wheel.", "Give the address of the file itself."
                ) from None
        else:
            metadata, sdist, has_cuda, pointers = ask_metadata(
                file, source.subdirectory, label, self._plan, self._sources
            )
        fields, _ = parse_email(metadata)
        package, version = canonicalize_name(fields.get("name", "")), fields.get("version", "")
        if sdist:
            name = f"{package.replace('-', '_')}-{version}{_suffix(file)}"
        entry = {
            "name": package,
            "version": version,
            "file": name,
            "sha256": file_sha256(file),
            "origin": origin,
        }
        locked = convert(entry, PythonPackage, f"The metadata of {label}", "Use another version of it.")
        return DirectPackage(locked, (), file, metadata, sdist, has_cuda, pointers)

    def _from_git(self, source: DirectSource) -> tuple[Origin, Path]:
        for package in self._earlier if self._same_date or not source.dated else ():
            origin = package.origin
            if origin and (origin.git, origin.ref, origin.subdirectory) == (
                source.url,
                source.ref,
                source.subdirectory,
            ):
                return origin, git.git_archive(package, source.login_url)
        day = self._plan.constraints.as_of if source.dated else None
        pinned = git.pin_commit(source.url, source.ref, day, source.login_url)
        origin = replace(pinned, subdirectory=source.subdirectory)
        return origin, git.pack_commit(origin, source.login_url)

    def _from_url(self, source: DirectSource) -> tuple[Origin, Path]:
        origin = Origin(url=source.url, subdirectory=source.subdirectory)
        kept = (package.sha256 for package in self._earlier if package.origin == origin)
        url = source.login_url or source.url
        if not source.login_url and (mirrored := vendor_index(url).url) != url.rstrip("/"):
            url = mirrored  # as a build does
        return origin, Downloader(self._sources).fetch(url, source.sha256 or next(kept, None))


def _without_tokens(package: PythonPackage) -> PythonPackage:
    """Return a locked package as it is locked today. An earlier release left some tokens in its address."""
    if not (origin := package.origin):
        return package
    url, repository = (address and public_address(address) for address in (origin.url, origin.git))
    return replace(package, origin=replace(origin, url=url, git=repository))


def _label(source: DirectSource) -> str:
    return source.url + (f"@{source.ref}" if source.ref else "")


def _suffix(file: Path) -> str:
    """Return the suffix for an archive's kind, since its address need not end in one."""
    with file.open("rb") as stream:
        start = stream.read(2)
    return {b"PK": ".zip", b"\x1f\x8b": ".tar.gz", b"BZ": ".tar.bz2", b"\xfd7": ".tar.xz"}.get(start, ".tar")


def _addresses_in(one: DirectPackage, platform: Platform) -> Iterator[tuple[str, DirectSource]]:
    """Yield the package's requirements that are addresses, except those of extras that nobody asked for."""
    extras = {extra for line in one.requirements for extra in Requirement(line).extras}
    for line in parse_email(one.metadata)[0].get("requires_dist", ()):
        try:
            requirement = Requirement(line)
            source = parse_address(requirement.url) if requirement.url else None
        except (InvalidRequirement, ValueError):
            raise UnsolvableError(
                f"{one.package.name} has a requirement that cannot be read.", "Use another version of it."
            ) from None
        needed_by = set(re.findall(r"extra == \"([^\"]*)\"", str(requirement.marker)))
        is_wanted = (
            bool(needed_by & extras)
            if needed_by
            else marker_verdict(requirement.marker, platform) is not False
        )
        if source and is_wanted and "file:" not in source.url:
            yield canonicalize_name(requirement.name), source
