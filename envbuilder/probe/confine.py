"""Limit what a process can write, which variables it sees and whether it has a network.

It uses Linux's namespaces, and needs no root. The process can still read what its user can read.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import socket
import struct
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, Sequence

_NEW_MOUNTS, _NEW_USER, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_READ_ONLY, _REMOUNT, BIND, RECURSIVE, _PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
# A user may not clear these flags in a remount. They have the same values in mount(2) and statvfs(3).
_KEPT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS, _CAPABILITY_VERSION = 24, 38, 0x20080522
_FILE_CAPABILITIES = 0b1011  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER; a read-only mount overrules them

# CUDA names its threads by writing under /proc.
_SYSTEM_RULES = {"/proc": True, "/proc/sys": False}
# These sockets stay reachable: those of the GPU's daemons, and of the daemons that look up user names.
_KEPT_SOCKETS = re.compile(r"/(nvidia[^/]*|nscd|sss|userdb|winbindd)/")


@dataclass(frozen=True)
class Confinement:
    """The limits of a process. Call `enter` after a fork, or pass it to `subprocess` as `preexec_fn`."""

    writable: Sequence[str] = ()  # the rest is read-only; for nested entries, the inner one applies
    read_only: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)  # the process sees no other variables
    network: bool = False  # if false, the process has only a private loopback, and no daemon's socket
    temporary: str | None = None  # a writable folder whose subfolders take the place of /tmp and /dev/shm
    visible: Sequence[str] = ()  # further paths under /tmp and /dev/shm that must stay visible

    def is_possible(self) -> bool:
        """Return whether `enter` works. Try it in a fork, because Ubuntu may refuse halfway."""
        pid = os.fork()
        if pid == 0:
            try:
                self.enter()
                os._exit(0)
            finally:
                os._exit(1)
        return os.waitpid(pid, 0)[1] == 0

    def enter(self) -> None:
        """Confine this process and all that it starts. Raise OSError if Linux refuses."""
        here = Path.cwd()
        sockets = [] if self.network else host_sockets()
        enter_namespaces(self.network)
        for path in sockets:
            with suppress(OSError):  # the socket is gone, or this user cannot reach it
                mount(os.devnull, path, BIND)
        writable = [*self.writable, *filter(None, [self.temporary])]
        rules = {"/": False, **_SYSTEM_RULES}
        rules.update((os.path.realpath(path), True) for path in writable)
        rules.update((os.path.realpath(path), False) for path in self.read_only)
        _apply_write_rules({Path(path): may_write for path, may_write in rules.items()})
        if self.temporary:
            needed = [*self.visible, *writable, *self.read_only, str(here)]
            for shared in map(Path, ("/dev/shm", "/tmp")):
                if shared.is_dir() and shared != here:  # it may be the project's folder itself
                    _mount_private_folder(shared.resolve(), Path(self.temporary, shared.name), needed)
        os.chdir(here)  # the old current folder is on the mount that was covered
        _drop_privileges()
        set_variables(self.variables)


def set_variables(variables: Mapping[str, str]) -> None:
    """Replace all environment variables, and erase the original ones, which /proc/self/environ shows."""
    wanted = dict(variables)
    os.environ.clear()
    ctypes.CDLL(None).clearenv()
    start, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[47:49])
    ctypes.memset(start, 0, end - start)
    os.environ.update(wanted)
    tempfile.tempdir = None  # make tempfile read the new TMPDIR


def mount_points() -> list[Path]:
    """Return every path at which this process sees a mount."""
    names = (line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().split(b"\n") if line)
    unescaped = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), name) for name in names)
    return [Path(os.fsdecode(name)) for name in dict.fromkeys(unescaped)]


def host_sockets() -> list[str]:
    """Return the daemons' sockets. A read-only mount would not stop a request to Docker, for example."""
    rows = (line.split(None, 7) for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n"))
    paths = {row[7] for row in rows if len(row) == 8 and row[7].startswith("/")}
    return [path for path in paths if not _KEPT_SOCKETS.search(path)]


def enter_namespaces(network: bool) -> None:
    """Give this process mounts of its own and, without `network`, a network with only a loopback."""
    user, group = os.getuid(), os.getgid()
    kinds = _NEW_MOUNTS | (0 if network else _NEW_NETWORK)
    try:
        _call("unshare", kinds)
    except PermissionError:
        _call("unshare", _NEW_USER | kinds)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    mount("/", "/", RECURSIVE | _PRIVATE)
    if not network:
        with socket.socket() as handle:  # distributed training talks to itself over the loopback
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _apply_write_rules(may_write: dict[Path, bool]) -> None:
    """Bind-mount each folder. Then make each mount read-only, unless its nearest rule allows writing."""
    for folder in sorted(may_write):
        if folder != folder.parent and os.path.exists(folder):  # noqa: PTH110 (never raises)
            mount(folder, folder, BIND | RECURSIVE)
    for point in mount_points():
        if next(may_write[folder] for folder in (point, *point.parents) if folder in may_write):
            continue
        try:
            flags = os.statvfs(point).f_flag
        except OSError:  # what cannot be reached cannot be written
            continue
        try:
            mount(point, point, BIND | _REMOUNT | _READ_ONLY | flags & _KEPT_FLAGS)
        except OSError as error:
            # EINVAL: a later mount covers this one, and is handled itself.
            # ENOENT: the folder has just been removed, as when a container ends.
            if error.errno not in (errno.EINVAL, errno.ENOENT):
                raise


def _mount_private_folder(shared: Path, private: Path, needed: Sequence[str]) -> None:
    """Mount a private folder over a shared one. Entries that contain a needed path stay visible."""
    paths = [Path(form) for path in needed for form in (path, os.path.realpath(path))]
    names = {path.relative_to(shared).parts[0] for path in paths if shared in path.parents}
    private.mkdir(exist_ok=True)
    covered = os.open(shared, os.O_PATH)
    try:
        mount(private, shared, BIND)
        for name in names:
            source = Path(f"/proc/self/fd/{covered}", name)
            if os.path.isdir(source):  # noqa: PTH112 (never raises)
                (shared / name).mkdir(exist_ok=True)
            elif os.path.exists(source):  # noqa: PTH110
                (shared / name).touch()
            else:
                continue
            mount(source, shared / name, BIND | RECURSIVE)
    finally:
        os.close(covered)


def _drop_privileges() -> None:
    """Give up the rights to mount, and to reach other processes' files and variables through /proc."""
    zero = ctypes.c_ulong(0)
    for number in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
        if not _FILE_CAPABILITIES >> number & 1:
            _call("prctl", _PR_CAPBSET_DROP, ctypes.c_ulong(number), zero, zero, zero)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, ctypes.c_ulong(1), zero, zero, zero)
    kept = _FILE_CAPABILITIES if os.getuid() == 0 else 0
    _call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))


def mount(source: str | Path, target: str | Path, flags: int) -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(flags), None)


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function} failed")
