"""Read a failure by its shape: what is missing, which package owns it, and whose code asked for it.

The wording of errors changes with every release, and their shapes do not. tables/shapes.yaml lists them.
"""

import builtins
import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name

from envbuilder.compat.extensions import extensions
from envbuilder.compat.packages import Names, Renames
from envbuilder.compat.system_files import find_system_package
from envbuilder.core.documents import load_table
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.catalog import TABLES
from envbuilder.diagnosis.reading import clean
from envbuilder.diagnosis.tracebacks import Frame, Raised, exception_chains, module_at, undecorated
from envbuilder.probe.compiler_errors import first_error
from envbuilder.project.imports.table import import_table, is_standard, providers_of

READ_CHARACTERS = 2**18  # from the end of a log
PYTHON = "python"  # the owner of the standard library

Kind = Literal[
    "module",
    "name",  # in a module
    "attribute",  # of a class
    "argument",  # which a function does not take
    "required-argument",  # which a call does not give
    "signature",  # another mismatch of a call and its function
    "library",
    "header",
    "program",
    "requirement",  # which a package states in its own message
    "wheel",  # of a pinned release; `holder` is the version
    "gpu-code",
    "other",
]
CALLS = ("argument", "required-argument", "signature")
SYSTEM_FILES = ("library", "header", "program")

# A shape that explains the exceptions after it. Programs catch the other shapes as a matter of course.
_ROOT_KINDS = ("module", "name", "library", "program")
_GPU_CODE_CAUSES = ("arch-not-in-build", "extension-abi-mismatch", "library-missing")
_PASSES_ON = re.compile(r"\(.*\*\w+, \*\*\w+\)|^raise AttributeError")
_LOOKUPS = ("__getattr__", "__getattribute__", "_get_module")
_PYTHON_IN_PATH = re.compile(r"(?i)/python(3)\.?(\d{1,2})/")
_ASSERTS_VERSION = re.compile(
    r"""assert \(?(?:[\w.]+\()?(\w+)\.__version__\)?(?: *([<>=]=|[<>]) *(?:[\w.]+\()?|\.startswith\()"""
    r"""["']([0-9][0-9.]*)["']"""
)
_BOUND = re.compile(r"(?i) (?:version )?v?([\d.]+) or (\w+)|`? to [a-z>= ]*([\d.]+)")


class Failure(Struct, frozen=True, kw_only=True):
    """What a traceback or a failed build shows. Packages are given by their normalised names."""

    exception: str = ""  # its class; "" if a compiler, the loader or an installer failed
    message: str
    kind: Kind = "other"
    missing: str = ""  # the module, name, argument, file or requirement
    holder: str = ""  # the module, class or function that lacks it
    owner: str = ""  # the package that should have it, or PYTHON
    caller: str = ""  # the package whose code asked for it
    own_line: str = ""  # FILE:LINE, if the project's own code asked for it
    code: str = ""  # the line that asked for it
    packages: tuple[str, ...] = ()  # whose code was running, innermost first
    is_import: bool = False  # a package failed while it was imported
    building: str | None = None  # the package whose build failed; "" if the log does not name it
    python: str = ""  # as the paths show it
    working_pin: str = ""  # with which `smoke` saw the statement work
    lines: tuple[str, ...] = ()  # the evidence
    text: str = ""  # the part of the log that belongs to the failure

    @property
    def suspects(self) -> tuple[str, ...]:
        """The packages of which another release may mend the failure, the likeliest first."""
        names = dict.fromkeys((self.owner, self.caller, *self.packages))
        return tuple(name for name in names if name not in ("", PYTHON))

    @property
    def lacks_package(self) -> bool:
        """Whether a whole package is missing, and not only one of its modules."""
        parent = self.missing.rpartition(".")[0]
        return self.kind == "module" and (not parent or providers_of(self.missing) != providers_of(parent))


