"""A real API server, Job controller and scheduler on loopback. The nodes are only records in it."""

import base64
import json
import re
import signal
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.engines import wait_for
from tests.exporting.logs import log as passing_log
from tests.exporting.tools import AWKWARD, AWKWARD_FOLDER, free_port, run, serving, verdicts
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


def run_pod(pod, folder):
    """On Docker, from what the API server holds, with the stand-in driver where a device plugin puts one."""
    (probe,) = (entry for entry in listed("configmaps") if "binaryData" in entry)
    (container,) = pod["spec"]["containers"]
    volume = next(volume["name"] for volume in pod["spec"]["volumes"] if "configMap" in volume)
    target = next(mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == volume)
    build_driver(folder)
    for name, content in probe["binaryData"].items():
        (folder / name).write_bytes(base64.b64decode(content))
    variables = {
        entry["name"]: entry.get("value") or probe["data"][entry["valueFrom"]["configMapKeyRef"]["key"]]
        for entry in container["env"]
    }
    return run(
        *("docker", "run", "--rm", "--network=none", "--cap-drop=ALL"),
        f"--user={pod['spec']['securityContext']['runAsUser']}",
        *(f"--volume={folder}:{inside}:ro" for inside in (target, "/usr/local/nvidia/lib64")),
        *(f"--env={name}={value}" for name, value in variables.items()),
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


def test_one_job_on_every_gpu_node(envbuilder, cluster, plain_image, tmp_path):
    assert envbuilder("export", "kubernetes", "--image", plain_image, "--out", AWKWARD_FOLDER).returncode == 0
    script = tmp_path / AWKWARD_FOLDER / "smoke"
    with kubelet(*cluster) as (port, logs):
        for name, gpus in {"cpu1": None, "gpu1": 2, "gpu2.lab": 0}.items():  # gpu2 has lost its driver
            add_node(name, port, gpus)
        with subprocess.Popen([script, "-t", "120", "gpu1"], cwd=tmp_path) as smoke:
            (pod,) = wait_for(lambda: [p for p in listed("pods") if "nodeName" in p["spec"]], "the scheduler")
            logs[pod["metadata"]["name"]] = run_pod(pod, tmp_path / "node")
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
