"""The managed environment in its base container, and `run --detach`, on a real engine."""

import io
import json
import os
import shutil
import zipfile

import pytest
from msgspec.structs import replace

from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.progress import Progress
from envbuilder.environment.kinds import Managed
from envbuilder.environment.ready import ready_environment
from envbuilder.environment.start import base
from envbuilder.model import layout
from envbuilder.model.lock import Checks, LocalLayer, LocalPackage, lock_digest
from envbuilder.model.lockfile import format_lock
from envbuilder.model.request import RunSettings
from envbuilder.workspace import Workspace
from tests.engines import wait_for

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("on_engine")]


def wheel_that_needs_six(folder):
    """Six is locked, so an installer that does not see the locked packages fails with --no-index."""
    data, info, needs = io.BytesIO(), "extra-1.0.dist-info", "Requires-Dist: six\n"
    with zipfile.ZipFile(data, "w") as wheel:
        wheel.writestr("extra.py", "import six\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: extra\nVersion: 1.0\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\nextra = os:sched_yield\n")
        wheel.writestr(f"{info}/RECORD", "")
    (folder / "extra-1.0-py3-none-any.whl").write_bytes(data.getvalue())


def test_the_folder_is_mounted_read_only_in_the_bare_base(envbuilder, managed):
    script = "echo $SMALL_DEVICE $(hostname); command -v python; ls /opt; touch $ENVBUILDER_PREFIX/new"
    result = envbuilder("run", "sh", "-c", script, input="")
    assert result.stdout.split() == ["cpu", "envbuilder", f"{managed}/bin/python"]
    assert result.stderr.count("\n") == 1 and "Read-only file system" in result.stderr


def test_the_users_variables_win_over_the_environments(envbuilder, either_kind):
    result = envbuilder("run", "-e", "SMALL_GREETING=mine", "printenv", "SMALL_GREETING", input="")
    assert result.stdout == "mine\n"


def test_an_image_of_the_same_lock_wins(envbuilder, managed, managed_lock, image, engine):
    container = engine.client.containers.create(image)
    label = f"LABEL {layout.LOCK_LABEL}={lock_digest(managed_lock)}"
    built = container.commit("envbuilder/standin", "2", changes=label)
    container.remove()
    try:
        assert envbuilder("run", "printenv", "ENVBUILDER_PREFIX", input="").stdout == "/opt/env\n"
    finally:
        engine.client.api.remove_image(built.id)


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
def test_a_package_can_be_installed_inside(envbuilder, either_kind, installer, tmp_path):
    wheel_that_needs_six(tmp_path)
    script = f"{installer} install --no-index ./*.whl && python -c 'import extra' && uv pip uninstall extra"
    result = envbuilder("run", "sh", "-c", script, input="")
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("`envbuilder add") == 1


def test_what_pip_installs_has_its_commands_and_stays_in_its_project(envbuilder, managed, tmp_path):
    wheel_that_needs_six(tmp_path)
    assert envbuilder("run", "sh", "-c", "pip install --no-index ./*.whl", input="").returncode == 0
    assert envbuilder("run", "extra", input="").returncode == 0
    (other := tmp_path / "other").mkdir()
    shutil.copy(tmp_path / "envbuilder.lock", other)
    result = envbuilder("run", "python", "-c", "import extra", input="", cwd=other)
    assert "No module named 'extra'" in result.stderr


def test_a_package_that_was_copied_from_outside_needs_consent(managed_lock, tmp_path, monkeypatch):
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/lib").symlink_to(tmp_path / "private")
    lock = replace(managed_lock, local=LocalLayer(packages=(LocalPackage(path="lib", sha256="0" * 64),)))
    (tmp_path / "clone/envbuilder.lock").write_text(format_lock(lock))
    monkeypatch.chdir(tmp_path / "clone")
    starter = Managed(tmp_path / "prefix", lock, "base").starter(Workspace())
    with pytest.raises(InputError) as refusal:
        starter.run(RunSettings(), launch=None)
    assert refusal.value.finding.evidence == (f"read {tmp_path}/private",)


def test_smoke_mounts_code_from_outside_only_with_consent(envbuilder, managed, managed_lock, tmp_path):
    for name in ("clone", "private"):
        (tmp_path / name).mkdir()
    (tmp_path / "private/train.py").write_text("import six\n")
    lock = replace(managed_lock, checks=Checks(project="../private"))
    (tmp_path / "clone/envbuilder.lock").write_text(format_lock(lock))
    refused = envbuilder("smoke", "--cpu", cwd=tmp_path / "clone", input="")
    assert refused.returncode == 2 and f"read {tmp_path}/private" in refused.stderr
    assert envbuilder("smoke", "--cpu", "--trust", cwd=tmp_path / "clone").returncode == 0


