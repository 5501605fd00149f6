# The public names. Type checkers read this list, and __init__.py imports each name when it is first used.

from envbuilder.api._build import (
    BuildResult as BuildResult,
    RenderResult as RenderResult,
    build as build,
    render as render,
)
from envbuilder.api._detect import DetectResult as DetectResult, GpuInfo as GpuInfo, detect as detect
from envbuilder.api._diagnose import DiagnoseResult as DiagnoseResult, diagnose as diagnose
from envbuilder.api._export import ExportResult as ExportResult, export as export
from envbuilder.api._inspect import InspectResult as InspectResult, inspect as inspect
from envbuilder.api._list import (
    ListedPackage as ListedPackage,
    ListResult as ListResult,
    list_packages as list_packages,
)
from envbuilder.api._lock import (
    LockResult as LockResult,
    add as add,
    init as init,
    lock as lock,
    remove as remove,
)
from envbuilder.api._manage import (
    CleanResult as CleanResult,
    PushResult as PushResult,
    VerifyResult as VerifyResult,
    clean as clean,
    push as push,
    verify as verify,
)
from envbuilder.api._measure import (
    MeasureResult as MeasureResult,
    ToolchainsResult as ToolchainsResult,
    measure as measure,
    measure_toolchains as measure_toolchains,
)
from envbuilder.api._plan import (
    HostVerdict as HostVerdict,
    LockVerdict as LockVerdict,
    PlanResult as PlanResult,
    plan as plan,
)
from envbuilder.api._recipes import RecipesResult as RecipesResult, recipes as recipes
from envbuilder.api._run import RunResult as RunResult, run as run
from envbuilder.api._smoke import (
    CollectResult as CollectResult,
    SmokeResult as SmokeResult,
    collect as collect,
    smoke as smoke,
)
from envbuilder.api._up import UpResult as UpResult, up as up
from envbuilder.core.archives import probe_archive as probe_archive
from envbuilder.core.errors import (
    EnvbuilderError as EnvbuilderError,
    IncompatibleError as IncompatibleError,
    InputError as InputError,
    UnavailableError as UnavailableError,
)
from envbuilder.core.findings import Finding as Finding
from envbuilder.core.progress import Progress as Progress
