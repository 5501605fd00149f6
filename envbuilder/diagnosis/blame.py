"""Say what a failure's shape means: its cause, how sure that is, and what to do."""

import re
import shlex
from typing import TYPE_CHECKING

from msgspec import Struct

from envbuilder.compat.system_files import find_system_package
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.catalog import find_library
from envbuilder.diagnosis.failure import CALLS, PYTHON, SYSTEM_FILES, Failure, checks_data, known_packages
from envbuilder.project.imports.table import providers_of

if TYPE_CHECKING:
    from envbuilder.diagnosis.releases import Span

CONFLICT = "package-conflict"
MISSING = "package-missing"

# How much a shape weighs, on the scale of the signatures.
PROVEN = 90  # the releases were read
CLEAR = 75  # the environment lacks the thing
USUAL = 62  # the failure lies between packages, where the project's code has no part
OPEN = 35  # the project's code may be at fault instead

BUILD_TOOLS = ("setuptools", "cython", "wheel", "pip", "packaging")

# Inside a package, no input of the program explains the first group. The second needs two packages.
_BROKEN_CODE = ("NameError", "ImportError", "SyntaxError", "NotImplementedError")
_MISUSES = ("TypeError", "AttributeError")
_OUTSIDE = re.compile(r"OSError|File\w+Error|Permission|Connection|Timeout|HTTP|URLError|Memory|Keyboard")
_ABOUT_VERSIONS = re.compile(r"(?i)\b(?:versions?|upgrade|downgrade|deprecated|no longer|been removed)\b")
_SAYS_REMOVED = re.compile(
    r"(?i)\b(?:deprecated|no longer (?:support|avail|exist|accept|allow|work|used)\w*"
    r"|(?:been|was|were|is) (?:removed|renamed|moved to|replaced (?:by|with))|not supported any ?more)\b"
)
_OTHER_IMPORT = re.compile(r"relative import|\.(?:so|dll|pyd)\b")  # the program's layout, or a native library
_WRONG_COUNT = re.compile(r"(?:too many|not enough) values to unpack")
_UNPACKS_CALL = re.compile(r",[^=]*= *(?!self\.\w+\()[\w.]+\.(\w+)\(")
_DRIVER_LIBRARY = re.compile(r"lib(?:cuda\b|nv|opencl)", re.IGNORECASE)


class Blame(Struct, frozen=True):
    finding: Finding
    weight: int


def blame(failure: Failure, span: "Span | None" = None) -> Blame | None:
    """Return the fault of the environment that a failure's shape points to, or None if it points to none."""
    if span:
        meaning = CONFLICT, PROVEN, f"{what_is_asked(failure)}, {span.change}.", _fix_from(span, failure)
    elif failure.kind in SYSTEM_FILES:
        return _system_file(failure)
    elif found := _missing_package(failure) or _mismatch(failure) or _unshaped(failure):
        meaning = found
    else:
        return None
    cause, weight, message, fix = meaning
    return Blame(Finding(cause, message, fix, failure.lines), weight)


def who_asks(failure: Failure) -> str:
    if failure.building is not None:
        return f"The build of {failure.building or 'a package'}"
    return failure.caller or failure.own_line or "The program"


def what_is_asked(failure: Failure) -> str:
    """Return the start of a sentence, such as "diffusers uses `huggingface_hub.cached_download`"."""
    who, missing, holder = who_asks(failure), failure.missing, failure.holder
    if failure.kind == "module":
        return f"{who} imports `{missing}`"
    if failure.kind == "argument":
        return f"{who} calls `{holder}` with the argument `{missing}`"
    if failure.kind == "required-argument":
        return f"{who} uses a form of `{holder}` that needs no argument `{missing}`"
    if failure.kind == "signature":
        return f"{who} calls `{holder}`"
    return f"{who} uses `{'.'.join(filter(None, [holder, missing]))}`"


def install_advice(requirement: str) -> str:
    quoted = shlex.quote(requirement)
    return f"Run `pip install {quoted}`, or `envbuilder add {quoted}` in a project of envbuilder's."


def own_code_note(failure: Failure) -> str:
    """Return what can be said of an exception that points to no fault of the environment."""
    if failure.own_line:
        return f"The {failure.exception} was raised in the program's own code, at {failure.own_line}."
    if failure.caller:
        return (
            f"The {failure.exception} was raised inside {failure.caller}. "
            "The log does not show whether the program's input or a package's version is at fault."
        )
    return f"The log does not show where the {failure.exception} was raised. Add the whole traceback."


