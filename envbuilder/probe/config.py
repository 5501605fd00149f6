"""The probe's configuration, which says what to check. Its argument is this JSON, or `@FILE`."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

FORMAT = 1
DEFAULT_TIMEOUT = 1800.0
DEFAULT_IDLE_LIMIT = 60.0
USUAL_LIBRARIES = ("cudart", "cublas", "cudnn")  # checked, if installed, when a recipe names none

# The probe starts with this variable, which keeps editable packages off sys.path until the code is confined.
DEFER_VARIABLE = "ENVBUILDER_DEFER_WORKING_COPIES"


@dataclass(frozen=True)
class Statement:
    """An import statement of the project's code."""

    text: str
    module: str  # the full dotted name of what is imported
    where: str  # FILE:LINE
    main: bool = True  # whether the stage fails if this import fails
    attribute: str = ""  # to look up on the module after the import, such as `train.Optimizer`
    own: bool = False  # whether the module is part of the project
    folders: list[str] = field(default_factory=list)  # where to look first for a module of the project


@dataclass(frozen=True)
class ProjectChecks:
    """What the `project` stage compiles, imports and runs."""

    folder: str | None = None  # None if the probe cannot see the project's files
    python_path: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # what the code sets before its imports
    statements: list[Statement] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # imported too, unless a statement imports them
    commands: list[list[str]] = field(default_factory=list)
    lacks_gpu: str = ""  # a regular expression for the errors that only mean that there is no GPU
    files: list[str] = field(default_factory=list)  # the main code, relative to `folder`; each must compile
    scripts: list[str] = field(default_factory=list)  # the `files` that must not be run by an import
    unchecked: list[str] = field(default_factory=list)  # one sentence for each part that is not checked
    start: str = "."  # where the commands start, relative to `folder`
    users_command: bool = False  # whether the user typed `commands`; otherwise they come from the project

    # Outside a container, the probe itself confines the project's code.
    confine: bool = False
    trusted: bool = False  # whether the code may run even if it cannot be confined
    kept_variables: list[str] = field(default_factory=list)
    caches: list[str] = field(default_factory=list)  # the folders that the code can write to
    cache_variables: dict[str, str] = field(default_factory=dict)  # variables that point to `caches`

    @property
    def runs_unasked_code(self) -> bool:
        return bool(self.statements or (self.commands and not self.users_command))


@dataclass(frozen=True)
class Config:
    """The probe's argument. Exports store it as JSON, so the names of its fields must not change."""

    # `gpu`: a GPU is required. `cpu`: use no GPU. `auto`: use a GPU if there is one.
    device: str = "auto"
    api: str = "cuda"
    prefix: str | None = None  # the environment's folder; None for a Python that envbuilder did not build
    archs: list[str] = field(default_factory=list)  # the compute capabilities to compile for, such as `8.6`
    archs_assumed: bool = False  # if true, the GPU code is compared only with real GPUs, not with `archs`
    nvcc: bool = False
    libraries: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)  # the locked version of each library and framework
    scripts: dict[str, str] = field(default_factory=dict)  # framework name: the text of its smoke.py
    modules: list[str] = field(default_factory=list)  # with --local: the frameworks' import names
    cpu_env: dict[str, str] = field(default_factory=dict)
    timeout: float = DEFAULT_TIMEOUT  # seconds, for each stage
    idle_limit: float = DEFAULT_IDLE_LIMIT  # a stage that is idle for this many seconds counts as hung
    thorough: bool = False
    burn_in_seconds: float = 60.0
    across_nodes: bool = False  # run only the all-reduce test of a job on several nodes
    project: ProjectChecks | None = None
    script_limits: ProjectChecks | None = None  # if set, `scripts` are confined with its variables and caches
    only: list[str] = field(default_factory=list)  # the stages to run; empty for all
    format: int = FORMAT

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Config:
        return cls.from_fields(json.loads(text))

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Config:
        config = cls(**fields)
        project = fields.get("project")
        if project:
            statements = [Statement(**statement) for statement in project.get("statements", ())]
            config = replace(config, project=ProjectChecks(**{**project, "statements": statements}))
        if config.script_limits:
            config = replace(config, script_limits=ProjectChecks(**fields["script_limits"]))
        if config.format != FORMAT:
            raise ValueError(f"it is in format {config.format}, and this probe reads {FORMAT}")
        return config


@dataclass(frozen=True)
class Task:
    """The part of a stage that one child process runs."""

    check: str  # `module.function`, from the table of stages
    config: Config
    gpus: list[dict[str, Any]]  # the GPUs that the process can see; empty in a run on the CPU
    subject: str = ""  # the framework's name

    @property
    def gpu_archs(self) -> list[str]:
        return sorted({gpu["compute_capability"] for gpu in self.gpus})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Task:
        fields = json.loads(text)
        return cls(**{**fields, "config": Config.from_fields(fields["config"])})
