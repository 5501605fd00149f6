"""Export for Apptainer and Slurm: a folder of shell scripts that needs no envbuilder on the cluster.

The scripts come first in this file. The SIF file, which is Apptainer's form of an image, comes after them.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.paths import project_root
from envbuilder.engine.client import engine_errors
from envbuilder.environment.kinds import Environment, Image, Managed
from envbuilder.environment.start.options import needs_container, process_limits
from envbuilder.environment.start.own_code import OwnCode, find_own_code, missing_code_warnings
from envbuilder.environment.start.process import RESTRICTED
from envbuilder.exporting.files import ALL_REDUCE_CONFIG, ARCHIVE, as_script, probe_files
from envbuilder.exporting.launchers import MPI_PROGRAMS, launcher_variables
from envbuilder.exporting.options import Export, ExportOptions, Sif, chosen_environment, chosen_image
from envbuilder.exporting.sharing import Sharing, read_sharing, refuse_settings
from envbuilder.model import layout
from envbuilder.model.request import RunSettings
from envbuilder.probe import confine
from envbuilder.smoke.collect import RESULTS

# These variables would put the host's packages and libraries before the locked ones.
_HIDING_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "LD_PRELOAD")

_BOUND_ARCHIVE = "/envbuilder-probe.pyz"  # Apptainer may not share the export's folder

_COPY_THE_CODE = "# Copy the whole project to storage that the nodes share, and start each job in its folder."
_SHARE_THE_CODE = "# The nodes must see the project and the folder install at this machine's paths."

_SIF_MAGIC, _SIF_MAGIC_OFFSET = b"SIF_MAGIC", 32
# Apptainer 1.4.5 turns an image's variables into a script, and fails to escape these characters.
_EVALUATED = re.compile(r'[$`"\\]')


def export_apptainer(options: ExportOptions) -> Export:
    export = _node_scripts(chosen_image(options), options)
    del export.files[ALL_REDUCE_CONFIG]  # the all-reduce needs a scheduler
    steps = [
        _COPY_THE_CODE,
        f"{options.shell_path('probe')} > probe.log; {options.smoke_command('--from probe.log')}",
        f"{options.shell_path('run')} python train.py",
    ]
    return replace(export, next_steps=steps)


def export_slurm(options: ExportOptions) -> Export:
    if isinstance(environment := chosen_environment(options), Managed):
        raise InputError(
            "This project has only a managed environment, which `clean` may remove while a job is queued.",
            "Run `envbuilder build --prefix DIR` with a folder that the nodes see, or build an image.",
            cause="not-built",
        )
    export, stack = _node_scripts(environment, options), environment.lock.stack
    offline = options.saved.network == "none"
    if offline and options.job_nodes > 1:
        refuse_settings(RunSettings(network="none"), "A job on several nodes")
    values = {
        "gpus": options.scheduled_gpus,
        "results": RESULTS,
        "cpu": options.cpu,
        "across_nodes": launcher_variables("${%s}", across_nodes=True),
    }
    job = {
        "name": stack.framework,
        "nodes": options.job_nodes,
        "command": options.command,
        "run": options.shell_path("run"),
        "offline": offline,
        "on_one_node": launcher_variables("${%s}", across_nodes=False),
        "mpi_programs": MPI_PROGRAMS,
        "archive": _BOUND_ARCHIVE if export.sif else options.shell_path(ARCHIVE),
    }
    all_reduce = {
        "nodes": options.all_reduce_nodes,
        "folder": options.shell_path("."),
        "config": ALL_REDUCE_CONFIG,
    }
    scripts = {
        "smoke": as_script("slurm-smoke", stack, **values),
        "job.sbatch": as_script("job.sbatch", stack, **job, **values),
        "all-reduce.sbatch": as_script("all-reduce.sbatch", stack, **all_reduce, **values),
    }
    example = "" if options.command else f" {'torchrun' if options.job_nodes > 1 else 'python'} train.py"
    steps = [
        _COPY_THE_CODE if export.sif else _SHARE_THE_CODE,
        f"{options.shell_path('smoke')}  # one job on every {'node' if options.cpu else 'GPU node'}",
        options.smoke_command("--collect"),
        f"sbatch {options.shell_path('job.sbatch')}{example}",
    ]
    return replace(export, files=export.files | scripts, next_steps=steps)


def _node_scripts(environment: Environment, options: ExportOptions) -> Export:
    """Return the files that both formats have: the script `run`, and the probe with its script."""
    lock, sharing = environment.lock, read_sharing(options.saved, on_this_machine=False)
    prefix = str(environment.local_folder or layout.IMAGE_PREFIX)
    code = find_own_code(lock, options.workspace)
    values: dict[str, object] = {
        "enter": f"{prefix}/{layout.ENTER}",
        "device": options.device,
        "limits": options.access.limits,
        "unset": [name for name in _HIDING_VARIABLES if name not in sharing.passed],
        "variables": [f"{name}={value}" for name, value in sharing.values.items()],
    }
    files = {"probe": as_script("probe", lock.stack), **probe_files(lock, prefix, options)}
    lost = needs_container(options.saved)
    if environment.local_folder:  # the nodes see the folder, and so the project, at this machine's paths
        refuse_settings(lost, "A job in a folder install", "The job has the node's own files and network. ")
        variables = code.process_variables()
        own_code = [f"{name}={value}" for name, value in variables.items() if name not in sharing.passed]
        if restriction := process_limits(options.saved):
            files |= {path.name: path.read_bytes() for path in (RESTRICTED, Path(confine.__file__))}
        values |= {"own_code": own_code, "restriction": restriction, "python": f"{prefix}/bin/python"}
        return Export(files={"run": as_script("folder-run", lock.stack, **values), **files})
    refuse_settings(replace(lost, volume=()), "Apptainer", "The job has the node's own network. ")
    sif = name_sif(environment.as_image("A SIF file"), options)
    values |= {
        "flags": _apptainer_flags(sharing),
        "offline": sharing.network == "none",
        "project": os.path.relpath(project_root().resolve(), options.out.resolve()),
        "own_code": _movable_variables(code, sharing),
        "bound_archive": _BOUND_ARCHIVE,
    }
    run = as_script("apptainer-run", lock.stack, sif=sif.file, **values)
    findings = missing_code_warnings(lock, _COPY_THE_CODE.removeprefix("# "))
    return Export(files={"run": run, **files}, sif=sif, findings=findings, needs_consent=options.saved)


def _movable_variables(code: OwnCode, sharing: Sharing) -> list[str]:
    """Return the shell's assignments that make the code importable from the folder `$project`."""
    mark = "\0"  # no path has it
    return [
        f"{name}=" + '"$project"'.join(part and shlex.quote(part) for part in value.split(mark))
        for name, value in code.mounted_variables(Path(mark)).items()
        if name not in sharing.passed
    ]


