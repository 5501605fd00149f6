"""Ask an engine for GPUs in each way that it offers, and recognise its refusals.

The usual order is the `nvidia` runtime, a device request, and then CDI by UUID and by index. Podman has only
CDI. A MIG instance is asked for only by UUID, which CDI specs have by default from toolkit 1.15. Our images
have no cuda-compat libraries and set no NVIDIA_REQUIRE_* variable, so the toolkit neither replaces the host's
driver nor refuses it.

One fault affects the order. NVIDIA's hook gives a container's cgroup the GPUs without telling runc. If
systemd manages the cgroups, `systemctl daemon-reload` then takes the GPUs away again. Devices that come by
CDI, or that the request lists, are not affected.

Citations: moby/moby `daemon/devices_nvidia_linux.go` and `daemon/cdi.go`; NVIDIA/nvidia-container-toolkit
`internal/modifier/cdi.go`; NVIDIA/cloud-native-docs `container-toolkit/docker-specialized.md`,
`cdi-support.md` and `troubleshooting.md`.
"""

import os
import re
from collections.abc import Iterable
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
_CONTROL_NODES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")
# The last pattern is for a CDI spec of an older driver, which fails to mount that driver's library.
_ABOUT_GPUS = re.compile(
    r"nvidia|\bCDI\b|device driver|GPU vendor|\bhook\b|/lib\w+\.so\.[0-9]{3}\.", re.IGNORECASE
)
# This excludes runtime.nvidia.com/gpu, which means that NVIDIA's runtime is there but the driver failed.
_NO_SUPPORT = re.compile(
    r"could not select device driver|no known GPU vendor|AMD CDI spec not found"
    r"|(unresolvable CDI devices|stat) nvidia\.com/gpu="
)


class NoGpuSupportError(GpuRefusedError):
    """The engine was never set up for GPUs. A broken set-up raises a plain GpuRefusedError."""


class GpuRequest(Struct, frozen=True):
    """What one way of passing GPUs adds to the request for a container."""

    env: dict[str, str]
    host_config: dict[str, Any]
    devices: tuple[str, ...] = ()


# An engine whose default runtime is NVIDIA's must be told explicitly to pass no GPU.
NO_GPU = GpuRequest({_VISIBLE: "void"}, {"DeviceRequests": []})


def ways_to_pass(host: Host, info: dict[str, Any]) -> list[GpuRequest]:
    """Return the requests to try for the host's GPUs, best first. If it lists none, ask for all GPUs."""
    names = list(device_ids(host)) or ["all"]
    narrowing = {}
    if host.windows_driver and host.gpus:  # WSL2 has one device file for all GPUs
        narrowing, names = {"CUDA_VISIBLE_DEVICES": ",".join(names)}, ["all"]
    # Ask even if no way was detected, since the engine may have a hook that is not on our PATH.
    only_cdi = is_podman(info) or toolkit_ignores_requests()
    methods = gpu_methods(info, local=is_local()) or (("cdi",) if only_cdi else ("gpus",))
    nodes: tuple[str, ...] = ()
    if info.get("CgroupDriver") == "systemd" and is_local():  # protect the GPUs from a daemon-reload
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


def device_nodes(host: Host, root: Path = Path("/")) -> list[str]:
    """Return the device files of these GPUs. The N of /dev/nvidiaN is a minor number, and not an index."""
    chosen = {gpu.uuid for gpu in host.gpus}
    nodes = []
    for path in sorted(root.glob("proc/driver/nvidia/gpus/*/information")):
        with suppress(OSError, KeyError):  # the GPU is lost, or belongs to another job
            fields = dict(re.findall(r"(.+?):[ \t]*(\S+)", path.read_text(errors="replace")))
            if fields["GPU UUID"] in chosen:
                nodes.append(f"/dev/nvidia{fields['Device Minor']}")
    return [node for node in (*nodes, *_CONTROL_NODES) if nodes and (root / node[1:]).exists()]


def has_current_cdi_spec(host: Host, folders: Iterable[str]) -> bool:
    """Return whether there are CDI specs, and all were written for this driver, these GPUs and this boot."""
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
        # nvidia-uvm's device number can change at each boot, and the engine does not notice a wrong one.
        and all(
            node["major"] == os.major(Path(node.get("hostPath", node["path"])).stat().st_rdev)
            for node in edits["deviceNodes"]
            if "major" in node
        )
    )


def is_about_gpus(refusal: str) -> bool:
    """Return whether the engine's error is about GPUs, so that another way is worth trying."""
    return _ABOUT_GPUS.search(refusal) is not None


def gpu_refused(refusals: list[str]) -> GpuRefusedError:
    """Return the error for an engine that has refused every way of passing GPUs."""
    kind = NoGpuSupportError if all(map(_NO_SUPPORT.search, refusals)) else GpuRefusedError
    error = kind(
        "The container engine could not give the container a GPU.",
        f"Check that `nvidia-smi` works on the engine's machine. {NO_GPU_SUPPORT.fix}",
        evidence=[line for text in dict.fromkeys(refusals) for line in text.splitlines() if line.strip()],
    )
    error.refusals = refusals
    return error
