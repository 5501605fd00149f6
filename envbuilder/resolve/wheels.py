"""Resolve Python packages with uv, for the target's Python and glibc, down to one file each."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from msgspec.structs import replace
from packaging import tags
from packaging.utils import parse_wheel_filename

from envbuilder.compat.history import history
from envbuilder.compat.packages import wheel_table
from envbuilder.compat.versions import Version
from envbuilder.core.documents import convert
from envbuilder.core.errors import EnvbuilderError, UnsolvableError
from envbuilder.core.toml import tomllib
from envbuilder.model.lock import Origin, Package, PythonPackage
from envbuilder.model.platform import X86_64, Platform
from envbuilder.resolve import uv
from envbuilder.resolve.cutoff import Cutoff
from envbuilder.resolve.direct import DirectPackage
from envbuilder.resolve.sdists import Sdist, read_sdist
from envbuilder.sources.download import Downloader, file_name
from envbuilder.sources.index import default_index, list_files
from envbuilder.sources.private import IndexFinder
from envbuilder.sources.sources import Sources, vendor_index

# What old set-up scripts import and do not declare. pip and NumPy are in the environment when they are built.
OLD_SETUPTOOLS = "setuptools<81"
_UNDECLARED = {"pip": "pip", "numpy": "numpy", "pkg_resources": OLD_SETUPTOOLS}
_BUILD_FAILED = re.compile(r"Failed to (?:download and )?build `([\w.-]+)==([\w.+!]+)`")
_NO_MODULE = re.compile(r"No module named '(\w+)'")

_UV_MANYLINUX = (17, 28, *range(31, 41))  # the glibc minors that uv accepts as a platform


class Pin(NamedTuple):
    name: str
    version: str


class Metadata(NamedTuple):
    """What a release needs, so that uv does not fetch it to find out. No version means every release."""

    name: str
    version: str | None = None
    requires: tuple[str, ...] = ()

    def settings(self) -> str:
        version = f"version = {json.dumps(self.version)}\n" if self.version else ""
        requires = f"requires-dist = {json.dumps(self.requires)}\n"
        return f"[[dependency-metadata]]\nname = {json.dumps(self.name)}\n{version}{requires}"


class Vendored(NamedTuple):
    """A vendor's index, and the only packages that come from it."""

    address: str
    packages: Collection[str]


