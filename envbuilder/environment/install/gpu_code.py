"""Judge the GPU code of a new environment, and scan a managed environment one file at a time."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from envbuilder.binaries.check import Inspection, cards_of, check_scan, package_faults
from envbuilder.compat.hardware import Sm, listed
from envbuilder.core.findings import Finding
from envbuilder.model.lock import Lock
from envbuilder.probe import elf
from envbuilder.probe.fatbin import Tally
from envbuilder.probe.links import Links, package_of
from envbuilder.probe.scan import LIBRARY, MAX_CLUE_FILE_BYTES, NEVER_LOADED, Scan, has_clues, may_hold_code


def judge_gpu_code(lock: Lock, scan: Mapping[str, Any]) -> tuple[tuple[Finding, ...], bool]:
    """Return the findings about a scan, and whether it passed. Allowed errors become warnings."""
    stack = lock.stack
    # A stack without CUDA needs no GPU code. For example, the driver compiles OpenCL's kernels at run time.
    inspection = check_scan(scan, archs=stack.archs if stack.cuda else (), may_lack_code=lock.may_lack_code)
    errors = {finding.cause for finding in inspection.findings if finding.severity == "error"}
    allowed = {*(lock.request.allow if lock.request else ()), *(["arch-not-in-build"] * stack.archs_assumed)}
    if inspection.runs is not False:
        warnings = (finding for finding in inspection.findings if finding.severity != "error")
        return (*warnings, *_too_new_for_drivers(lock, inspection)), True
    if errors and errors <= allowed:
        findings = _merge_assumed_gpus(lock, inspection) if stack.archs_assumed else inspection.findings
        return tuple(msgspec.structs.replace(finding, severity="warning") for finding in findings), False
    return inspection.findings, False


def _merge_assumed_gpus(lock: Lock, inspection: Inspection) -> tuple[Finding, ...]:
    """Return the findings, with one for all the missing code, since the user has named none of the GPUs."""
    lacking: dict[str, list[Sm]] = {}
    for fault in package_faults(inspection.libraries, inspection.cuda, cards_of((), lock.stack.archs)):
        if fault.finding.cause == "arch-not-in-build":
            lacking.setdefault(fault.library.name, []).append(fault.gpu.sm)
    if not lacking:
        return inspection.findings
    merged = Finding(
        "arch-not-in-build",
        "No GPU was named, and the environment does not run on every GPU.",
        "Name your GPU with --gpu, and envbuilder looks for releases that have code for it.",
        tuple(f"{name} has no code for SM {listed(sms)}" for name, sms in lacking.items()),
    )
    return (merged, *(finding for finding in inspection.findings if finding.cause != merged.cause))


def _too_new_for_drivers(lock: Lock, inspection: Inspection) -> list[Finding]:
    """Warn of code that the drivers of the lock's targets cannot run. Other hosts may have later ones."""
    if not lock.stack.cuda:
        return []
    faults = package_faults(inspection.libraries, inspection.cuda, cards_of(lock.targets))
    findings = dict.fromkeys(fault.finding for fault in faults if fault.finding.cause == "driver-too-old")
    return [msgspec.structs.replace(one, severity="warning") for one in findings]


class FileScan(msgspec.Struct, omit_defaults=True):
    """What one file adds to a scan. Its paths are relative, so the next environment can use it as it is."""

    clues: list[str] = []
    names: list[str] = []  # by which other libraries may ask for it
    machine: list[str | None] = []  # one entry for an ELF file
    needed: list[str] | None = None  # for a library in a Python package
    library: dict[str, Any] | None = None  # its GPU code
    damage: str | None = None
    is_through_link: bool = False  # the content is that of a file which is not scanned under its own name


def scan_files(prefix: Path, names: Iterable[str], links: Mapping[str, str]) -> dict[str, FileScan]:
    """Return the scans of those files and links that add anything to the environment's scan."""
    scans, nothing = dict[str, FileScan](), FileScan()
    for name in names:
        if name.endswith((".py", ".h", ".pyi", ".hpp", ".cuh")) and not has_clues(f"/{name}"):
            continue  # nine files in ten
        if NEVER_LOADED.isdisjoint(name.split("/")[:-1]):
            found = _scan_file(f"{prefix}/{name}", name, is_link=name in links)
            scans |= {name: found} if found != nothing else {}
    return scans


def _scan_file(path: str, name: str, *, is_link: bool) -> FileScan:
    scan, found = Scan(), FileScan()
    scan.add_name(name)
    if is_library := bool(LIBRARY.search(name)):
        found.names.append(name.rpartition("/")[2])
    if (may_hold_code(name) or has_clues(path)) and not (is_link and _leads_to_no_new_file(path)):
        found.is_through_link = is_link
        with Path(path).open("rb", buffering=0) as file:
            if has_clues(path):
                scan.add_text(name, file.read(MAX_CLUE_FILE_BYTES))
            elif elf.is_64_bit(header := file.read(elf.HEADER_SIZE)):
                read, size, tally = elf.file_reader(file.fileno()), os.fstat(file.fileno()).st_size, Tally()
                try:
                    tally.add_elf(read, size)
                    found.library, found.machine = tally.to_plain(name), [elf.machine_of(header)]
                    if is_library and package_of(name):
                        found.needed = elf.needed_libraries(module := elf.Elf(read, size))
                        found.names += elf.sonames(module)
                except elf.Damaged as problem:
                    found.damage = str(problem) if is_library else None
    found.clues = scan.to_plain()["clues"]
    return found


def _leads_to_no_new_file(link: str) -> bool:
    target = Path(os.path.realpath(link))
    is_scanned = may_hold_code(target.name) or has_clues(str(target))
    return not target.is_file() or (is_scanned and NEVER_LOADED.isdisjoint(target.parts))


def check_links(prefix: Path, scans: Mapping[str, FileScan]) -> dict[str, Any]:
    """Return the part of the environment's scan that says which modules lack a library or a symbol."""
    links = Links()
    for name, scan in sorted(scans.items()):
        for library_name in scan.names:
            links.add_library(f"{prefix}/{name}", library_name)
        if scan.needed is not None:
            links.add_module(f"{prefix}/{name}", scan.machine[0], scan.needed)
    return links.to_plain()


def whole_scan(prefix: Path, scans: Mapping[str, FileScan], links: Mapping[str, Any]) -> dict[str, Any]:
    """Return the environment's scan, in the form of `probe.scan.Scan.to_plain`."""
    by_path = {f"{prefix}/{name}": scans[name] for name in sorted(scans)}
    in_order = sorted(by_path.values(), key=lambda scan: scan.is_through_link)
    machines = Counter(machine for scan in in_order for machine in scan.machine)
    return {
        **links,
        "libraries": [scan.library | {"path": path} for path, scan in by_path.items() if scan.library],
        "damaged": {path: scan.damage for path, scan in by_path.items() if scan.damage},
        "clues": sorted(f"{prefix}/{clue}" for scan in by_path.values() for clue in scan.clues),
        "machine": max(machines, key=machines.__getitem__, default=None),
    }
