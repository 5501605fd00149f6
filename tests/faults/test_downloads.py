"""A mirror that fails after locking: on the host, and in the build of a rendered folder."""

import hashlib
import json
import socket
import subprocess
from itertools import product

import pytest
import requests

from envbuilder.core.errors import UnavailableError
from envbuilder.sources import download as network
from envbuilder.sources.index import find_file
from envbuilder.sources.sources import Source, Sources
from tests.fixtures.mirror import Mirror

slow = pytest.mark.slow
CAUSES = {
    "drop": "network",
    429: "network",
    500: "network",
    403: "source-forbidden",
    404: "source-lacks-file",
}
# In a rendered folder's build, apt fetches the first, micromamba the second and uv the third.
FILES = ("/micromamba-", "/ca-certificates-", "/files/alpha-")  # a name must not be taken for the cause


@pytest.fixture
def download(tmp_path, monkeypatch):
    """A mirror, and the function that fetches its file on the host."""
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda _: None)
    with Mirror(login="me:s3cret") as mirror:
        path = "/ca-certificates-1.403.conda"
        data = mirror.files[path] = bytes(range(256)) * 100
        fetch = network.Downloader(Sources(conda=Source(mirror.url))).fetch
        yield mirror, lambda: fetch(mirror.url + path, hashlib.sha256(data).hexdigest()).read_bytes() == data


@pytest.mark.parametrize("fault", ["drop", "stall", 429, 500])
def test_the_host_retries(download, monkeypatch, fault):
    mirror, fetch = download
    monkeypatch.setattr(network, "STALL_SECONDS", 0.5 if fault == "stall" else 60)
    to_come = mirror.fail("/", fault)
    assert fetch() and to_come == []


@pytest.mark.parametrize(("fault", "cause"), [*CAUSES.items(), ("stall", "network")])
def test_the_host_gives_up_and_keeps_no_part(download, monkeypatch, tmp_path, fault, cause):
    mirror, fetch = download
    mirror.fail("/", then=fault)
    with monkeypatch.context() as patch, pytest.raises(UnavailableError) as caught:
        patch.setattr(network, "STALL_SECONDS", 0.1 if fault == "stall" else 60)
        fetch()
    assert caught.value.finding.cause == cause and "s3cret" not in str(caught.value.finding)
    assert list((tmp_path / "envbuilder/store/files").iterdir()) == []
    mirror.recover()
    assert fetch()


def test_the_host_refuses_other_bytes(download):
    mirror, fetch = download
    mirror.files = dict.fromkeys(mirror.files, b"something else")
    with pytest.raises(UnavailableError) as caught:
        fetch()
    assert caught.value.finding.cause == "hash-mismatch"


def test_the_host_retries_an_index_page(download):
    mirror, _ = download
    file = mirror.publish("alpha", "1.0").rpartition("/")[2]
    to_come, index = mirror.fail("/alpha/", "drop"), Source(mirror.url)
    assert find_file(network.Downloader(Sources(conda=index)), index, "alpha", file) and to_come == []


def plain_build(user):
    """`docker build` of the folder that `render` writes, whose steps download for themselves."""
    user.succeeds("render", "--locked", "--out", "out")
    command = ["docker", "build", "--no-cache", "--network", "host", "out"]
    return subprocess.run(command, cwd=user.folder, env=user.env, capture_output=True, errors="replace")


@slow
@pytest.mark.parametrize("part", FILES)
def test_other_bytes_stop_a_build(user, mirror, monkeypatch, part):
    user.succeeds("lock", *user.recipe())
    (path,) = (path for path in mirror.files if part in path)
    data = mirror.files[path]
    monkeypatch.setitem(mirror.files, path, data[:10] + bytes([data[10] ^ 1]) + data[11:])  # a date, in a zip
    user.forget_downloads()
    user.fails("build", "--no-cache", cause="hash-mismatch")
    plain = plain_build(user)
    assert (
        plain.returncode
        and network.network_error("", plain.stdout + plain.stderr).finding.cause == "hash-mismatch"
    )


