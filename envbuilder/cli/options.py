"""The options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

GpuOption = Annotated[
    list[str] | None,
    typer.Option("--gpu", metavar="NAME", help="Target this GPU: 'RTX 4090', a100, sm_86 or 8.6. Repeats."),
]
DriverOption = Annotated[
    str | None,
    typer.Option("--driver", metavar="VERSION", help="Target this driver: 535.104.05, or the branch 535."),
]
HostOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--host",
        metavar="FILE",
        help="Target the machine in this `detect --json` or nvidia-smi output, or a folder of them. Repeats.",
    ),
]
DevicesOption = Annotated[
    str | None,
    typer.Option(
        "--devices",
        metavar="LIST",
        help="Use only these GPUs, by index or UUID. [default: CUDA_VISIBLE_DEVICES]",
    ),
]
MachineOption = Annotated[
    str | None,
    typer.Option(
        "--machine",
        metavar="NAME",
        help="Target this processor: x86_64 or aarch64.",
    ),
]

RecipesOption = Annotated[
    list[Path] | None, typer.Option("--recipes", metavar="DIR", help="Also use the recipes in this folder.")
]


def _complete_framework(incomplete: str) -> list[str]:
    from envbuilder.planning.recipes import recipe_folders

    return [name for name in recipe_folders() if name.startswith(incomplete)]


@dataclass(frozen=True)
class PlanOptions:
    framework: Annotated[
        str | None,
        typer.Option(
            "--framework",
            "-f",
            metavar="SPEC",
            help="jittor, pytorch==2.4.1, 'jax<0.7'; `envbuilder recipes` lists them.",
            autocompletion=_complete_framework,
        ),
    ] = None
    from_: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="PATH",
            help="Plan for this project: a folder, requirements.txt, environment.yml or pyproject.toml.",
        ),
    ] = None
    extra: Annotated[
        list[str] | None,
        typer.Option("--extra", metavar="NAME", help="Include this extra of the project. Repeats."),
    ] = None
    group: Annotated[
        list[str] | None,
        typer.Option("--group", metavar="NAME", help="Include this dependency group of it. Repeats."),
    ] = None
    python: Annotated[
        str | None, typer.Option("--python", metavar="VERSION", help="Use this Python, such as 3.10.")
    ] = None
    cuda: Annotated[
        str | None, typer.Option("--cuda", metavar="VERSION", help="Use this CUDA, such as 12 or 11.8.")
    ] = None
    nvcc: Annotated[bool, typer.Option("--nvcc", help="Add nvcc, to compile CUDA extensions.")] = False
    gcc: Annotated[
        str | None, typer.Option("--gcc", metavar="MAJOR", help="Use this gcc and g++, such as 11.")
    ] = None
    compile: Annotated[
        list[str] | None,
        typer.Option("--compile", metavar="PACKAGE", help="Take no prebuilt wheel for this sdist. Repeats."),
    ] = None
    allow: Annotated[
        list[str] | None,
        typer.Option(
            "--allow", metavar="CAUSE", help="Turn the refusal with this cause into a warning. Repeats."
        ),
    ] = None
    as_of: Annotated[
        str | None,
        typer.Option(
            "--as-of",
            metavar="DATE",
            help="Resolve as of a day such as 2023-05-31, or now. [default: the project's date]",
        ),
    ] = None
    with_: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="PACKAGE", help="Add a Python package, or a ./folder. Repeats."),
    ] = None
    with_conda: Annotated[
        list[str] | None,
        typer.Option(
            "--with-conda", metavar="PACKAGE", help="Add a conda-forge package, such as libgl. Repeats."
        ),
    ] = None
    gpu: GpuOption = None
    driver: DriverOption = None
    host: HostOption = None
    devices: DevicesOption = None
    machine: MachineOption = None
    recipes: RecipesOption = None


@dataclass(frozen=True)
class LockOptions:
    locked: Annotated[bool, typer.Option("--locked", help="Use envbuilder.lock as it is.")] = False
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Take the newest packages instead of keeping the lock's pins.")
    ] = False
    base: Annotated[
        str | None, typer.Option("--base", metavar="IMAGE", help="Start from this Debian or Ubuntu image.")
    ] = None
    bootstrap_base: Annotated[
        bool,
        typer.Option("--bootstrap-base", help="Make the base from a Debian mirror instead of pulling it."),
    ] = False


@dataclass(frozen=True)
class SharingOptions:
    """What `run` shares with its container, and `init` saves for it."""

    env: Annotated[
        list[str] | None, typer.Option("--env", "-e", metavar="NAME[=VALUE]", help="Set or pass a variable.")
    ] = None
    volume: Annotated[
        list[str] | None,
        typer.Option("--volume", "-v", metavar="PATH[:INSIDE][:ro]", help="Share a further path."),
    ] = None
    publish: Annotated[
        list[str] | None,
        typer.Option(
            "--publish", "-p", metavar="[[IP:]PORT:]INSIDE", help="Open a port, on 127.0.0.1 by default."
        ),
    ] = None
    network: Annotated[
        str | None, typer.Option(metavar="NAME", help="host, none, or one of the engine's.")
    ] = None
    caches: Annotated[bool, typer.Option("--caches", help="Share your Hugging Face and PyTorch caches.")] = (
        False
    )


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as options, and gather them again for the call."""
    groups = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if hasattr(parameter.annotation, "__dataclass_fields__"):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def flattened(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keyword_only = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    flattened.__signature__ = inspect.Signature(keyword_only)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flattened


CapabilityOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="More of the driver: graphics (EGL, Vulkan), video, display or all."),
]
InfinibandFlag = Annotated[
    bool, typer.Option("--infiniband", help="Pass the InfiniBand devices, and lift the memlock limit.")
]
UlimitOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=SOFT[:HARD]", help="Set a resource limit. Repeats.")
]
