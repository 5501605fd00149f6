"""Fill in what a host's report leaves out, from the tables of GPUs and toolkits."""

import re

from msgspec.structs import replace

from envbuilder.compat.gpu_names import common_sm, list_candidates, products_named, sm_of_pci_id
from envbuilder.compat.hardware import Driver, Gpu
from envbuilder.compat.other_gpus import unsupported, vendor_of_name
from envbuilder.compat.rules import driver_supports_gpu
from envbuilder.compat.toolkits import is_newer_than_tables, newest_toolkit_for
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.host.driver_faults import NO_CUDA
from envbuilder.model.host import Device, Host

_PCI_ID = re.compile(r"(?:0x)?([0-9a-f]{4})10de")


def pci_id_from(combined: str) -> str | None:
    """Return the device id from NVML's or nvidia-smi's device-and-vendor number, such as 0x1E8110DE."""
    match = _PCI_ID.fullmatch(combined.lower())
    return match[1] if match else None


def is_windows_number(version: Version) -> bool:
    """Return whether this is a Windows driver. After 418, Linux drivers start with a multiple of five."""
    return len(version.parts) == 2 and version.major > 418 and version.major % 5 != 0


def identify(host: Host) -> Host:
    """Return the host with each GPU's compute capability and the driver's CUDA version, if known."""
    driver, cuda = None, host.driver_cuda
    if host.driver:
        driver = Driver(host.driver, host.windows_driver or is_windows_number(host.driver))
        is_unstated = cuda is None and all(finding.cause != NO_CUDA.cause for finding in host.findings)
        if is_unstated and not is_newer_than_tables(driver) and (toolkit := newest_toolkit_for(driver)):
            cuda = toolkit.version
    return replace(
        host,
        driver_cuda=cuda,
        gpus=tuple(_identify_device(device, driver) for device in host.gpus),
        windows_driver=driver.windows if driver else host.windows_driver,
    )


def _identify_device(device: Device, driver: Driver | None) -> Device:
    sm = device.compute_capability or (sm_of_pci_id(int(device.pci_id, 16)) if device.pci_id else None)
    if sm:
        return replace(device, compute_capability=sm, candidates=())
    candidates = list(products_named(device.name))
    if device.memory_mib:
        candidates = [product for product in candidates if product.may_have(device.memory_mib)] or candidates
    if driver and not common_sm(candidates):  # a driver only lists GPUs that it supports
        supported = {sm for sm in {p.sm for p in candidates} if not driver_supports_gpu(driver, Gpu("", sm))}
        candidates = [product for product in candidates if product.sm in supported] or candidates
    sm = common_sm(candidates)
    return replace(device, compute_capability=sm, candidates=() if sm else tuple(map(str, candidates)))


def unidentified(device: Device) -> Finding:
    """Return the finding that says why a GPU has no compute capability."""
    fix = "Use the output of `nvidia-smi -q`, which has the PCI id, or name the GPU with --gpu and --driver."
    if device.candidates:
        message = f"The GPU {device.name!r} may be {list_candidates(device.candidates)}."
        return Finding("gpu-ambiguous", message, fix)
    if vendor := vendor_of_name(device.name):
        return unsupported(vendor, f"{device.name!r} is")
    if device.pci_id:
        fix = "Give its compute capability, as in --gpu sm_86, with --driver."
    return Finding("gpu-unknown", f"The compute capability of the GPU {device.name!r} is unknown.", fix)
