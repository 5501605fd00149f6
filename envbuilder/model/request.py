"""The options that a user can give on the command line, in envbuilder.toml or to the API.

Each option is declared here once, with its name, type and help.
"""

import os
import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from envbuilder.core.errors import InputError, did_you_mean
from envbuilder.core.text import redact, without_credentials

Options = TypeVar("Options", bound=Struct)

# There are several ways to name the target. An option of one way cancels the saved options of the others.
_REPLACES = {"gpu": ("host", "devices"), "host": ("gpu", "driver"), "devices": ("gpu",)}


def option_name(field: str) -> str:
    """Return the name of a field's option: `with_conda` is `with-conda`, and `from_` is `from`."""
    return field.rstrip("_").replace("_", "-")


class Option(Struct, frozen=True):
    """How the command line shows a field. A tuple is an option that can be repeated, and a bool is a flag."""

    help: str
    metavar: str | None = None
    short: str | None = None
    is_path: bool = False


class Repair(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename=option_name):
    """A change to the environment that `up` found to help: one `[[repair]]` of envbuilder.toml."""

    with_: Annotated[tuple[str, ...], Option("Hold a package back, move it on, or add it.")] = ()
    with_conda: Annotated[tuple[str, ...], Option("Add a library or a program from conda-forge.")] = ()
    build_with: Annotated[
        tuple[str, ...], Option("Build sdists with this tool, such as 'setuptools<66'.")
    ] = ()
    package: Annotated[str | None, Option("The sdist that `build-with` is for. [default: all]")] = None
    env: Annotated[tuple[str, ...], Option("Set NAME=VALUE in the environment.")] = ()
    python: Annotated[str | None, Option("Use this Python.")] = None
    because: Annotated[str | None, Option("The reason, which has no effect.")] = None

    def entries(self) -> dict[str, str | tuple[str, ...]]:
        """Return the keys and values as envbuilder.toml has them. A list of one item is that item."""
        return {
            option_name(field): value[0] if isinstance(value, tuple) and len(value) == 1 else value
            for field, value in asdict(self).items()
            if value
        }


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename=option_name):
    """The options of `plan`, as the user gave them. A field that has its default value was not given.

    After you change a field, run scripts/write-plan-options to update the API's type hints.
    """

    framework: Annotated[
        str | None,
        Option("Such as jittor, pytorch==2.4.1 or 'jax<0.7'. `envbuilder recipes` lists them.", "SPEC", "-f"),
    ] = None
    from_: Annotated[
        str | None,
        Option(
            "A project's folder, requirements.txt, environment.yml or pyproject.toml.", "PATH", is_path=True
        ),
    ] = None
    extra: Annotated[tuple[str, ...], Option("Include this extra of the project.", "NAME")] = ()
    group: Annotated[tuple[str, ...], Option("Include this dependency group of the project.", "NAME")] = ()
    python: Annotated[str | None, Option("Use this Python, such as 3.10.", "VERSION")] = None
    cuda: Annotated[str | None, Option("Use this CUDA, such as 12 or 11.8.", "VERSION")] = None
    nvcc: Annotated[bool, Option("Add nvcc, to compile CUDA extensions.")] = False
    gcc: Annotated[str | None, Option("Use this gcc and g++, such as 11.", "MAJOR")] = None
    compile: Annotated[
        tuple[str, ...], Option("Compile this package even if a prebuilt wheel exists.", "PACKAGE")
    ] = ()
    allow: Annotated[tuple[str, ...], Option("Turn the error with this cause into a warning.", "CAUSE")] = ()
    as_of: Annotated[
        str | None,
        Option(
            "Use the packages of a day such as 2023-05-31, or `now`. [default: the project's date]", "DATE"
        ),
    ] = None
    with_: Annotated[tuple[str, ...], Option("Add a Python package, or a ./folder.", "PACKAGE")] = ()
    with_conda: Annotated[
        tuple[str, ...], Option("Add a conda-forge package, such as libgl.", "PACKAGE")
    ] = ()
    gpu: Annotated[tuple[str, ...], Option("Target this GPU: 'RTX 4090', a100, sm_86 or 8.6.", "NAME")] = ()
    driver: Annotated[str | None, Option("Target this driver: 535.104.05, or just 535.", "VERSION")] = None
    host: Annotated[
        tuple[str, ...],
        Option(
            "Target the machine in this output of `detect --json` or nvidia-smi, or a folder of outputs.",
            "FILE",
            is_path=True,
        ),
    ] = ()
    devices: Annotated[
        str | None, Option("Use only these GPUs, by index or UUID. [default: CUDA_VISIBLE_DEVICES]", "LIST")
    ] = None
    machine: Annotated[str | None, Option("Target this processor: x86_64 or aarch64.", "NAME")] = None
    recipes: Annotated[
        tuple[str, ...], Option("Also use the recipes in this folder.", "DIR", is_path=True)
    ] = ()
    repair: tuple[Repair, ...] = ()  # not an option: only envbuilder.toml has repairs

    def given(self) -> dict[str, object]:
        """Return the fields that were given."""
        return {name: value for name, value in asdict(self).items() if value not in (None, False, ())}

    def fit_to_save(self) -> "Request":
        """Return the request without the credentials in its addresses."""
        return replace(
            self,
            with_=tuple(map(without_credentials, self.with_)),
            with_conda=tuple(map(without_credentials, self.with_conda)),
        )

    def overridden_by(self, other: "Request") -> "Request":
        """Return this request with each option that `other` gives replaced."""
        given = other.given()
        dropped = {name: getattr(Request(), name) for option in given for name in _REPLACES.get(option, ())}
        return replace(self, **dropped | given)