_Meaning = tuple[str, int, str, str]  # the cause, the weight, the message and the fix


def _system_file(failure: Failure) -> Blame | None:
    kind, file = failure.kind, failure.missing
    if kind == "library" and (find_library(file) or _DRIVER_LIBRARY.match(file)):
        return None  # the signatures know more about CUDA's and the driver's libraries
    row = find_system_package(kind, file)
    cause = "library-missing"
    if kind == "program":
        cause = "compiler-missing" if row and row.is_build_tool else MISSING
    if row:
        fix = (
            f"Run `sudo apt install {row.apt}` or `conda install -c conda-forge {shlex.quote(row.conda)}`. "
            f"With envbuilder, pass --with-conda {shlex.quote(row.conda)}."
        )
    else:
        otherwise = {
            "library": "add its folder to LD_LIBRARY_PATH",
            "header": "fetch the git submodules",
            "program": "add its folder to PATH",
        }
        fix = f"Install the package that has it (with envbuilder, by --with-conda), or {otherwise[kind]}."
    needed_by = failure.caller or failure.own_line
    message = f"The {kind} {file} was not found" + (f"; {needed_by} needs it." if needed_by else ".")
    return Blame(Finding(cause, message, fix, failure.lines), CLEAR if row else 58)


def _missing_package(failure: Failure) -> _Meaning | None:
    who, missing = who_asks(failure), failure.missing
    if failure.kind == "requirement":
        # A message may name anything, so only a package of the tables is put into a command.
        is_known, has_bound = failure.owner in known_packages(), bool(re.search("[<>=]", missing))
        fix = install_advice(missing) if is_known else "Install what the message asks for."
        is_conflict = has_bound or bool(_ABOUT_VERSIONS.search(failure.message))
        return CONFLICT if is_conflict else MISSING, CLEAR, f"{who} says that it needs {missing}.", fix
    if failure.kind == "wheel":
        message = f"The index has no file of {missing} {failure.holder} for this Python and system."
        return (
            CONFLICT,
            USUAL,
            message,
            "Use the Python of that release's time, or pin a release that has a wheel.",
        )
    if not failure.lacks_package or failure.owner == PYTHON:
        return None
    message = f"{what_is_asked(failure)}, which is not installed."
    if packages := providers_of(missing) or tuple(filter(None, [failure.owner])):
        if failure.building is not None:
            fix = f"Install {packages[0]} first, and then build with `pip install --no-build-isolation`."
            return MISSING, CLEAR, message, fix
        return MISSING, CLEAR, message, install_advice(packages[0])
    if failure.caller:
        return (
            MISSING,
            USUAL,
            message,
            f"Install the package that provides {missing}; see {failure.caller}'s extras.",
        )
    fix = f"Install the package that has {missing}. If the module is your own, put its folder on PYTHONPATH."
    return MISSING, OPEN, message, fix


def _mismatch(failure: Failure) -> _Meaning | None:
    """Return the meaning of a module, name, attribute or argument that the installed release lacks."""
    kind, owner, caller = failure.kind, failure.owner, failure.caller
    if kind not in ("module", "name", "attribute", *CALLS):
        return None
    asked = what_is_asked(failure)
    if owner == PYTHON:
        fix = f"Use the Python that {caller or 'the project'} was written for."
        return (
            CONFLICT,
            USUAL if caller or kind == "module" else OPEN,
            f"{asked}, which this Python lacks.",
            fix,
        )
    if not (owner or caller):
        is_own_object = kind == "attribute" and f"self.{failure.missing}" in failure.code
        is_own_module = kind in ("module", "name") and "(/" in failure.message.replace("(C:", "(/")
        is_own_call = kind in CALLS[1:] and not _may_call_package(failure)
        if is_own_object or is_own_module or is_own_call or kind == "module":
            return None
    provider = f"the installed {owner}" if owner else "the function" if kind in CALLS else ""
    if kind in CALLS[1:]:
        message = f"{who_asks(failure)} calls `{failure.holder}` in a way that {provider} does not accept."
    else:
        message = f"{asked}, which {provider} does not have." if provider else f"{asked}, which is not there."
    if owner and owner == caller:
        fix = f"The files of {owner} do not fit each other. Uninstall every copy of it, and install it again."
    elif owner:
        fix = f"Install the release of {owner} that {caller or 'the project'} was written for"
        fix += (
            f", or upgrade both: `pip install --upgrade {owner} {caller}`."
            if _are_known(owner, caller)
            else "."
        )
    else:
        fix = _other_releases(failure)
    return CONFLICT, CLEAR if owner else USUAL if caller else OPEN, message, fix


