"""Failures that end a command with a message and an exit status, never with a traceback."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, TypeVar

from envbuilder.core.findings import Finding

# The fix for a published file that cannot be used.
PIN_ANOTHER_RELEASE = "Pin another release with `envbuilder add NAME==VERSION`."

_Error = TypeVar("_Error", bound="EnvbuilderError")


class EnvbuilderError(Exception):
    """The base of envbuilder's errors. It has a `finding`, and each subclass has an exit status."""

    exit_status: ClassVar[int]
    default_cause: ClassVar[str]

    def __init__(
        self, message: str, fix: str, *, cause: str | None = None, evidence: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.finding = Finding(cause or self.default_cause, message, fix, tuple(evidence))

    @classmethod
    def from_finding(cls: type[_Error], finding: Finding) -> _Error:
        return cls(finding.message, finding.fix, cause=finding.cause, evidence=finding.evidence)

    def __reduce__(self) -> tuple[object, ...]:
        # By default, pickle calls the class with `args`, which lacks the fix. That makes a process pool hang.
        return _blank_error, (type(self), self.args), self.__dict__


def _blank_error(kind: type[EnvbuilderError], args: tuple[object, ...]) -> EnvbuilderError:
    return kind.__new__(kind, *args)


class IncompatibleError(EnvbuilderError):
    """What was asked for cannot run on the target, or a check has failed."""

    exit_status = 1
    default_cause = "incompatible"
    fitting_requirement: str | None = None  # it could replace the pin that was refused


class InputError(EnvbuilderError):
    """The user gave a wrong argument or file."""

    exit_status = 2
    default_cause = "bad-input"


class UnavailableError(EnvbuilderError):
    """The container engine, the GPU, the driver, the network or the disk is missing or broken."""

    exit_status = 3
    default_cause = "unavailable"


def at_most_one(options: Mapping[str, object]) -> None:
    """Raise an InputError if more than one of these options was given."""
    if len(given := [name for name, value in options.items() if value not in (None, False)]) > 1:
        raise InputError(f"{' and '.join(given)} exclude each other.", "Give one of them.")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return "Did you mean ...? " with the most similar known words, or "" if none is similar."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=3, cutoff=0.8)
    near = [spellings[match] for match in close or get_close_matches(word.lower(), spellings, n=3)]
    return f"Did you mean {' or '.join(near)}? " if near else ""


class UnsolvableError(IncompatibleError):
    """No set of the available packages satisfies the request. A network failure never raises this error."""

    default_cause = "unsolvable"
