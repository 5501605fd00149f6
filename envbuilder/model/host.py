"""A machine, as detected or as described by a file."""

from typing import Annotated

from msgspec import Meta, Struct

from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.model.platform import X86_64


class Device(Struct, frozen=True, kw_only=True):
    """A GPU as a report names it. If that name is ambiguous, `candidates` lists the models it may be."""

    name: str
    compute_capability: Sm | None = None
    index: int | None = None
    uuid: str | None = None
    memory_mib: Annotated[int, Meta(ge=0, lt=2**40)] | None = None
    mig: bool | None = None
    mig_instances: tuple[str, ...] = ()  # their UUIDs
    pci_id: Annotated[str, Meta(pattern="^[0-9a-fA-F]{4}$")] | None = None  # under NVIDIA's vendor id
    candidates: tuple[str, ...] = ()


class Host(Struct, frozen=True, kw_only=True):
    driver: Version | None = None
    driver_cuda: Version | None = None  # the newest CUDA that the driver supports, not an installed toolkit
    gpus: tuple[Device, ...] = ()
    machine: str = X86_64.machine
    windows_driver: bool = False  # also under WSL2
    findings: tuple[Finding, ...] = ()


def device_ids(host: Host) -> tuple[str, ...]:
    """Return the GPUs' names for a container runtime: UUIDs if known, since CUDA's numbering differs."""
    return tuple(name for gpu in host.gpus for name in gpu.mig_instances or (gpu.uuid or str(gpu.index),))
