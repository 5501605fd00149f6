"""Export for Kubernetes: a Job for the user's command, and Jobs that run the probe on the GPU nodes."""

import os
import re
import shlex
from base64 import b64encode
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from envbuilder.core.errors import InputError
from envbuilder.engine.container_spec import HOME, HOSTNAME, home_key
from envbuilder.environment.start.options import unapplied_warnings
from envbuilder.environment.start.own_code import missing_code_warnings
from envbuilder.exporting.files import ALL_REDUCE_CONFIG, ARCHIVE, CONFIG, as_script, as_yaml, probe_files
from envbuilder.exporting.options import Export, ExportOptions, Reference, chosen_reference
from envbuilder.exporting.sharing import Sharing, read_sharing
from envbuilder.model import layout
from envbuilder.smoke.collect import RESULTS

GPU = "nvidia.com/gpu"

_PROBE_FOLDER = "/envbuilder-probe"
_ALL_REDUCE, _ALL_REDUCE_PORT = "envbuilder-all-reduce", 29500
_HOME_SIZE = "10Gi"
_ORDINARY_ID = 1000  # replaces root, which the restricted Pod Security Standard forbids
_DAY = 24 * 3600
_OBJECT_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")
_RESOURCE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}/[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)

Manifest = dict[str, Any]


def export_kubernetes(options: ExportOptions) -> Export:
    if options.runtime_class is not None and not _OBJECT_NAME.fullmatch(options.runtime_class):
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
    values = {"cpu": options.cpu, "results": RESULTS, "name": _ALL_REDUCE, "nodes": options.all_reduce_nodes}
    files = {
        "job.yaml": as_yaml(stack, *_command_job(image, options, sharing)),
        "probe.yaml": as_yaml(stack, probe),
        "smoke.yaml": as_yaml(stack, _smoke_job(image, options, probe["metadata"]["name"])),
        "smoke": as_script("kubernetes-smoke", stack, **values),
        "all-reduce.yaml": as_yaml(stack, *_all_reduce_job(image, options, probe["metadata"]["name"])),
        "all-reduce": as_script("kubernetes-all-reduce", stack, **values),
    }
    steps = [
        f"{options.shell_path('smoke')}  # one Job on every {'node' if options.cpu else 'GPU node'}",
        options.smoke_command("--collect"),
        f"kubectl apply -f {options.shell_path('job.yaml')}",
    ]
    if sharing.passed:
        literals = (
            f'--from-literal={shlex.quote(name)}="$(printenv {shlex.quote(name)})"' for name in sharing.passed
        )
        steps.insert(-1, f"kubectl create secret generic {_secret_name(image)} {' '.join(literals)}")
    if not image.pushed:
        steps.insert(0, f"# Load {image.name} onto the nodes, or push it and export with --pushed-as.")
    # The restricted Pod Security Standard forbids a pod to use the node's files and network.
    lost = replace(options.saved, env=(), driver_capability=(), network=sharing.network)
    lost = replace(lost, infiniband=lost.infiniband and not options.rdma_resource)
    fix = "Add your cluster's volumes and Services to job.yaml. For InfiniBand, pass --rdma-resource."
    findings = unapplied_warnings(lost, "A Kubernetes Job", fix)
    findings += missing_code_warnings(
        image.lock, f"Mount the project in job.yaml, and set {layout.PROJECT_VARIABLE} to its path there."
    )
    consent = options.saved if sharing.passed else None
    return Export(files=files, next_steps=steps, findings=findings, needs_consent=consent)


def _secret_name(image: Reference) -> str:
    return f"envbuilder-{_label(image.lock.stack.framework)}-variables"