def option_defaults(kind: type[Struct]) -> dict[str, object]:
    """Return the default of each field that is an option."""
    return {field: default for field, default in asdict(kind()).items() if field != "repair"}


def parse_request(values: Mapping[str, object], origin: str) -> Request:
    return parse_options(Request, values, origin)


def parse_options(kind: type[Options], values: Mapping[str, object], origin: str) -> Options:
    """Validate options by name. A single value is accepted for a list, and an integer for text."""
    defaults = option_defaults(kind)
    known = {option_name(field): field for field in defaults}
    parsed: dict[str, object] = {}
    for key, value in values.items():
        if not (field := known.get(option_name(key))):
            raise InputError(
                f"{origin} has no option named {key!r}.",
                f"{did_you_mean(key, known)}The options are {', '.join(known)}.",
            )
        if field in parsed:  # as `with-conda` and as `with_conda`
            raise InputError(f"{origin} gives `{option_name(field)}` twice.", "Keep one of the two.")
        where = f"{origin}: `{key}`"
        if value is None:
            continue
        if defaults[field] is False:
            if not isinstance(value, bool):
                raise InputError(
                    f"{where} takes true or false, not {value!r}.", "Write true or false, without quotes."
                )
            parsed[field] = value
        elif defaults[field] == ():
            items = value if isinstance(value, list | tuple) else [value]
            parsed[field] = tuple(_text(item, where) for item in items)
        else:
            parsed[field] = _text(value, where)
    return kind(**parsed)


def _text(value: object, where: str) -> str:
    # A float is refused because 3.10 would become 3.1.
    if isinstance(value, bool) or not isinstance(value, str | int | date | os.PathLike):
        raise InputError(f"{where} takes text, not {redact(repr(value)):.60}.", "Write one value, in quotes.")
    if re.search(r"[\0\ud800-\udfff]", text := str(value)):
        raise InputError(
            f"{where} contains bytes that are not text: {redact(repr(text)):.60}.", "Rename or retype it."
        )
    return text


class RunSettings(Struct, frozen=True, kw_only=True, rename=option_name):
    """The options of `run` that can be saved in the [run] table of envbuilder.toml."""

    volume: Annotated[
        tuple[str, ...], Option("Share a file or folder with the container.", "PATH[:INSIDE][:ro]", "-v")
    ] = ()
    env: Annotated[tuple[str, ...], Option("Set or pass an environment variable.", "NAME[=VALUE]", "-e")] = ()
    publish: Annotated[
        tuple[str, ...], Option("Open a port, on 127.0.0.1 by default.", "[[IP:]PORT:]INSIDE", "-p")
    ] = ()
    network: Annotated[str | None, Option("Use this Docker network, such as host or none.", "NAME")] = None
    caches: Annotated[bool, Option("Share your Hugging Face and PyTorch caches.")] = False
    driver_capability: Annotated[
        tuple[str, ...],
        Option("Enable this part of the driver: graphics (EGL, Vulkan), video, display or all.", "NAME"),
    ] = ()
    infiniband: Annotated[bool, Option("Pass the InfiniBand devices, and lift the memlock limit.")] = False
    ulimit: Annotated[tuple[str, ...], Option("Set a resource limit.", "NAME=SOFT[:HARD]")] = ()

    def given(self) -> dict[str, object]:
        """Return the fields that were given."""
        return {name: value for name, value in asdict(self).items() if value}

    def joined_with(self, other: "RunSettings") -> "RunSettings":
        """Merge two settings. The list items of `other` come last, so they win where both set one thing."""
        joined = asdict(self)
        for name, value in other.given().items():
            joined[name] = tuple(dict.fromkeys(joined[name] + value)) if isinstance(value, tuple) else value
        return RunSettings(**joined)


def parse_run_settings(values: Mapping[str, object], origin: str) -> RunSettings:
    return parse_options(RunSettings, values, origin)
