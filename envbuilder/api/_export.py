"""`export`: write an environment down for another tool."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from envbuilder.api._result import Result, StrPath
from envbuilder.core.errors import InputError, at_most_one, did_you_mean
from envbuilder.core.findings import Finding
from envbuilder.core.paths import in_project, user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from envbuilder.environment.start.consent import Ask


class Format(NamedTuple):
    module: str  # in envbuilder.exporting; its function is export_NAME
    folder: str  # from the project's folder
    options: tuple[str, ...]


_ACCESS = ("--driver-capability", "--infiniband", "--ulimit")
_CLUSTER = ("--thorough", "--nodes")

# Apptainer and Slurm share a folder, and so one SIF file.
FORMATS = {
    "apptainer": Format("hpc", "envbuilder-hpc", ("--cpu", "--ulimit", "--thorough")),
    "bundle": Format("bundle", ".", ("--prefix",)),
    "compose": Format("workstation", ".", ("COMMAND", "--cpu", "--gpus", "--pushed-as", *_ACCESS)),
    "devcontainer": Format("workstation", ".devcontainer", ("--cpu", "--pushed-as", *_ACCESS)),
    "kubernetes": Format(
        "kubernetes",
        "envbuilder-kubernetes",
        (
            "COMMAND",
            "--cpu",
            "--gpus",
            "--pushed-as",
            "--runtime-class",
            "--driver-capability",
            "--rdma-resource",
            *_CLUSTER,
        ),
    ),
    "pylock": Format("python_packages", ".", ("--prefix",)),
    "requirements": Format("python_packages", ".", ("--prefix",)),
    "sbom": Format("sbom", ".", ("--prefix",)),
    "slurm": Format("hpc", "envbuilder-hpc", ("--cpu", "--gpus", "--prefix", "--ulimit", *_CLUSTER)),
}


class ExportResult(Result, frozen=True):
    ok: bool
    format: str
    files: tuple[str, ...]
    next: tuple[str, ...]  # what to do with them
    findings: tuple[Finding, ...] = ()


def export(
    format: str,
    command: Sequence[str] = (),
    *,
    out: StrPath | None = None,
    image: str | None = None,
    prefix: StrPath | None = None,
    pushed_as: str | None = None,
    gpus: int | None = None,
    cpu: bool = False,
    runtime_class: str | None = None,
    driver_capability: Sequence[str] = (),
    infiniband: bool = False,
    ulimit: Sequence[str] = (),
    rdma_resource: str | None = None,
    thorough: bool = False,
    nodes: int | None = None,
    trust: bool = False,
    ask: "Ask | None" = None,
    progress: Progress = SILENT,
) -> ExportResult:
    """Write the environment for another tool, asking for GPUs in that tool's own way.

    A format that starts commands takes `[run]` from envbuilder.toml, with consent as for `run`.
    """
    from envbuilder.environment.render.output_folder import check_folder, write_export
    from envbuilder.environment.start.consent import require_consent
    from envbuilder.environment.start.options import parse_access
    from envbuilder.exporting.model import Export, ExportOptions
    from envbuilder.model.request import RunSettings
    from envbuilder.project.settings import read_settings

    name = format.lower()
    given = {"COMMAND": command or None, "--cpu": cpu or None, "--gpus": gpus, "--prefix": prefix}
    given |= {"--pushed-as": pushed_as, "--runtime-class": runtime_class, "--rdma-resource": rdma_resource}
    given |= dict(zip(_ACCESS, (driver_capability or None, infiniband or None, ulimit or None), strict=True))
    given |= {"--thorough": thorough or None, "--nodes": nodes}
    chosen = _find_format(name, [option for option, value in given.items() if value is not None])
    at_most_one({"--cpu": cpu, "--gpus": gpus})
    at_most_one({"--image": image, "--prefix": prefix})
    if nodes is not None and nodes < 2:
        raise InputError(f"--nodes is {nodes}.", "An all-reduce across nodes takes at least 2.")
    settings = read_settings() if "--cpu" in chosen.options else None  # the formats that start commands
    saved = settings.run if settings else RunSettings()
    options = ExportOptions(
        out=user_path(out) if out else in_project(chosen.folder),
        image=image,
        prefix=None if prefix is None else user_path(prefix),
        pushed_as=pushed_as,
        command=command,
        cpu=cpu,
        gpus=gpus,
        runtime_class=runtime_class,
        access=parse_access(
            (*saved.driver_capability, *driver_capability),
            saved.infiniband or infiniband,
            (*saved.ulimit, *ulimit),
        ),
        rdma_resource=rdma_resource,
        thorough=thorough,
        nodes=nodes or 2,
        run=saved,
        workspace=Workspace(progress),
    )
    if name == "bundle":  # too large to pass through memory, so it writes its own file
        from envbuilder.exporting.bundle import export_bundle

        path, bundled = export_bundle(options, progress)
        return ExportResult(True, name, (str(path),), tuple(bundled.next_steps), bundled.findings)
    made: Export = getattr(import_module(f"envbuilder.exporting.{chosen.module}"), f"export_{name}")(options)
    if made.needs_consent and not trust:
        require_consent(saved, ask, local=True)
    paths = [options.out / file for file in made.files]
    if made.sif:
        from envbuilder.exporting.hpc import make_sif

        check_folder(made.files, options.out)  # before minutes of work
        file, image_id = made.sif
        paths.append(options.out / file)
        make_sif(options.out / file, image_id, progress)
    write_export(made.files, options.out)
    return ExportResult(True, name, tuple(map(str, paths)), tuple(made.next_steps), made.findings)


def _find_format(name: str, given: list[str]) -> Format:
    if name not in FORMATS:
        raise InputError(
            f"There is no format named {name!r}.",
            f"{did_you_mean(name, FORMATS)}The formats are {', '.join(FORMATS)}.",
        )
    for option in given:
        if option not in FORMATS[name].options:
            takers = [other for other, known in FORMATS.items() if option in known.options]
            raise InputError(f"{option} does not apply to {name}.", f"It is for {', '.join(takers)}.")
    return FORMATS[name]
