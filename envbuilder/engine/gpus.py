"""The ways to ask an engine for GPUs, and why one failed.

Sources: moby/moby `daemon/devices_nvidia_linux.go` and `daemon/cdi.go`; NVIDIA/nvidia-container-toolkit
`internal/modifier/cdi.go`; NVIDIA/cloud-native-docs `container-toolkit/docker-specialized.md` and
`cdi-support.md`.

NVIDIA's hook opens the cgroup to the GPUs without telling runc, so where systemd manages cgroups,
`systemctl daemon-reload` closes it again. Devices that come by CDI, or that the request lists, stay. Source:
NVIDIA/cloud-native-docs `container-toolkit/troubleshooting.md`.
"""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct
from msgspec.structs import replace

from envbuilder.engine.address import is_local
from envbuilder.engine.detect import (
    CDI_KIND,
    NO_GPU_SUPPORT,
    GpuMethod,
    GpuRefusedError,
    cdi_specs,
    gpu_methods,
    is_podman,
    toolkit_ignores_requests,
)
from envbuilder.model.host import Host, device_ids

_VISIBLE = "NVIDIA_VISIBLE_DEVICES"
# A CDI spec that has outlived its driver fails as a plain mount of one of the driver's libraries.
_ABOUT_GPUS = re.compile(
    r"nvidia|\bCDI\b|device driver|GPU vendor|\bhook\b|/lib\w+\.so\.[0-9]{3}\.", re.IGNORECASE
)
# Not runtime.nvidia.com/gpu: that is NVIDIA's runtime itself, having failed to ask the driver.
_NO_SUPPORT = re.compile(
    r"could not select device driver|no known GPU vendor|AMD CDI spec not found"
    r"|(unresolvable CDI devices|stat) nvidia\.com/gpu="
)


class NoGpuSupportError(GpuRefusedError):
    """The engine was never set up for GPUs, as opposed to a set-up that is broken."""


class GpuRequest(Struct, frozen=True):
    """What one way adds to the request for a container."""

    env: dict[str, str]
    host_config: dict[str, Any]
    devices: tuple[str, ...] = ()


# Said outright, for engines whose default runtime is NVIDIA's.
NO_GPU = GpuRequest({_VISIBLE: "void"}, {"DeviceRequests": []})


def ways_to_pass(host: Host, info: dict[str, Any]) -> list[GpuRequest]:
    """Best first. A host that lists no GPU gets whichever the engine has."""
    names = list(device_ids(host)) or ["all"]
    narrowing = {}
    if host.windows_driver and host.gpus:  # WSL2 has one device file for all GPUs
        narrowing, names = {"CUDA_VISIBLE_DEVICES": ",".join(names)}, ["all"]
    # With no sign of support, ask all the same: the engine's PATH is not ours, and its answer is the proof.
    only_cdi = is_podman(info) or toolkit_ignores_requests()
    methods = gpu_methods(info, local=is_local()) or (("cdi",) if only_cdi else ("gpus",))
    nodes: tuple[str, ...] = ()
    if reload_takes_gpus(info) and is_local():
        nodes = tuple(device_nodes(host))
        if "cdi" in methods and has_current_cdi_spec(host, info.get("CDISpecDirs") or ()):
            methods = ("cdi", *(method for method in methods if method != "cdi"))
    ways = [_gpu_request(method, names, nodes) for method in methods]
    if "cdi" in methods and all(name.startswith("GPU-") for name in names):
        # A CDI spec may name its GPUs by index alone.
        ways.append(_gpu_request("cdi", [str(gpu.index) for gpu in host.gpus]))
    return [replace(way, env={**way.env, **narrowing}) for way in ways]


def _gpu_request(method: GpuMethod, names: list[str], nodes: tuple[str, ...] = ()) -> GpuRequest:
    if method == "runtime":
        return GpuRequest({_VISIBLE: ",".join(names)}, {"Runtime": "nvidia"}, nodes)
    if method == "cdi":
        request = {"Driver": "cdi", "DeviceIDs": [f"{CDI_KIND}={name}" for name in names]}
        return GpuRequest(NO_GPU.env, {"DeviceRequests": [request]})
    which = {"Count": -1} if names == ["all"] else {"DeviceIDs": names}
    return GpuRequest({}, {"DeviceRequests": [{"Driver": "", "Capabilities": [["gpu"]], **which}]}, nodes)


def is_about_gpus(refusal: str) -> bool:
    """As opposed to a port that is taken, say, which no other way of asking would cure."""
    return _ABOUT_GPUS.search(refusal) is not None


def gpu_refused(refusals: list[str]) -> GpuRefusedError:
    """Return the error for what the engine said to each way of asking. Callers may explain it further."""
    kind = NoGpuSupportError if all(map(_NO_SUPPORT.search, refusals)) else GpuRefusedError
    error = kind(
        "The container engine could not give the container a GPU.",
        f"Check that `nvidia-smi` works on the engine's machine. {NO_GPU_SUPPORT.fix}",
        evidence=[line for text in dict.fromkeys(refusals) for line in text.splitlines() if line.strip()],
    )
    error.refusals = refusals
    return error


_CONTROL_NODES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")


def reload_takes_gpus(info: Mapping[str, Any]) -> bool:
    return info.get("CgroupDriver") == "systemd"


def device_nodes(host: Host, root: Path = Path("/")) -> list[str]:
    """Return the device files of these GPUs. The N of /dev/nvidiaN is a minor number, and not an index."""
    chosen = {gpu.uuid for gpu in host.gpus}
    nodes = []
    for path in sorted(root.glob("proc/driver/nvidia/gpus/*/information")):
        with suppress(OSError, KeyError):  # a GPU that is lost, or another job's
            fields = dict(re.findall(r"(.+?):[ \t]*(\S+)", path.read_text(errors="replace")))
            if fields["GPU UUID"] in chosen:
                nodes.append(f"/dev/nvidia{fields['Device Minor']}")
    return [node for node in (*nodes, *_CONTROL_NODES) if nodes and (root / node[1:]).exists()]


def has_current_cdi_spec(host: Host, folders: Iterable[str]) -> bool:
    """Tell whether there are CDI specs, and each one was written for this driver, GPUs and boot."""
    try:
        specs = cdi_specs(folders)
        return bool(specs) and all(_is_current(yaml.safe_load(spec), host) for spec in specs)
    except (OSError, yaml.YAMLError, LookupError, TypeError, AttributeError):
        return False


def _is_current(spec: dict[str, Any], host: Host) -> bool:
    edits = spec["containerEdits"]
    return (
        any(mount["hostPath"].endswith(f"/libcuda.so.{host.driver}") for mount in edits["mounts"])
        and set(device_ids(host)) <= {device["name"] for device in spec["devices"]}
        # nvidia-uvm's number can change at each boot, and a container starts with a wrong one all the same.
        and all(
            node["major"] == os.major(Path(node.get("hostPath", node["path"])).stat().st_rdev)
            for node in edits["deviceNodes"]
            if "major" in node
        )
    )
