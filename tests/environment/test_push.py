"""An image is pushed with a password, and a second engine pulls it in place of a build."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

import docker
import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.model import layout
from envbuilder.model.lock import LocalLayer, LocalPackage, Pushed, lock_digest
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from tests.engines import dockerd
from tests.fixtures.registry import LOGIN, serve_registry


@pytest.fixture
def project(small_project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    shutil.copy(small_project[0] / LOCK_FILE, LOCK_FILE)


def log_in(address, login):
    Path("config.json").write_text(
        json.dumps({"auths": {address: {"auth": base64.b64encode(login.encode()).decode()}}})
    )


@pytest.mark.integration
def test_a_tag_names_the_image_that_commands_then_use(project):
    with pytest.raises(api.InputError, match="not the name of an image"):
        api.build(tag="Lab/Env")
    try:
        assert api.build(tag="envbuilder-test/tagged").image == "envbuilder-test/tagged:latest"
        api.export("compose", cpu=True)
        assert "envbuilder-test/tagged" in Path("compose.yaml").read_text()
    finally:
        subprocess.run(["docker", "rmi", "envbuilder-test/tagged"], capture_output=True)


@pytest.mark.integration
def test_push_and_pull(project, tmp_path, monkeypatch):
    with serve_registry(tmp_path, password=True) as address:
        name = f"{address}/lab/env:1"
        try:
            log_in(address, "me:wrong")
            with pytest.raises(api.UnavailableError) as refused:
                api.push(name)
            assert refused.value.finding.cause == "source-forbidden"
            log_in(address, LOGIN)
            pushed = api.push(name)
        finally:
            subprocess.run(["docker", "rmi", name], capture_output=True)
    api.export("kubernetes")
    assert pushed.image == f"{name}@{pushed.digest}"
    assert any(pushed.image in path.read_text() for path in Path("envbuilder-kubernetes").glob("*.yaml"))

    port, lock = int(address.rpartition(":")[2]), read_lock(LOCK_FILE)
    with dockerd() as second, serve_registry(tmp_path, port=port, password=True, engine=second):
        monkeypatch.setenv("DOCKER_HOST", second.address)
        assert api.build().ok  # this engine has neither the base nor a network to build with
        assert api.smoke(cpu=True).ok

        other = replace(lock, python=replace(lock.python, packages=lock.python.packages[1:]))
        other = replace(
            other, framework_package=None, pushed=Pushed(image=pushed.image, lock=lock_digest(other))
        )
        LOCK_FILE.write_text(format_lock(other))
        with pytest.raises(api.IncompatibleError, match="not the image of this lock"):
            api.build()


@pytest.mark.integration
def test_push_names_the_editable_packages_that_the_image_lacks(project, small_image, tmp_path):
    editable = LocalPackage(path="ops", sha256="0" * 64, editable=True)
    lock = replace(read_lock(LOCK_FILE), local=LocalLayer(packages=(editable,)))
    LOCK_FILE.write_text(format_lock(lock))
    tag, client = "envbuilder-test/editable", docker.from_env()
    container = client.containers.create(small_image)
    image = container.commit(tag, changes=f"LABEL {layout.LOCK_LABEL}={lock_digest(lock)}")
    container.remove()
    try:
        with serve_registry(tmp_path) as address:
            (warning,) = api.push(f"{address}/lab/env:1").findings
    finally:
        client.api.remove_image(image.id, force=True, noprune=True)
    assert (warning.cause, warning.evidence) == ("not-reproduced", ("ops",))
