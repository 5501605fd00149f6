"""Fetch the packages that come from a git repository or from a file's address, and get their metadata."""

import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envbuilder.core.archives import wheel_metadata
from envbuilder.core.credentials import public_address
from envbuilder.core.documents import convert, parse_toml
from envbuilder.core.errors import UnsolvableError
from envbuilder.core.files import file_sha256, read_text
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.core.text import redact
from envbuilder.model.lock import Lock, Origin, PythonPackage
from envbuilder.model.platform import Platform, marker_verdict
from envbuilder.planning.addresses import parse_address
from envbuilder.planning.constraints import DirectSource, in_standard_notation, package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conflict import uv_error
from envbuilder.resolve.sdists import LEGACY_BUILD_REQUIRES, Sdist, read_sdist
from envbuilder.sources import git
from envbuilder.sources.download import Downloader, file_name
from envbuilder.sources.sources import Sources, vendor_index
from envbuilder.sources.uv import index_settings, requirement_lines, run_uv

SECONDS_TO_ANSWER = 300

_SCRIPT = Path(__file__).with_name("metadata_script.py")
# The tools that builds use without declaring them, by a module that setup.py imports or by a file in the
# tree.
_TOOLS_BY_MODULE = {"Cython": "cython", "numpy": "numpy", "pybind11": "pybind11", "packaging": "packaging"}
_TOOLS_BY_FILE = {"**/*.pyx": ("cython",), "CMakeLists.txt": ("cmake<4", "ninja")}
_BY_HAND = "Name a release instead, or put the source code in a folder and pass it as --with ./FOLDER."


class SourceMetadata(NamedTuple):
    text: str  # as in a wheel's METADATA
    sdist: Sdist
    has_cuda: bool
    lfs_pointers: tuple[str, ...]  # the files whose content is in Git LFS, and so is not in the archive


class _BuildSystem(Struct, rename="kebab"):
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


