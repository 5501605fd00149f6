"""Builds on the real engine. They share the small image's layers, as each new one takes seconds."""

import json
import shutil
import signal
import subprocess
import sys
import uuid
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import docker
import pytest
import yaml

from envbuilder.model.lockfile import read_lock
from envbuilder.sources.settings import user_sources
from tests.engines import processes_with, wait_for
from tests.fixtures.images import RECIPES, SMALL
from tests.fixtures.mirror import Mirror, wheel


@pytest.fixture
def client(small_project, tmp_path):
    """The test starts from the small lock's pins, and its images are removed."""
    shutil.copy(small_project[0] / "envbuilder.lock", tmp_path)
    client = docker.from_env(timeout=600)
    yield client
    for image in client.images.list("envbuilder/mine"):
        client.images.remove(image.id, force=True)


@pytest.fixture
def recipe(recipe):
    """With the small recipe's variables, so that the layers that set them are reused too."""
    variables = yaml.safe_load((RECIPES / "small/recipe.yaml").read_text())["env"]
    return partial(recipe, env=variables)


@pytest.fixture
def build(envbuilder, client):
    def run(*arguments, status=0, env=None):
        result = envbuilder("build", *arguments, "--json", env=env)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout), result.stdout + result.stderr

    return run


def inside(client, image, script, **options):
    return client.containers.run(
        image, ["sh", "-c", script], remove=True, network_mode="none", **options
    ).decode()


def test_the_small_recipe_builds_smokes_and_is_reused(build, envbuilder, small_image):
    answer, _ = build(*SMALL, env={"UV_OFFLINE": "1", "CONDA_CHANNEL_ALIAS": "http://127.0.0.1:1"})
    assert (answer["image"], answer["reused"]) == (small_image, True)
    result = envbuilder("smoke", "--cpu", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"], report["stages"][-1]["status"]) == (0, "cpu-only", "pass")


def test_what_the_image_sets(client, small_image):
    variables = dict(entry.split("=", 1) for entry in client.images.get(small_image).attrs["Config"]["Env"])
    assert variables["NVIDIA_DRIVER_CAPABILITIES"] == "compute,utility"
    assert "/usr/local/nvidia/lib64" in variables["LD_LIBRARY_PATH"]
    assert not variables.keys() & {"CUDA_VERSION", "NVIDIA_VISIBLE_DEVICES"}
    assert variables["SMALL_GREETING"] == 'it\'s "$(hostname)" \\ `id` in /opt/env'
    script = 'touch ~/x && python -c "import docopt, getpass; getpass.getuser()" && echo $SMALL_DEVICE'
    assert inside(client, small_image, script, user="12345") == "cpu\n"


@pytest.mark.integration
def test_passwords_reach_nothing(build, client, recipe, tmp_path):
    secret = uuid.uuid4().hex
    with Mirror(login=f"me:{secret}") as index:
        index.publish("alpha", "1.0")
        env = {"PIP_INDEX_URL": index.url, "ENVBUILDER_CACHE_DIR": str(tmp_path / "cache")}
        direct = f"127.0.0.1,{urlsplit(user_sources().conda.url).hostname}"
        env |= {"HTTP_PROXY": f"http://me:{secret}@127.0.0.1:1", "NO_PROXY": direct}
        answer, output = build(*recipe(pip=["alpha"]), env=env)
    image = client.images.get(answer["image"])
    assert inside(client, image, 'python -c "import alpha; print(alpha.VERSION)"') == "1.0\n"
    layers = [client.api.inspect_image(step["Id"]) for step in image.history() if step["Id"] != "<missing>"]
    assert secret not in json.dumps([output, image.history(), layers])
    assert (
        inside(client, image, f"grep -rl {secret} /opt/envbuilder /opt/env/lib/*/site-packages || true") == ""
    )
    assert subprocess.run(["grep", "-r", secret, tmp_path]).returncode == 1


@pytest.mark.slow
def test_a_vendors_index_serves_its_own_variant(build, envbuilder, client, recipe, tmp_path):
    with Mirror() as default, Mirror() as vendor:
        default.publish("alpha", "1.0")
        default.publish("beta", "1.0")
        path = vendor.publish("alpha", "1.0+cu118", ["beta"])
        arguments = recipe(pip=["alpha=={version}+cu118"], index="https://vendor.invalid/whl")
        env = {"PIP_INDEX_URL": default.url, "ENVBUILDER_MIRRORS": f"https://vendor.invalid/whl={vendor.url}"}
        env["ENVBUILDER_CACHE_DIR"] = str(tmp_path / "cache")  # a store that has the wheel asks no index
        assert envbuilder("lock", *arguments, env=env).returncode == 0
        assert read_lock(tmp_path / "envbuilder.lock").python.index == "https://vendor.invalid/whl"

        genuine, vendor.files[path] = vendor.files[path], wheel("alpha", "1.0+cu118", ["other"])[1]
        assert build("--locked", status=3, env=env)[0]["findings"][0]["cause"] == "hash-mismatch"
        vendor.files[path] = genuine
        answer, _ = build("--locked", env=env)
    assert (
        inside(client, answer["image"], 'python -c "import alpha, beta; print(alpha.VERSION)"')
        == "1.0+cu118\n"
    )


def test_a_failure_shows_its_step_and_last_lines(build, recipe):
    answer, _ = build(*recipe({"prepare.sh": "seq 100; echo the last words; false"}), status=3)
    (finding,) = answer["findings"]
    assert "framework" in finding["message"]
    assert "the last words" in finding["evidence"] and "1" not in finding["evidence"]
    assert "\n1\n2\n" in Path(finding["fix"].rpartition(" ")[2]).read_text()


@pytest.mark.integration
def test_ctrl_c_stops_the_step_and_keeps_the_lock(client, recipe, tmp_path):
    mark = uuid.uuid4().hex
    arguments = recipe({"prepare.sh": f"sh -c 'sleep 600; true' {mark}"})
    command = [sys.executable, "-m", "envbuilder", "build", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: process.poll() is not None or processes_with("cmdline", mark), "the build's step")
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
        assert process.wait() == 130 and "Traceback" not in errors, errors
    wait_for(lambda: not processes_with("cmdline", mark), "the step to end")
    assert {path.name for path in tmp_path.iterdir()} == {"envbuilder.lock", "recipes"}
    assert read_lock(tmp_path / "envbuilder.lock").stack.framework == "small"
