"""Resolve Python packages with uv, for the target's Python and glibc, down to one file each."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from packaging import tags
from packaging.utils import parse_wheel_filename

from envbuilder.binaries.abi import read_abi_needs
from envbuilder.binaries.scan import ZIP_ERRORS
from envbuilder.compat.history import history
from envbuilder.compat.packages import wheel_table
from envbuilder.compat.versions import Version
from envbuilder.core.documents import convert
from envbuilder.core.errors import PIN_ANOTHER_RELEASE, EnvbuilderError, InputError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.toml import tomllib
from envbuilder.model.lock import Origin, Package, PythonPackage
from envbuilder.model.platform import Platform
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.probe.elf import Damaged
from envbuilder.resolve.conflict import Conflict, ConflictError, Pin, Retries, malformed_error, uv_error
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.needs import LOG, Needs, needs_in_log, without_log
from envbuilder.resolve.sdists import OLD_SETUPTOOLS, Sdist, read_sdist
from envbuilder.resolve.stubs import requirements_of, stub_origin, wheel_for
from envbuilder.resolve.vendor import Vendor
from envbuilder.sources.download import file_name
from envbuilder.sources.index import Link, package_page
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.store import stored_file
from envbuilder.sources.uv import default_index, file_url, index_settings, requirement_lines, run_uv

Packages = tuple[PythonPackage, ...]

# The tool for each module that old set-up scripts import and do not declare.
_UNDECLARED_TOOLS = {"pip": "pip", "numpy": "numpy", "pkg_resources": OLD_SETUPTOOLS}

_UV_MANYLINUX = (17, 28, *range(31, 41))  # the glibc minors that uv accepts as a platform
_LEGACY_MANYLINUX = {"manylinux2014": 17, "manylinux2010": 12, "manylinux1": 5}


class Metadata(NamedTuple):
    """What a release requires, so that uv does not fetch it to find out. No version means every release."""

    name: str
    version: str | None = None
    requires: tuple[str, ...] = ()

    def uv_settings(self) -> str:
        version = f"version = {json.dumps(self.version)}\n" if self.version else ""
        requires = f"requires-dist = {json.dumps(self.requires)}\n"
        return f"[[dependency-metadata]]\nname = {json.dumps(self.name)}\n{version}{requires}"


class Resolution(NamedTuple):
    packages: Packages
    cutoff: Cutoff  # as far as it had to be relaxed
    vendor: Vendor | None = None  # with the packages that had to come from its index
    lacking_extras: frozenset[str] = frozenset()  # the packages that were asked for an extra which they lack


@dataclass(frozen=True)
class _Attempt:
    """What may change between two runs of uv on the same requirements."""

    cutoff: Cutoff = field(default_factory=Cutoff)
    vendor: Vendor | None = None
    recorded: tuple[Metadata, ...] = ()  # of the releases whose requirements uv cannot get by itself
    malformed: frozenset[Pin] = frozenset()  # the releases that have been read in uv's place, or tried
    build_tools: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # undeclared ones, by sdist
    allows_slow_tools: bool = False
    lowest_wheels: bool = False


class WheelResolver:
    """Resolves requirements for a plan's Python and platform.

    `from_conda` returns the Python packages that the plan asks conda-forge for.
    """

    def __init__(
        self,
        plan: Plan,
        glibc: Version,
        direct: Iterable[DirectPackage],
        indexes: IndexFinder,
        retries: Retries,
        from_conda: Callable[[], frozenset[str]] = frozenset,
    ) -> None:
        self._from_conda = from_conda
        self._python, self._platform, self._overrides = (
            plan.stack.python,
            plan.build.platform,
            plan.constraints.overrides,
        )
        self._frameworks = sorted((*plan.build.recipe.packages, *plan.build.recipe.companions))
        self._glibc_minor = max(minor for minor in _UV_MANYLINUX if minor <= max(glibc.minor, 17))
        self._direct, self._retries = {one.package.name: one for one in direct}, retries
        self._indexes, self._sources, self._downloader = indexes, indexes.sources, indexes.downloader
        tools = {
            name: plan.constraints.tools_to_build(name) for name, _ in plan.constraints.build_with if name
        }
        self._latest = _Attempt(build_tools=tools)  # what it learns about sdists serves later resolutions too
        placeholders = wheel_table().placeholders.names
        self._placeholders = {name: real for name, real in placeholders.items() if name not in self._direct}
        self._urls: dict[str, str] = {}  # by file name; they never reach the lock
        self._hashes: dict[tuple[str, Origin | None], str] = {}  # by file, for indexes that give none
        self._linux_wheels: dict[str, list[str]] = {}  # the file names, by that of the release's sdist
        self._stub_wheels: dict[str, PythonPackage] = {}  # by the stub's file name
        self.needs: dict[tuple[str, str], Needs] = {}  # what each release that was resolved requires
        supported = supported_tags(self._python, self._glibc_minor, self._platform)
        self.tag_ranks = {tag: rank for rank, tag in enumerate(supported)}

    def resolve(
        self,
        requirements: Sequence[str],
        *,
        constraints: Sequence[str] = (),
        assumed: Sequence[Metadata] = (),
        prefer: Iterable[Package | Pin] = (),
        cutoff: Cutoff | None = None,
        vendor: Vendor | None = None,
        lowest_wheels: bool = False,
    ) -> Resolution:
        """Return one file for each package that the requirements need.

        The versions in `prefer` are kept where they fit; of two entries for one package, the later counts.
        With `lowest_wheels`, each requirement gets its oldest release that has a wheel.
        """
        first = replace(self._latest, cutoff=cutoff or Cutoff(), vendor=vendor, lowest_wheels=lowest_wheels)
        if not requirements:
            return Resolution((), first.cutoff, vendor)
        prefer = tuple(prefer)
        preferences = _preferences(prefer)
        self._hashes |= {(p.file, p.origin): p.sha256 for p in prefer if isinstance(p, PythonPackage)}
        relaxations = (  # in order of preference
            self._read_malformed_releases,
            self._read_failed_sdist,
            self._allow_slow_build_tools,
            self._add_undeclared_build_tool,
            self._relax_cutoff,
            self._ask_vendor,
        )
        return self._retries.until_solved(
            first,
            lambda attempt: self._run_uv(attempt, requirements, constraints, assumed, preferences),
            relaxations,
            self._final_error,
        )[1]

    def read(self, sdist: PythonPackage) -> Sdist:
        """Return the description of an sdist that this resolver chose."""
        if (direct := self._direct.get(sdist.name)) and direct.sdist:
            return direct.sdist
        return read_sdist(self._downloader.fetch(self._urls[sdist.file], sdist.sha256))

    def to_compile(self, packages: Iterable[PythonPackage]) -> list[PythonPackage]:
        """Return the packages that are sdists with code for a compiler."""
        sdists = (one for one in packages if not (one.is_wheel or self.is_left_to_conda(one)))
        return [sdist for sdist in sdists if self.read(sdist).is_native]

    def is_left_to_conda(self, package: PythonPackage) -> bool:
        """Return whether this is an index's sdist that need not be built, as conda-forge supplies it."""
        return not (package.is_wheel or package.origin) and package.name in self._from_conda()

    def has_wheels_elsewhere(self, sdist: PythonPackage, python: Version | None = None) -> bool:
        """Return whether the release has Linux wheels for `python`, or else for any Python."""
        if sdist.file not in self._linux_wheels:
            indexes = (self._sources.index or default_index(), *self._sources.extra_indexes)
            pages = (
                package_page(self._downloader, index, sdist.name) for index in indexes if not sdist.origin
            )
            wheel = re.compile(rf"[^-]+-{re.escape(sdist.version)}-.*linux.*\.whl")
            files = (file_name(url) for page in pages for url in page)
            self._linux_wheels[sdist.file] = list(filter(wheel.fullmatch, files))
        tag = rf"-cp3{python.minor}-|-abi3-|-none-" if python else ""
        return any(re.search(tag, file) for file in self._linux_wheels[sdist.file])

    def replaced_placeholders(self, packages: Iterable[PythonPackage]) -> list[Finding]:
        """Return a note if some of the packages require a placeholder, which the lock leaves out."""
        lines = tuple(
            f"{package.name} {package.version} asks for {name}, and gets {self._placeholders[name]}"
            for package in packages
            for name, _ in sorted(self.needs.get((package.name, package.version), ()))
            if name in self._placeholders
        )
        message = "Some packages ask for a placeholder, so the real package is installed in its place."
        return [Finding("pin-changed", message, "", lines, "note")] if lines else []

    def _read_malformed_releases(self, attempt: _Attempt, conflict: Conflict) -> tuple[_Attempt, str] | None:
        """Take the requirements of releases that pip once installed, and that uv passes over."""
        if not conflict.malformed:
            return None
        recorded = list(attempt.recorded)
        for pin in conflict.malformed:
            with suppress(UnsolvableError):  # nothing can read it, so uv passes over it again
                recorded += filter(None, [self._recorded_metadata(pin)])
        names = ", ".join(sorted({pin.name for pin in conflict.malformed}))
        attempt = replace(
            attempt, recorded=(*recorded,), malformed=attempt.malformed.union(conflict.malformed)
        )
        return attempt, f"Reading the requirements of {names}, which have an outdated notation"

    def _read_failed_sdist(self, attempt: _Attempt, conflict: Conflict) -> tuple[_Attempt, str] | None:
        """Take the requirements that an sdist records, if its setup.py fails.

        The script ran on this machine's Python and without the framework, so its failure says little.
        """
        if not (pin := conflict.failed_sdist) or any(known[:2] == pin for known in attempt.recorded):
            return None
        if not (metadata := self._recorded_metadata(pin)):
            return None
        recorded = (*attempt.recorded, metadata)
        return replace(attempt, recorded=recorded), f"Reading the requirements of {pin.name} from its sdist"

    def _recorded_metadata(self, pin: Pin) -> Metadata | None:
        """Return the requirements that a release's file records, or None if only its setup.py can tell."""
        (file,) = self.resolve([f"{pin.name}=={pin.version}"], assumed=[Metadata(*pin)]).packages
        if file.is_wheel:
            return Metadata(*pin, requirements_of(self._urls[file.file], self._downloader))
        if (requires := self.read(file).requires) is not None:
            return Metadata(*pin, requires)
        return Metadata(*pin) if self.is_left_to_conda(file) else None  # conda installs what it requires

    def _allow_slow_build_tools(self, attempt: _Attempt, conflict: Conflict) -> tuple[_Attempt, str] | None:
        """Allow the build tools that may have to be compiled first, which can take many minutes."""
        tools = sorted(conflict.forbidden.intersection(history().slow_to_compile.names))
        if not (tools and conflict.failed_sdist) or attempt.allows_slow_tools:
            return None
        change = f"Installing {', '.join(tools)} to ask {conflict.failed_sdist.name} for its requirements"
        return replace(attempt, allows_slow_tools=True), change

    def _add_undeclared_build_tool(
        self, attempt: _Attempt, conflict: Conflict
    ) -> tuple[_Attempt, str] | None:
        tool = (_UNDECLARED_TOOLS | wheel_table().undeclared_build_tools.names).get(
            conflict.missing_module or ""
        )
        if not (tool and (pin := conflict.failed_sdist)) or tool in (
            tools := attempt.build_tools.get(pin.name, ())
        ):
            return None
        build_tools = {**attempt.build_tools, pin.name: (*tools, tool)}
        return replace(
            attempt, build_tools=build_tools
        ), f"Trying {pin.name} again with {tool}, which it imports"

    def _relax_cutoff(self, attempt: _Attempt, conflict: Conflict) -> tuple[_Attempt, str] | None:
        before, after = attempt.cutoff, attempt.cutoff.relaxed_for(conflict)
        moved = ", ".join(name for name in after.by_package if after.day_of(name) != before.day_of(name))
        if after.day != before.day:
            return replace(
                attempt, cutoff=after
            ), "Trying without a date, since the index gives no upload times"
        return (replace(attempt, cutoff=after), f"Trying later releases of {moved}") if moved else None

    def _ask_vendor(self, attempt: _Attempt, conflict: Conflict) -> tuple[_Attempt, str] | None:
        """Take from a vendor's index those of the framework's dependencies that the user's indexes lack."""
        if not (
            attempt.vendor and (vendor := attempt.vendor.also_serving(conflict.missing, self._downloader))
        ):
            return None
        added = ", ".join(sorted(vendor.packages - attempt.vendor.packages))
        return replace(attempt, vendor=vendor), f"Taking {added} from the vendor's index"

    def _final_error(self, _: _Attempt, conflict: Conflict) -> EnvbuilderError:
        """Return the error for a conflict that cannot be relaxed, with each missing package's index."""
        routes, tied = self._sources.routes, []
        for name in sorted(conflict.missing):
            if address := self._indexes.address_of(name):
                tied.append(f"{name} only from {address}")
            if not address or (routes and address == routes.default):
                # uv also calls a package missing when the index refuses the login. This raises in that case.
                for index in filter(None, (self._sources.index, *self._sources.extra_indexes)):
                    package_page(self._downloader, index, name)
        if tied:
            conflict = conflict.with_fix(
                f"The project takes {', and '.join(tied)}, where no file fits. "
                "Publish one there, or change the index in the project's files."
            )
        return ConflictError(conflict)

    def _run_uv(
        self,
        attempt: _Attempt,
        requirements: Sequence[str],
        constraints: Sequence[str],
        assumed: Sequence[Metadata],
        preferences: str,
    ) -> Resolution:
        self._latest, vendor = attempt, attempt.vendor
        source = vendor.source if vendor else None
        # The recipe pins the vendor's packages, and not every vendor's index gives dates.
        cutoff = attempt.cutoff.exempting(sorted(vendor.packages) if vendor else ())
        slow_tools = history().slow_to_compile.names if cutoff.day and not attempt.allows_slow_tools else ()
        settings = [
            'resolution = "lowest-direct"\nno-build = true\n' if attempt.lowest_wheels else "",
            cutoff.uv_settings(),
            index_settings(self._sources, source),
            *(metadata.uv_settings() for metadata in (*assumed, *attempt.recorded)),
            *(Metadata(name, None, (real,)).uv_settings() for name, real in self._placeholders.items()),
            "[extra-build-dependencies]\n",
            *(f'"{name}" = {json.dumps(tools)}\n' for name, tools in attempt.build_tools.items()),
        ]
        arguments = [
            *("requirements.in", *(["pyproject.toml"] if vendor else []), "--output-file", "pylock.toml"),
            *(
                "--constraints",
                "constraints.in",
                "--overrides",
                "overrides.in",
                "--build-constraints",
                "never.in",
            ),
            *("--python-version", str(self._python)),
            *("--python-platform", f"{self._platform.machine}-manylinux_2_{self._glibc_minor}"),
        ]
        with TemporaryDirectory(prefix="envbuilder-") as scratch:
            folder = Path(scratch)
            addresses = [one.constraint(folder) for one in self._direct.values()]
            files = {
                "requirements.in": requirement_lines(requirements),
                "constraints.in": requirement_lines([*constraints, *addresses]),
                "overrides.in": requirement_lines(self._overrides),
                # A framework takes gigabytes, and is never installed only to ask an sdist for its
                # requirements. The backend of a stub would download as much.
                "never.in": requirement_lines(
                    f"{name}<0"
                    for name in (*self._frameworks, *slow_tools, *wheel_table().stub_backends.names)
                ),
                "pylock.toml": preferences,
                "uv.toml": "".join(settings),
            } | ({"pyproject.toml": vendor.uv_project(folder / "vendor")} if vendor else {})
            for name, text in files.items():
                (folder / name).write_text(text)
            result = run_uv(
                "pip compile",
                arguments,
                self._sources,
                folder=folder,
                vendor=source,
                runs_builds=True,
                log=LOG,
            )
            if error := malformed_error(result.stderr, attempt.malformed):
                raise error
            if result.returncode:
                raise uv_error(without_log(result.stderr))
            entries = tomllib.loads((folder / "pylock.toml").read_text()).get("packages", ())
        invented = {metadata.name for metadata in assumed}
        for pin, needs in needs_in_log(
            result.stderr, {*map(package_name, constraints), *self._direct}
        ).items():
            if pin[0] not in invented:
                real = {(self._placeholders[name], "*") for name, _ in needs if name in self._placeholders}
                self.needs.setdefault(pin, set()).update(needs, real)
        entries = [entry for entry in entries if entry["name"] not in self._placeholders]
        lacking = frozenset(re.findall(r"The package `([\w.-]+)[^`]*` does not have an extra", result.stderr))
        return Resolution(
            tuple(self._choose_file(entry, vendor) for entry in entries), cutoff, vendor, lacking
        )

    def _choose_file(self, entry: dict[str, Any], vendor: Vendor | None) -> PythonPackage:
        """Return the wheel that an installer would take, or else the sdist."""
        if direct := self._direct.get(name := entry["name"]):
            return direct.package
        ranked = []
        for wheel in entry.get("wheels", ()):
            _, _, build, wheel_tags = parse_wheel_filename(file_name(file_url(wheel)))
            if ranks := [self.tag_ranks[tag] for tag in wheel_tags if tag in self.tag_ranks]:
                ranked.append((-min(ranks), build, wheel))
        chosen = max(ranked, key=lambda option: option[:2])[2] if ranked else entry.get("sdist")
        if chosen is None:
            raise UnsolvableError(
                f"{name} has no file on an index for Python {self._python} on Linux.",
                "Pin a release that has one, with --with, or choose another --python.",
            )
        link = Link(file_url(chosen), chosen.get("hashes", {}).get("sha256"))
        if vendor and name in vendor.packages:
            return self._package(name, entry["version"], link, Origin(index=vendor.address))
        package = self._package(name, entry["version"], link, self._indexes.origin_of(name, link.url))
        return package if package.is_wheel or name in self._frameworks else self._unless_stub(package)

    def _unless_stub(self, sdist: PythonPackage) -> PythonPackage:
        """Return the sdist, or the wheel that it stands for if it is only a stub."""
        if sdist.file not in self._stub_wheels and (address := self.read(sdist).stub_for):
            origin = stub_origin(sdist, address)
            link = wheel_for(sdist, str(origin.index), self._python, self.tag_ranks, self._downloader)
            self._stub_wheels[sdist.file] = self._package(sdist.name, sdist.version, link, origin)
        return self._stub_wheels.get(sdist.file, sdist)

    def _package(self, name: str, version: str, link: Link, origin: Origin | None) -> PythonPackage:
        self._urls[file := file_name(link.url)] = link.url
        known = link.sha256 or self._hashes.get((file, origin))
        sha256 = self._hashes[file, origin] = known or self._downloader.fetch(link.url).parent.name
        fields = {"name": name, "version": version, "file": file, "sha256": sha256, "origin": origin}
        return convert(fields, PythonPackage, f"The index's entry for {name}", PIN_ANOTHER_RELEASE)


