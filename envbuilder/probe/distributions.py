"""List the installed Python packages and their top-level modules. Python 3.7 has no importlib.metadata."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# A package's __init__.py, a module, or an extension; in a namespace such as `google`, one level down.
_MODULE = re.compile(r"^(\w+(?:/\w+)?)/__init__\.py,|^(\w+)(?:\.py|\.[\w.-]*so),", re.MULTILINE)
_NOT_FOR_IMPORT = (
    "test",
    "tests",
    "testing",
    "example",
    "examples",
    "doc",
    "docs",
    "scripts",
    "benchmarks",
    "setup",
)


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    modules: tuple[str, ...]

    def public_modules(self) -> list[str]:
        """Return the module that has the package's name or, if there is none, all its public modules."""
        own = [module for module in self.modules if normal_name(module) == self.name]
        return own or [name for name in self.modules if name[0] != "_" and name not in _NOT_FOR_IMPORT]


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class InstalledPackages:
    def __init__(self) -> None:
        self.by_name: dict[str, Distribution] = {}
        for folder in reversed(sys.path):
            for info in (*Path(folder).glob("*-*.egg-info"), *Path(folder).glob("*-*.dist-info")):
                name, version = info.stem.split("-")[:2]
                self.by_name[normal_name(name)] = Distribution(normal_name(name), version, _modules(info))
        self._by_module = {module: one for one in self.by_name.values() for module in one.modules}

    def provider_of(self, dotted: str) -> Distribution | None:
        """Return the package that installed a module, which is given by its dotted name."""
        parts = dotted.split(".")
        return self._by_module.get(".".join(parts[:2])) or self._by_module.get(parts[0])


def _modules(info: Path) -> tuple[str, ...]:
    with suppress(OSError):
        found = {"".join(match).replace("/", ".") for match in _MODULE.findall(_text(info / "RECORD"))}
        return tuple(sorted(name for name in found if "." not in name or name.split(".")[0] not in found))
    with suppress(OSError):
        return tuple(_text(info / "top_level.txt").split())
    return ()


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
