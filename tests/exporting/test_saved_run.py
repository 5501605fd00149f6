"""Exports carry `[run]` of envbuilder.toml, or refuse what they cannot hold."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from envbuilder import api
from envbuilder.core.files import write_atomically
from envbuilder.environment.kinds import Image
from envbuilder.exporting import hpc, workstation
from envbuilder.exporting.options import Reference, Sif
from envbuilder.model import layout
from envbuilder.model.lockfile import read_lock

LOCK = Path(__file__).parents[1] / "fixtures/jittor.lock"
PUSHED = "registry.example/lab/env:1"
SECRET = "not-for-any-file"
SAVED = """
[run]
env = ["TOKEN", "GREETING=it's $(here)"]
volume = ["../sets:/sets:ro"]
publish = ["8080:8888"]
ulimit = ["nofile=512"]
"""


@pytest.fixture(autouse=True)
def project(no_engine, tmp_path, monkeypatch):
    for name in ("project/scripts", "sets"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.chdir(tmp_path / "project/scripts")
    shutil.copy(LOCK, "../envbuilder.lock")
    Path("../envbuilder.toml").write_text(SAVED)


@pytest.mark.parametrize("name", ["compose", "devcontainer", "kubernetes"])
def test_it_takes_consent_and_writes_no_value_of_the_users(name):
    Path("../envbuilder.toml").write_text(SAVED.replace("volume =", "# volume ="))
    with pytest.raises(api.InputError, match="not agreed"):
        api.export(name, pushed_as=PUSHED)
    assert sorted(path.name for path in Path("..").iterdir()) == [
        "envbuilder.lock",
        "envbuilder.toml",
        "scripts",
    ]
    result = api.export(name, pushed_as=PUSHED, ask=lambda lines: True)
    written = "".join(Path(file).read_text() for file in result.files)
    assert "TOKEN" in written and SECRET not in written + "".join(result.next)
    assert api.export(name, pushed_as=PUSHED).ok


def test_compose_holds_all_of_it(tmp_path):
    assert not api.export("compose", "python train.py", pushed_as=PUSHED, trust=True).findings
    service = yaml.safe_load(Path("../compose.yaml").read_text())["services"]["env"]
    assert service["environment"].items() >= {"TOKEN": None, "GREETING": "it's $$(here)"}.items()
    assert service["volumes"][:2] == [
        {"type": "bind", "source": ".", "target": "/workspace"},
        {"type": "bind", "source": str(tmp_path / "sets"), "target": "/sets", "read_only": True},
    ]
    assert (service["ports"], service["working_dir"]) == (["127.0.0.1:8080:8888/tcp"], "/workspace/scripts")
    assert service["ulimits"] == {"nofile": {"soft": 512, "hard": 512}}


def test_a_dev_container_holds_all_of_it(tmp_path):
    api.export("devcontainer", pushed_as=PUSHED, trust=True)
    document = json.loads(Path("../.devcontainer/devcontainer.json").read_text())
    wanted = {"--env=TOKEN", f"--volume={tmp_path}/sets:/sets:ro", "--publish=127.0.0.1:8080:8888/tcp"}
    assert wanted <= set(document["runArgs"]) and document["containerEnv"]["GREETING"] == "it's $(here)"


@pytest.mark.parametrize(("docker", "status"), [("true", 0), ("false", 1)])
def test_a_dev_container_stops_before_it_would_pull_a_local_name(tmp_path, monkeypatch, docker, status):
    local = Reference("envbuilder/x:1", read_lock(LOCK), False, "1:1", [])
    monkeypatch.setattr(workstation, "chosen_reference", lambda options: local)
    api.export("devcontainer", trust=True)
    for name, program in (("docker", docker), ("podman", "false")):
        write_atomically(tmp_path / "bin" / name, f"#!/bin/sh\n{program}\n", executable=True)
    check = json.loads(Path("../.devcontainer/devcontainer.json").read_text())["initializeCommand"]
    assert subprocess.call(["/bin/sh", "-c", check], env={"PATH": str(tmp_path / "bin")}) == status


def test_kubernetes_refuses_what_a_pod_cannot_have():
    Path("../envbuilder.toml").write_text(f'{SAVED}network = "none"\ncaches = true\n')
    with pytest.raises(api.InputError) as refusal:
        api.export("kubernetes", pushed_as=PUSHED, trust=True, nodes=2)
    finding = refusal.value.finding
    assert finding.evidence == ("volume ../sets:/sets:ro", "publish 8080:8888", "network none", "caches")
    assert not Path("../envbuilder-kubernetes").exists()
    without = re.findall(r"--without (\w+)", finding.fix)
    assert api.export("kubernetes", pushed_as=PUSHED, trust=True, nodes=2, without=without).ok


def test_kubernetes_holds_the_rest_with_claims():
    Path("../envbuilder.toml").write_text(
        SAVED.replace('"../sets', '"./weights:ro", "./logs:/logs", "../sets')
    )
    result = api.export("kubernetes", "true", pushed_as=PUSHED, trust=True, claim=["lab/me", "lab/all:/sets"])
    assert result.next[-1] == "kubectl port-forward --address 127.0.0.1 job/envbuilder-jittor 8080:8888"
    _, job = yaml.safe_load_all(Path("../envbuilder-kubernetes/job.yaml").read_text())
    pod = job["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["args"] == ["prlimit", "--nofile=512:512", "--", "true"]
    assert container["workingDir"] == "/workspace/scripts"
    assert {"name": "GREETING", "value": "it's $$(here)"} in container["env"]
    assert pod["volumes"][2:] == [{"name": "claim-1", "persistentVolumeClaim": {"claimName": "lab"}}]
    assert {one["mountPath"]: (one["subPath"], one["readOnly"]) for one in container["volumeMounts"][2:]} == {
        "/workspace": ("me", False),
        "/workspace/weights": ("me/weights", True),
        "/logs": ("me/logs", False),
        "/sets": ("all", True),
    }


def test_a_slurm_job_in_a_folder_gets_the_variables_and_limits(tmp_path):
    write_atomically(tmp_path / "env" / layout.LOCK, LOCK.read_text())
    write_atomically(tmp_path / "env" / layout.ENTER, '#!/bin/sh\nexec "$@"\n', executable=True)
    with pytest.raises(api.InputError) as refusal:
        api.export("slurm", prefix=tmp_path / "env")
    assert refusal.value.finding.evidence == ("volume ../sets:/sets:ro", "publish 8080:8888")
    api.export("slurm", prefix=tmp_path / "env", without=["volume", "publish"])
    command = ["../envbuilder-hpc/run", "sh", "-c", 'echo "$GREETING $TOKEN $(ulimit -n)"']
    assert subprocess.check_output(command, text=True) == f"it's $(here) {SECRET} 512\n"


def test_apptainer_is_given_the_volumes_and_variables(tmp_path, monkeypatch):
    monkeypatch.setattr(hpc, "chosen_image", lambda options: Image("image", read_lock(LOCK)))
    monkeypatch.setattr(hpc, "name_sif", lambda image, options: Sif("env.sif", "id"))
    monkeypatch.setattr(hpc, "make_sif", lambda sif, options: options.out / sif.file)
    write_atomically(tmp_path / "bin/apptainer", '#!/bin/sh\nprintf "%s\\n" "$@"\n', executable=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    api.export("apptainer", cpu=True, trust=True, without="publish")
    assert subprocess.check_output(["../envbuilder-hpc/run", "true"], text=True).splitlines()[-8:] == [
        *("--bind", f"{tmp_path}/sets:/sets:ro", "../envbuilder-hpc/env.sif"),
        *("env", "--", "GREETING=it's $(here)", "/opt/env/envbuilder/enter", "true"),
    ]


def test_a_job_with_no_network_is_refused_on_several_nodes(tmp_path):
    Path("../envbuilder.toml").write_text('[run]\nnetwork = "none"\n')
    write_atomically(tmp_path / "env" / layout.LOCK, LOCK.read_text())
    write_atomically(tmp_path / "env" / layout.ENTER, "#!/bin/sh\n", executable=True)
    with pytest.raises(api.InputError, match="several nodes"):
        api.export("slurm", prefix=tmp_path / "env", nodes=2)
    api.export("slurm", prefix=tmp_path / "env")
    on_two_nodes = {**os.environ, "SLURM_JOB_NUM_NODES": "2"}  # as after `sbatch --nodes=2`
    assert subprocess.call(["../envbuilder-hpc/job.sbatch", "true"], env=on_two_nodes) == 2
