"""On a second engine, whose GPUs come from the stand-in for NVIDIA's hook."""

import json
import os

import pytest

from tests.engines import dockerd, wait_for
from tests.exporting.tools import AWKWARD, AWKWARD_FOLDER, ECHO, run
from tests.standins.runtime import Machine

pytestmark = pytest.mark.slow

LOOK = """\
import ctypes, json, os, shutil, socket
count = ctypes.c_int()
try:
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.cuInit(0), cuda.cuDeviceGetCount(ctypes.byref(count))
except OSError:
    pass
cache = os.path.expanduser("~/cache")
cached = os.path.exists(cache)
open(cache, "w").close()
print(json.dumps({
    "gpus": count.value, "uid": os.getuid(), "host": socket.gethostname(), "cached": cached,
    "roomy": shutil.disk_usage("/dev/shm").total >= 2**30, "device": os.environ.get("SMALL_DEVICE"),
}))
"""
SEEN = {"gpus": 2, "uid": os.getuid(), "host": "envbuilder", "cached": False, "roomy": True, "device": None}


@pytest.fixture(scope="module")
def engine(small_image, tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine")).install().configure(gpus=("8.6", "8.6"))
    with dockerd(programs=machine.hook.parent) as engine, pytest.MonkeyPatch.context() as patch:
        engine.copy_image(small_image)
        patch.setenv("DOCKER_HOST", engine.address)
        yield engine


@pytest.fixture
def compose(tools, engine, tmp_path):
    """Compose on the folder `out`, with no network, as this engine has no bridge."""
    project = tmp_path / AWKWARD_FOLDER
    project.mkdir()
    (tmp_path / "offline.yaml").write_text("services: {env: {network_mode: none}}")
    files = ["-f", tmp_path / "out/compose.yaml", "-f", tmp_path / "offline.yaml"]
    yield project, lambda *arguments: run("docker-compose", *files, *arguments)
    run("docker-compose", *files, "down", "--volumes")


def test_compose_starts_the_service_with_its_command_as_text(envbuilder, compose, small_image):
    project, docker_compose = compose
    options = ["--image", small_image, "--out", "../out", "--", *ECHO, *AWKWARD]
    assert envbuilder("export", "compose", *options, cwd=project).returncode == 0
    docker_compose("up", "--exit-code-from", "env")
    assert json.loads(wait_for(lambda: docker_compose("logs", "--no-log-prefix"), "the log")) == AWKWARD
    docker_compose("run", "--rm", "env", "touch", "result")
    assert [path.name for path in project.iterdir()] == ["result"]


def test_compose_passes_gpus_and_keeps_the_cache(envbuilder, compose, small_image):
    project, docker_compose = compose
    later = {"cached": True}
    for options, changes in {
        (): {},
        ("--gpus", 1): {**later, "gpus": 1},
        ("--cpu",): {**later, "gpus": 0, "device": "cpu"},
    }.items():
        result = envbuilder(
            "export", "compose", "--image", small_image, "--out", "../out", *options, cwd=project
        )
        assert result.returncode == 0, result.stderr
        assert json.loads(docker_compose("run", "--rm", "env", "python", "-c", LOOK)) == SEEN | changes


def test_a_dev_containers_settings_work_on_the_engine(envbuilder, engine, small_image, tmp_path):
    """The reference tool needs npm, so this passes the settings to `docker run` as the specification says."""
    for options, changes in {(): {}, ("--cpu",): {"cached": True, "gpus": 0, "device": "cpu"}}.items():
        assert envbuilder("export", "devcontainer", "--image", small_image, *options).returncode == 0
        config = json.loads((tmp_path / ".devcontainer/devcontainer.json").read_text())
        arguments = [
            *config["runArgs"],
            f"--user={config['containerUser']}",
            *(f"--mount={mount}" for mount in config["mounts"]),
            *(f"--env={name}={value}" for name, value in config["containerEnv"].items()),
        ]
        command = ["--network=none", "--entrypoint=python", config["image"], "-c", LOOK]
        assert json.loads(run("docker", "run", "--rm", *arguments, *command)) == SEEN | changes