class WheelResolver:
    """`frameworks` are the packages that are never installed to build an sdist: the environment has them."""

    def __init__(
        self,
        sources: Sources,
        python: Version,
        glibc: Version,
        frameworks: Iterable[str],
        direct: Iterable[DirectPackage] = (),
        overrides: Sequence[str] = (),
        platform: Platform = X86_64,
    ) -> None:
        self._platform = platform
        self._direct, self._overrides = {one.package.name: one for one in direct}, overrides
        self._sources, self._python, self._frameworks = sources, python, sorted(frameworks)
        self._glibc_minor = max(minor for minor in _UV_MANYLINUX if minor <= max(glibc.minor, 17))
        self._downloader = Downloader(sources)
        self._indexes = IndexFinder(sources, self._downloader)
        self._extra_build_tools: dict[str, list[str]] = {}  # by sdist
        self._slow_tools = history().slow_to_compile.names  # not installed for an sdist that can be read
        self._recorded: dict[Pin, Metadata | None] = {}  # of the sdists whose setup.py does not run here
        self.extras_lacking: set[str] = set()  # packages that some resolution asked for an extra in vain
        self._urls: dict[str, str] = {}  # by file name; they never reach the lock
        self.tag_ranks = {
            tag: rank for rank, tag in enumerate(supported_tags(python, self._glibc_minor, platform))
        }

    def resolve(
        self,
        requirements: Sequence[str],
        *,
        constraints: Sequence[str] = (),
        assumed: Sequence[Metadata] = (),
        keep: Iterable[Package | Pin] = (),
        cutoff: Cutoff | None = None,
        vendored: Vendored | None = None,
    ) -> tuple[PythonPackage, ...]:
        """Return one file for each package that the requirements need, preferring the versions in `keep`.

        Of two versions in `keep` the later entry counts. `cutoff` is lifted for what does not fit within it.
        """
        if not requirements:
            return ()
        cutoff, vendor = cutoff or Cutoff(), vendor_index(vendored.address) if vendored else None
        files = {
            "requirements.in": uv.requirement_lines(requirements),
            "overrides.in": uv.requirement_lines(self._overrides),
            "pylock.toml": _preferences(keep),
        }
        arguments = ["requirements.in", "--constraints", "constraints.in", "--build-constraints", "never.in"]
        arguments += ["--overrides", "overrides.in", "--python-version", str(self._python)]
        arguments += ["--python-platform", f"{self._platform.machine}-manylinux_2_{self._glibc_minor}"]
        if vendor and vendored:
            files["pyproject.toml"] = uv.vendor_project(vendor, vendored.packages)
            arguments.append("pyproject.toml")
        variables = uv.environment(self._sources, vendor)
        with TemporaryDirectory(prefix="envbuilder-") as scratch:
            folder = Path(scratch)
            addresses = [one.constraint(folder) for one in self._direct.values()]
            files["constraints.in"] = uv.requirement_lines([*constraints, *addresses])
            for name, text in files.items():
                (folder / name).write_text(text)
            while True:
                (folder / "uv.toml").write_text(self._settings(cutoff, assumed))
                never = (*self._frameworks, *(self._slow_tools if cutoff.day else ()))
                (folder / "never.in").write_text(uv.requirement_lines(f"{name}<0" for name in never))
                failure, extras_lacking = uv.compile_in(folder, arguments, variables)
                if failure is None:
                    self.extras_lacking |= extras_lacking
                    break
                if not (self._get_round_build(failure) or cutoff.lift_for(failure)):
                    self._check_access(failure)
                    raise self._explain(failure)
            entries = tomllib.loads((folder / "pylock.toml").read_text()).get("packages", ())
        return tuple(self._choose_file(entry, vendored) for entry in entries)

    def read(self, sdist: PythonPackage) -> Sdist:
        """Return what an sdist that this resolver chose says of itself."""
        if (direct := self._direct.get(sdist.name)) and direct.sdist:
            return direct.sdist
        return read_sdist(self._downloader.fetch(self._urls[sdist.file], sdist.sha256))

    def to_compile(self, packages: Iterable[PythonPackage]) -> list[PythonPackage]:
        """Return the packages that come as sources for a compiler."""
        return [package for package in packages if not package.is_wheel and self.read(package).is_native]

    def has_wheels_elsewhere(self, sdist: PythonPackage) -> bool:
        """Whether the release has Linux wheels, and so may have one for another Python."""
        if sdist.origin:
            return False
        indexes = (self._sources.index or default_index(), *self._sources.extra_indexes)
        urls = (
            url
            for index in indexes
            for url in list_files(self._downloader, index, sdist.name, missing_ok=True)
        )
        wheel = re.compile(rf"[^-]+-{re.escape(sdist.version)}-.*linux.*\.whl")
        return any(wheel.fullmatch(file_name(url)) for url in urls)

    def _settings(self, cutoff: Cutoff, assumed: Sequence[Metadata]) -> str:
        known = (*assumed, *filter(None, self._recorded.values()))
        extras = (f'"{name}" = {json.dumps(tools)}\n' for name, tools in self._extra_build_tools.items())
        return "".join(
            [
                cutoff.settings(),
                uv.index_settings(self._sources),
                *(metadata.settings() for metadata in known),
                "[extra-build-dependencies]\n",
                *extras,
            ]
        )

    def _get_round_build(self, failure: str) -> bool:
        """Find another way to the requirements of an sdist that failed to build. Return whether there is one.

        The build ran on this machine's Python and without the framework, so it says little of the target.
        """
        if not (failed := _BUILD_FAILED.search(failure)) or "Failed to fetch" in failure:
            return False
        if (pin := Pin(*failed.groups())) not in self._recorded:
            self._recorded[pin] = None
            (sdist,) = self.resolve([f"{pin.name}=={pin.version}"], assumed=[Metadata(*pin)])
            if not sdist.is_wheel and (requires := self.read(sdist).requires) is not None:
                self._recorded[pin] = Metadata(*pin, requires)
                return True
        if any(f"{name}<0" in failure for name in self._slow_tools):
            self._slow_tools = ()
            return True
        module = _NO_MODULE.search(failure)
        tool = (_UNDECLARED | wheel_table().undeclared_build_tools.names).get(module[1]) if module else None
        if not tool or tool in self._extra_build_tools.get(pin.name, ()):
            return False
        self._extra_build_tools.setdefault(pin.name, []).append(tool)
        return True

    def _check_access(self, failure: str) -> None:
        """Raise if an index refuses a package that uv called missing: uv reports both alike."""
        routes = self._sources.routes
        for name in sorted(uv.missing_packages(failure)):
            address = self._indexes.address_of(name)
            own = (self._sources.index, *self._sources.extra_indexes)
            for index in filter(None, own if not address or (routes and address == routes.default) else ()):
                list_files(self._downloader, index, name, missing_ok=True)

    def _explain(self, failure: str) -> EnvbuilderError:
        """Return the error for uv's failure, with the project's index for each package that is missing."""
        error = uv.explain_failure(failure)
        indexes = ((name, self._indexes.address_of(name)) for name in sorted(uv.missing_packages(failure)))
        if lines := [f"{name} only from {address}" for name, address in indexes if address]:
            fix = (
                f"The project takes {', and '.join(lines)}, where no file fits. "
                "Publish one there, or change the index in the project's files."
            )
            error.finding = replace(error.finding, fix=fix)
        return error

    def _choose_file(self, entry: dict[str, Any], vendored: Vendored | None) -> PythonPackage:
        """Return the wheel that an installer would take, else the sdist."""
        if direct := self._direct.get(entry["name"]):
            return direct.package
        ranked = []
        for wheel in entry.get("wheels", ()):
            _, _, build, wheel_tags = parse_wheel_filename(file_name(_address(wheel)))
            if ranks := [self.tag_ranks[tag] for tag in wheel_tags if tag in self.tag_ranks]:
                ranked.append((-min(ranks), build, wheel))
        chosen = max(ranked, key=lambda option: option[:2])[2] if ranked else entry.get("sdist")
        if chosen is None:
            raise UnsolvableError(
                f"{entry['name']} has no file on an index for Python {self._python} on Linux.",
                "Pin a version that has one.",
            )
        url = _address(chosen)
        self._urls[file_name(url)] = url
        if vendored and entry["name"] in vendored.packages:
            origin: Origin | None = Origin(index=vendored.address)
            self._downloader.sources.append(vendor_index(vendored.address))  # for its login
        else:
            origin = self._indexes.origin_of(entry["name"], url)
        sha256 = chosen.get("hashes", {}).get("sha256") or self._downloader.fetch(url).parent.name
        fields = {
            "name": entry["name"],
            "version": entry["version"],
            "file": file_name(url),
            "sha256": sha256,
            "origin": origin,
        }
        return convert(
            fields, PythonPackage, f"The index's entry for {entry['name']}", "Pin another version."
        )


def _address(file: dict[str, Any]) -> str:
    return str(file.get("url") or Path("/", file["path"]).resolve().as_uri())


def _preferences(packages: Iterable[Package | Pin]) -> str:
    """Return a pylock.toml of these versions. uv prefers what it finds in its output file."""
    versions = {package.name: package.version for package in packages}
    entries = ", ".join(f'{{name = "{name}", version = "{version}"}}' for name, version in versions.items())
    return f'lock-version = "1.0"\ncreated-by = "envbuilder"\npackages = [{entries}]\n'


_LEGACY_MANYLINUX = {"manylinux2014": 17, "manylinux2010": 12, "manylinux1": 5}


def glibc_need(package: PythonPackage) -> Version:
    """Return the oldest glibc that the file's name promises to run on."""
    minors = [int(minor) for minor in re.findall(r"manylinux_2_([0-9]+)", package.file)]
    minors += [minor for name, minor in _LEGACY_MANYLINUX.items() if f"{name}_" in package.file]
    return Version(f"2.{min(minors, default=0)}")


def supported_tags(python: Version, glibc_minor: int, platform: Platform) -> list[tags.Tag]:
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
