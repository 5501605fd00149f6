"""Check this machine for `diagnose --here`: its driver, its GPUs and the current Python's packages."""

import os
import subprocess
import sys
from collections import ChainMap
from importlib import metadata
from pathlib import Path

from msgspec import Struct

from envbuilder.binaries.check import check_scan
from envbuilder.compat.hardware import Driver, Gpu, Target
from envbuilder.core.errors import UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.host.detect import detect_host, other_vendors_gpus
from envbuilder.host.devices import select_devices
from envbuilder.host.driver_faults import GPU_LOST, NO_GPU, driver_fault
from envbuilder.model.host import Host
from envbuilder.probe.scan import scan_folders

PYTHON_TIMEOUT = 60  # seconds

_PRINT_PATH = r"import sys; print('', sys.prefix, *sys.path, sep='\0', end='')"
_ALL_HIDDEN = Finding(
    "gpu-unavailable",
    "CUDA_VISIBLE_DEVICES hides every GPU of this host.",
    "Run `unset CUDA_VISIBLE_DEVICES`.",
)


class Checkup(Struct, frozen=True):
    host: Host
    listing: str  # the packages, as `pip freeze` writes them
    host_faults: tuple[Finding, ...]
    package_faults: tuple[Finding, ...]
    notes: tuple[str, ...]


def check_this_machine(*, gpu_required: bool) -> Checkup:
    """Return what `detect` and `inspect` find here. With `gpu_required`, having no GPU is a fault."""
    whole = detect_host()
    host = select_devices(whole, None)
    python = current_python()
    prefix, *import_path = _prefix_and_path(python)
    installed = {folder: _versions_in(folder) for folder in import_path}
    versions = ChainMap(*installed.values())  # the first on the path is the one imported
    folders = [folder for folder in installed if installed[folder]]
    if Path(prefix, "conda-meta").is_dir():  # conda keeps libraries outside site-packages
        folders.append(prefix)
    targets = _targets(host)
    inspection = check_scan(scan_folders(folders), targets)
    blocking = driver_fault(whole)
    findings = [each for each in whole.findings if each == blocking or each.cause == GPU_LOST.cause]
    notes = [f"Checked this machine, and the {len(versions)} packages of {python}.", *inspection.notes]
    if not targets:
        notes.append("There is no usable GPU here, so the packages' GPU code was not judged.")
    if whole.gpus and not host.gpus:
        findings.append(_ALL_HIDDEN)
    elif gpu_required and not (host.gpus or findings):
        findings += [NO_GPU, *other_vendors_gpus()]
    in_packages = tuple(each for each in inspection.findings if targets or each.cause != "cpu-only-build")
    listing = "".join(f"{name}=={version}\n" for name, version in versions.items())
    return Checkup(host, listing, tuple(findings), in_packages, tuple(notes))


def current_python() -> Path:
    """Return the Python of the active virtual or conda environment, or else the one that runs envbuilder."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return Path(prefix, "bin", "python") if prefix else Path(sys.executable)


def _targets(host: Host) -> list[Target]:
    gpus = tuple(Gpu(gpu.name, sm) for gpu in host.gpus if (sm := gpu.compute_capability))
    if not (host.driver and gpus):
        return []
    return [Target(Driver(host.driver, host.windows_driver), gpus, host.machine)]


def _versions_in(folder: str) -> dict[str, str]:
    found = (package.metadata for package in metadata.distributions(path=[folder]))
    return {fields["Name"]: fields["Version"] for fields in found if "Name" in fields and "Version" in fields}


def _prefix_and_path(python: Path) -> list[str]:
    try:
        answer = subprocess.run(
            [python, "-c", _PRINT_PATH],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=PYTHON_TIMEOUT,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise UnavailableError(
            f"The current Python, {python}, does not start.",
            "Activate the environment that is to be checked.",
            evidence=[str(error)],
        ) from None
    # Start-up hooks may print before the first NUL. An empty entry is the working folder.
    return [folder for folder in os.fsdecode(answer.stdout).split("\0")[1:] if folder]