def ask_metadata(
    archive: Path, subdirectory: str | None, label: str, plan: Plan, sources: Sources
) -> SourceMetadata:
    """Return the metadata of the package in an archive, running its build backend as pip would."""
    with TemporaryDirectory(prefix="envbuilder-") as scratch:
        folder = _unpack(archive, Path(scratch, "tree"), label) / (subdirectory or "")
        if not any((folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
            raise UnsolvableError(
                f"{label} has no pyproject.toml or setup.py in {subdirectory or 'its top folder'}.",
                "If the package is in a folder of it, add #subdirectory=FOLDER to the address.",
            )
        sdist = read_sdist(archive, subdirectory)
        tools = [
            tool for pattern, names in _TOOLS_BY_FILE.items() if any(folder.glob(pattern)) for tool in names
        ]
        has_cuda = any(folder.glob("**/*.cu"))
        pointers = tuple(
            str(path.relative_to(folder)) for path in sorted(folder.rglob("*")) if _is_lfs_pointer(path)
        )
        needs = (*(sdist.build_system or LEGACY_BUILD_REQUIRES), *sdist.setup_requires)
        text, missing = _ask_backend(folder, Path(scratch), needs, label, plan, sources)
    tools += (_TOOLS_BY_MODULE[module] for module in missing if module in _TOOLS_BY_MODULE)
    undeclared = sorted({tool for tool in tools if package_name(tool) not in map(package_name, needs)})
    return SourceMetadata(
        text, sdist._replace(setup_requires=(*sdist.setup_requires, *undeclared)), has_cuda, pointers
    )


def _is_lfs_pointer(path: Path) -> bool:
    """Return whether a file is a Git LFS pointer, as specified in git-lfs/git-lfs/docs/spec.md."""
    return (
        path.is_file()
        and path.stat().st_size < 1024
        and path.read_bytes().startswith(b"version https://git-lfs")
    )


def _unpack(archive: Path, folder: Path, label: str) -> Path:
    """Unpack the archive, and return its one top folder."""
    try:
        if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
            shutil.unpack_archive(archive, folder, "zip")
        else:
            with tarfile.open(archive) as packed:
                packed.extractall(folder, filter="data")
        (top,) = folder.iterdir()
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError, FileNotFoundError):
        raise UnsolvableError(f"{label} is not an archive of one source folder.", _BY_HAND) from None
    return top


def _ask_backend(
    folder: Path, out: Path, needs: Sequence[str], label: str, plan: Plan, sources: Sources
) -> tuple[str, list[str]]:
    """Return the package's metadata, and the modules that its setup.py could not import."""
    path, recipe = folder / "pyproject.toml", plan.build.recipe
    declared = parse_toml(read_text(path, "file"), f"{label}: {path.name}") if path.is_file() else {}
    system = convert(declared.get("build-system", {}), _BuildSystem, f"{label}: {path.name}", _BY_HAND)
    frameworks = (*recipe.packages, *recipe.companions)
    (out / "tools.txt").write_text(requirement_lines(n for n in needs if package_name(n) not in frameworks))
    (out / "uv.toml").write_text(index_settings(sources))
    arguments = ["--isolated", "--no-project", "--quiet", "--directory", str(folder)]
    arguments += ["--with-requirements", str(out / "tools.txt"), "python", "-I", str(out / _SCRIPT.name)]
    shutil.copyfile(_SCRIPT, out / _SCRIPT.name)  # the confined backend may not see envbuilder's own folder
    question = {
        "out": str(out),
        "backend": system.build_backend,
        "backend_path": system.backend_path,
        "modules": list(filter(None, (recipe.module, *recipe.companions))),
        "version": plan.stack.version,
        "cuda": str(plan.stack.cuda or ""),
    }
    outputs = []
    for gpu in (False, True):  # most scripts skip their CUDA code without a GPU, and some insist on one
        try:
            asked = [*arguments, json.dumps(question | {"gpu": gpu})]
            result = run_uv("run", asked, sources, folder=out, timeout=SECONDS_TO_ANSWER, runs_builds=True)
        except subprocess.TimeoutExpired:
            outputs.append(f"no answer in {SECONDS_TO_ANSWER} s")
            break
        if (answer := out / "answer.json").is_file():
            found = json.loads(answer.read_text())
            return found["metadata"], found["missing"]
        outputs.append(result.stderr)
    if "Traceback" not in outputs[0] and (
        "Failed to fetch" in outputs[0] or "No solution found" in outputs[0]
    ):
        raise uv_error(outputs[0])
    evidence = redact(outputs[0]).strip().splitlines()[-10:]
    raise UnsolvableError(
        f"The build backend of {label} did not give its metadata.", _BY_HAND, evidence=evidence
    )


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

        The wheel has only the metadata, so that uv runs no setup.py and reads no outdated notation.
        """
        package, stem = self.package, f"{self.package.name.replace('-', '_')}-{self.package.version}"
        wheel = scratch / (package.file if package.is_wheel else f"{stem}-py3-none-any.whl")
        # The packages that it requires by address have been fetched too, so their names suffice.
        metadata = re.sub(r"(?m)^(Requires-Dist: [^@;\n]*)@ *\S+", r"\1", self.metadata)
        with zipfile.ZipFile(wheel, "w") as archive:
            for name, text in (("METADATA", metadata), ("WHEEL", "Wheel-Version: 1.0\n"), ("RECORD", "")):
                archive.writestr(f"{stem}.dist-info/{name}", text)
        return f"{package.name} @ {wheel.as_uri()}"


def fetch_direct(
    plan: Plan, sources: Sources, previous: Lock | None, progress: Progress, moving: Collection[str] = ()
) -> list[DirectPackage]:
    """Fetch the packages that the plan gives by address, and those that they require by address.

    A branch stays at the commit that the `previous` lock has, unless its package is `moving`.
    """
    fetcher = _Fetcher(plan, sources, previous, progress, moving)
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
    def __init__(
        self, plan: Plan, sources: Sources, previous: Lock | None, progress: Progress, moving: Collection[str]
    ) -> None:
        self._plan, self._sources, self._progress, self._moving = plan, sources, progress, moving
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
        metadata = re.sub(r"(?m)(?<=^Requires-Dist:).*", lambda line: in_standard_notation(line[0]), metadata)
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
        locked = convert(
            entry, PythonPackage, f"The metadata of {label}", "Name another release or commit in its address."
        )
        return DirectPackage(locked, (), file, metadata, sdist, has_cuda, pointers)

    def _from_git(self, source: DirectSource) -> tuple[Origin, Path]:
        day = self._plan.constraints.as_of if source.dated else None
        for package in self._earlier if self._same_date or not source.dated else ():
            origin = package.origin
            if origin and (origin.git, origin.ref, origin.subdirectory) == (
                source.url,
                source.ref,
                source.subdirectory,
            ):
                if package.name not in self._moving:
                    return origin, git.git_archive(package, source.login_url)
                day = None
        pinned = git.pin_commit(source.url, source.ref, day, source.login_url)
        origin = replace(pinned, subdirectory=source.subdirectory)
        return origin, git.pack_commit(origin, source.login_url)

    def _from_url(self, source: DirectSource) -> tuple[Origin, Path]:
        origin = Origin(url=source.url, subdirectory=source.subdirectory)
        kept = (p.sha256 for p in self._earlier if p.origin == origin and p.name not in self._moving)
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
                f"{one.package.name} has a requirement that cannot be read.",
                "Name another release or commit in its address.",
            ) from None
        needed_by = set(re.findall(r"extra == \"([^\"]*)\"", str(requirement.marker)))
        is_wanted = (
            bool(needed_by & extras)
            if needed_by
            else marker_verdict(requirement.marker, platform) is not False
        )
        if source and is_wanted and "file:" not in source.url:
            yield canonicalize_name(requirement.name), source
