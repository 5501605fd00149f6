"""The GPUs of an engine on another machine, as nvidia-smi reports them in a container there."""

from functools import cache

from msgspec.structs import replace

from envbuilder.core.errors import UnavailableError
from envbuilder.core.progress import SILENT
from envbuilder.diagnosis.gpu_refusals import explained_gpu_refusals
from envbuilder.engine.client import connect, engine_errors
from envbuilder.engine.container_spec import ContainerSpec
from envbuilder.engine.containers import started
from envbuilder.engine.gpus import NoGpuSupportError
from envbuilder.engine.images import inspect_image, newest_image, pull_image
from envbuilder.host.detect import QUERIES
from envbuilder.host.smi import parse_report
from envbuilder.model import layout
from envbuilder.model.host import Host
from envbuilder.model.layout import DEFAULT_BASE
from envbuilder.model.platform import machine_name

# The runtime brings nvidia-smi along, so any image with a shell and glibc will do.
_SMI = "timeout -s KILL 60 nvidia-smi"
_ASK_CSV = " || ".join(f"{_SMI} --query-gpu={fields} --format=csv" for fields in QUERIES)
_SCRIPT = f"exec 2>&1; {_SMI} && {{ {_ASK_CSV}; {_SMI} -L; }}"
_NAME_IT = "Or name the target yourself, with --host FILE or with --gpu and --driver."


@cache
def detect_remote() -> Host:
    """Return the engine's machine. One with no GPU support at all counts as having no GPU."""
    with engine_errors():
        machine = connect().api.info()["Architecture"]
    machine = machine_name(machine)  # Podman has Debian's names
    spec = ContainerSpec(
        image=_some_image(),
        command=("sh", "-c", _SCRIPT),
        gpus=Host(),
        env={"NVIDIA_DRIVER_CAPABILITIES": "compute,utility", "LC_ALL": "C"},
        network="none",
    )
    try:
        with explained_gpu_refusals(), started(connect(), spec) as container:
            lines = list(container.lines())
    except NoGpuSupportError as error:
        return Host(machine=machine, findings=(error.finding,))
    host = parse_report("\n".join(lines))
    if host is None:
        raise UnavailableError(
            "nvidia-smi gave no report in a container on the remote engine.",
            f"Check that it works on that machine. {_NAME_IT}",
            evidence=lines[-5:],
        )
    return replace(host, machine=machine)


def _some_image() -> str:
    client = connect()
    for kind in ("environment", "base"):  # a stack's image has no entry point yet
        if own := newest_image(client, f"{layout.KIND_LABEL}={kind}", preferred=None):
            return own
    with engine_errors():
        try:
            if not inspect_image(client, DEFAULT_BASE):
                pull_image(client, DEFAULT_BASE, SILENT)
        except UnavailableError as error:
            raise UnavailableError(
                f"Asking the remote engine for its GPUs takes an image, and it cannot pull {DEFAULT_BASE}.",
                f"Load that image there. {_NAME_IT}",
                evidence=error.finding.evidence,
            ) from None
    return DEFAULT_BASE
