"""Check that compiled modules would load: their platform, their libraries and their symbols."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.binaries.versions import PatternRow
from envbuilder.compat.frameworks import BinaryTraits, binary_traits
from envbuilder.core.documents import load_table
from envbuilder.core.findings import Finding
from envbuilder.probe.links import package_of

ABI_MISMATCH = "extension-abi-mismatch"

WRONG_PLATFORM = "wrong-platform"

_TAG = re.compile(r"([^/]+)\.dist-info/WHEEL: Tag: \S+-(\S+)")
_LINUX = re.compile(r"(?:many|musl)?linux[0-9_]*?_([a-z]\w*)")
_SYSTEMS = {"win": "Windows", "mac": "macOS"}


class Distribution(Struct, frozen=True):
    name: str
    version: str
    requires: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Module(Struct, frozen=True):
    """A shared library in a Python package."""

    path: str
    machine: str | None = None
    libraries: tuple[str, ...] = ()  # needed, and not in the environment
    provider: str | None = None  # a library of another package that it links to
    symbols: tuple[str, ...] = ()  # some of the symbols that the provider lacks

    @property
    def package(self) -> str:
        return (package_of(self.path) or ("", ""))[1].partition(".")[0]


class _Table(Struct):
    cuda_libraries: tuple[PatternRow, ...]
    optional_modules: tuple[PatternRow, ...]


@cache
def _table() -> _Table:
    return load_table(Path(__file__).parent / "tables" / "links.yaml", _Table)


class LinkCheck:
    """Finds the modules that would fail to load. `owners` gives the distribution of a module's path."""

    def __init__(
        self, modules: Sequence[Module], names: Iterable[str], owners: dict[str, Distribution]
    ) -> None:
        self._owners = owners
        self._installed: dict[str, list[str]] = {}
        for name in names:
            self._installed.setdefault(_stem(name), []).append(name)
        judged = [module for module in modules if not _matches(_table().optional_modules, module.path)]
        self._faults = {module.path: fault for module in judged if (fault := self._fault(module))}
        # Some packages ship one library for each CUDA or framework release, and load the one that fits.
        served = {_without_digits(m.path) for m in judged if m.path not in self._faults}
        self.unused_variants = {path for path in self._faults if _without_digits(path) in served}

    def findings(self) -> Iterator[Finding]:
        """Yield one finding for each package and fault, with its first modules as the evidence."""
        grouped: dict[tuple[str, str], list[Finding]] = {}
        for path, fault in self._faults.items():
            if path not in self.unused_variants:
                grouped.setdefault((self._owner_of(path), fault.cause), []).append(fault)
        for first, *rest in grouped.values():
            evidence = (*first.evidence, *(fault.evidence[0] for fault in rest[:4]))
            yield replace(first, evidence=evidence)

    def fault_in(self, path: str) -> Finding | None:
        return None if path in self.unused_variants else self._faults.get(path)

    def _owner_of(self, path: str) -> str:
        return str(self._owners.get(path) or Module(path).package)

    def _fault(self, module: Module) -> Finding | None:
        owner = self._owner_of(module.path)
        for name in module.libraries:
            if framework := next((row for row in binary_traits() if row.exports(name)), None):
                return self._lacks_framework_library(module, name, framework)
        cuda = [name for name in module.libraries if _matches(_table().cuda_libraries, name)]
        for name in cuda:
            others = [other for other in self._installed.get(_stem(name), ()) if not other.endswith(".so")]
            if others:
                return Finding(
                    "library-missing",
                    f"{owner} needs {name}, and the environment has {min(others, key=len)}.",
                    f"Install a build of {module.package} for this CUDA, or move to the CUDA that it needs.",
                    (module.path,),
                )
        if module.symbols:
            return self._abi_mismatch(module, f"undefined symbol: {module.symbols[0]}")
        if cuda:
            return Finding(
                "library-absent",
                f"{owner} needs {', '.join(cuda)}, which the environment lacks.",
                "Install the missing libraries, unless the machine's own CUDA is on the library path.",
                (module.path,),
                "warning",
            )
        return None

    def _lacks_framework_library(self, module: Module, name: str, framework: BinaryTraits) -> Finding:
        names = (name for names in self._installed.values() for name in names)
        if any(map(framework.exports, names)):
            return self._abi_mismatch(module, f"{name}: no such library", framework.name)
        return Finding(
            "library-absent",
            f"{self._owner_of(module.path)} needs {framework.name}, which is not here.",
            f"Install {framework.name}, if you use that part of it.",
            (module.path,),
            "warning",
        )

    def _abi_mismatch(self, module: Module, problem: str, framework: str = "") -> Finding:
        owner, provider = self._owners.get(module.path), self._owners.get(module.provider or "")
        name = provider.name if provider else framework or Module(module.provider or "").package
        built_for = _built_for(owner, name) if owner else None
        if provider and built_for == f"{name}=={provider.version.partition('+')[0]}":
            built_for = None  # the same release, for another CUDA or C++ ABI
        return Finding(
            ABI_MISMATCH,
            f"{owner or module.package} was built for {built_for or f'another build of {name}'}, "
            f"and will not load beside {provider or f'this {name}'}.",
            f"Install {built_for or f'the {name} that it was built for'}, or a build of "
            f"{owner.name if owner else module.package} for the one that is here.",
            (f"{module.path}: {problem}",),
        )


def _built_for(owner: Distribution, provider: str) -> str | None:
    """Return the release that the package pins, or that its version names, as in +pt21cu121 or +torch2.4."""
    for requirement in owner.requires:
        if pin := re.fullmatch(rf"(?i){re.escape(provider)}[ (]*== *([^ ),]+)\)? *", requirement):
            return f"{provider}=={pin[1]}"
    tag = re.search(rf"\+.*?(?:pt|{re.escape(provider)})\.?([0-9])\.?([0-9]+)", owner.version)
    return f"{provider}=={tag[1]}.{tag[2]}.*" if tag else None


def _matches(rows: Iterable[PatternRow], text: str) -> bool:
    return any(re.search(row.pattern, text) for row in rows)


def _stem(library: str) -> str:
    return library.partition(".so")[0]


def _without_digits(path: str) -> str:
    return re.sub(r"[0-9][0-9._]*", "", path)


def wrong_platforms(
    machine: str | None, modules: Iterable[Module], clues: Iterable[str], targets: Collection[str]
) -> Iterator[Finding]:
    """Yield a finding for each package, or for the whole scan, that is built for another platform."""
    platforms: dict[str, set[str]] = {}
    if machine is None:  # a wheel, or no Linux binary at all. Tags come last, as some wheels' are wrong.
        for tag in filter(None, map(_TAG.search, clues)):
            linux = _LINUX.match(tag[2])
            platforms.setdefault(tag[1], set()).add(linux[1] if linux else _SYSTEMS.get(tag[2][:3], tag[2]))
    elif set(targets) - {machine}:
        platforms["This"] = {machine}
    else:
        targets = {machine}
        for module in filter(lambda module: module.machine, modules):
            platforms.setdefault(module.package, set()).add(str(module.machine))
    wanted = f"Linux on {' and '.join(sorted(targets))}" if targets else "Linux"
    for name, built_for in platforms.items():
        if set(targets) - built_for if targets else built_for <= set(_SYSTEMS.values()):
            message = f"{name} is built for {' and '.join(sorted(built_for))}, not for {wanted}."
            yield Finding(WRONG_PLATFORM, message, f"Install a build for {wanted}.")
