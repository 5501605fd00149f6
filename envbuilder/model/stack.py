"""The stack: the versions of the framework, Python, CUDA, cuDNN and the compilers that a plan chose."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version

# These values reach Dockerfiles, scripts and file names, so their shapes are narrow.
Name = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9._-]{0,63}\Z")]
Release = Annotated[str, Meta(pattern=r"^[0-9][0-9A-Za-z.+!_]{0,63}\Z")]
FileName = Annotated[str, Meta(pattern=r"^[0-9A-Za-z_][0-9A-Za-z._+!~-]{0,254}\Z")]
Line = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]*\Z")]
Address = Annotated[str, Meta(pattern=r"^https?://[A-Za-z0-9._:/+%~-]+\Z")]
Glob = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.*+-]*(/[A-Za-z0-9_*][A-Za-z0-9_.*+-]*)+\Z")]
# A path below a folder. No part starts with a dot, so it cannot lead out of the folder.
InnerPath = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+-]*(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)*\Z")]
Variables = dict[Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")], Line]

SMOKE_SCRIPT = "smoke.py"  # among a stack's `files`


def with_prefix(variables: Variables, prefix: str) -> dict[str, str]:
    return {name: value.replace("{prefix}", prefix) for name, value in variables.items()}


class Patch(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A change to one file of one of the framework's Python packages, made after it is installed."""

    package: Name
    versions: Line = ""  # a range; with it, the patch is made only if the lock has such a release
    file: InnerPath  # relative to site-packages
    old: str = ""  # must occur exactly once in the file
    new: str = ""
    copy: FileName | None = None  # instead of `old` and `new`: the recipe's file that becomes `file`

    def __post_init__(self) -> None:
        if bool(self.old) == bool(self.copy) or (self.copy and self.new):
            raise ValueError("a patch needs either `old` and `new`, or `copy`")
        if self.versions:
            from packaging.specifiers import SpecifierSet  # late, as it is slow to import

            SpecifierSet(self.versions)  # raises a ValueError if the range is malformed


class Stack(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    framework: Name
    version: Release
    python: Version
    cuda: Version | None = None
    cudnn: Version | None = None
    gcc: Version | None = None
    nvcc: Version | None = None  # the same as `cuda`, except that nvcc 11.8 serves all of CUDA 11
    api: Literal["cuda", "opencl"] = "cuda"
    archs: tuple[Sm, ...]  # the GPUs that it was planned for
    archs_assumed: bool = False  # no GPU was named, so what the user added need not serve them all
    min_driver: Version
    libraries: tuple[Name, ...] = ()  # CUDA libraries that must load, as `cublas` for libcublas.so.N
    env: Variables = {}  # `{prefix}` in a value stands for the environment's folder
    cpu_env: Variables = {}  # added when there is no GPU
    build_env: Variables = {}  # added while sdists are built, and with nvcc whenever there is no GPU
    prune: tuple[Glob, ...] = ()  # files of conda packages that are left out, relative to the prefix
    files: dict[FileName, str] = {}  # the recipe's smoke.py and set-up scripts
    patches: tuple[Patch, ...] = ()