class _Shape(Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str
    source: str
    kind: Kind = "other"
    anywhere: bool = False
    if_known: bool = False


class _Patterns(Struct, frozen=True, forbid_unknown_fields=True):
    patterns: tuple[str, ...]
    source: str


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    sources: dict[str, str]
    shapes: tuple[_Shape, ...]
    builds: tuple[_Shape, ...]
    wrappers: _Patterns
    everyday_classes: Names
    data_packages: Names
    aliases: Renames


@cache
def _table() -> _Table:
    return load_table(TABLES / "shapes.yaml", _Table)


def read_failure(output: str, installed: Collection[str] = ()) -> Failure | None:
    """Return the failure that a command's output ends in, or None if it shows no exception or failed build.

    `installed` has the normalised names of the environment's packages, as far as they are known.
    """
    text = undecorated(clean(output[-READ_CHARACTERS:]))
    chains = exception_chains(text)
    telling = [chain for chain in chains if not all(map(_is_wrapper, chain))]
    building = _failed_build(text)
    failure = _from_chain(telling[-1], installed) if telling else None
    # What a compiler, a shell or an installer printed says more than the exception that follows from it.
    if failure is None or (failure.kind == "other" and building is not None):
        failure = _from_tools(text, is_build=building is not None or bool(chains)) or failure
    if failure is None and chains:
        failure = _from_chain(chains[-1], installed)
    if building is None:
        return failure or _from_last_line(text, installed)
    if failure is None:
        errors = [line.strip() for line in text.split("\n") if re.search(r"(?i)\berror\b|failed", line)]
        failure = Failure(message=_printable("".join(errors[:1])), lines=tuple(map(_printable, errors[:3])))
    # A set-up script is the package's code, and not the project's.
    return replace(failure, building=building, caller=building or failure.caller, own_line="", text=text)


def failure_of_finding(finding: Finding, installed: Collection[str] = ()) -> Failure | None:
    """Return the failure behind a finding of the check of GPU code, or behind the error of a solver."""
    module = module_at(finding.evidence[0].partition(": ")[0]) if finding.evidence else ""
    if module and finding.cause in _GPU_CODE_CAUSES:
        owner = package_of_module(module, installed, is_installed=True)
        return Failure(message=finding.message, kind="gpu-code", owner=owner, lines=finding.evidence)
    return read_failure("\n".join(finding.evidence), installed)


def package_of_module(module: str, installed: Collection[str] = (), *, is_installed: bool = False) -> str:
    """Return the package that provides a module, or "" if the module may be the project's own.

    `is_installed` says that the module was seen in site-packages. Its name then stands for its package.
    """
    top = module.partition(".")[0]
    known = [_name_of(one) for one in providers_of(module)]
    known += [row.names[0] for row in extensions() if top in row.modules and not known]
    if found := [name for name in (*known, canonicalize_name(top)) if name in installed] or known:
        return found[0]
    return canonicalize_name(top) if is_installed else PYTHON if is_standard(top) else ""


@cache
def known_packages() -> frozenset[str]:
    """Return the packages of envbuilder's tables, which are known to be public."""
    table = import_table().packages
    others = (_name_of(one) for names in table.other_name.values() for one in names)
    return frozenset((*table.same_name, *others, *(name for row in extensions() for name in row.names)))


def checks_data(package: str) -> bool:
    """Return whether a package's ValueError is usually about the data that it was given."""
    return package in _table().data_packages.names


def _name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement, maxsplit=1)[0])


def _is_wrapper(raised: Raised) -> bool:
    line = f"{raised.type}: {raised.message[:200]}"
    return any(re.search(pattern, line) for pattern in _table().wrappers.patterns)


def _failed_build(text: str) -> str | None:
    if not re.search(
        r"Failed (?:to|building)|Could not build|subprocess-exited|metadata-gen|setup command", text
    ):
        return None
    for row in _table().builds:
        if found := re.search(row.pattern, text):
            return canonicalize_name(next(filter(None, found.groups()), ""))
    return None


def _from_last_line(text: str, installed: Collection[str]) -> Failure | None:
    """Return the failure of a program that caught an exception, printed only its message, and stopped."""
    line = text.rstrip()[-500:].rpartition("\n")[2]
    failure = _from_exception(Raised("", line, line, (), line), installed)
    is_mismatch = failure.kind in ("name", "attribute", "argument") and "warn" not in line.lower()
    return replace(failure, text=line) if is_mismatch else None


