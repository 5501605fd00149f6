"""Broken credential helpers, registries that do not answer, and Apple silicon, on a scripted engine."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from envbuilder.core.errors import UnavailableError
from envbuilder.core.progress import SILENT, Progress
from envbuilder.engine import base_image
from envbuilder.engine.client import connect
from envbuilder.engine.emulation import emulated_platform
from envbuilder.engine.images import pull_image, push_image
from envbuilder.environment.install.builders import Builder
from envbuilder.environment.install.log import BuildLog
from envbuilder.model.lock import Base
from envbuilder.model.lockfile import read_lock
from envbuilder.model.platform import X86_64
from tests.conftest import ROOT

DIGEST = f"sha256:{'1' * 64}"
IMAGE = {
    "Id": DIGEST,
    "RepoDigests": [f"debian@{DIGEST}"],
    "Architecture": "amd64",
}  # in the containerd store
HELPERS = {
    "expired": "echo 'Reauthentication failed'; exit 1",
    "garbled": "echo '<html>'",
    "working": """echo '{"Username": "me", "Secret": "s3cret"}'""",
}


class ScriptedEngine(BaseHTTPRequestHandler):
    """Answers a request with the first of its server's `replies` whose key is part of the path."""

    def answer(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                self.rfile.read(size + 2)
            self.rfile.readline()
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        url = urlsplit(self.path)
        key = next((key for key in self.server.replies if key in url.path), "")
        self.server.asked[key] = dict(parse_qsl(url.query)) | dict(self.headers)
        status, body = self.server.replies.get(key, (200, {}))
        data = json.dumps(body).encode()
        start = f"HTTP/1.1 {status} .\r\nApi-Version: 1.52\r\nConnection: close\r\nTransfer-Encoding: chunked"
        self.wfile.write(b"%s\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (start.encode(), len(data), data))

    do_GET = do_POST = answer


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    for name, script in HELPERS.items():
        (tmp_path / f"docker-credential-{name}").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / f"docker-credential-{name}").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(base_image, "_glibc_of", lambda *_: base_image.DEFAULT_GLIBC)
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedEngine) as server:
        server.asked, server.configure = (
            {},
            lambda data: (tmp_path / "config.json").write_text(json.dumps(data)),
        )
        server.configure({})
        server.replies = dict.fromkeys(("/distribution/", "/build", "/images/create", "/push"), (200, {}))
        server.replies |= {"/json": (200, IMAGE), "/version": (200, {"Arch": "arm64"})}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def build(folder, **options):
    (folder / "Dockerfile").write_text("FROM debian\n")
    with BuildLog(read_lock(ROOT / "tests/fixtures/jittor.lock").stack, SILENT) as log:
        Builder(connect(), log, network=None, proxies={}, cache=True, **options).build(folder, "built:1")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "config",
    [
        {"credHelpers": {"other.example": "expired"}},
        {"credHelpers": {"other.example": "working"}},
        *({"credsStore": helper} for helper in ("absent", "expired", "garbled")),
    ],
)
def test_a_build_and_a_public_pull_need_no_credential_helper(scripted, config, tmp_path):
    scripted.configure(config)
    build(tmp_path)
    pull_image(connect(), "debian:slim", SILENT)
    assert "X-Registry-Config" not in scripted.asked["/build"]
    assert base64.urlsafe_b64decode(scripted.asked["/images/create"]["X-Registry-Auth"]) == b"{}"


def test_a_pull_sends_the_login_of_its_own_registry(scripted):
    scripted.configure({"credHelpers": {"lab.example": "working", "other.example": "expired"}})
    pull_image(connect(), f"lab.example/base@{DIGEST}", SILENT)
    assert b"s3cret" in base64.urlsafe_b64decode(scripted.asked["/images/create"]["X-Registry-Auth"])


@pytest.mark.parametrize(("helper", "said"), [("absent", "not installed"), ("expired", "Reauthentication")])
def test_a_denial_names_the_helper_that_failed(scripted, helper, said):
    scripted.configure({"credsStore": helper})
    scripted.replies |= dict.fromkeys(("/images/create", "/push"), (500, {"message": "access denied"}))
    with pytest.raises(UnavailableError) as pulled:
        base_image.pull_base(connect(), "lab.example/base:1", SILENT)
    with pytest.raises(UnavailableError) as pushed:
        push_image(connect(), "built:1", "lab.example/env:1", SILENT)
    for finding in (pulled.value.finding, pushed.value.finding):
        assert f"docker-credential-{helper}" in finding.evidence[-1] and said in finding.evidence[-1]
        assert "credsStore" in finding.fix


@pytest.mark.parametrize(
    ("status", "message", "config", "is_local", "warns"),
    [
        (200, "", {}, False, False),
        (404, "manifest unknown", {}, True, False),
        (403, "errors", {}, True, False),
        (500, "denied: requested access to the resource is denied", {}, True, False),
        (401, "unauthorized", {"credsStore": "expired"}, False, True),
        (429, "toomanyrequests", {}, False, True),
        (500, "dial tcp: i/o timeout", {}, False, True),
    ],
)
def test_only_a_registrys_no_makes_a_base_local(scripted, status, message, config, is_local, warns):
    scripted.configure(config)
    scripted.replies["/distribution/"] = status, {"message": message}
    progress, warnings = Progress(), []
    progress.warn = warnings.extend
    pinned = base_image.pin(connect(), "debian:slim", progress)
    assert (pinned.digest, pinned.local, bool(warnings)) == (DIGEST, is_local, warns)
    assert "/images/create" not in scripted.asked


def test_an_arm_engine_is_told_to_pull_and_build_for_x86_64(scripted, tmp_path):
    scripted.replies["/json"] = 200, IMAGE | {"Architecture": "arm64"}
    base_image.pin(connect(), "debian:slim", SILENT)
    assert scripted.asked.pop("/images/create")["platform"] == "linux/amd64"
    base_image.ensure(connect(), Base(image="debian", digest=DIGEST, glibc=base_image.DEFAULT_GLIBC), SILENT)
    build(tmp_path, platform=emulated_platform(connect(), X86_64))
    assert (
        scripted.asked["/images/create"]["platform"] == scripted.asked["/build"]["platform"] == "linux/amd64"
    )
