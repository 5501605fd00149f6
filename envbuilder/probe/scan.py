"""Search folders for GPU code, and for clues to the versions of CUDA and cuDNN."""

from __future__ import annotations

import os
import re
import stat
from collections import Counter
from typing import Any, Iterable, Iterator

from . import elf
from .elf import Damaged, Elf, file_reader, needed_libraries, sonames
from .fatbin import Tally
from .links import Links, package_of

MAX_CLUE_FILE_BYTES = 2**16
MAX_CLUE_LINES = 20

LIBRARY = re.compile(r"\.so(\.[0-9][^/]*)?$")
# These patterns only select the clues to keep. tables/clues.yaml says what a clue means.
_CLUE_IN_NAME = re.compile(
    r"/(lib(cudart|cudnn|nvrtc)[^/]*|nvcc|vendors/[^/]*\.icd|conda-meta/cud[^/]*|nvidia_cud[^/]*/METADATA)$"
)
_CLUE_FILES = (
    "/version.py",
    "/version/__init__.py",
    "/build_info.py",
    "/core/macros.h",
    ".dist-info/METADATA",
    ".dist-info/WHEEL",
)
_CLUE_LINE = re.compile(
    r"^(?:cuda(?:_version)?\b|cudnn_version\b|build_info =| *\{.CUDNN_VERSION"
    r"|Tag: \S+-(?!any\b)[^-\s]+\s*$|Requires-Dist: (?:nvidia.cuda.runtime|nvidia.cudnn|cuda.toolkit)).*",
    re.MULTILINE,
)
NEVER_LOADED = frozenset(("__pycache__", ".git", "stubs"))
_KERNEL_FOLDERS = frozenset(("/dev", "/proc", "/sys"))


class Scan:
    """Collects what is found in the files of a folder, a wheel or an image."""

    def __init__(self) -> None:
        self._libraries: list[dict[str, Any]] = []
        self._damaged: dict[str, str] = {}
        self._clues: list[str] = []
        self.links = Links()
        self.machines: Counter[str | None] = Counter()

    def to_plain(self) -> dict[str, Any]:
        """Return the scan as JSON data.

        `libraries`: each `path`, `ptx_isa`, any `runtime`, and `fatbins` (each `sass`, `ptx` and `count`).
        `damaged`: what is wrong, by path. `clues`: file names, and lines as `PATH: LINE`.
        `machine`: the processor of most binaries. `owners`: the distributions of modules, by path.
        """
        libraries = sorted(self._libraries, key=lambda library: library["path"])
        plain = {"libraries": libraries, "damaged": self._damaged, "clues": sorted(self._clues)}
        machine = max(self.machines, key=self.machines.__getitem__, default=None)
        return {**plain, **self.links.to_plain(), "machine": machine}

    def add_tally(self, path: str, tally: Tally) -> None:
        library = tally.to_plain(path)
        if library:
            self._libraries.append(library)

    def add_damage(self, path: str, problem: object) -> None:
        if LIBRARY.search(path):  # other ELF files may be packed programs or test data
            self._damaged[path] = str(problem)

    def add_name(self, path: str) -> None:
        if _CLUE_IN_NAME.search(f"/{path}"):
            self._clues.append(path)

    def add_text(self, path: str, start: bytes) -> None:
        lines = _CLUE_LINE.findall(start.decode("latin-1"))
        self._clues += [f"{path}: {line.strip()[:1000]}" for line in lines[:MAX_CLUE_LINES]]


def has_clues(path: str) -> bool:
    return path.endswith(_CLUE_FILES)


def may_hold_code(path: str) -> bool:
    """Return whether the name is a shared library's or a program's. Other objects are never loaded."""
    name = path.rpartition("/")[2]
    return "." not in name or bool(LIBRARY.search(name))


def scan_folders(folders: Iterable[str]) -> dict[str, Any]:
    """Return the scan of these folders. A file with several names counts once, under its real one."""
    scan = Scan()
    seen: set[tuple[int, int]] = set()
    entries = [entry for folder in folders for entry in _walk(folder) if _is_wanted(entry, scan)]
    for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry.path)):
        try:
            status = entry.stat()
            if stat.S_ISREG(status.st_mode) and (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                _add_file(scan, entry.path, status.st_size)
        except Damaged as problem:
            scan.add_damage(entry.path, problem)
        except OSError as error:
            if not entry.is_symlink():
                scan.add_damage(entry.path, f"it cannot be read ({error.strerror})")
    return scan.to_plain()


def _is_wanted(entry: os.DirEntry[str], scan: Scan) -> bool:
    scan.add_name(entry.path)
    if LIBRARY.search(entry.name):
        scan.links.add_library(entry.path, entry.name)
    return may_hold_code(entry.name) or has_clues(entry.path)


def _add_file(scan: Scan, path: str, size: int) -> None:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        if has_clues(path):
            scan.add_text(path, file.read(MAX_CLUE_FILE_BYTES))
            return
        header, read = file.read(elf.HEADER_SIZE), file_reader(file.fileno())
        if elf.is_64_bit(header):
            tally = Tally()
            tally.add_elf(read, size)
            scan.add_tally(path, tally)
            scan.machines[elf.machine_of(header)] += 1
            if LIBRARY.search(path) and package_of(path):
                module = Elf(read, size)
                scan.links.add_module(path, elf.machine_of(header), needed_libraries(module))
                for name in sonames(module):
                    scan.links.add_library(path, name)


def _walk(root: str) -> Iterator[os.DirEntry[str]]:
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:
            continue
        skipped = NEVER_LOADED
        if any(entry.name == "conda-meta" for entry in entries):
            # conda keeps its package cache, and the other environments, inside the base environment.
            skipped |= {"pkgs", "envs"} if folder == root else {"pkgs"}
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif entry.name not in skipped and entry.path not in _KERNEL_FOLDERS:
                folders.append(entry.path)