def _from_tools(text: str, *, is_build: bool) -> Failure | None:
    """Return the failure that a compiler, the loader, a shell or an installer printed."""
    lines = [line for line in text.split("\n") if line.strip()]
    # Scripts go on after such an error, so it counts only in a failed build or at the end of the output.
    error = first_error(lines)
    for place in filter(None, [error[:1], lines if is_build and not error else lines[-20:]]):
        if shaped := _shaped("\n".join(place), anywhere=True):
            quoted = [line for line in place if shaped.missing.removeprefix("lib") in line][-1:] or place[-1:]
            quote = _printable(quoted[0])
            return replace(shaped, message=quote, lines=(quote,), text="\n".join(error or place))
    if error and is_build:
        return Failure(message=_printable(error[0]), lines=(_printable(error[0]),), text="\n".join(error))
    return None


def _shaped(message: str, *, anywhere: bool = False) -> Failure | None:
    """Return a failure with the fields that the message alone gives, if it has a known shape."""
    # A terminal may have wrapped the message between two words or inside one.
    forms = list(dict.fromkeys([" ".join(message.split()), message.replace("\n", "")]))
    if message.partition("\n")[0].count("'") % 2:  # inside a quoted name
        forms.reverse()
    for row in _table().shapes:
        matches = (found for form in forms for found in re.finditer(row.pattern, form))
        for found in matches if row.anywhere or not anywhere else ():
            missing, holder, path = (
                found.groupdict().get(key) or "" for key in ("missing", "holder", "path")
            )
            missing = re.sub(r"^-l", "lib", missing).rstrip(".")
            if row.if_known and not _is_known(row.kind, missing := missing.lower()):
                continue
            if row.kind == "requirement":
                missing = _BOUND.sub(_as_specifier, missing).replace(" ", "")
            return Failure(
                message="", kind=row.kind, missing=missing, holder=holder.replace("*", "_"), text=path
            )
    return None


def _is_known(kind: Kind, name: str) -> bool:
    if kind == "requirement":
        return _name_of(name) in known_packages()
    return find_system_package(kind, name) is not None


def _as_specifier(bound: re.Match[str]) -> str:
    if bound[3]:
        return f">={bound[3]}"
    return f"<={bound[1]}.99" if bound[2].lower() in ("less", "lower", "older") else f">={bound[1]}"


def _from_chain(chain: Sequence[Raised], installed: Collection[str]) -> Failure:
    """Return the failure behind exceptions that caused each other."""
    telling = [raised for raised in chain if not _is_wrapper(raised)] or list(chain)
    failures = [_from_exception(raised, installed) for raised in telling]
    roots = [one for one in failures if one.kind in _ROOT_KINDS]
    last = roots[-1] if roots and failures[-1].kind in ("other", "attribute") else failures[-1]
    # A lazy importer or a worker's parent repeats the message, and the first traceback shows the real place.
    repeats = (
        one for one in failures if one.missing and (one.kind, one.missing) == (last.kind, last.missing)
    )
    chosen = next(repeats, last)
    packages = tuple(dict.fromkeys(name for one in (chosen, *failures) for name in one.packages))
    return replace(chosen, packages=packages, text="\n".join(raised.text for raised in chain))


def _from_exception(raised: Raised, installed: Collection[str]) -> Failure:
    paragraph = "\n".join(re.split(r"\n\s*\n|```", raised.message, maxsplit=1)[0].split("\n")[:5])
    failure = _shaped(paragraph) or Failure(message="")
    path, holder = failure.text, failure.holder.rpartition(".")[2]
    if failure.kind == "attribute" and (hasattr(builtins, holder) or holder in _table().everyday_classes):
        failure = Failure(message="")

    def package(frame: Frame) -> str:
        module = ".".join(frame.module.split(".")[:2])  # a namespace, as in google.protobuf, has two parts
        return package_of_module(module, installed, is_installed=True) if module else ""

    frames = [frame for frame in reversed(raised.frames) if frame.module or frame.is_own]
    inner = frames[: next((number for number, frame in enumerate(frames) if frame.is_own), None)]
    asking = _asking_frame(failure, frames)
    code = asking.code if asking else ""
    failure = _with_holder(failure, code)
    if failure.kind == "name" and path and path != "unknown location":
        owner = package_of_module(failure.holder, installed, is_installed=bool(module_at(path)))
        # A pasted path may be cut short. A whole one outside Python's folders is the project's own file.
        is_own = path.endswith(".py") and Frame(path.replace("\\", "/"), None, "", "").is_own
        owner = "" if is_own else owner
    else:
        module = _owning_module(failure, code)
        seen = any(frame.module.partition(".")[0] == module.partition(".")[0] for frame in frames)
        owner = package_of_module(module, installed, is_installed=seen) if module else ""
    own_modules = {frame.file.rpartition("/")[2].removesuffix(".py") for frame in frames if frame.is_own}
    if failure.kind == "name" and failure.holder in own_modules and not module_at(path):
        failure, owner = Failure(message=""), ""  # the project's file, which may hide a package of its name
    if failure.kind == "requirement":
        owner = _name_of(failure.missing)
    python = _PYTHON_IN_PATH.search(" ".join([*(frame.file for frame in raised.frames), path]))
    line = _printable(raised.line)
    failure = replace(
        failure,
        exception=raised.type,
        message=_printable(paragraph.partition("\n")[0]),
        owner=owner,
        caller=package(asking) if asking else "",
        own_line=_printable(asking.location) if asking and asking.is_own else "",
        code=_printable(code),
        packages=tuple(dict.fromkeys(filter(None, map(package, frames)))),
        is_import=any(map(_is_imported, inner, [*frames[1:], None])),
        python=".".join(python.groups()) if python else "",
        lines=(line,),
    )
    return with_asserted_version(failure, installed)