@slow
def test_builds_from_a_private_mirror_are_alike_and_hold_no_password(new_user, private_mirror, engine):
    user, secret = new_user(private_mirror, engine), private_mirror.login.removeprefix("me:")
    hashes = "find /opt/env -type f -exec sha256sum {} + | sort"
    listings = []
    for _ in range(2):
        image = json.loads(user.succeeds("build", *user.recipe(), "--no-cache", "--json"))["image"]
        listings.append(set(user.succeeds("run", "--cpu", "sh", "-c", hashes).splitlines()))
    assert listings[0] == listings[1] and any("alpha.py" in line for line in listings[0])
    user.succeeds("verify")
    assert user.succeeds("run", "--cpu", "sh", "-c", f"grep -rl {secret} /opt /etc || true") == ""
    api = engine.client.api
    assert secret not in f"{user.output} {api.history(image)} {api.inspect_image(image)} {api.df()}"


@slow
def test_a_rendered_folders_build_outlasts_faults_of_every_client(user, mirror):
    """In one build, because each waits up to a minute for its stall."""
    user.succeeds("lock", *user.recipe())
    to_come = {part: ["stall", "drop", 429, 500] for part in FILES}
    to_come["/ca-certificates-"] += [429] * 4  # more than micromamba's own retries
    mirror.fault = lambda path: next((left.pop(0) for p, left in to_come.items() if left and p in path), None)
    plain = plain_build(user)
    assert plain.returncode == 0 and not any(to_come.values()), plain.stderr


@slow
def test_a_lasting_fault_in_a_build_is_named(builder, mirror):
    for part, fault in (*product(FILES, (403, 404)), *zip(FILES, (429, "drop", 500), strict=True)):
        builder.forget_downloads()
        mirror.fail(part, then=fault)
        assert part in builder.fails("build", "--no-cache", cause=CAUSES[fault])
    assert builder.imports("alpha")


@slow
def test_a_build_trusts_the_users_certificates_and_no_others(
    new_user, engine, real_mirror, certificate, fresh
):
    authority, server = certificate
    with real_mirror(certificate=server) as mirror:
        mirror.serve(engine.listen(mirror.port))
        user = new_user(mirror, engine)
        user.env["SSL_CERT_FILE"] = str(authority)
        user.succeeds("lock", *user.recipe(fresh()))
        del user.env["SSL_CERT_FILE"]
        user.fails("build", cause="certificate-untrusted")
        user.fails("build", "--prefix", "env", cause="certificate-untrusted")
        user.env["SSL_CERT_FILE"] = str(authority)
        user.succeeds("build")
    assert user.imports("alpha")


@slow
def test_a_base_that_cannot_be_made_keeps_the_old_one_and_the_password(builder, private_mirror):
    builder.use(private_mirror)
    private_mirror.fail("/debian/", then=403)
    builder.fails("build", *builder.recipe(), "--bootstrap-base", "--upgrade", cause="source-forbidden")
    assert private_mirror.login.removeprefix("me:") not in builder.output
    assert builder.imports("alpha")


@pytest.mark.parametrize("through_proxy", [False, True])
def test_a_failed_connection_is_told_in_one_short_line(monkeypatch, through_proxy):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with socket.socket() as closed, requests.Session() as session:
        closed.bind(("127.0.0.1", 0))  # nothing listens there
        url, session.trust_env = f"http://127.0.0.1:{closed.getsockname()[1]}", False
        with pytest.raises(UnavailableError) as failed:
            network.retrying(url, lambda: session.get(url, proxies={"http": url} if through_proxy else {}))
    peer = "the proxy for " * through_proxy + "127.0.0.1"
    assert failed.value.finding.evidence == (f"The connection to {peer} failed: Connection refused",)
