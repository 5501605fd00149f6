"""What the probe is asked to check."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

FORMAT = 1
DEFAULT_TIMEOUT = 1800.0
DEFAULT_IDLE_LIMIT = 60.0
USUAL_LIBRARIES = ("cudart", "cublas", "cudnn")  # where none are named, those of these that are there


@dataclass(frozen=True)
class Statement:
    """An import statement of the project's code."""

    text: str
    module: str  # all that it names, with dots
    where: str  # FILE:LINE
    main: bool = True  # whether its failure fails the stage
    attribute: str = ""  # looked up afterwards on what it imported, as `train.Optimizer`
    own: bool = False  # it imports a module of the project's
    folders: list[str] = field(default_factory=list)  # where such a module is looked for first


@dataclass(frozen=True)
class ProjectChecks:
    folder: str | None = None  # None where the project's files cannot be seen
    python_path: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # those that the code sets before it imports
    statements: list[Statement] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # each is imported, unless a statement does that
    commands: list[list[str]] = field(default_factory=list)
    lacks_gpu: str = ""  # a regular expression for the errors that only mean that there is no GPU
    files: list[str] = field(default_factory=list)  # the main code, relative to `folder`; each must compile
    scripts: list[str] = field(default_factory=list)  # those of them that are never run
    unchecked: list[str] = field(default_factory=list)  # a sentence for each part that these checks leave out
    start: str = "."  # where the commands start, relative to `folder`
    users_command: bool = False  # the user typed `commands`, and they do not come from the project

    # Outside a container, the probe itself confines the project's code.
    confine: bool = False
    trusted: bool = False  # the code may run even where it cannot be confined
    kept_variables: list[str] = field(default_factory=list)
    caches: list[str] = field(default_factory=list)  # the folders that it can write
    cache_variables: dict[str, str] = field(default_factory=dict)  # they lead there from its temporary home

    @property
    def runs_unasked_code(self) -> bool:
        return bool(self.statements or (self.commands and not self.users_command))


@dataclass(frozen=True)
class Config:
    # `gpu`: one must be there. `cpu`: leave any alone. `auto`: use one if there is one.
    device: str = "auto"
    api: str = "cuda"
    prefix: str | None = None  # the environment's folder; None for a Python that envbuilder did not build
    archs: list[str] = field(default_factory=list)  # what nvcc compiles for, as `8.6`
    archs_assumed: bool = False  # then only a real GPU judges the code
    nvcc: bool = False
    libraries: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)  # locked, by library name or framework name
    scripts: dict[str, str] = field(default_factory=dict)  # framework name: the text of its smoke.py
    modules: list[str] = field(default_factory=list)  # under --local: what the frameworks are imported as
    cpu_env: dict[str, str] = field(default_factory=dict)
    timeout: float = DEFAULT_TIMEOUT  # seconds, for each stage
    idle_limit: float = DEFAULT_IDLE_LIMIT  # seconds without work after which a stage is stuck
    thorough: bool = False
    burn_in_seconds: float = 60.0
    across_nodes: bool = False  # only the all-reduce of a job that runs on several nodes
    project: ProjectChecks | None = None
    only: list[str] = field(default_factory=list)  # the stages to run, where not all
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
        if config.format != FORMAT:
            raise ValueError(f"it is in format {config.format}, and this probe reads {FORMAT}")
        return config


@dataclass(frozen=True)
class Task:
    """One child process's share of a stage."""

    check: str  # `module.function`, from the table of stages
    config: Config
    gpus: list[dict[str, Any]]  # those that it can see: none in a run on the CPU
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