def _may_call_package(failure: Failure) -> bool:
    """Return whether a call with the wrong arguments may go to a package that the log does not name."""
    if re.search("takes 0 positional|keyword-only arguments?\\)", failure.message):
        return True  # packages make their arguments keyword-only as they mature
    if not failure.code:
        return not failure.holder.endswith(("forward", "__init__"))  # which the program usually defines
    method = re.escape(failure.holder.rpartition(".")[2])
    return bool(re.search(rf"(?<!\bself)(?<!\))\.{method}\(", failure.code))


def _unshaped(failure: Failure) -> _Meaning | None:
    """Return the meaning of an exception of no known shape, from its words and from where it was raised."""
    caller, exception = failure.caller, failure.exception
    if not exception or _OUTSIDE.search(exception):
        return None
    if failure.building is not None and set(failure.packages[:1]) & set(BUILD_TOOLS):
        message = f"{who_asks(failure)} fails inside {failure.packages[0]}, which may be too new for it."
        return CONFLICT, USUAL, message, "Use a newer release of the package, or the build tools of its time."
    fix = _other_releases(failure)
    if failure.is_import and failure.building is None:
        message = f"{caller} fails while it is imported, so it does not fit this Python or another package."
        return CONFLICT, USUAL, message, fix
    if found := _from_words(failure):
        return found
    is_misuse = exception in _MISUSES or (exception == "ValueError" and not checks_data(caller))
    # A message that names the object's class is about a wrong value, which may be the program's.
    is_broken = exception in _BROKEN_CODE or (
        exception == "AttributeError" and "' object" not in failure.message
    )
    if caller and (is_broken or (is_misuse and len(failure.packages) > 1)):
        return CONFLICT, OPEN, f"The {exception} was raised inside {caller}, not in the program's code.", fix
    return None


def _from_words(failure: Failure) -> _Meaning | None:
    """Return the meaning of the words with which packages say that they have changed."""
    words, caller, fix = failure.message, failure.caller, _other_releases(failure)
    if failure.own_line and failure.code.startswith(("raise", "assert")):
        return None  # the words are the program's own
    if _SAYS_REMOVED.search(words):
        message = f"The code uses something that {caller or 'a package'} has dropped."
        fix = f"Install an older release of {caller or 'that package'}, or do as the message says."
        return CONFLICT, USUAL if caller else OPEN, message, fix
    if _ABOUT_VERSIONS.search(words):
        return CONFLICT, OPEN, f"{who_asks(failure)} stops with a message about versions.", fix
    if (
        failure.exception.endswith("ImportError")
        and failure.kind == "other"
        and not _OTHER_IMPORT.search(words)
    ):
        return CONFLICT, OPEN, "A module refuses to be imported in this environment.", fix
    if _WRONG_COUNT.search(words) and (call := _UNPACKS_CALL.search(failure.code)):
        message = (
            f"{who_asks(failure)} expects another number of results from `{call[1]}`, which may have changed."
        )
        return CONFLICT, OPEN, message, fix
    return None


def _are_known(*packages: str) -> bool:
    return known_packages().issuperset(packages)


def _other_releases(failure: Failure) -> str:
    if not (suspects := failure.suspects[:3]):
        return "Install the versions of the packages that the project was written for."
    upgrade = f" (`pip install --upgrade {suspects[0]}`)" if _are_known(suspects[0]) else ""
    return (
        f"Upgrade {suspects[0]}{upgrade}, or install the releases of {', '.join(suspects)} and their "
        "dependencies from the time when the project was written."
    )


def _fix_from(span: "Span", failure: Failure) -> str:
    fix = install_advice(span.requirement)
    if span.is_too_new and failure.caller not in ("", span.package):
        return f"{fix} A newer {failure.caller} may also work."
    return f"{fix} Those releases need Python {span.needs_python}." if span.needs_python else fix
