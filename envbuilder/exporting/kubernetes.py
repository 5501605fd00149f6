"""Export for Kubernetes: a Job for the user's command, and Jobs that run the probe on the GPU nodes."""

import os
import posixpath
import re
import shlex
from base64 import b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.engine.container_spec import HOME, HOSTNAME, home_key
from envbuilder.environment.start.options import parse_port
from envbuilder.environment.start.own_code import find_own_code, missing_code_warnings
from envbuilder.exporting.claims import OBJECT_NAME, Storage, plan_storage
from envbuilder.exporting.files import ALL_REDUCE_CONFIG, ARCHIVE, CONFIG, as_script, as_yaml, probe_files
from envbuilder.exporting.launchers import MPI_PROGRAMS, launcher_variables
from envbuilder.exporting.options import Export, ExportOptions, Reference, chosen_reference
from envbuilder.exporting.sharing import Sharing, read_sharing, refuse_settings
from envbuilder.model import layout
from envbuilder.model.request import RunSettings
from envbuilder.smoke.collect import RESULTS

GPU = "nvidia.com/gpu"

_PROBE_FOLDER = "/envbuilder-probe"
_ALL_REDUCE = "envbuilder-all-reduce"
_PORT = 29500
_BATCH = "batch.kubernetes.io"
_HOME_SIZE = "10Gi"
_ORDINARY_ID = 1000  # replaces root, which the restricted Pod Security Standard forbids
# These remove a check's Job after a day, if its script is killed before it can do so.
_TIME_LIMITS = dict.fromkeys(("activeDeadlineSeconds", "ttlSecondsAfterFinished"), 24 * 3600)
_RESOURCE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}/[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)

Manifest = dict[str, Any]


def export_kubernetes(options: ExportOptions) -> Export:
    if options.runtime_class is not None and not OBJECT_NAME.fullmatch(options.runtime_class):
        raise InputError(
            f"--runtime-class {options.runtime_class!r} is not a name that Kubernetes takes.",
            "`kubectl get runtimeclasses` lists the names.",
        )
    if options.rdma_resource is not None and not _RESOURCE_NAME.fullmatch(options.rdma_resource):
        raise InputError(
            f"--rdma-resource {options.rdma_resource!r} is not a name that Kubernetes takes.",
            "`kubectl describe node` lists the names under Capacity, such as rdma/hca_shared_devices_a.",
        )
    image = chosen_reference(options)
    stack = image.lock.stack
    probe, sharing = _probe_map(image, options), read_sharing(options.saved, on_this_machine=False)
    storage = plan_storage(options.claim, options.saved.volume, find_own_code(image.lock, options.workspace))
    _refuse_what_a_pod_lacks(options, sharing, storage)
    values = {"cpu": options.cpu, "results": RESULTS, "name": _ALL_REDUCE, "nodes": options.all_reduce_nodes}
    files = {
        "job.yaml": as_yaml(stack, *_command_job(image, options, sharing, storage, probe)),
        "probe.yaml": as_yaml(stack, probe),
        "smoke.yaml": as_yaml(stack, _smoke_job(image, options, probe["metadata"]["name"])),
        "smoke": as_script("kubernetes-smoke", stack, **values),
        "all-reduce.yaml": as_yaml(
            stack, *_all_reduce_job(image, options, sharing, probe["metadata"]["name"])
        ),
        "all-reduce": as_script("kubernetes-all-reduce", stack, **values),
    }
    fix = "Copy the project to a claim, and name that with --claim."
    return Export(
        files=files,
        next_steps=list(_next_steps(image, options, sharing, storage)),
        findings=() if storage.has_all_packages else missing_code_warnings(image.lock, fix),
        needs_consent=options.saved if sharing.passed else None,
    )


def _refuse_what_a_pod_lacks(options: ExportOptions, sharing: Sharing, storage: Storage) -> None:
    """Raise for settings that need the node's files or network, which the restricted standard forbids."""
    saved = options.saved
    lost = RunSettings(
        volume=storage.unclaimed,
        # kubectl forwards only TCP, and to any one pod of a Job.
        publish=tuple(
            text for text in saved.publish if options.job_nodes > 1 or parse_port(text).protocol != "tcp"
        ),
        network=sharing.network,
        caches=saved.caches,
        infiniband=saved.infiniband and not options.rdma_resource,
    )
    advice = "For a volume, pass --claim NAME:INSIDE. " if lost.volume else ""
    advice += "For InfiniBand, pass --rdma-resource NAME. " if lost.infiniband else ""
    refuse_settings(lost, "A Kubernetes Job", advice)


