"""The packages that have the shared libraries, headers and programs which wheels take from the system."""

from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.core.documents import load_table


class SystemPackage(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    conda: str  # a spec on conda-forge
    apt: str  # Debian's package
    library: tuple[str, ...] = ()  # names without `lib` and `.so`, in lower case, as shell patterns
    header: tuple[str, ...] = ()
    program: tuple[str, ...] = ()
    is_build_tool: bool = False
    source: str


@cache
def system_packages() -> tuple[SystemPackage, ...]:
    return load_table(TABLES / "system_files.yaml", tuple[SystemPackage, ...])


def find_system_package(kind: str, file: str) -> SystemPackage | None:
    """Return the package that has a file. `kind` is `library`, `header` or `program`."""
    name = file.lower().removeprefix("lib").partition(".so")[0] if kind == "library" else file
    rows = (row for row in system_packages() if any(fnmatchcase(name, one) for one in getattr(row, kind)))
    return next(rows, None)
