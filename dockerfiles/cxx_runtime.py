"""Load the environment's C++ runtime when Python starts. A .pth file in site-packages imports this module.

A process loads only one libstdc++: the first that any library asks for. Many wheels ask for the system's,
which may be too old for the environment's other libraries. Loading the environment's first makes the order of
imports irrelevant, and needs no environment variable, which would also affect other programs.

If the host has a newer libstdc++, that one is loaded instead. It is backward compatible, and the host's own
libraries, such as its OpenGL driver or MPI, may need it.

This module runs at every start, so it imports nothing that is slow to import.
"""

import os

LIBSTDCXX = "libstdc++.so.6"
LIBGCC = "libgcc_s.so.1"

# Where Debian, Red Hat and Arch keep these two libraries.
SYSTEM_FOLDERS = (f"/usr/lib/{os.uname().machine}-linux-gnu", "/usr/lib64", "/usr/lib")


def version_in(folder: str) -> "list[int]":
    """Return the version of a folder's libstdc++, such as [6, 0, 30]. It is empty if there is none."""
    path = f"{folder}/{LIBSTDCXX}"
    if not os.access(path, os.R_OK):
        return []
    numbers = os.path.realpath(path).rpartition(".so.")[2].split(".")
    return [int(number) for number in numbers if number.isdecimal()]


def load(own: str) -> None:
    """Load the runtime in the folder `own`, or the host's runtime if that is newer."""
    from _ctypes import dlopen

    def opens(name: str, flags: int = 0) -> bool:
        try:
            dlopen(name, os.RTLD_NOW | flags)
        except OSError:
            return False
        return True

    own_version = version_in(own)
    if not own_version:
        return
    named = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder.startswith("/")]
    newer = [folder for folder in (*named, *SYSTEM_FOLDERS) if version_in(folder) > own_version]
    folders = [*sorted(newer, key=version_in, reverse=True), own]
    for name in (LIBGCC, LIBSTDCXX):
        # Never load a second copy of a library that is loaded already, for example through LD_PRELOAD.
        if not opens(name, os.RTLD_NOLOAD):
            any(opens(f"{folder}/{name}") for folder in folders)


if __name__ == "_envbuilder_cxx_runtime":  # its name in PREFIX/lib/pythonX.Y/site-packages
    load(__file__.rsplit("/", 3)[0])
