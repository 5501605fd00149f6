import json
import os
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from envbuilder.core.errors import UnavailableError
from envbuilder.engine import detect as engine
from envbuilder.engine.address import engine_address, is_remote
from envbuilder.engine.detect import detect_engine, gpu_methods
from envbuilder.engine.gpus import ways_to_pass
from envbuilder.model.host import Host

INFO = {"ServerVersion": "28.2.0", "ApiVersion": "1.50", "Runtimes": {"nvidia": {}, "runc": {}}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nApi-Version: 1.50\r\n\r\n" + self.server.body)


@pytest.fixture(autouse=True)
def _no_engine_settings(no_engine, monkeypatch):
    for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Points DOCKER_HOST at a server of the test's own. Without a body, it never answers."""
    servers = []

    def start(body, *, tcp=False):
        if tcp:
            server = socketserver.TCPServer(("127.0.0.1", 0), Handler)
            monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_address[1]}")
        else:
            server = socketserver.UnixStreamServer(str(tmp_path / "s"), Handler)
            monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/s")
        servers.append(server)
        server.body = body
        for _ in range(0 if body is None else 2 if tcp else 1):  # the SDK asks for the version first
            threading.Thread(target=server.handle_request, daemon=True).start()

    yield start
    for server in servers:
        server.server_close()


@pytest.mark.parametrize("tcp", [False, True])
def test_the_engine_is_asked(serve, tcp):
    serve(json.dumps(INFO).encode(), tcp=tcp)
    found = detect_engine()
    assert (found.name, found.version, found.remote, found.gpu_methods[0]) == (
        "Docker",
        "28.2.0",
        False,
        "runtime",
    )


@pytest.mark.parametrize("body", [b"<html>", b"[]", b'{"message": "denied"}'])
def test_something_else_at_the_address_is_no_engine(serve, body):
    serve(body)
    with pytest.raises(UnavailableError, match="No container engine answers"):
        detect_engine()


def test_a_hung_engine_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(engine, "TIMEOUT_SECONDS", 0.1)
    serve(None)
    with pytest.raises(UnavailableError, match="No container engine answers") as caught:
        detect_engine()
    assert (caught.value.finding.cause, caught.value.finding.evidence) == (
        "engine-stopped",
        ("no answer in 0.1 s",),
    )


def test_a_forbidden_engine_says_so(serve, tmp_path):
    serve(None)
    (tmp_path / "s").chmod(0)
    me = os.geteuid()
    os.seteuid(me or 12345)  # root may open anything
    try:
        with pytest.raises(UnavailableError, match="not allowed") as caught:
            detect_engine()
        assert caught.value.finding.cause == "engine-forbidden"
    finally:
        os.seteuid(me)


def test_gpu_methods(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    info = {"Runtimes": {"runc": {}}, "CDISpecDirs": [str(tmp_path)], "DiscoveredDevices": None}
    assert gpu_methods(info, local=True) == ()
    assert gpu_methods(info, local=False) == ("gpus",)
    assert gpu_methods({**info, "OperatingSystem": "Docker Desktop"}, local=True) == ("gpus",)
    assert gpu_methods({"DiscoveredDevices": [{"ID": "nvidia.com/gpu=0"}]}, local=False) == ("cdi", "gpus")
    assert gpu_methods({**INFO, "BuildahVersion": "1.33"}, local=False) == ("cdi",)
    (tmp_path / "nvidia.yaml").write_text("kind: nvidia.com/gpu\n")
    assert gpu_methods(info, local=True) == ("cdi",)
    (tmp_path / "nvidia-container-runtime-hook").touch(0o755)
    assert gpu_methods(info | INFO, local=True) == ("runtime", "gpus", "cdi")


def test_the_cdi_hook_alone_passes_no_gpu(tmp_path, monkeypatch):
    """It is all that the package nvidia-container-toolkit-base has."""
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "nvidia-cdi-hook").touch(0o755)
    assert gpu_methods({"CDISpecDirs": [str(tmp_path)]}, local=True) == ()


@pytest.mark.parametrize(
    ("spec", "methods"),
    [
        ('{"cdiVersion":"0.5.0","kind":"nvidia.com/gpu"}', ("cdi",)),
        ("kind: 'nvidia.com/gpu'", ("cdi",)),
        ("kind: management.nvidia.com/gpu", ()),
        ('{"kind": "k8s.device-plugin.nvidia.com/gpu"}', ()),
    ],
)
def test_only_a_cdi_spec_of_the_kind_that_we_ask_for_counts(tmp_path, monkeypatch, spec, methods):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "spec.yaml").write_text(spec)
    assert gpu_methods({"CDISpecDirs": [str(tmp_path)]}, local=True) == methods


@pytest.mark.parametrize(("comment", "expected"), [("#", ["nvidia", ""]), ("", ["cdi"])])
def test_a_toolkit_that_ignores_the_variable_is_only_asked_by_cdi(tmp_path, monkeypatch, comment, expected):
    settings = tmp_path / "config.toml"
    settings.write_text(f"{comment}accept-nvidia-visible-devices-envvar-when-unprivileged = false\n")
    monkeypatch.setattr(engine, "_TOOLKIT_SETTINGS", settings)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "nvidia-container-runtime-hook").touch(0o755)
    requests = [way.host_config for way in ways_to_pass(Host(), INFO)]
    assert [asked.get("Runtime") or asked["DeviceRequests"][0]["Driver"] for asked in requests] == expected


def test_docker_host_comes_before_the_context(tmp_path, monkeypatch):
    meta = tmp_path / "contexts/meta/0a1b/meta.json"
    meta.parent.mkdir(parents=True)
    meta.write_text(json.dumps({"Name": "lab", "Endpoints": {"docker": {"Host": "ssh://lab.invalid"}}}))
    (tmp_path / "config.json").write_text('{"currentContext": "lab"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert engine_address().endswith("no-socket")
    monkeypatch.delenv("DOCKER_HOST")
    assert engine_address() == "ssh://lab.invalid"
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    with pytest.raises(UnavailableError, match="'gone' does not exist"):
        engine_address()


def test_podman_is_found_where_docker_is_absent(tmp_path, monkeypatch):
    monkeypatch.setattr("envbuilder.engine.address.DEFAULT_ADDRESS", f"unix://{tmp_path}/absent.sock")
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    (tmp_path / "podman").mkdir()
    (tmp_path / "podman/podman.sock").touch()
    assert engine_address() == f"unix://{tmp_path}/podman/podman.sock"


def test_only_other_machines_are_remote():
    local = ["unix:///s", "tcp://localhost:2375", "tcp://127.0.0.2:1", "tcp://[::1]:1", "tcp://:2375"]
    remote = ["ssh://me@lab.invalid", "tcp://192.0.2.1:2376", "lab.invalid:2375"]
    assert list(filter(is_remote, local + remote)) == remote