def _apptainer_flags(sharing: Sharing) -> list[str]:
    binds = [f"{one.source}:{one.target}{':ro' if one.read_only else ''}" for one in sharing.mounts]
    if listed := next((bind for bind in binds if "," in bind), None):
        raise InputError(
            f"The volume {listed} has a comma, which Apptainer reads as the end of a path.",
            "Share that folder through a link that has no comma in its name.",
        )
    return [word for bind in binds for word in ("--bind", bind)]


def name_sif(image: Image, options: ExportOptions) -> Sif:
    """Return the image's SIF file. Its name includes the image's id, as queued jobs may need older files."""
    with engine_errors():
        details = options.workspace.engine.api.inspect_image(image.name)
    for variable in (details.get("Config") or {}).get("Env") or ():  # API 1.52 omits what is empty
        if _EVALUATED.search(variable):
            raise InputError(
                f"The image's {variable.partition('=')[0]} has one of $ ` \" \\, which Apptainer would "
                "read as shell code.",
                "Change that value in the recipe, or use a folder install.",
            )
    stack, image_id = image.lock.stack, details["Id"]
    version = re.sub(r"[^\w.]", "_", stack.version)
    return Sif(f"{stack.framework}-{version}-{image_id.rpartition(':')[2][:12]}.sif", image_id)


def make_sif(sif: Sif, options: ExportOptions) -> Path:
    """Convert the image to a SIF file, unless an earlier export has done so, and return the file's path."""
    path, progress = options.out / sif.file, options.workspace.progress
    if path.exists() or path.is_symlink():
        if not _is_sif(path):
            raise InputError(
                f"{path} already exists and is not a SIF file.", f"Move {path} away, or give another --out."
            )
        return path
    program = shutil.which("apptainer") or shutil.which("singularity")
    if program is None:
        raise UnavailableError(
            "Making a SIF file needs Apptainer, which is not on PATH.",
            "Install it; conda-forge's `apptainer` needs no root. Or install on the cluster itself with "
            "`envbuilder build --prefix DIR`, and export `slurm` there.",
            cause="apptainer-missing",
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".envbuilder-") as name:
        draft = Path(name)
        progress.step("Saving the image")
        with engine_errors(), (draft / "image.tar").open("wb") as archive:
            archive.writelines(options.workspace.engine.api.get_image(sif.image_id))
        progress.step(f"Converting the image to {path.name}")
        _convert(Path(program).absolute(), draft)
        (draft / "image.sif").replace(path)
    return path


def _convert(program: Path, folder: Path) -> None:
    # Relative names, because Apptainer takes a colon in the archive's path for the start of a tag.
    result = subprocess.run(
        [program, "build", "--disable-cache", "image.sif", "docker-archive:image.tar"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if result.returncode:
        raise UnavailableError(
            "Apptainer could not convert the image.",
            "Correct what Apptainer reports. It needs twice the image's size free in APPTAINER_TMPDIR.",
            cause="apptainer-failed",
            evidence=result.stdout.splitlines()[-10:],
        )


def _is_sif(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        stream.seek(_SIF_MAGIC_OFFSET)
        return stream.read(len(_SIF_MAGIC)) == _SIF_MAGIC
