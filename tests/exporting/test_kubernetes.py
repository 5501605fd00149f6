"""A real API server, Job controller and scheduler on loopback. The nodes are only records in it."""

import base64
import json
import os
import re
import signal
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from envbuilder.model import layout
from tests.engines import wait_for
from tests.exporting.logs import log as passing_log
from tests.exporting.tools import AWKWARD, AWKWARD_FOLDER, JAX_SUM, MPI_SUM, free_port, run, serving, verdicts
from tests.standins.driver import build_driver

pytestmark = pytest.mark.slow

GPU = "nvidia.com/gpu"
SUCCEEDED = '{"status": {"phase": "Succeeded"}}'


def kubectl(*arguments, **options):
    return run("kubectl", "--warnings-as-errors", *arguments, **options)


def listed(kind):
    return json.loads(kubectl("get", kind, "-o", "json"))["items"]


@pytest.fixture(scope="module")
def cluster(tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    port, config = free_port(), folder / "config"
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    key, certificate = folder / "key", folder / "certificate"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        *subject,
        "-keyout",
        key,
        "-out",
        certificate,
    )
    (folder / "tokens").write_text("test,admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificate)}
    settings = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": "test"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    config.write_text(
        json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "test", **settings})
    )
    with ExitStack() as stack:

        def start(program, *arguments):
            stack.enter_context(serving(folder / f"{program}.log", program, *arguments))

        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("KUBECONFIG", str(config))
        patch.setenv("KUBECACHEDIR", str(folder / "cache"))
        addresses = [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
        start("etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls={peers}", *addresses)
        start(
            "kube-apiserver",
            *(f"--etcd-servers={store}", f"--secure-port={port}", f"--token-auth-file={folder}/tokens"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
            *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
            *("--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"),
            "--watch-cache=false",  # it needs a newer etcd than conda-forge has
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        ready = ["sh", "-c", "sleep 1; kubectl get namespace default"]
        wait_for(lambda: subprocess.run(ready, capture_output=True).returncode == 0, "the API server")
        common = [f"--kubeconfig={config}", "--secure-port=0", "--leader-elect=false"]
        start("kube-controller-manager", *common, "--controllers=job,garbagecollector")
        start("kube-scheduler", *common)
        strictest = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        kubectl("label", "namespace", "default", *strictest)
        yield certificate, key


@contextmanager
def kubelet(certificate, key):
    """Stands in for the one call by which the API server fetches a pod's log."""
    logs = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(logs.get(self.path.split("/")[3], "").encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_port, logs
        finally:
            server.shutdown()


def add_node(name, port, gpus=None):
    room = {"cpu": "8", "memory": "32Gi", "pods": "10", **({} if gpus is None else {GPU: str(gpus)})}
    status = {
        "capacity": room,
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
    }
    spec = {"taints": [] if gpus is None else [{"key": GPU, "effect": "NoSchedule"}]}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}
    kubectl("create", "-f", "-", input=json.dumps(node))


def expand(word, variables):
    """As a kubelet does: kubernetes/kubernetes `third_party/forked/golang/expansion`."""
    return re.sub(r"\$\$|\$\((.*?)\)", lambda m: "$" if m[0] == "$$" else variables.get(m[1], m[0]), word)


def variables_of(pod):
    """As a kubelet resolves them: in order, so that a text may name an earlier variable."""
    variables = {}
    for entry in pod["spec"]["containers"][0]["env"]:
        source = entry.get("valueFrom", {})
        if field := source.get("fieldRef"):
            kind, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", field["fieldPath"]).groups()
            value = pod["metadata"][kind][key]
        elif key := source.get("configMapKeyRef"):
            value = config_map(key["name"])["data"][key["key"]]
        else:
            value = expand(entry.get("value", ""), variables)
        variables[entry["name"]] = value
    return variables


def config_map(name):
    return json.loads(kubectl("get", "configmap", name, "-o", "json"))


def run_pod(pod, folder, *options):
    """On Docker, from what the API server holds. The folder takes the files of the pod's ConfigMap."""
    (container,) = pod["spec"]["containers"]
    user, variables = pod["spec"]["securityContext"]["runAsUser"], variables_of(pod)
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    folder.mkdir(exist_ok=True)
    for mount in container["volumeMounts"]:
        if probe := volumes[mount["name"]].get("configMap"):
            for name, content in config_map(probe["name"])["binaryData"].items():
                (folder / name).write_bytes(base64.b64decode(content))
            options += (f"--volume={folder}:{mount['mountPath']}:ro",)
    return run(
        *(
            "docker",
            "run",
            "--rm",
            "--cap-drop=ALL",
            f"--user={user}",
            f"--hostname={pod['spec']['hostname']}",
        ),
        f"--workdir={container['workingDir']}",
        *(f"--env={name}={value}" for name, value in variables.items()),
        *options,
        container["image"],
        *(expand(word, variables) for word in container["args"]),
    )


def interrupt_when_one_node_is_done(script, folder, logs, log):
    def saved():
        return sum(log.strip() in path.read_text() for path in folder.glob("envbuilder-results/*/gpu1.log"))

    before = saved()
    with subprocess.Popen([script, "-t", "120"], cwd=folder) as smoke:
        (name,) = wait_for(
            lambda: {p["metadata"]["name"] for p in listed("pods") if "nodeName" in p["spec"]} - set(logs),
            "the scheduler",
        )
        logs[name] = log
        kubectl("patch", "pod", name, "--subresource=status", "-p", SUCCEEDED)
        wait_for(lambda: saved() > before, "the finished node's log")
        smoke.send_signal(signal.SIGINT)
    assert smoke.returncode == 130


def test_the_server_accepts_the_job_and_keeps_its_command_as_text(envbuilder, cluster, plain_image, tmp_path):
    options = ["--pushed-as", "registry.example:5000/lab/env:1", "--gpus", 4, "--runtime-class", "nvidia"]
    assert (
        envbuilder("export", "kubernetes", "--image", plain_image, *options, "--", *AWKWARD).returncode == 0
    )
    manifest = tmp_path / "envbuilder-kubernetes/job.yaml"
    claim, job = json.loads(kubectl("apply", "--dry-run=server", "-o", "json", "-f", manifest))["items"]
    pod = job["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert [expand(word, {"USER": "me"}) for word in container["args"]] == AWKWARD
    assert container["resources"]["limits"] == {GPU: "4"} and pod["runtimeClassName"] == "nvidia"
    assert pod["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]


def run_job(folder, name, *options):
    """Apply an exported Job, run its two pods on a private network, and return their outputs by index."""
    manifest, network = folder / "envbuilder-kubernetes" / name, f"envbuilder-pods-{os.getpid()}"
    with ExitStack() as stack:
        made = json.loads(kubectl("apply", "-o", "json", "-f", manifest))["items"]
        stack.callback(kubectl, "delete", "--cascade=foreground", "-f", manifest)
        service, job = made[-2:]
        assert service["spec"]["clusterIP"] == "None"

        def both_pods():
            label = f"--selector=batch.kubernetes.io/controller-uid={job['metadata']['uid']}"
            pods = json.loads(kubectl("get", "pods", label, "-o", "json"))["items"]
            return len(pods) == 2 and sorted(pods, key=lambda pod: pod["spec"]["hostname"])

        def start(pod):
            # The cluster's DNS has this name only for a pod that the Service of that name selects.
            assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
            assert pod["spec"]["subdomain"] == service["metadata"]["name"]
            alias = f"--network-alias={pod['spec']['hostname']}.{pod['spec']['subdomain']}"
            return run_pod(pod, folder / pod["spec"]["hostname"], f"--network={network}", alias, *options)

        pods = wait_for(both_pods, "the Job's pods")
        run("docker", "network", "create", "--internal", network)
        stack.callback(run, "docker", "network", "rm", network)
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(start, pods))


JAX_RANKS = 'num_processes=int(os.environ["WORLD_SIZE"]), process_id=int(os.environ["RANK"])'
SHOW = "import os; print(*map(os.getenv, 'PET_NODE_RANK PET_NNODES PET_MASTER_ADDR PET_MASTER_PORT'.split()))"
LEADER = "envbuilder-small-0.envbuilder-small 29500"


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [
        (["python", "-c", SHOW], f"0 2 {LEADER}", f"1 2 {LEADER}"),
        (["python", "-c", JAX_SUM % JAX_RANKS], "0 has [10, 11]", "1 has [10, 11]"),
        (["mpirun", "python", "-c", MPI_SUM], "rank 1 on node 1: 21", ""),  # mpirun prints for all
    ],
    ids=["variables", "jax", "mpirun"],
)
def test_a_jobs_pods_find_each_other(
    envbuilder, cluster, plain_image, launchers, tmp_path, command, first, second
):
    options = ["--image", plain_image, "--nodes", 2, "--cpu", "--claim", "lab/paper", "--ulimit", "core=0"]
    assert envbuilder("export", "kubernetes", *options, "--", *command).returncode == 0
    borrowed = [f"--volume={launchers}:{launchers}:ro", f"--entrypoint={launchers / layout.ENTER}"]
    outputs = run_job(tmp_path, "job.yaml", *borrowed)
    assert first in outputs[0] and second in outputs[1]


def test_the_all_reduce_is_such_a_job(envbuilder, cluster, plain_image, tmp_path):
    assert envbuilder("export", "kubernetes", "--image", plain_image, "--cpu").returncode == 0
    kubectl("apply", "-f", tmp_path / "envbuilder-kubernetes/probe.yaml")
    assert all("the sum over 2 nodes is exact" in log for log in run_job(tmp_path, "all-reduce.yaml"))


def test_one_job_on_every_gpu_node(envbuilder, cluster, plain_image, tmp_path):
    assert envbuilder("export", "kubernetes", "--image", plain_image, "--out", AWKWARD_FOLDER).returncode == 0
    script = tmp_path / AWKWARD_FOLDER / "smoke"
    with kubelet(*cluster) as (port, logs):
        for name, gpus in {"cpu1": None, "gpu1": 2, "gpu2.lab": 0}.items():  # gpu2 has lost its driver
            add_node(name, port, gpus)
        with subprocess.Popen([script, "-t", "120", "gpu1"], cwd=tmp_path) as smoke:
            (pod,) = wait_for(lambda: [p for p in listed("pods") if "nodeName" in p["spec"]], "the scheduler")
            driver = f"--volume={build_driver(tmp_path / 'driver').parent}:/usr/local/nvidia/lib64:ro"
            logs[pod["metadata"]["name"]] = run_pod(pod, tmp_path / "node", "--network=none", driver)
            kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "-p", SUCCEEDED)
        assert (smoke.returncode, pod["spec"]["nodeName"]) == (0, "gpu1")
        result = envbuilder("smoke", "--collect", "--json")
        assert (result.returncode, verdicts(result)) == (0, {"gpu1": "pass"})

        interrupt_when_one_node_is_done(script, tmp_path, logs, logs[pod["metadata"]["name"]])
        result = envbuilder("smoke", "--collect", "--json")
        assert verdicts(result) == {"gpu1": "pass", "gpu2.lab": "no-answer"}
        assert f"Insufficient {GPU}" in result.stdout and listed("jobs") == []

        run(script, "-t", "8", cwd=tmp_path)
    result = envbuilder("smoke", "--collect", "--json")
    assert (result.returncode, verdicts(result)) == (3, {"gpu1": "no-answer", "gpu2.lab": "no-answer"})
    assert f"Insufficient {GPU}" in json.loads(result.stdout)["nodes"][1]["findings"][0]["evidence"][-1]
    assert listed("jobs") == [] and not list(tmp_path.rglob("pwned"))


def test_the_all_reduce_gets_one_pod_a_node_and_a_log_for_each(envbuilder, cluster, plain_image, tmp_path):
    run("kubectl", "delete", "nodes,pods", "--all", "--force")
    assert envbuilder("export", "kubernetes", "--image", plain_image, "--nodes", 3).returncode == 0

    def placed():
        pods = [pod for pod in listed("pods") if "nodeName" in pod["spec"]]
        return len(pods) == 2 and pods

    with kubelet(*cluster) as (port, logs):
        for name in ("a", "b"):  # with room for all three pods, but for their anti-affinity
            add_node(name, port, 8)
        with subprocess.Popen(["envbuilder-kubernetes/all-reduce"], cwd=tmp_path) as script:
            pods = wait_for(placed, "the scheduler")
            names = {f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}" for pod in listed("pods")}
            for pod in pods:
                logs[pod["metadata"]["name"]] = passing_log()
                kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "-p", SUCCEEDED)
            script.send_signal(signal.SIGINT)
    variables = {entry["name"]: entry.get("value") for entry in pods[0]["spec"]["containers"][0]["env"]}
    assert variables["ENVBUILDER_LEADER"] in names and variables["ENVBUILDER_NODES"] == "3"
    assert {pod["spec"]["nodeName"] for pod in pods} == {"a", "b"}
    assert sorted(verdicts(envbuilder("smoke", "--collect", "--json")).values()) == [
        "no-answer",
        "pass",
        "pass",
    ]
    assert all("deletionTimestamp" in job["metadata"] for job in listed("jobs"))
