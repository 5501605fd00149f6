"""envbuilder's commands as functions. docs/api.md has examples.

Keywords are the options' names, with an underscore after `from` and `with`. A result carries the keys of the
command's JSON as attributes. An answer of "no" is a result whose `ok` is false; a question that cannot be
answered raises an EnvbuilderError. Nothing here prints or exits: pass a Progress to follow the work.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from envbuilder.core.errors import (
    EnvbuilderError as EnvbuilderError,
    IncompatibleError as IncompatibleError,
    InputError as InputError,
    UnavailableError as UnavailableError,
)
from envbuilder.core.findings import Finding as Finding
from envbuilder.core.progress import Progress as Progress

if TYPE_CHECKING:
    from envbuilder.api._build import (
        BuildResult as BuildResult,
        RenderResult as RenderResult,
        build as build,
        render as render,
    )
    from envbuilder.api._clean import CleanResult as CleanResult, clean as clean
    from envbuilder.api._detect import DetectResult as DetectResult, GpuInfo as GpuInfo, detect as detect
    from envbuilder.api._diagnose import DiagnoseResult as DiagnoseResult, diagnose as diagnose
    from envbuilder.api._export import ExportResult as ExportResult, export as export
    from envbuilder.api._inspect import InspectResult as InspectResult, inspect as inspect
    from envbuilder.api._lock import LockResult as LockResult, lock as lock
    from envbuilder.api._measure import MeasureResult as MeasureResult, measure as measure
    from envbuilder.api._measure_toolchains import (
        ToolchainsResult as ToolchainsResult,
        measure_toolchains as measure_toolchains,
    )
    from envbuilder.api._plan import PlanResult as PlanResult, plan as plan
    from envbuilder.api._push import PushResult as PushResult, push as push
    from envbuilder.api._recipes import RecipesResult as RecipesResult, recipes as recipes
    from envbuilder.api._run import RunResult as RunResult, run as run
    from envbuilder.api._settings import add as add, init as init, remove as remove
    from envbuilder.api._smoke import (
        CollectResult as CollectResult,
        SmokeResult as SmokeResult,
        collect as collect,
        smoke as smoke,
    )
    from envbuilder.api._verify import VerifyResult as VerifyResult, verify as verify

# Each module is imported on first use, so that a quick command pays only for its own.
_MODULES = {
    "_build": ("build", "render", "BuildResult", "RenderResult"),
    "_clean": ("clean", "CleanResult"),
    "_detect": ("detect", "DetectResult", "GpuInfo"),
    "_diagnose": ("diagnose", "DiagnoseResult"),
    "_export": ("export", "ExportResult"),
    "_inspect": ("inspect", "InspectResult"),
    "_lock": ("lock", "LockResult"),
    "_plan": ("plan", "PlanResult"),
    "_measure": ("measure", "MeasureResult"),
    "_measure_toolchains": ("measure_toolchains", "ToolchainsResult"),
    "_push": ("push", "PushResult"),
    "_recipes": ("recipes", "RecipesResult"),
    "_run": ("run", "RunResult"),
    "_settings": ("init", "add", "remove"),
    "_smoke": ("smoke", "collect", "SmokeResult", "CollectResult"),
    "_verify": ("verify", "VerifyResult"),
}

if not TYPE_CHECKING:
    __all__ = [
        "EnvbuilderError",
        "Finding",
        "IncompatibleError",
        "InputError",
        "Progress",
        "UnavailableError",
    ]
    __all__ += [name for names in _MODULES.values() for name in names]

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                value = getattr(import_module(f"{__name__}.{module}"), name)
                if not isinstance(value, type):
                    value = import_module(f"{__name__}._boundary").public_function(value)
                return globals().setdefault(name, value)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