def _command_job(image: Reference, options: ExportOptions, sharing: Sharing) -> list[Manifest]:
    """Return the claim for a home folder, and the Job that runs the user's command."""
    stack = image.lock.stack
    name = f"envbuilder-{_label(stack.framework)}"
    claim = f"{name}-home-{os.getuid()}-{home_key(stack)[-12:]}"
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": _HOME_SIZE}}}
    # Kubernetes expands $(NAME) in arguments, and reads $$ as one dollar sign.
    arguments = [word.replace("$", "$$") for word in options.command or ["python", "--version"]]
    pod = _pod(image, options, arguments, {HOME: {"persistentVolumeClaim": {"claimName": claim}}})
    values = options.device_variables | sharing.values
    variables: Manifest = {key: {"value": value.replace("$", "$$")} for key, value in values.items()}
    secrets = {
        key: {"valueFrom": {"secretKeyRef": {"name": _secret_name(image), "key": key}}}
        for key in sharing.passed
    }
    pod["containers"][0]["env"] = [{"name": key, **value} for key, value in (variables | secrets).items()]
    return [
        _object("v1", "PersistentVolumeClaim", {"name": claim}, spec=storage),
        _object("batch/v1", "Job", {"name": name}, spec={"backoffLimit": 0, "template": {"spec": pod}}),
    ]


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
    config = {"name": "PROBE_CONFIG", "valueFrom": {"configMapKeyRef": {"name": probe, "key": settings}}}
    pod["containers"][0]["env"].append(config)
    return pod


def _smoke_job(image: Reference, options: ExportOptions, probe: str) -> Manifest:
    pod = _probe_pod(image, options, probe, CONFIG)
    # The two time limits remove the Job if the `smoke` script is killed before it can do so.
    spec = {"backoffLimit": 0, "activeDeadlineSeconds": _DAY, "ttlSecondsAfterFinished": _DAY}
    return _object(
        "batch/v1", "Job", {"generateName": "envbuilder-smoke-"}, spec={**spec, "template": {"spec": pod}}
    )


def _all_reduce_job(image: Reference, options: ExportOptions, probe: str) -> list[Manifest]:
    """Return an indexed Job with one pod a node, and the Service by which its pods find the first.

    Source: https://kubernetes.io/docs/tasks/job/job-with-pod-to-pod-communication
    """
    pod = _probe_pod(image, options, probe, ALL_REDUCE_CONFIG)
    selector = {"job-name": _ALL_REDUCE}
    apart = {"labelSelector": {"matchLabels": selector}, "topologyKey": "kubernetes.io/hostname"}
    del pod["hostname"]  # the Job names each pod JOB-INDEX
    pod["subdomain"] = _ALL_REDUCE
    pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    fields = {
        "NODE": "metadata.annotations['batch.kubernetes.io/job-completion-index']",
        "JOB": "metadata.labels['batch.kubernetes.io/controller-uid']",
    }
    values = {
        "NODES": options.all_reduce_nodes,
        "LEADER": f"{_ALL_REDUCE}-0.{_ALL_REDUCE}",
        "PORT": _ALL_REDUCE_PORT,
    }
    pod["containers"][0]["env"] += [
        *({"name": f"ENVBUILDER_{name}", "value": str(value)} for name, value in values.items()),
        *(
            {"name": f"ENVBUILDER_{name}", "valueFrom": {"fieldRef": {"fieldPath": path}}}
            for name, path in fields.items()
        ),
    ]
    service = {"clusterIP": "None", "selector": selector, "publishNotReadyAddresses": True}
    job = {
        "completionMode": "Indexed",
        "completions": options.all_reduce_nodes,
        "parallelism": options.all_reduce_nodes,
        "backoffLimitPerIndex": 0,  # under backoffLimit, a failure deletes the other pods and their logs
        "activeDeadlineSeconds": _DAY,
        "ttlSecondsAfterFinished": _DAY,
        "template": {"spec": pod},
    }
    name = {"name": _ALL_REDUCE}
    return [_object("v1", "Service", name, spec=service), _object("batch/v1", "Job", name, spec=job)]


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


def _label(framework: str) -> str:
    """Return the framework's name cut to fit a Job's name, which must fit a 63-character label."""
    return re.sub(r"[^a-z0-9]+", "-", framework)[:40].strip("-")