def _next_steps(
    image: Reference, options: ExportOptions, sharing: Sharing, storage: Storage
) -> Iterator[str]:
    if not image.pushed:
        yield f"# Load {image.name} onto the nodes, or push it and export with --pushed-as."
    if storage.project:
        yield f"# Copy the project into {storage.project}. The Job starts in that copy."
    else:
        yield "# The Job has only the image's code. Copy the project to a claim, and pass --claim NAME."
    if options.job_nodes > 1 and not options.claim:
        yield "# With no claim, what the Job writes is deleted with its pods."
    yield f"{options.shell_path('smoke')}  # one Job on every {'node' if options.cpu else 'GPU node'}"
    yield options.smoke_command("--collect")
    if sharing.passed:
        names = map(shlex.quote, sharing.passed)
        literals = " ".join(f'--from-literal={name}="$(printenv {name})"' for name in names)
        yield f"kubectl create secret generic {_job_name(image)}-variables {literals}"
    yield f"kubectl apply -f {options.shell_path('job.yaml')}"
    for port in sharing.ports:
        ports = f"{port.outside}:{port.inside}"
        yield f"kubectl port-forward --address {port.address} job/{_job_name(image)} {ports}"


def _command_job(
    image: Reference, options: ExportOptions, sharing: Sharing, storage: Storage, probe: Manifest
) -> list[Manifest]:
    """Return the Job that runs the user's command, after the objects that it needs."""
    name, nodes = _job_name(image), options.job_nodes
    command = list(options.command or ["python", "--version"])
    needed: list[Manifest] = []
    mounts: Manifest = {HOME: {"emptyDir": {}}}  # one claim for a home folder cannot serve many nodes
    if nodes == 1 and HOME not in storage.mounts:
        claim = f"{name}-home-{os.getuid()}-{home_key(image.lock.stack)[-12:]}"
        size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": _HOME_SIZE}}}
        needed.append(_object("v1", "PersistentVolumeClaim", {"name": claim}, spec=size))
        mounts[HOME] = {"persistentVolumeClaim": {"claimName": claim}}
    if nodes > 1 and posixpath.basename(command[0]) in MPI_PROGRAMS:
        command[:0] = ["python", f"{_PROBE_FOLDER}/{ARCHIVE}", "mpirun"]
        needed.append(probe)
        mounts[_PROBE_FOLDER] = {"configMap": {"name": probe["metadata"]["name"]}}
    pod = _pod(image, options, list(map(_escaped, command)), mounts)
    storage.mount_in(pod)
    _become_a_node(pod, name, nodes, options)
    own = {key: value for key, value in storage.variables.items() if key not in sharing.passed}
    _apply_settings(
        pod, options, replace(sharing, values=own | sharing.values), {"name": f"{name}-variables"}
    )
    return [*needed, *_job(name, pod, nodes, backoffLimit=0)]  # one pod's failure stops the others


def _apply_settings(pod: Manifest, options: ExportOptions, sharing: Sharing, secret: Manifest) -> None:
    """Give a pod the limits and the variables of `[run]`. Those passed by name come from the Secret."""
    if limits := [f"--{one.name}={one.soft}:{one.hard}" for one in options.access.ulimits]:
        pod["containers"][0]["args"][:0] = ["prlimit", *limits, "--"]  # a pod has no field for limits
    _set_variables(pod, {name: _escaped(value) for name, value in sharing.values.items()})
    _set_variables(pod, {name: {"secretKeyRef": {**secret, "key": name}} for name in sharing.passed})


def _become_a_node(pod: Manifest, job: str, nodes: int, options: ExportOptions) -> None:
    """Give a pod the variables of exporting/launchers.py, and in a job of several, a node and a name."""
    gpus = options.scheduled_gpus
    facts: Manifest = {"PROCESSES": str(gpus or 1)}
    if nodes > 1:
        del pod["hostname"]  # the Job names each pod JOB-INDEX
        pod["subdomain"] = job
        apart = {"labelSelector": {"matchLabels": {"job-name": job}}, "topologyKey": "kubernetes.io/hostname"}
        pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
        facts |= {
            "NODE": {"fieldRef": {"fieldPath": f"metadata.annotations['{_BATCH}/job-completion-index']"}},
            "NODES": str(nodes),
            "LEADER": f"{job}-0.{job}",
            "PORT": str(_PORT),
            "JOB": {"fieldRef": {"fieldPath": f"metadata.labels['{_BATCH}/controller-uid']"}},
            "DEVICES": ",".join(map(str, range(gpus))),
        }
    _set_variables(pod, {f"ENVBUILDER_{name}": value for name, value in facts.items()})
    _set_variables(pod, launcher_variables("$(%s)", across_nodes=nodes > 1))


def _job(name: str, pod: Manifest, nodes: int, **spec: object) -> list[Manifest]:
    """Return a Job. For several nodes it is indexed, and has a Service by which its pods find the first.

    Source: https://kubernetes.io/docs/tasks/job/job-with-pod-to-pod-communication
    """
    services = []
    if nodes > 1:
        spec |= {"completionMode": "Indexed", "completions": nodes, "parallelism": nodes}
        headless = {"clusterIP": "None", "selector": {"job-name": name}, "publishNotReadyAddresses": True}
        services.append(_object("v1", "Service", {"name": name}, spec=headless))
    return [*services, _object("batch/v1", "Job", {"name": name}, spec={**spec, "template": {"spec": pod}})]


