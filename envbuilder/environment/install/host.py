"""What this machine needs for a folder install, whose steps run the environment's own programs."""

import platform

from envbuilder.compat import rules
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError
from envbuilder.engine.emulation import check_host
from envbuilder.model.lock import Lock

# Compilers' spec files, scripts' first lines and JIT command lines all contain a folder's path unquoted.
PLAIN_PATH = r"(?a)[\w./+-]+"


def host_glibc() -> Version:
    name, version = platform.libc_ver()
    if name != "glibc":
        raise IncompatibleError(
            "A folder install needs Linux with glibc.",
            "Build an image instead: run `envbuilder build` without --prefix.",
        )
    return Version(version)


def check_host_runs(lock: Lock) -> None:
    """Raise unless this machine's processor and glibc can run the lock's packages."""
    check_host(lock.platform)
    if finding := rules.glibc_is_new_enough(host_glibc(), lock.glibc):
        raise IncompatibleError.from_finding(finding)
