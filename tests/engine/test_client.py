"""Engines that are missing, stopped, forbidden, full or dying."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from docker.errors import APIError

from envbuilder.core.errors import UnavailableError
from envbuilder.engine import client as engine
from tests.engines import dockerd


def failure():
    with pytest.raises(UnavailableError) as caught:
        engine.connect()
    return caught.value.finding


def test_no_engine_at_all_suggests_a_folder_install(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setattr("envbuilder.engine.address.DEFAULT_ADDRESS", os.environ["DOCKER_HOST"])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (failure().cause, "--prefix" in failure().fix) == ("engine-missing", True)
    (tmp_path / "dockerd").touch(0o755)
    assert failure().cause == "engine-stopped"


def test_a_forbidden_engine(stranger):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{stranger.folder}/socket")
        (stranger.folder / "socket").chmod(0o600)
        listener.listen()
        result = stranger.run("smoke", "some-image", env={"DOCKER_HOST": f"unix://{stranger.folder}/socket"})
    assert result.returncode == 3
    assert "not allowed" in result.stderr


@pytest.mark.parametrize("reply", [b"", b"SSH-2.0\r\n", b"HTTP/1.0 200 OK\r\n\r\n[]"])
def test_something_else_listens_at_the_address(reply, monkeypatch):
    def answer():
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.getsockname()[1]}")
        assert failure().cause == "engine-unreachable"


def test_a_proxy_for_downloads_is_not_used_for_the_engine(monkeypatch):
    class Greeting(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nApi-Version: 1.52\r\n\r\nOK")

    with HTTPServer(("127.0.0.1", 0), Greeting) as server, socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # it never listens
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert engine.connect().api.api_version == "1.52"


def test_a_malformed_address(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "gopher://me:secret@127.0.0.1")
    assert "gopher" in failure().message
    assert "secret" not in str(failure())


@pytest.mark.integration
def test_an_engine_that_stops_after_the_connection(monkeypatch):
    with dockerd() as mortal:
        monkeypatch.setenv("DOCKER_HOST", mortal.address)
        client = engine.connect()
    with (
        pytest.raises(UnavailableError, match="connection to the container engine was lost"),
        engine.engine_errors(),
    ):
        client.api.info()


def test_a_full_disk_is_named():
    with pytest.raises(UnavailableError, match="disk is full"), engine.engine_errors():
        raise APIError("500", explanation="mkdir /var/lib/docker/overlay2/1: no space left on device")
