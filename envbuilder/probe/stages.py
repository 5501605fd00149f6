"""The table of stages, and the loop that runs them. This process never opens the driver."""

from __future__ import annotations

import os
import platform
import re
import time
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from .config import Config, Task
from .events import BAD_STATUSES, Outcome, emit, verdict_of
from .locate import has_linked_libraries, wheel_folders
from .watchdog import watch


class Gpus(Enum):
    """Which GPUs each process of a check sees. With no GPU, the check runs in one process."""

    TOGETHER = auto()  # one process sees them all
    EACH = auto()  # one process for each GPU
    EACH_KIND = auto()  # one process for each compute capability, on its GPU with the most free memory


@dataclass(frozen=True)
class Workaround:
    """A variable for a second try. If that passes, the first try's fault gets the code `cured`."""

    variable: str
    value: str
    after: tuple[str, ...]  # `hang`, or the first parts of fault codes
    cured: str


@dataclass(frozen=True)
class Check:
    function: str  # `module.function` in this package; it takes a Task and returns an Outcome
    gpus: Gpus = Gpus.TOGETHER
    needs_gpu: bool = False
    uses_driver: bool = False  # whether it reports the error of a driver that could not list its GPUs
    loads_libraries: bool = False  # whether the `nvidia-*` wheels' folders go on its library path
    computes_on_cpu: bool = False  # whether it gets the variables that select the CPU when there is no GPU
    variables: dict[str, str] = field(default_factory=dict)
    time_limit: float = float("inf")  # for a check that busy-waits, and so never looks idle
    workarounds: Sequence[Workaround] = ()


@dataclass(frozen=True)
class Stage:
    name: str
    checks: Sequence[Check]  # in order, until one does not pass
    listed: Callable[[Config], bool] = lambda config: True  # whether the report includes the stage
    reason_to_skip: Callable[[Config], str | None] = lambda config: None
    # The stage runs once for each subject, such as each framework, even if an earlier subject fails.
    subjects: Callable[[Config], Sequence[str]] = lambda config: [""]


def _is_cuda(config: Config) -> bool:
    return config.api != "opencl"


def _is_thorough(config: Config) -> bool:
    return config.thorough and _is_cuda(config)


FIND_GPUS = Check("kernel.find_gpus")

# The cache is off so that the driver's PTX compiler really runs.
_PTX = Check(
    "kernel.run_ptx", Gpus.EACH, needs_gpu=True, uses_driver=True, variables={"CUDA_CACHE_DISABLE": "1"}
)

_NCCL = Check(
    "nccl.check_nccl",
    needs_gpu=True,
    variables={"NCCL_DEBUG": "WARN"},
    time_limit=180,
    workarounds=(
        Workaround("NCCL_P2P_DISABLE", "1", ("hang", "wrong-numbers"), "nccl:cured"),
        Workaround("NCCL_CUMEM_HOST_ENABLE", "0", ("nccl", "crash"), "nccl:host-memory"),
    ),
)

STAGES = (
    Stage(
        "gpu",
        [FIND_GPUS],
        reason_to_skip=lambda config: "this run uses no GPU" if config.device == "cpu" else None,
    ),
    Stage("health", [Check("health.check_health", needs_gpu=True)]),
    Stage("gpu-code", [Check("code.list_gpu_code")], listed=_is_cuda),
    Stage("libraries", [Check("libraries.check_libraries", loads_libraries=True)]),
    Stage("driver", [_PTX], listed=_is_cuda),
    Stage(
        "nvcc",
        [Check("kernel.compile_kernel"), Check("kernel.run_kernel", Gpus.EACH_KIND, needs_gpu=True)],
        listed=_is_cuda,
        reason_to_skip=lambda config: None if config.nvcc else "not needed here",
    ),
    Stage(
        "cublas",
        [Check("cublas.check_cublas", Gpus.EACH_KIND, needs_gpu=True, loads_libraries=True)],
        listed=_is_cuda,
    ),
    Stage(
        "cudnn",
        [Check("cudnn.check_cudnn", Gpus.EACH_KIND, needs_gpu=True, loads_libraries=True)],
        listed=_is_cuda,
    ),
    Stage("nccl", [_NCCL], listed=_is_cuda),
    Stage(
        "opencl",
        [Check("opencl.check_opencl", Gpus.EACH, uses_driver=True, computes_on_cpu=True)],
        listed=lambda config: config.api == "opencl",
    ),
    Stage("memory", [Check("thorough.check_memory", needs_gpu=True)], listed=_is_thorough),
    Stage("bandwidth", [Check("thorough.check_bandwidth", needs_gpu=True)], listed=_is_thorough),
    Stage(
        "burn-in",
        [Check("thorough.check_burn_in", needs_gpu=True, loads_libraries=True)],
        listed=_is_thorough,
    ),
    Stage(
        "framework",
        [Check("trial.run_framework", Gpus.EACH_KIND, computes_on_cpu=True)],
        reason_to_skip=lambda config: None if config.scripts else "no framework here",
        subjects=lambda config: list(config.scripts) or [""],
    ),
    Stage(
        "project",
        [Check("project.check_project", computes_on_cpu=True)],
        listed=lambda config: config.project is not None,
    ),
)

