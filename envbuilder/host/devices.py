"""Select among a host's GPUs by --devices or CUDA_VISIBLE_DEVICES."""

import os
from itertools import takewhile

from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.core.findings import Finding
from envbuilder.host.driver_faults import with_findings
from envbuilder.model.host import Device, Host

_NONE = ("", "-1", "none", "void", "nodevfiles")  # Slurm writes NoDevFiles

_ALL_HIDDEN = Finding(
    "gpus-hidden",
    "--devices or CUDA_VISIBLE_DEVICES hides every GPU of this host.",
    "Unset the variable, or pass --devices all.",
)


def select_devices(host: Host, devices: str | None) -> Host:
    """Return the host with only the chosen GPUs, in their order. None reads CUDA_VISIBLE_DEVICES."""
    choice = os.environ.get("CUDA_VISIBLE_DEVICES", "all") if devices is None else devices
    entries = [entry.strip() for entry in choice.strip().strip("\"'").strip(",").split(",")]
    if entries == ["all"]:
        return host
    found = [_find(host, entry) for entry in entries]
    if devices is not None and not all(found) and ",".join(entries).lower() not in _NONE:
        raise _no_such_device(host, entries[found.index(None)])
    chosen: dict[tuple[int | None, str | None], Device] = {}
    for device in filter(None, takewhile(bool, found)):  # CUDA stops at the first entry that it cannot use
        earlier = chosen.get((device.index, device.uuid), device)
        instances = dict.fromkeys((*earlier.mig_instances, *device.mig_instances))
        chosen[device.index, device.uuid] = replace(device, mig_instances=tuple(instances))
    return replace(host, gpus=tuple(chosen.values()))


def narrow_and_report(whole: Host, devices: str | None) -> Host:
    """Return `select_devices`, with findings if it hides every GPU or leaves one that is not identified."""
    host = select_devices(whole, devices)
    if whole.gpus and not host.gpus:
        return with_findings(host, _ALL_HIDDEN)
    if unknown := [gpu for gpu in host.gpus if gpu.compute_capability is None]:
        from envbuilder.host.identify import unidentified  # slow to import, and rarely needed

        return with_findings(host, *map(unidentified, unknown))
    return host


def _find(host: Host, entry: str) -> Device | None:
    matches = [match for gpu in host.gpus for match in _matches(gpu, entry.lower())]
    return matches[0] if len(matches) == 1 else None


def _matches(gpu: Device, entry: str) -> list[Device]:
    uuid = (gpu.uuid or "").lower()
    if entry == str(gpu.index) or (entry.startswith("gpu-") and uuid.startswith(entry)):
        return [gpu]
    instances = [
        instance
        for slot, instance in enumerate(gpu.mig_instances)
        if entry == f"{gpu.index}:{slot}" or (entry.startswith("mig-") and instance.lower().startswith(entry))
    ]
    if not instances and gpu.mig and uuid and entry.startswith(f"mig-{uuid}/"):  # the spelling before 470
        instances = [f"MIG-{gpu.uuid}/{entry.partition('/')[2]}"]
    return [replace(gpu, mig_instances=(instance,)) for instance in instances]


def _no_such_device(host: Host, entry: str) -> InputError:
    return InputError(
        f"--devices names {entry!r}, which is not exactly one of the host's GPUs.",
        "Give indexes or UUIDs, with commas between them."
        if host.gpus
        else "The host has no GPU, so leave out --devices.",
        evidence=[
            " ".join([f"{gpu.index}: {gpu.name}", gpu.uuid or "", *gpu.mig_instances]) for gpu in host.gpus
        ],
    )