def with_asserted_version(failure: Failure, installed: Collection[str]) -> Failure:
    """Return the failure of a line such as `assert timm.__version__ == "0.3.2"` as a stated requirement."""
    is_assertion = failure.exception == "AssertionError" and failure.kind == "other"
    if not (is_assertion and (found := _ASSERTS_VERSION.search(failure.code))):
        return failure
    module, operator, version = found.groups()
    if not (package := package_of_module(_table().aliases.names.get(module, module), installed)):
        return failure
    versions = operator + version if operator else f"=={version.rstrip('.')}.*"
    return replace(failure, kind="requirement", missing=package + versions, owner=package)


def _is_imported(frame: Frame, outer: Frame | None) -> bool:
    """Return whether a frame is a module that is being imported, and not one that runs as a program."""
    is_asked_for = outer is not None and "import" in outer.code
    return frame.function == "<module>" and (is_asked_for or frame.file.endswith("/__init__.py"))


def _asking_frame(failure: Failure, frames: Sequence[Frame]) -> Frame | None:
    """Return the innermost frame that asks for the thing itself, and does not only pass a request on."""
    if failure.kind == "argument":
        spelled = (frame for frame in frames if re.search(rf"\b{failure.missing} ?=", frame.code))
        if frame := next(spelled, None):
            return frame
    if failure.kind == "other":
        return next(iter(frames), None)
    direct = (one for one in frames if one.function not in _LOOKUPS and not _PASSES_ON.search(one.code))
    return next(direct, None)


def _with_holder(failure: Failure, code: str) -> Failure:
    """Fill in the module or class that older Pythons leave out of the message, from the line of code."""
    holder = failure.holder
    if failure.kind == "name" and not holder:
        found = re.search(rf"from (\w[\w.]*) import|(\w[\w.]*)\.{failure.missing}\b", code)
        holder = (found[1] or found[2]) if found else ""
    if failure.kind == "name":
        top, dot, rest = holder.partition(".")
        holder = _table().aliases.names.get(top, top) + dot + rest
    elif holder in ("__init__", "init") and (called := re.search(r"\b([A-Z]\w+)\(", code)):
        holder = f"{called[1]}.__init__"
    return replace(failure, holder=holder)


def _owning_module(failure: Failure, code: str) -> str:
    if failure.kind == "module":
        return failure.missing
    if failure.kind == "name" or (failure.kind == "attribute" and "." in failure.holder):
        return failure.holder
    if failure.kind in CALLS:  # as in `librosa.filters.mel(...)`
        name = failure.holder.removesuffix(".__init__").rpartition(".")[2]
        if found := re.search(rf"(?<![\w.])(\w+)(?:\.\w+)*\.{re.escape(name)}\(", code):
            return _table().aliases.names.get(found[1], found[1])
    return ""


def _printable(line: str) -> str:
    """Return a line that is fit to show. It is cut between words, since redaction needs whole ones."""
    shown = "".join(char if char.isprintable() else " " for char in line[:1000]).strip()
    return shown if len(shown) <= 240 else shown[:240].rpartition(" ")[0]
