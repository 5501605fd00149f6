"""Apptainer and Slurm: a folder of shell scripts that needs no envbuilder on the cluster."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.engine.client import connect, engine_errors
from envbuilder.environment.kinds import Folder, Image
from envbuilder.environment.start.options import needs_container, unapplied_warnings
from envbuilder.exporting.files import ALL_REDUCE_CONFIG, as_script, probe_files
from envbuilder.exporting.model import Export, ExportOptions
from envbuilder.exporting.saved_run import Sharing, read_sharing
from envbuilder.exporting.select import chosen_environment, chosen_image
from envbuilder.model import layout
from envbuilder.smoke.collect import RESULTS

_HIDING_VARIABLES = ("PYTHONHOME", "PYTHONPATH", "LD_PRELOAD")


def export_apptainer(options: ExportOptions) -> Export:
    files, sif = _node_scripts(chosen_image(options), options)
    del files[ALL_REDUCE_CONFIG]  # it takes a scheduler
    steps = [
        f"{options.shell_path('probe')} > probe.log; {options.smoke_command('--from probe.log')}",
        f"{options.shell_path('run')} python train.py",
    ]
    lost = _unapplied(options, has_container=sif is not None)
    return Export(files=files, sif=sif, next_steps=steps, findings=lost, needs_consent=sif is not None)


def export_slurm(options: ExportOptions) -> Export:
    environment = chosen_environment(options)
    files, sif = _node_scripts(environment, options)
    stack = environment.lock.stack
    values = {"gpus": options.scheduled_gpus, "name": stack.framework, "results": RESULTS}
    files["smoke"] = as_script("slurm-smoke", stack, cpu=options.cpu, **values)
    files["job.sbatch"] = as_script("job.sbatch", stack, run=options.shell_path("run"), **values)
    across = {"nodes": options.nodes, "folder": options.shell_path("."), "config": ALL_REDUCE_CONFIG}
    files["all-reduce.sbatch"] = as_script("all-reduce.sbatch", stack, cpu=options.cpu, **across, **values)
    steps = [
        f"{options.shell_path('smoke')}  # one job on every {'node' if options.cpu else 'GPU node'}",
        options.smoke_command("--collect"),
        f"sbatch {options.shell_path('job.sbatch')} python train.py",
    ]
    lost = _unapplied(options, has_container=sif is not None)
    return Export(files=files, sif=sif, next_steps=steps, findings=lost, needs_consent=sif is not None)


def _node_scripts(
    environment: Image | Folder, options: ExportOptions
) -> tuple[dict[str, bytes], tuple[str, str] | None]:
    lock, sif = environment.lock, None
    sharing = read_sharing(options.run, on_this_machine=False)
    values = {
        "device": options.device,
        "limits": options.access.limits,
        "unset": [name for name in _HIDING_VARIABLES if name not in sharing.passed],
        "variables": [f"{name}={value}" for name, value in sharing.values.items()],
    }
    if isinstance(environment, Folder):
        prefix = str(environment.prefix)
        run = as_script("folder-run", lock.stack, enter=f"{prefix}/{layout.ENTER}", **values)
    else:
        prefix, sif = layout.IMAGE_PREFIX, name_sif(environment)
        enter = f"{prefix}/{layout.ENTER}"
        run = as_script(
            "apptainer-run",
            lock.stack,
            enter=enter,
            sif=sif[0],
            flags=_apptainer_flags(sharing),
            offline=sharing.network == "none",
            **values,
        )
    files = {"run": run, "probe": as_script("probe", lock.stack)}
    return files | probe_files(lock, prefix, options), sif


def _apptainer_flags(sharing: Sharing) -> list[str]:
    binds = [f"{one.source}:{one.target}{':ro' if one.read_only else ''}" for one in sharing.mounts]
    if listed := next((bind for bind in binds if "," in bind), None):
        raise InputError(
            f"The volume {listed} holds a comma, which Apptainer reads as the end of a path.",
            "Share that folder through a link with a plainer name.",
        )
    return [word for bind in binds for word in ("--bind", bind)]


def _unapplied(options: ExportOptions, *, has_container: bool) -> tuple[Finding, ...]:
    """Return a warning of the settings that a job lacks. It has the node's network and your home folder."""
    lost = needs_container(options.run)
    if has_container:
        lost = replace(lost, volume=(), network=None if lost.network == "none" else lost.network)
    seen = "network" if has_container else "files and network"
    return unapplied_warnings(lost, "This export", f"Check that the job works with the node's own {seen}.")


_MAGIC, _MAGIC_OFFSET = b"SIF_MAGIC", 32
# Apptainer 1.4.5 turns an image's variables into a script, and escapes these twice, which undoes it.
_EVALUATED = re.compile(r'[$`"\\]')


def name_sif(image: Image) -> tuple[str, str]:
    """Return the SIF's file name and the image's id. The name holds the id: jobs may need old files."""
    with engine_errors():
        details = connect().api.inspect_image(image.name)
    for variable in (details.get("Config") or {}).get("Env") or ():  # API 1.52 omits what is empty
        if _EVALUATED.search(variable):
            raise InputError(
                f"The image's {variable.partition('=')[0]} holds one of $ ` \" \\, which Apptainer would "
                "read as shell code.",
                "Change that value in the recipe, or use a folder install.",
            )
    stack, image_id = image.lock.stack, details["Id"]
    version = re.sub(r"[^\w.]", "_", stack.version)
    return f"{stack.framework}-{version}-{image_id.rpartition(':')[2][:12]}.sif", image_id


def make_sif(path: Path, image_id: str, progress: Progress) -> None:
    """Convert the image to a SIF file, unless an earlier export has."""
    if path.exists() or path.is_symlink():
        if not _is_sif(path):
            raise InputError(f"{path} already exists and is not a SIF file.", "Move it away.")
        return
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
            archive.writelines(connect().api.get_image(image_id))
        progress.step(f"Converting it to {path.name}")
        _convert(Path(program).absolute(), draft)
        (draft / "image.sif").replace(path)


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
            "Correct what it names. It unpacks the image in APPTAINER_TMPDIR, which needs twice its size.",
            cause="apptainer-failed",
            evidence=result.stdout.splitlines()[-10:],
        )


def _is_sif(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        stream.seek(_MAGIC_OFFSET)
        return stream.read(len(_MAGIC)) == _MAGIC
