"""`detect`: describe a host's driver, GPUs and container engine."""

from msgspec.structs import asdict

from envbuilder.api._result import Result, StrPath, plain_result
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.diagnosis.gpu_refusals import detect_host_and_engine
from envbuilder.engine.detect import Engine
from envbuilder.host.devices import narrow_and_report
from envbuilder.host.driver_faults import driver_fault


class GpuInfo(Result, frozen=True):
    name: str
    compute_capability: str | None
    index: int | None
    uuid: str | None
    memory_mib: int | None
    mig: bool | None
    mig_instances: tuple[str, ...]
    pci_id: str | None
    candidates: tuple[str, ...]  # the possible products, if the report is ambiguous


class DetectResult(Result, frozen=True):
    ok: bool  # false if the driver is broken; true for a host with no GPU
    driver: str | None
    driver_cuda: str | None  # the newest CUDA that the driver supports
    gpus: tuple[GpuInfo, ...]
    machine: str
    windows_driver: bool
    findings: tuple[Finding, ...]
    engine: Engine | None


def detect(*, from_: StrPath | None = None, devices: str | None = None) -> DetectResult:
    """Describe this host's driver, GPUs and container engine, or the host in the file `from_`."""
    if from_ is None:
        host, engine = detect_host_and_engine(devices)
    else:
        from envbuilder.host.hostfile import read_host_file  # slow to import

        host = narrow_and_report(read_host_file(user_path(from_)), "all" if devices is None else devices)
        engine = None
    return plain_result(DetectResult, {"ok": not driver_fault(host), **asdict(host), "engine": engine})
