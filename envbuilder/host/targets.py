"""Turn this host, host files, or --gpu and --driver into the targets that a plan must run on."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from envbuilder.compat.gpu_names import find_gpu
from envbuilder.compat.hardware import Driver, Gpu, Target
from envbuilder.compat.other_gpus import UNSUPPORTED
from envbuilder.compat.toolkits import arm_only, generation_of, toolkits
from envbuilder.compat.versions import Version
from envbuilder.core.errors import EnvbuilderError, InputError, UnavailableError
from envbuilder.host.devices import select_devices
from envbuilder.host.driver_faults import driver_fault
from envbuilder.host.hostfile import host_files, read_host_file
from envbuilder.host.identify import is_windows_number, unidentified
from envbuilder.model.host import Host
from envbuilder.model.platform import AARCH64, X86_64, Platform, machine_name

THIS_HOST, NAMED_TARGET = "this host", "the named target"  # the names of targets that have no host file

# Also as distributions name it: nvidia-driver-550-server, 535.183.01-0ubuntu1.
_DRIVER = re.compile(r"(?i)(?:[a-z][a-z-]*[- ]|[rv])?([1-9][0-9]{2}(?:\.[0-9]{1,3}){0,2})(?:[-_][\w.+~-]+)?")
# Windows' Device Manager shows 566.36 as 32.0.15.6636.
_DEVICE_MANAGER = re.compile(r"[0-9]{2}\.[0-9]{1,2}\.1([0-9])\.([0-9]{1,4})")
_CUDA = re.compile(r"(?i)(?:cuda ?)?([0-9]{1,2}(?:\.[0-9]{1,3}){0,2})")


def parse_driver(text: str) -> Driver:
    """Parse a full version or a branch, such as 535.104.05, 535 or R535."""
    if match := _DRIVER.fullmatch(text.strip()):
        version = Version(match[1])
        return Driver(version, is_windows_number(version))
    if match := _DEVICE_MANAGER.fullmatch(text.strip()):
        digits = match[1] + match[2].zfill(4)
        return Driver(Version(f"{digits[:3]}.{digits[3:]}"), windows=True)
    fix = "Give the `Driver Version` that nvidia-smi shows, such as 535.104.05, or its branch, 535."
    cuda = _CUDA.fullmatch(text.strip())
    if toolkit := cuda and next((t for t in toolkits() if t.version.is_in(Version(cuda[1]).cut(2))), None):
        raise InputError(
            f"--driver {text} is a CUDA version, not a driver version.",
            f"{fix} {toolkit} came with driver {toolkit.paired.driver}.",
        )
    raise InputError(f"--driver {text[:40]!r} is not a driver version.", fix)


def host_targets(host: Host, driver: Driver | None, devices: str | None) -> tuple[Target, ...]:
    """Return a detected host as a target, or none where it has no GPU. `driver` replaces its own."""
    target = target_of(select_devices(host, devices), THIS_HOST, driver)
    if driver and not target:
        raise InputError("--driver needs a GPU, and this host offers none.", "Name one with --gpu.")
    return (target,) if target else ()


def find_targets(
    names: Sequence[str], driver: Driver | None, paths: Sequence[Path], devices: str | None
) -> tuple[Target, ...]:
    """Return the targets that --gpu and --host name. Without `names`, `driver` applies to the host files."""
    if devices is not None and not paths:
        raise InputError(
            "--devices picks among a host's GPUs, not among --gpu names.", "Drop --devices or --gpu."
        )
    named = (_named_target(names, driver),) if names else ()
    return (*named, *_file_targets(paths, None if names else driver, devices))


def target_of(host: Host, name: str, driver: Driver | None = None) -> Target | None:
    """Return the host as a target, or None if it has no GPU. `driver` replaces its driver, even if broken."""
    if (fault := driver_fault(host)) and not (driver and host.gpus):
        raise UnavailableError.from_finding(fault)
    if not host.gpus:
        return None
    gpus = []
    for device in host.gpus:
        if device.compute_capability is None:
            raise InputError.from_finding(unidentified(device))
        gpus.append(Gpu(device.name, device.compute_capability))
    if driver is None:
        if host.driver is None:
            raise InputError("The driver's version is not given.", "Add --driver, or use `nvidia-smi -q`.")
        driver = Driver(host.driver, host.windows_driver)
    return Target(
        driver, tuple(dict.fromkeys(gpus)), implied_machine(gpus) or machine_name(host.machine), name
    )


def on_platform(target: Target, platform: Platform) -> Target:
    """Return the target with the processor that --machine names, unless its GPU rules that out."""
    if implied_machine(target.gpus) not in (None, platform.machine):
        raise InputError(
            f"The {next(filter(arm_only().includes, target.gpus))} comes only with an Arm processor.",
            f"Drop --machine {platform.machine}.",
        )
    return replace(target, machine=platform.machine)


def implied_machine(gpus: Sequence[Gpu]) -> str | None:
    """Return the processor if one of the GPUs is sold with only that one. nvidia-smi does not state it."""
    return AARCH64.machine if any(map(arm_only().includes, gpus)) else None


def _last_branch(gpus: Sequence[Gpu]) -> int:
    newest = toolkits()[-1].paired.driver.major
    return min(generation_of(gpu.sm).last_branch or newest for gpu in gpus)


def _named_target(names: Sequence[str], driver: Driver | None) -> Target:
    gpus = tuple(dict.fromkeys(map(find_gpu, names)))
    if driver is None:
        raise InputError(
            "--gpu needs --driver: the driver decides which CUDA can run.",
            f"Add the version that nvidia-smi shows there. The newest branch for it is {_last_branch(gpus)}.",
        )
    return Target(driver, gpus, implied_machine(gpus) or X86_64.machine, NAMED_TARGET)


def _file_targets(paths: Sequence[Path], driver: Driver | None, devices: str | None) -> list[Target]:
    targets, gpuless = [], []
    for path, name in host_files(paths):
        host = read_host_file(path)
        try:
            # This shell's CUDA_VISIBLE_DEVICES says nothing about another machine.
            host = select_devices(host, "all" if devices is None else devices)
            if target := target_of(host, name, driver):
                targets.append(target)
            elif host.driver or path in paths:  # a folder may hold login nodes, which are skipped
                if other := next((one for one in host.findings if one.cause == UNSUPPORTED), None):
                    raise InputError.from_finding(other)
                gpuless.append(path)
        except EnvbuilderError as error:
            located = replace(error.finding, message=f"{path}: {error.finding.message}")
            raise type(error).from_finding(located) from None
    if gpuless or (paths and not targets):
        raise InputError(
            f"No GPU is listed in {', '.join(map(str, gpuless or paths))}.",
            "If the file was cut short, save it again. Otherwise leave it out, or pass --gpu and --driver.",
        )
    return targets