def _preferences(packages: Iterable[Package | Pin]) -> str:
    """Return a pylock.toml of these versions. uv prefers the versions that it finds in its output file."""
    versions = {package.name: package.version for package in packages}
    entries = ", ".join(f'{{name = "{name}", version = "{version}"}}' for name, version in versions.items())
    return f'lock-version = "1.0"\ncreated-by = "envbuilder"\npackages = [{entries}]\n'


def glibc_need(package: PythonPackage) -> Version:
    """Return the oldest glibc that the file runs on.

    A tag such as `linux_x86_64` promises nothing. A wheel with an address is in the store, and can be read.
    """
    minors = [int(minor) for minor in re.findall(r"manylinux_2_([0-9]+)", package.file)]
    minors += [minor for name, minor in _LEGACY_MANYLINUX.items() if f"{name}_" in package.file]
    is_readable = package.is_wheel and package.origin and package.origin.url
    if not minors and is_readable and (path := stored_file(package.sha256)):
        try:
            return read_abi_needs(path).glibc
        except (Damaged, *ZIP_ERRORS) as error:
            message = f"{package.file} is damaged: {error}."
            raise InputError(message, "Download or build it again.", cause="library-damaged") from None
    return Version(f"2.{min(minors, default=0)}")


def supported_tags(python: Version, glibc_minor: int, platform: Platform) -> list[tags.Tag]:
    """Return the wheel tags that this Python can install, best first."""
    platforms = []
    for minor in range(glibc_minor, 4, -1):
        platforms.append(f"manylinux_2_{minor}_{platform.machine}")
        platforms += [
            f"{name}_{platform.machine}" for name, legacy in _LEGACY_MANYLINUX.items() if legacy == minor
        ]
    platforms.append(f"linux_{platform.machine}")
    version, interpreter = (python.major, python.minor), f"cp{python.major}{python.minor}"
    abi = interpreter + ("m" if version < (3, 8) else "")
    return [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
