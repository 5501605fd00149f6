"""Build a wheel against this environment: `build_wheel.py ARCHIVE SUBDIRECTORY SCRATCH DESTINATION`.

The wheel may be installed into other environments too, so its libraries' search paths are made relative.
This runs inside the environment: standard library only.
"""

from __future__ import annotations

import base64
import hashlib
import os
import posixpath
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import zipfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

# The memory that one compiler process may need. A package can set another value in ENVBUILDER_JOB_MEGABYTES.
JOB_MEGABYTES = 2500
CGROUP = Path("/sys/fs/cgroup")
LOCAL_SOURCE = "source.tar"
BOUND_MARK = "bound"  # an empty file, written beside a wheel that works only at this environment's path

SHT_DYNAMIC, DT_RPATH, DT_RUNPATH = 6, 15, 29


def numbers_in(*files: Path) -> list[int]:
    """Return the numbers that the files hold. A cgroup without a limit has `max` or -1 there."""
    words = [word for file in files if file.is_file() for word in file.read_text().split()]
    return [int(word) for word in words if word.isdigit()]


def job_count(megabytes_each: int, meminfo: str, cgroups: list[Path]) -> int:
    """Return how many compilers fit the memory and the cores, within a container's or a job's limits."""
    memory = [int(size) * 1024 for size in re.findall(r"MemAvailable: *(\d+)", meminfo)]
    cores = [len(os.sched_getaffinity(0))]
    for group in cgroups:
        memory += numbers_in(group / "memory.max", group / "memory/memory.limit_in_bytes")
        for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
            quota = numbers_in(*(group / file for file in files))
            cores += [-(-quota[0] // quota[1])] if len(quota) == 2 else []
    return max(1, min(cores + [size // (megabytes_each * 2**20) for size in memory]))


def own_cgroups() -> list[Path]:
    names = re.findall(r"(?m)^0::/(.+)", Path("/proc/self/cgroup").read_text())
    return [CGROUP, *(CGROUP / group for name in names for group in (Path(name), *Path(name).parents))]


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack the archive, and return the root of the source tree. Most archives have one top folder."""
    shutil.rmtree(folder, ignore_errors=True)
    if archive.suffix == ".zip":
        shutil.unpack_archive(str(archive), folder)
    else:
        with tarfile.open(archive) as sources:
            for member in sources:
                member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
                member.mode |= 0o600
            sources.extractall(folder)
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def search_paths(elf: bytes) -> list[tuple[int, int]]:
    """Return the tag and the offset of each RPATH and RUNPATH of a 64-bit little-endian ELF file."""
    (table,), (size, count) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<HH", elf, 0x3A)
    sections = [struct.unpack_from("<4xI16xQQI", elf, table + size * number) for number in range(count)]
    return [
        (tag, sections[strings][1] + value)
        for kind, offset, length, strings in sections
        if kind == SHT_DYNAMIC
        for tag, value in struct.iter_unpack("<qQ", elf[offset : offset + length])
        if tag in (DT_RPATH, DT_RUNPATH)
    ]


def relocate(elf: bytes, name: str, prefix: bytes) -> bytes | None:
    """Return the library with relative search paths, or None if they are too long to replace the old ones."""
    up = b"/.." * (name.count("/") + len(("lib", "python3", "site-packages")))
    for tag, start in search_paths(elf):
        room = elf.index(b"\0", start) - start
        folders = dict.fromkeys(elf[start : start + room].split(b":"))
        moved = [re.sub(b"^" + re.escape(prefix) + b"(?=/|$)", b"$ORIGIN" + up, old) for old in folders]
        if len(b":".join(moved)) > room and tag == DT_RPATH and ".so" in name:
            # A module inherits the RPATH of conda's Python, which is lib/.
            moved = [folder for folder in moved if folder != b"$ORIGIN" + up + b"/lib"]
        path = b":".join(moved) or b"$ORIGIN"
        if len(path) > room:
            return None
        elf = elf[:start] + path.ljust(room, b"\0") + elf[start + room :]
    return elf


def write_into(wheel: Path, files: Mapping[str, bytes | None]) -> None:
    """Replace or add files of a wheel, and their rows of its RECORD. None removes a file."""
    if not files:
        return
    with zipfile.ZipFile(wheel) as archive:
        members = {member.filename: (member, archive.read(member)) for member in archive.infolist()}
    record = next(name for name in members if re.fullmatch(r"[^/]+\.dist-info/RECORD", name))
    rows = {row.rsplit(b",", 2)[0].strip(b'"'): row for row in members[record][1].splitlines()}
    written = {name: data for name, data in files.items() if data is not None}
    for name in files.keys() - written.keys():
        del members[name]
        rows.pop(name.encode(), None)
    for name, data in written.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
        rows[name.encode()] = b"%s,sha256=%s,%d" % (name.encode(), digest, len(data))
    for name, data in {**written, record: b"\n".join(rows.values()) + b"\n"}.items():
        member = members[name][0] if name in members else zipfile.ZipInfo(name)
        member.external_attr = member.external_attr or 0o644 << 16
        members[name] = (member, data)
    with zipfile.ZipFile(wheel, "w") as archive:
        for member, data in members.values():
            archive.writestr(member, data)


def add_working_copy_hook(wheel: Path, sources: Path, editable_path: str) -> None:
    """Add working_copy.py to a local package's wheel. If it is editable, keep only the generated files."""
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    module = "_working_copy_" + re.sub(r"\W", "_", wheel.name.partition("-")[0])
    arguments: list[object] = [sorted({name.partition("/")[0] for name in files if "/" in name})]
    changes: dict[str, bytes | None] = {}
    if editable_path:
        with tarfile.open(sources) as tar:
            streams = ((member.name, tar.extractfile(member)) for member in tar)
            originals = {name: stream.read() for name, stream in streams if stream}
        places, copies = find_places(files, originals)
        arguments += [editable_path, places]
        changes = {**dict.fromkeys(copies), **script_launchers(files, originals, module, editable_path)}
    changes[f"{module}.py"] = Path(__file__).with_name("working_copy.py").read_bytes()
    changes[f"{module}.pth"] = f"import {module}; {module}.install(*{arguments!a})\n".encode()
    write_into(wheel, changes)


def find_places(files: dict[str, bytes], originals: dict[str, bytes]) -> tuple[dict[str, str], list[str]]:
    """Return where the wheel's packages and modules are in the source tree, and which files are copies.

    Each build backend declares the layout in its own way, so the layout is inferred from the wheel. A folder
    of the wheel is matched with the folder of the source tree that has most of its files. A subpackage is
    listed only if it is outside its parent's folder.
    """
    sources_of: dict[tuple[str, bytes], list[str]] = {}
    for name, data in originals.items():
        sources_of.setdefault((posixpath.basename(name), data), []).append(posixpath.dirname(name))
    groups: dict[str, list[str]] = {}  # by the wheel's folder; a module at the top is a group of its own
    for name in files:
        if re.match(r"\w+(/|\.py$)", name):
            groups.setdefault(posixpath.dirname(name) or name, []).append(name)
    places: dict[str, str] = {}
    copies: list[str] = []
    found: dict[str, str] = {}
    for group, names in sorted(groups.items()):
        holders = {name: sources_of.get((posixpath.basename(name), files[name]), []) for name in names}
        votes = Counter(folder for folders in holders.values() for folder in folders)
        parent = max((other for other in found if group.startswith(f"{other}/")), key=len, default=None)
        expected = None if parent is None else (found[parent] + group[len(parent) :]).lstrip("/")
        if expected is not None and expected in votes:
            folder = expected
        elif votes and any(name.endswith(".py") for name in names):
            folder = max(votes, key=lambda one: (votes[one], f"/{one}".endswith(f"/{group}"), -len(one)))
            is_module = group in files
            dotted = group[:-3] if is_module else group.replace("/", ".")
            places[dotted] = posixpath.join(folder, group) if is_module else folder
        else:
            continue
        found[group] = folder
        copies += (name for name in names if folder in holders[name])
    return places, copies


def script_launchers(
    files: dict[str, bytes], originals: dict[str, bytes], module: str, path: str
) -> dict[str, bytes]:
    """Return a replacement for each of the wheel's scripts, which runs that script in the working copy."""
    launchers = {}
    for name, data in files.items():
        if re.match(r"[^/]+\.data/scripts/", name) and data.startswith(b"#!"):
            first, _, body = data.partition(b"\n")  # the build has rewritten the first line
            same = (one for one, text in originals.items() if text.partition(b"\n")[2] == body)
            script = next((one for one in same if posixpath.basename(one) == posixpath.basename(name)), None)
            interpreter = [] if first.startswith(b"#!python") else os.fsdecode(first[2:]).split()
            if script:
                call = f"{module}.run_script(*{[path, script, interpreter]!a})"
                launchers[name] = f"#!python\nimport {module}\n{call}\n".encode()
    return launchers


def make_portable(wheel: Path, prefix: bytes) -> bool:
    """Rewrite a wheel for use in any folder. Return False if it still contains this environment's path."""
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    portable, changed = True, {}
    for name, data in members.items():
        if prefix not in data:
            continue
        is_library = data.startswith(b"\x7fELF\x02\x01") and ".data/" not in name
        relocated = relocate(data, name, prefix) if is_library else None
        if relocated:
            changed[name] = relocated
        elif not name.endswith(".a"):  # a static library has the path only in its debug information
            portable = False
    write_into(wheel, changed)
    return portable


def assume_true(expression: str, script: Path) -> None:
    """Replace the expression with which setup.py checks for a GPU by True. Only a temporary copy changes."""
    text = script.read_bytes()
    script.unlink()  # it may be a link
    script.write_bytes(text.replace(expression.encode(), b"True"))
    print(f"Assuming that {expression} in setup.py is true, because the target has a GPU", flush=True)


def use_own_headers(script: Path, prefix: Path) -> None:
    """Point setup.py at the environment's copy of each folder in /usr/include that it names."""

    def replacement(match: re.Match[bytes]) -> bytes:
        own = prefix / "include" / os.fsdecode(match.group(1))
        return os.fsencode(own) if own.is_dir() else match.group(0)

    text = script.read_bytes() if script.is_file() else b""
    changed = re.sub(rb"(?:(?<=[\"'])|(?<=-I))/usr/(?:local/)?include/(\w[\w.+-]*)", replacement, text)
    if changed != text:
        script.unlink()  # it may be a link
        script.write_bytes(changed)
        print(f"Using the headers in {prefix}/include where setup.py names those of the system", flush=True)


def has_gpu_code(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        libraries = (name for name in archive.namelist() if re.search(r"\.so(\.|$)", name))
        return any(b"nv_fatbin" in archive.read(name) for name in libraries)


def main(archive: Path, subdirectory: str, scratch: Path, destination: Path) -> None:
    each = int(os.environ.get("ENVBUILDER_JOB_MEGABYTES", JOB_MEGABYTES))
    jobs = job_count(each, Path("/proc/meminfo").read_text(), own_cgroups())
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", os.environ.setdefault("MAX_JOBS", str(jobs)))
    source = unpack(archive, scratch) / subdirectory
    if "ENVBUILDER_ASSUMED_TRUE" in os.environ:
        assume_true(os.environ["ENVBUILDER_ASSUMED_TRUE"], source / "setup.py")
    use_own_headers(source / "setup.py", Path(sys.prefix))
    # pip is used because uv puts nvcc before envbuilder's wrapper on the PATH. The wrapper selects the GPUs.
    command = [sys.executable, "-m", "pip", "wheel", "--isolated", "--verbose", "--no-index", "--no-deps"]
    command += ["--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    command += ["--wheel-dir", str(destination), str(source)]
    status = subprocess.call(command)
    if status:
        sys.exit(128 - status if status < 0 else status)
    (wheel,) = destination.glob("*.whl")
    if os.environ.get("ENVBUILDER_NEEDS_GPU_CODE") and not has_gpu_code(wheel):
        shutil.rmtree(destination)  # so that the wheel is not stored, and a retry builds it again
        sys.exit(f"{wheel.name} was built without GPU code.")
    if archive.name == LOCAL_SOURCE:
        add_working_copy_hook(wheel, archive, os.environ.get("ENVBUILDER_EDITABLE", ""))
    if not make_portable(wheel, os.fsencode(sys.prefix)):
        (destination / BOUND_MARK).touch()
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