ACROSS_NODES = (
    STAGES[0],
    Stage("all-reduce", [Check("across_nodes.check_all_reduce", variables=_NCCL.variables)]),
)


class StageRunner:
    def __init__(self, config: Config, folder: Path) -> None:
        self._config, self._folder = config, folder
        self._gpus: list[dict[str, Any]] = []
        self._driver_failure: Outcome | None = None
        self._statuses: list[str] = []

    def all_stages(self) -> str:
        """Run every stage, print its events, and return the verdict."""
        config = self._config
        table = ACROSS_NODES if config.across_nodes else STAGES
        stages = [one for one in table if one.listed(config) and (one.name in config.only or not config.only)]
        names = [stage.name for stage in stages for _ in stage.subjects(config)]
        emit("start", node=platform.node(), device=config.device, stages=names)
        for stage in stages:
            reached = not set(self._statuses).intersection(BAD_STATUSES)
            for subject in stage.subjects(config):
                self._stage(stage, reached, subject)
        verdict = verdict_of(self._statuses, on_gpu=bool(self._gpus))
        emit("end", verdict=verdict)
        return verdict

    def _stage(self, stage: Stage, reached: bool, subject: str) -> None:
        started = time.monotonic()
        reason = stage.reason_to_skip(self._config) if reached else "not reached"
        outcome = Outcome("skipped", reason) if reason else self._checks(stage, subject)
        self._statuses.append(outcome.status)
        emit("stage", stage=stage.name, seconds=round(time.monotonic() - started, 2), **asdict(outcome))

    def _checks(self, stage: Stage, subject: str) -> Outcome:
        checks = [check for check in stage.checks if self._can_run(check)]
        if not checks:
            return Outcome("skipped", "needs a GPU")
        emit("begin", stage=stage.name)
        return _until_one_fails(self._check(stage.name, check, subject) for check in checks)

    def _can_run(self, check: Check) -> bool:
        return bool(self._gpus or not check.needs_gpu or (check.uses_driver and self._driver_failure))

    def _check(self, stage: str, check: Check, subject: str) -> Outcome:
        if check is FIND_GPUS:
            return self._find_gpus(stage)
        if check.uses_driver and self._driver_failure:
            return self._driver_failure
        if check.gpus is Gpus.TOGETHER or not self._gpus:
            return self._with_second_try(stage, check, self._task(stage, check, subject))
        gpus = self._gpus if check.gpus is Gpus.EACH else self._one_of_each_kind()
        return _until_one_fails(self._on_gpu(stage, check, subject, gpu) for gpu in gpus)

    def _with_second_try(self, stage: str, check: Check, outcome: Outcome) -> Outcome:
        """After a failure, try the check's workaround for that kind of failure, and add whether it helps."""
        hung = outcome.status == "hang"
        kind = "hang" if hung else (outcome.code or "").partition(":")[0]
        workaround = next((one for one in check.workarounds if kind in one.after), None)
        if not workaround:
            return outcome
        name, value = workaround.variable, workaround.value
        cured = (
            os.environ.get(name) != value
            and self._task(stage, replace(check, variables={**check.variables, name: value})).status == "pass"
        )
        summary = f"{outcome.summary} {name}={value} {'cures' if cured else 'does not cure'} it."
        code = workaround.cured if cured else f"{stage}:hang" if hung else outcome.code
        return replace(outcome, summary=summary, code=code)

    def _find_gpus(self, stage: str) -> Outcome:
        outcome = self._task(stage, FIND_GPUS)
        if outcome.status == "fail" and (outcome.code or "").startswith("cuda:"):
            # Report this in the `driver` stage. The `libraries` stage may find the reason first: a stub.
            self._driver_failure = outcome
            return Outcome("skipped", "a driver is here, but it does not list its GPUs")
        self._gpus = outcome.facts.get("gpus", [])
        return outcome

    def _one_of_each_kind(self) -> list[dict[str, Any]]:
        """Return the GPU with the most free memory for each compute capability."""
        kinds: dict[str, dict[str, Any]] = {}
        for gpu in sorted(self._gpus, key=lambda gpu: -gpu.get("free_mib", 0)):
            kinds.setdefault(gpu["compute_capability"], gpu)
        return list(kinds.values())

    def _on_gpu(self, stage: str, check: Check, subject: str, gpu: dict[str, Any]) -> Outcome:
        outcome = self._task(stage, check, subject, gpu)
        gpu.update(outcome.facts)
        if outcome.code and len(self._gpus) > 1:
            where = f"On {gpu['name']} ({gpu['uuid'] or 'no UUID'})"
            outcome = replace(outcome, summary=f"{where}: {outcome.summary}")
        return replace(outcome, facts={})

    def _task(
        self, stage: str, check: Check, subject: str = "", gpu: dict[str, Any] | None = None
    ) -> Outcome:
        config = replace(self._config, timeout=min(self._config.timeout, check.time_limit))
        task = Task(check.function, config, self._gpus if gpu is None else [gpu], subject)
        return mark_if_blocked(watch(task, stage, self._variables(check, gpu), self._folder), gpu or {})

    def _variables(self, check: Check, gpu: dict[str, Any] | None) -> dict[str, str]:
        # TF32 has only ten bits of precision, which is too few for comparing results.
        variables = {"NVIDIA_TF32_OVERRIDE": "0", **check.variables}
        # Imitate a framework, which preloads its wheels' libraries. If envbuilder has linked them, they must
        # load without this help.
        if check.loads_libraries and not has_linked_libraries(self._config):
            folders = [*wheel_folders(), os.environ.get("LD_LIBRARY_PATH")]
            variables["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        if check.computes_on_cpu and not self._gpus:
            variables.update({"CUDA_VISIBLE_DEVICES": "", **self._config.cpu_env})
        if gpu is not None and len(self._gpus) > 1:
            ordinal = next(number for number, known in enumerate(self._gpus) if known is gpu)
            listed = os.environ.get("CUDA_VISIBLE_DEVICES")
            # NVIDIA documents only the UUID as a way to select a MIG slice.
            own = gpu["uuid"] if (gpu["uuid"] or "").startswith("MIG-") else str(ordinal)
            variables["CUDA_VISIBLE_DEVICES"] = listed.split(",")[ordinal].strip() if listed else own
        return variables


def _until_one_fails(outcomes: Iterable[Outcome]) -> Outcome:
    """Return the first outcome that did not pass or, if all passed, their merged summaries and facts."""
    summaries, facts = [], {}
    for outcome in outcomes:
        if outcome.status != "pass":
            return outcome
        summaries.append(outcome.summary)
        facts.update(outcome.facts)
    return Outcome("pass", "; ".join(dict.fromkeys(summaries)), facts=facts)


# Faults of the machine and not of the environment: out of memory, held in exclusive mode, no device, no vGPU
# licence, fabric not up, no room on an MPS server.
_BLOCKING = (
    "driver-absent",
    "driver-unopened",
    "fabric",
    "mig-slices",
    "node-absent",
    *(f"cuda:{status}" for status in (2, 46, 100, 102, 802, 805, 806, 807, 808, 809)),
)

# The probe needs only kilobytes, so these errors mean that another process has filled the GPU.
_NO_MEMORY = re.compile(
    r"CUDA.{0,20}out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|cuBLAS status 3\b"
    r"|STATUS_ALLOC_FAILED|DEVICE_ALLOCATION_FAILED",
    re.IGNORECASE,
)
_CUBLAS_ALLOC_FAILED = "cublas:3"
_BUSY = re.compile(r"busy or unavailable|cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE")

# On a full GPU, libraries fail to load their kernels and say "not initialised" or "internal error".
_VAGUE_FAULTS = ("cublas", "cudnn", "opencl", "exception", "crash")
_ROOM_NEEDED_MIB = 1024


def mark_if_blocked(outcome: Outcome, gpu: dict[str, Any]) -> Outcome:
    """Return a failure as `blocked` if the GPU that the task used was busy, full or absent."""
    if outcome.status != "fail" or outcome.code is None:
        return outcome
    if outcome.code in _BLOCKING:
        return replace(outcome, status="blocked")
    if not gpu or outcome.code.partition(":")[0] not in _VAGUE_FAULTS:
        return outcome
    text = "\n".join([outcome.summary, *outcome.output[-20:]])
    if _BUSY.search(text):
        return replace(outcome, status="blocked", code="cuda:46")
    if outcome.code == _CUBLAS_ALLOC_FAILED or _NO_MEMORY.search(text):
        return replace(outcome, status="blocked", code="cuda:2")
    if "free_mib" in gpu and gpu["free_mib"] < min(_ROOM_NEEDED_MIB, gpu["total_mib"] / 4):
        summary = f"Only {gpu['free_mib']} of {gpu['total_mib']} MiB were free. {outcome.summary}"
        return replace(outcome, status="blocked", code="cuda:2", summary=summary)
    return outcome
