"""Read what a package's source code requires, to be built and to run, without running any of it."""

import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version as PackageVersion

from envbuilder.compat.packages import build_programs, wheel_table
from envbuilder.core.archives import wheel_metadata
from envbuilder.core.errors import PIN_ANOTHER_RELEASE, UnsolvableError
from envbuilder.core.files import MAX_FILE_BYTES
from envbuilder.core.toml import tomllib
from envbuilder.planning.constraints import in_standard_notation
from envbuilder.project.readers.setup_py import setup_requirements
from envbuilder.sources.local_tree import walk

# setuptools 81 dropped pkg_resources, which old set-up scripts import.
OLD_SETUPTOOLS = "setuptools<81"
LEGACY_BUILD_REQUIRES = (OLD_SETUPTOOLS, "wheel")

_TOP_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "PKG-INFO", "ERROR.txt")
_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90")


class Sdist(NamedTuple):
    """The description of a package's source code, from an archive or from a folder."""

    setup_py: str  # the script's text
    has_cuda_files: bool  # anywhere in the archive, since they may lie beside the package's folder
    is_native: bool = False  # it has code for a compiler
    build_system: tuple[str, ...] = ()  # the requirements in pyproject.toml
    setup_requires: tuple[str, ...] = ()
    requires: tuple[str, ...] | None = None  # None if only running its setup.py can tell
    programs: tuple[str, ...] = ()  # the conda specs of the programs that its build calls, besides a compiler
    is_malformed: bool = False  # it records a requirement that today's build tools refuse
    stub_for: str | None = None  # the index that has the real wheel, if this sdist is only a stub

    @property
    def name(self) -> str:
        """The name that its setup.py spells out, if any."""
        found = re.search(r"""setup\(\s*name\s*=\s*["']([\w.-]+)""", self.setup_py)
        return canonicalize_name(found[1]) if found else ""


def read_folder(folder: Path) -> Sdist:
    """Return the script and the CUDA files of a local package. Its requirements are read elsewhere."""
    script = folder / "setup.py"
    return Sdist(script.read_text("utf-8", "replace") if script.is_file() else "", any(walk(folder, ".cu")))


@cache
def read_sdist(path: Path, subdirectory: str | None = None) -> Sdist:
    texts: dict[str, str] = {}
    suffixes: set[str] = set()
    try:
        for name, data in _members(path, PurePosixPath(subdirectory or "").parts):
            suffixes.add(name.suffix.lower())
            if data is not None:
                key = f"egg-info/{name.name}" if name.parent.suffix == ".egg-info" else name.name
                texts.setdefault(key, data.decode("utf-8-sig", errors="replace"))
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise UnsolvableError(f"{path.name} is not an archive: {error}.", PIN_ANOTHER_RELEASE) from None
    script, pyproject = texts.get("setup.py", ""), texts.get("pyproject.toml", "")
    is_native = not suffixes.isdisjoint(_NATIVE_SUFFIXES)
    recorded = _recorded_requirements(texts)
    return Sdist(
        setup_py=script,
        has_cuda_files=".cu" in suffixes,
        is_native=is_native,
        build_system=_valid(_in_pyproject(pyproject)),
        setup_requires=_valid(setup_requirements(script, texts.get("setup.cfg", ""))),
        requires=None if recorded is None else _valid(map(in_standard_notation, recorded)),
        programs=build_programs(script + pyproject) if is_native else (),
        is_malformed=any(not _valid([line]) for line in recorded or () if "@" not in line),
        stub_for=None if is_native else _stub_index(texts),
    )


def _stub_index(texts: dict[str, str]) -> str | None:
    """Return the index from which a stub's backend downloads, or to which its failing setup.py refers."""
    if "ERROR.txt" in texts.get("setup.py", ""):
        notice = re.search(r"pip install .*--extra-index-url[ =](\S+)", texts.get("ERROR.txt", ""))
        return notice[1] if notice else None
    with suppress(tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError):
        document = tomllib.loads(texts.get("pyproject.toml", ""))
        module = document["build-system"]["build-backend"].partition(".")[0]
        usual = wheel_table().stub_backends.names[canonicalize_name(module)]
        return str(document.get("tool", {}).get(module, {}).get("index_url", usual))
    return None


def _members(path: Path, folder: tuple[str, ...]) -> Iterator[tuple[PurePosixPath, bytes | None]]:
    """Yield each file's name, with its content if it is one that describes the package."""

    def describes(name: PurePosixPath) -> bool:
        depth = len(name.parts) - len(folder)
        if name.parts[1 : len(folder) + 1] != folder:
            return False
        if name.parent.suffix == ".egg-info":
            return depth <= 4 and name.name in ("requires.txt", "PKG-INFO")
        return depth in (1, 2) and name.name in _TOP_FILES  # some archives have no top folder

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                name = PurePosixPath(entry.filename)
                yield name, zipped.open(entry).read(MAX_FILE_BYTES) if describes(name) else None
        return
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            content = archive.extractfile(member) if member.isfile() and describes(name) else None
            yield name, content.read(MAX_FILE_BYTES) if content else None


def read_wheel_metadata(wheel: Path | IO[bytes]) -> tuple[str, tuple[str, ...]]:
    """Return the installed version, which may lack the file name's tag, and the requirements."""
    fields = parse_email(wheel_metadata(wheel))[0]
    requires = tuple(str(Requirement(in_standard_notation(line))) for line in fields.get("requires_dist", ()))
    return str(PackageVersion(fields["version"])), requires


def _valid(entries: Iterable[object]) -> tuple[str, ...]:
    found = []
    for entry in entries:
        with suppress(InvalidRequirement):
            if isinstance(entry, str) and not (requirement := Requirement(entry.strip())).url:
                found.append(str(requirement))
    return tuple(found)


def _in_pyproject(text: str) -> list[object]:
    try:
        return list(tomllib.loads(text)["build-system"]["requires"])
    except (tomllib.TOMLDecodeError, KeyError, TypeError):
        return []


def _recorded_requirements(texts: dict[str, str]) -> list[str] | None:
    """Return the requirements that its build backend wrote down when the sdist was made."""
    if listed := parse_email(texts.get("PKG-INFO", ""))[0].get("requires_dist"):
        return listed
    if "egg-info/PKG-INFO" not in texts and "egg-info/requires.txt" not in texts:
        # distutils writes no egg-info, and its packages have no requirements unless a file spells some out.
        is_of_distutils = "PKG-INFO" in texts and "distutils" in texts.get("setup.py", "")
        is_bare = not re.search(r"install_requires|dependencies\s*=", "".join(texts.values()))
        return [] if is_of_distutils and is_bare else None
    lines, condition = [], ""
    for line in texts.get("egg-info/requires.txt", "").splitlines():
        if section := re.fullmatch(r"\[([^:]*):?(.*)\]", line.strip()):
            extra, marker = section.groups()
            tests = filter(None, (extra and f"extra == '{extra}'", marker and f"({marker})"))
            condition = "; " + " and ".join(tests)
        elif line.strip():
            lines.append(line + condition)
    return lines