def test_uv_itself_serves_a_virtual_environment(envbuilder, managed, tmp_path):
    wheel_that_needs_six(tmp_path)
    script = "uv venv && uv pip install --no-deps --no-index ./*.whl"
    assert envbuilder("run", "sh", "-c", script, input="").returncode == 0
    assert list(tmp_path.glob(".venv/lib/*/site-packages/extra.py"))


def test_a_new_home_volume_is_writable_for_every_user(envbuilder, managed, engine):
    for _ in range(2):  # a volume that was removed is made again under the same name
        for volume in engine.client.volumes.list():
            volume.remove()
        assert envbuilder("run", "stat", "-c", "%a", "/home/envbuilder", input="").stdout == "1777\n"


def test_uv_installs_for_an_ordinary_user_in_an_image(stranger, engine):
    wheel_that_needs_six(stranger.folder)
    access = {"env": {"DOCKER_HOST": engine.address}, "groups": [(engine.folder / "socket").stat().st_gid]}
    script = "uv pip install --system --no-index *.whl && python -c 'import extra' && uv pip uninstall extra"
    result = stranger.run("run", "sh", "-c", script, **access)
    assert result.returncode == 0, result.stderr


def test_a_detached_job_has_its_name_labels_and_log(envbuilder, either_kind, engine, tmp_path):
    (tmp_path / ".env").write_text("WORD=saved\n")
    arguments = ("run", "-d", "--name", "job", "--env-file", ".env", "sh", "-c", "echo $WORD; exec sleep 600")
    started = envbuilder(*arguments)
    job = engine.client.containers.get("job")
    try:
        assert (started.returncode, started.stdout) == (0, f"{job.id}\n")
        assert wait_for(job.logs, "the job's output") == b"saved\n"
        assert job.exec_run(["python", "-c", "import six"]).exit_code == 0
        if "/environments/" in str(job.attrs["Mounts"]):
            assert job.exec_run(["sh", "-c", "command -v uv"]).output == b"/envbuilder-bin/uv\n"
        labels = [job.labels[name] for name in (layout.UID_LABEL, layout.PROJECT_LABEL)]
        assert labels == [str(os.getuid()), str(tmp_path)] and job.labels[layout.USER_LABEL]
        again = envbuilder(*arguments)
        assert again.returncode == 125 and "docker rm job" in again.stderr
        job.stop()
        assert (job.wait()["StatusCode"], job.logs()) == (143, b"saved\n")
    finally:
        job.remove(force=True)


def test_a_detached_job_keeps_its_environment_from_clean(envbuilder, managed, engine, cache, tmp_path):
    def is_listed():
        items = json.loads(envbuilder("clean", "--unused", "--json").stdout)["items"]
        return any(managed.name in item["name"] for item in items)

    job = engine.client.containers.get(envbuilder("run", "-d", "sleep", "600").stdout.strip())
    for record in cache.glob("envbuilder/built/*.project"):  # as if every project had moved on
        record.unlink()
    (tmp_path / "envbuilder.lock").unlink()
    try:
        assert not is_listed()
    finally:
        job.remove(force=True)
    assert is_listed()


def test_a_container_is_removed_after_a_kill(spawn, managed, engine):
    process = spawn("run", "--name", "mine", "sh", "-c", "echo ready; exec sleep 600")
    assert process.stdout.readline() == "ready\n"
    process.kill()
    wait_for(lambda: not engine.containers(), "the container's removal")


def test_a_base_with_an_old_c_library_is_refused(envbuilder, managed, managed_lock, tmp_path):
    old = replace(managed_lock, base=replace(managed_lock.base, glibc=Version("2.5")))
    (tmp_path / "envbuilder.lock").write_text(format_lock(old))
    result = envbuilder("run", "true", input="")
    assert result.returncode == 125 and "has 2.5" in result.stderr


def test_with_no_base_it_runs_as_a_process_and_pulls_only_once(managed, managed_lock, tmp_path, monkeypatch):
    pulls, warnings = [], []

    def fail(client, name, *_):
        pulls.append(name)
        raise UnavailableError("No registry.", "", cause="base-unavailable")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(base.base_image, "is_on_engine", lambda *_: False)
    monkeypatch.setattr(base.base_image, "find_bootstrapped", lambda *_: None)
    monkeypatch.setattr(base.base_image, "pull_base", fail)
    for workspace in (Workspace(Progress()), Workspace(Progress())):
        workspace.progress.warn = warnings.extend
        with ready_environment(workspace) as environment:
            assert not environment.starter(workspace).is_container
    assert pulls == [layout.DEFAULT_BASE]
    assert ["plain process" in one.message and "--bootstrap-base" in one.fix for one in warnings] == [
        True
    ] * 2
