"""The locks, images, folder installs and recipes of each release keep working."""

import io
import json
import re
import subprocess
import sys
import tarfile

import pytest

from envbuilder.api import probe_archive
from tests.release.calls import (
    DATA,
    MINE,
    RELEASES,
    envbuilder,
    install,
    lock_file,
    outline,
    prepare,
    recorded,
)

BUILT = [(release, lock) for release in RELEASES for lock in recorded(release, "locks") if lock != "jittor"]
RENDERED = [(release, lock) for release in RELEASES for lock in ("layers", "jittor")]


@pytest.mark.parametrize(("release", "lock"), [*RENDERED, ("476700d", "python310")])
def test_a_lock_renders_and_is_left_as_it_is(release, lock, tmp_path):
    prepare(tmp_path, release, lock)
    result = envbuilder("render --locked --out docker --json", tmp_path)
    assert result.returncode == 0, result.stderr
    assert set(outline(result)["keys"]) >= set(recorded(release, "calls")["render-yes"]["keys"])
    text = lock_file(release, lock).read_text()
    assert (tmp_path / "envbuilder.lock").read_text() == text
    dockerfile = (tmp_path / "docker/Dockerfile").read_text()
    # Where the lock was never built, the marks that every image has are those of `plain`.
    images = recorded(release, "locks")
    image = images.get(lock) or {"labels": images["plain"]["labels"], "environment": ["ENVBUILDER_PREFIX"]}
    for name in (*image["labels"], *image["environment"]):
        assert f"{name}=" in dockerfile


@pytest.mark.parametrize(("release", "lock"), BUILT)
def test_a_folder_is_found_from_its_lock(release, lock, tmp_path):
    prepare(tmp_path, release, lock)
    prefix = install(tmp_path, release, lock)
    result = envbuilder("run --cpu -- printenv MINE_HOME MINE_DEVICE", tmp_path)
    assert result.stdout.split() == [f"{prefix}/mine", "cpu"], result.stderr


@pytest.mark.parametrize("lock", ["plain", "layers", "pushed", "jittor"])
def test_an_unchanged_lock_is_up_to_date(lock, tmp_path):
    prepare(tmp_path, "88374f6", lock)
    result = envbuilder("lock --check", tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_pushed_lock_still_names_its_image(tmp_path):
    prepare(tmp_path, "88374f6", "pushed")
    pushed = re.search(r"[\w.:]+/lab/env\S*@sha256:\w+", lock_file("88374f6", "pushed").read_text())[0]
    assert envbuilder(f"lock {MINE}", tmp_path).returncode == 0
    result = envbuilder("export kubernetes --out exported", tmp_path)
    assert result.returncode == 0, result.stderr
    assert any(pushed in path.read_text() for path in (tmp_path / "exported").glob("*.y*ml"))


@pytest.mark.integration
@pytest.mark.parametrize("release", RELEASES)
def test_a_lock_of_real_packages_installs_and_passes(release, tmp_path):
    prepare(tmp_path, release, "layers")
    for arguments in (
        "build --locked --prefix env",
        "run --cpu -- python -c 'import six, idna, greeting'",
        "verify ./env",
        "smoke --cpu",
    ):
        result = envbuilder(arguments, tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
    assert (tmp_path / "envbuilder.lock").read_text() == lock_file(release, "layers").read_text()


@pytest.fixture(scope="module")
def engine():
    try:
        subprocess.run(["docker", "version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("there is no container engine")


@pytest.mark.parametrize("release", RELEASES)
def test_a_host_file_still_describes_the_engine(release, engine, tmp_path):
    now = outline(envbuilder("detect --json", tmp_path, engine=True))
    assert set(now["keys"]) >= set(recorded(release, "calls")["detect-engine"]["keys"])


@pytest.fixture
def image(engine, release, lock):
    """Has the tag, the labels and the lock that the release gave its image, and nothing else."""
    built = recorded(release, "locks")[lock]
    content, tag = io.BytesIO(), built["tag"]
    with tarfile.open(fileobj=content, mode="w") as archive:
        archive.add(lock_file(release, lock), "opt/env/envbuilder/envbuilder.lock")
    labels = [f"--change=LABEL {name}={value}" for name, value in built["labels"].items()]
    subprocess.run(["docker", "import", *labels, "-", tag], input=content.getvalue(), check=True)
    yield tag
    subprocess.run(["docker", "rmi", tag], check=True)


@pytest.mark.xdist_group("engine")
@pytest.mark.parametrize(("release", "lock"), BUILT)
def test_an_image_is_found_from_its_lock(release, lock, image, tmp_path):
    prepare(tmp_path, release, lock)
    result = envbuilder("export compose --cpu --out exported", tmp_path, engine=True)
    assert result.returncode == 0, result.stderr
    assert any(image in path.read_text() for path in (tmp_path / "exported").glob("*.y*ml"))


@pytest.mark.xdist_group("engine")
@pytest.mark.parametrize(("release", "lock"), [(release, "layers") for release in RELEASES])
def test_the_lock_inside_an_image_is_read(release, lock, image, tmp_path):
    result = envbuilder(f"export sbom --image {image} --json", tmp_path, engine=True)
    assert result.returncode == 0, result.stderr
    assert "idna" in (tmp_path / json.loads(result.stdout)["files"][0]).read_text()


def test_the_probe_takes_an_old_argument_and_an_old_recipe(tmp_path):
    (tmp_path / "probe.pyz").write_bytes(probe_archive())
    config = (DATA / "inputs/probe-config.json").read_text()
    probe = subprocess.run([sys.executable, "probe.pyz", config], cwd=tmp_path, capture_output=True)
    assert probe.returncode == 0, probe.stdout
    (tmp_path / "job.out").write_bytes(probe.stdout)
    report = json.loads(envbuilder("smoke --from job.out --cpu --json", tmp_path).stdout)
    assert report["verdict"] == "cpu-only"
    assert {stage["name"]: stage["status"] for stage in report["stages"]}["framework"] == "pass"
