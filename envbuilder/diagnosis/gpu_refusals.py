"""Explain why a container engine cannot give containers a GPU, before a run or after its refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from envbuilder.core.errors import UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.diagnosis import explain
from envbuilder.engine.detect import NO_GPU_SUPPORT, Engine, GpuRefusedError, detect_engine
from envbuilder.host.detect import detect_host
from envbuilder.host.devices import narrow_and_report
from envbuilder.host.driver_faults import with_findings
from envbuilder.model.host import Host

_NO_MIG_INSTANCE = Finding(
    "mig-without-instances",
    "A GPU is in MIG mode but has no instance for CUDA to use.",
    "Create one with `sudo nvidia-smi mig -cgi PROFILE -C`, or leave the mode with `sudo nvidia-smi -mig 0`.",
)


def detect_host_and_engine(devices: str | None) -> tuple[Host, Engine | None]:
    """Return this host and its engine. A missing engine is only a finding, since planning needs none."""
    host = narrow_and_report(detect_host(), devices)
    if any(gpu.mig and not gpu.mig_instances for gpu in host.gpus):
        host = with_findings(host, _NO_MIG_INSTANCE)
    try:
        engine = detect_engine()
    except UnavailableError as error:
        return with_findings(host, error.finding), None
    if engine.remote:
        message = f"The engine at {engine.address} is another machine, and plans are made for its GPUs."
        host = with_findings(
            host, Finding("engine-remote", message, "Run `envbuilder detect` there to see them.")
        )
    elif host.gpus and not engine.gpu_methods:
        host = with_findings(host, NO_GPU_SUPPORT)
    return host, engine


@contextmanager
def explained_gpu_refusals() -> Iterator[None]:
    """Catch a GpuRefusedError, and give it the cause and fix that the engine's message points to."""
    try:
        yield
    except GpuRefusedError as error:
        if findings := [finding for refusal in error.refusals for finding in explain(refusal)[:1]]:
            # One method may only report no GPU support, while another names the driver's real fault.
            found = min(findings, key=lambda finding: finding.cause == NO_GPU_SUPPORT.cause)
            error.finding = replace(error.finding, cause=found.cause, message=found.message, fix=found.fix)
        raise