def _probe_map(image: Reference, options: ExportOptions) -> Manifest:
    """Return the ConfigMap that contains the probe and its settings."""
    files = probe_files(image.lock, layout.IMAGE_PREFIX, options)
    return _object(
        "v1",
        "ConfigMap",
        {"name": f"envbuilder-probe-{sha256(b''.join(files.values())).hexdigest()[:12]}"},
        immutable=True,
        data={name: files[name].decode() for name in (CONFIG, ALL_REDUCE_CONFIG)},
        binaryData={ARCHIVE: b64encode(files[ARCHIVE]).decode()},
    )


def _probe_pod(image: Reference, options: ExportOptions, probe: str, settings: str) -> Manifest:
    """Return a pod that runs the probe. Its home is temporary, because one claim cannot serve many nodes."""
    mounts = {HOME: {"emptyDir": {}}, _PROBE_FOLDER: {"configMap": {"name": probe}}}
    pod = _pod(image, options, ["python", f"{_PROBE_FOLDER}/{ARCHIVE}", "$(PROBE_CONFIG)"], mounts)
    _set_variables(pod, {"PROBE_CONFIG": {"configMapKeyRef": {"name": probe, "key": settings}}})
    return pod


def _smoke_job(image: Reference, options: ExportOptions, probe: str) -> Manifest:
    pod = _probe_pod(image, options, probe, CONFIG)
    spec = {"backoffLimit": 0, **_TIME_LIMITS}
    return _object(
        "batch/v1", "Job", {"generateName": "envbuilder-smoke-"}, spec={**spec, "template": {"spec": pod}}
    )


def _all_reduce_job(image: Reference, options: ExportOptions, sharing: Sharing, probe: str) -> list[Manifest]:
    pod, nodes = _probe_pod(image, options, probe, ALL_REDUCE_CONFIG), options.all_reduce_nodes
    _become_a_node(pod, _ALL_REDUCE, nodes, options)
    # [run] may steer NCCL. The check must also work before the user has made the Secret.
    _apply_settings(pod, options, sharing, {"name": f"{_job_name(image)}-variables", "optional": True})
    # Under backoffLimit, a failure would delete the other pods and their logs.
    return _job(_ALL_REDUCE, pod, nodes, backoffLimitPerIndex=0, **_TIME_LIMITS)


def _pod(image: Reference, options: ExportOptions, arguments: list[str], mounts: dict[str, Any]) -> Manifest:
    mounts = {**mounts, "/dev/shm": {"emptyDir": {"medium": "Memory"}}}
    names = {path: path.strip("/").replace("/", "-") for path in mounts}
    container: Manifest = {
        "name": "env",
        "image": image.name,
        "imagePullPolicy": "IfNotPresent" if image.pushed else "Never",
        "args": arguments,  # `command` would replace the entry point
        "workingDir": HOME,
        "env": [{"name": name, "value": value} for name, value in options.device_variables.items()],
        "volumeMounts": [{"name": names[path], "mountPath": path} for path in mounts],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    group = os.getgid() or _ORDINARY_ID
    pod: Manifest = {
        "restartPolicy": "Never",
        "hostname": HOSTNAME,
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": os.getuid() or _ORDINARY_ID,
            "runAsGroup": group,
            "fsGroup": group,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": names[path], **volume} for path, volume in mounts.items()],
    }
    if not options.cpu:
        container["resources"] = {"limits": {GPU: options.scheduled_gpus}}
        pod["tolerations"] = [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]
    if options.rdma_resource:
        container.setdefault("resources", {"limits": {}})["limits"][options.rdma_resource] = 1
    if options.runtime_class:
        pod["runtimeClassName"] = options.runtime_class
    return pod


def _object(version: str, kind: str, metadata: Manifest, **fields: object) -> Manifest:
    labels = {"app.kubernetes.io/managed-by": "envbuilder"}
    return {"apiVersion": version, "kind": kind, "metadata": {**metadata, "labels": labels}, **fields}


def _set_variables(pod: Manifest, values: Mapping[str, str | Manifest]) -> None:
    """Set variables to texts or to Kubernetes' sources. They come last, so a text may name earlier ones."""
    entries = pod["containers"][0]["env"]
    entries[:] = [entry for entry in entries if entry["name"] not in values]
    entries += [
        {"name": name, "value" if isinstance(value, str) else "valueFrom": value}
        for name, value in values.items()
    ]


def _escaped(text: str) -> str:
    """Return the text in a form in which Kubernetes expands no $(NAME)."""
    return text.replace("$", "$$")


def _job_name(image: Reference) -> str:
    """Return the name of the user's Job. With a pod's index, it must fit a 63-character label."""
    return f"envbuilder-{re.sub(r'[^a-z0-9]+', '-', image.lock.stack.framework)[:40].strip('-')}"
