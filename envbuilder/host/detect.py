"""Detect this machine's driver and GPUs.

NVML is asked first, then nvidia-smi. If neither lists a GPU, /proc and /sys tell why: they can be read even
when the driver's libraries are broken.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.compat.other_gpus import unsupported, vendor_of_pci_ids
from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.core.processes import within
from envbuilder.core.system import IS_WINDOWS
from envbuilder.host import driver_faults as faults
from envbuilder.host.nvml import ask_nvml
from envbuilder.model.host import Device, Host
from envbuilder.model.platform import machine_name

# Without persistence mode, the driver takes a second or two to wake each GPU.
DEFAULT_TIMEOUT_SECONDS = 20

_WSL_TOOLS = "/usr/lib/wsl/lib"
_OLD_FIELDS = "index,name,uuid,pci.device_id,memory.total,driver_version"
# One unknown field fails the whole query, and 470 has no compute_cap.
QUERIES = (f"{_OLD_FIELDS},mig.mode.current,compute_cap", _OLD_FIELDS)


_NVIDIA = "0x10de"
_DISPLAY_CLASS = "0x03"
_GPU_CLASSES = (_DISPLAY_CLASS, "0x12")  # some data-centre cards call themselves processing accelerators
_VERSION = re.compile(r"(?<!\S)[0-9]{3}\.[0-9]{1,3}(?:\.[0-9]{1,3})?(?!\S)")
_PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub")


class Kernel(Struct, frozen=True, kw_only=True):
    module: Version | None
    gpus: tuple[Device, ...]
    bus_is_visible: bool  # sandboxes and WSL hide the real PCI bus
    nouveau: bool
    access_denied: bool


def detect_host(root: Path = Path("/")) -> Host:
    """Return this machine. A broken driver is one of its findings, never an exception."""
    seconds = _timeout()
    try:
        host = _ask_driver(seconds)
        if not (host and host.gpus):
            host = _host_without_gpus(host, within(seconds, lambda: read_kernel(root)), is_wsl(root))
    except TimeoutError as error:
        host = Host(findings=(faults.with_evidence(faults.HUNG, str(error)),))
    if not host.gpus:
        host = replace(host, findings=(*host.findings, *other_vendors_gpus(root)))
    host = replace(host, machine=machine_name(platform.machine()), windows_driver=IS_WINDOWS or is_wsl(root))
    if host.gpus or host.driver:
        from envbuilder.host.identify import identify  # slow to import, and not needed without a GPU

        host = identify(host)
    return faults.rate_findings(host)


def other_vendors_gpus(root: Path = Path("/")) -> tuple[Finding, ...]:
    """Return a warning if this machine has a GPU that is not NVIDIA's."""
    slots = (root / "sys/bus/pci/devices").glob("*")
    ids = {_read(slot / "vendor") for slot in slots if _read(slot / "class").startswith(_GPU_CLASSES)}
    is_apple = sys.platform == "darwin" and platform.machine() == "arm64"
    vendor = "Apple" if is_apple else ids and vendor_of_pci_ids(ids)
    return (replace(unsupported(vendor, "This machine has"), severity="warning"),) if vendor else ()


def _timeout() -> float:
    text = os.environ.get("ENVBUILDER_DRIVER_TIMEOUT") or str(DEFAULT_TIMEOUT_SECONDS)
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and 0 < float(text) <= 86_400):
        raise InputError(
            f"ENVBUILDER_DRIVER_TIMEOUT is {text!r}.", "Set it to a number of seconds, such as 60."
        )
    return float(text)


def _ask_driver(seconds: float) -> Host | None:
    host = within(seconds, ask_nvml)
    if host and host.gpus and all(gpu.compute_capability or gpu.pci_id for gpu in host.gpus):
        return host
    # The library that we loaded may be a stub or a stale copy, while nvidia-smi finds the right one.
    second = ask_smi(seconds)
    return second if second and (second.gpus or host is None) else host


def _host_without_gpus(answer: Host | None, kernel: Kernel, wsl: bool) -> Host:
    """Return a host whose driver listed no GPU, with the reason: there is no GPU, or the driver is broken."""
    driver = (answer.driver if answer else None) or kernel.module
    reported = answer.findings[0] if answer and answer.findings else None
    absent = faults.with_evidence(
        faults.NO_GPU_IN_WSL if wsl else faults.NO_GPU, *(reported.evidence if reported else ())
    )
    finding = _find_fault(reported, kernel, answered=answer is not None) or absent
    if wsl and finding.cause == faults.NOT_LOADED.cause:
        finding = replace(finding, fix=faults.NO_GPU_IN_WSL.fix)
    if finding.cause == faults.MISMATCH.cause and kernel.module:
        finding = faults.with_evidence(finding, f"loaded kernel module: {kernel.module}")
    gpus = () if finding.cause == faults.GPU_LOST.cause else kernel.gpus
    return Host(driver=driver, gpus=gpus, findings=(finding,))


