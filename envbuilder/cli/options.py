"""The options that several commands share. Those that can be saved are declared in model/request.py."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, get_annotations, signature
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, get_args

import typer
from msgspec import Struct

from envbuilder.model.request import Option, Request, RunSettings, option_defaults, option_name


def _complete_framework(incomplete: str) -> list[str]:
    from envbuilder.planning.recipes import recipe_folders

    return [name for name in recipe_folders() if name.startswith(incomplete)]


def _typer_option(kind: type[Struct], field: str) -> Any:
    """Return the typer option for a field that is annotated with an `Option`."""
    option: Option = get_args(get_annotations(kind)[field])[1]
    return typer.Option(
        f"--{option_name(field)}",
        *filter(None, [option.short]),
        metavar=option.metavar,
        help=option.help + (" Can be repeated." if getattr(kind(), field) == () else ""),
        autocompletion=_complete_framework if field == "framework" else None,
    )


def signature_of(kind: type[Struct], *fields: str) -> Signature:
    """Return typer parameters for these fields, or for all of them if none is named."""
    parameters, annotations = [], get_annotations(kind)
    for field in fields or option_defaults(kind):
        default = getattr(kind(), field)
        item: Any = Path if get_args(annotations[field])[1].is_path else str
        value_type = bool if default is False else list[item] if default == () else item
        annotation = Annotated[value_type, _typer_option(kind, field)]  # type: ignore[valid-type]
        default = None if default == () else default
        parameters.append(Parameter(field, Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
    return Signature(parameters)


class PlanOptions(SimpleNamespace):
    __signature__ = signature_of(Request)


class SharingOptions(SimpleNamespace):
    """What `run` shares with its container. `init` saves these options for `run`."""

    __signature__ = signature_of(RunSettings, "env", "volume", "publish", "network", "caches")


DevicesOption = Annotated[str | None, _typer_option(Request, "devices")]
RecipesOption = Annotated[list[Path] | None, _typer_option(Request, "recipes")]
ImageOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Use this image. [default: the project's, or the last built]"),
]
PrefixOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Use the folder install in DIR.")]
FixedLockFlag = Annotated[
    bool, typer.Option("--locked", help="Fail if the lock is out of date, instead of locking again.")
]
ManagedBaseOption = Annotated[
    str | None, typer.Option(metavar="IMAGE", help="Start the managed environment in this image.")
]
ManagedBootstrapFlag = Annotated[
    bool, typer.Option("--bootstrap-base", help="Make that image from a Debian mirror, with mmdebstrap.")
]
CapabilityOption = Annotated[list[str] | None, _typer_option(RunSettings, "driver_capability")]
InfinibandFlag = Annotated[bool, _typer_option(RunSettings, "infiniband")]
UlimitOption = Annotated[list[str] | None, _typer_option(RunSettings, "ulimit")]


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a group of options, such as `PlanOptions`, as one parameter.

    A group is a dataclass, or a class with a `__signature__`. typer sees each of the group's options.
    """
    groups = {}
    parameters: list[Parameter] = []
    for parameter in signature(command).parameters.values():
        if hasattr(parameter.annotation, "__signature__") or is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def flattened(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in signature(group).parameters})
        command(**values)

    keyword_only = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    flattened.__signature__ = Signature(keyword_only)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flattened