def _find_fault(reported: Finding | None, kernel: Kernel, *, answered: bool) -> Finding | None:
    """Return the driver's fault, or None where the machine simply has no GPU."""
    if kernel.gpus and not kernel.module and kernel.nouveau:
        return faults.NOUVEAU
    if kernel.access_denied:
        return faults.NO_PERMISSION
    if reported and reported.cause == faults.STUB.cause:  # a stub matters only where it hides a driver
        return reported if kernel.gpus and kernel.module else _find_fault(None, kernel, answered=False)
    not_loaded = reported is not None and reported.cause == faults.NOT_LOADED.cause
    if reported and not (not_loaded or isinstance(reported, faults.EmptyGpuList)):
        return reported
    if not kernel.gpus:  # login nodes and cloud images have the driver's libraries and no GPU
        return reported if not_loaded and not kernel.bus_is_visible else None
    if not kernel.module:
        return reported or faults.NOT_LOADED
    return reported or (faults.NO_DEVICES if answered else faults.NO_LIBRARIES)


def ask_smi(seconds: float) -> Host | None:
    """Return the host as nvidia-smi reports it, or None if it reports nothing. A hang raises TimeoutError."""
    tool = shutil.which("nvidia-smi") or shutil.which("nvidia-smi", path=_WSL_TOOLS)
    if tool is None:
        return None
    from envbuilder.host.smi import parse_report  # slow to import, and rarely needed where NVML works

    _, text = _run([tool], seconds)
    for fields in QUERIES:
        succeeded, rows = _run([tool, f"--query-gpu={fields}", "--format=csv"], seconds)
        if succeeded:
            text += f"\n{rows}"
            break
    host = parse_report(text)
    if host and any(gpu.mig for gpu in host.gpus):  # only -L gives the instances' UUIDs
        return parse_report(f"{text}\n{_run([tool, '-L'], seconds)[1]}")
    return host


def _run(command: list[str], seconds: float) -> tuple[bool, str]:
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C"},
        )
    except OSError:
        return False, ""
    try:
        # subprocess.run would wait for the killed process, which never exits if the driver hangs.
        output, _ = within(seconds, process.communicate)
    finally:
        process.kill()
    return process.returncode == 0, output.decode(errors="replace")


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def is_wsl(root: Path) -> bool:
    return "microsoft" in _read(root / "proc/sys/kernel/osrelease").lower() or (root / "dev/dxg").exists()


def read_kernel(root: Path) -> Kernel:
    bus = list((root / "sys/bus/pci/devices").glob("*"))
    bound = {
        slot.name: (slot / "driver").resolve().name
        for slot in bus
        if _read(slot / "vendor") == _NVIDIA and _read(slot / "class").startswith(_DISPLAY_CLASS)
    }
    slots = {address for address, driver in bound.items() if driver not in _PASSTHROUGH_DRIVERS}
    slots.update(folder.name for folder in (root / "proc/driver/nvidia/gpus").glob("*"))
    module = _VERSION.search(
        _read(root / "proc/driver/nvidia/version") or _read(root / "sys/module/nvidia/version")
    )
    control = root / "dev/nvidiactl"
    return Kernel(
        module=Version(module[0]) if module else None,
        gpus=tuple(_read_gpu(root, address, index) for index, address in enumerate(sorted(slots))),
        bus_is_visible=bool(bus) and not is_wsl(root),
        nouveau="nouveau" in bound.values(),
        access_denied=control.exists() and not os.access(control, os.R_OK | os.W_OK),
    )


def _read_gpu(root: Path, address: str, index: int) -> Device:
    lines = _read(root / "proc/driver/nvidia/gpus" / address / "information").splitlines()
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    pci_id = _read(root / "sys/bus/pci/devices" / address / "device").removeprefix("0x") or None
    name, uuid = fields.get("Model", "Unknown"), fields.get("GPU UUID", "?")
    return Device(
        name=f"NVIDIA GPU at {address}" if name == "Unknown" else name,
        index=index,
        uuid=None if "?" in uuid else uuid,  # question marks until the GPU is first used
        pci_id=pci_id,
    )
