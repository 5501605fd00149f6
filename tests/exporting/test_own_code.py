"""Exports make the project's own packages importable, as `run` does, or say that they lack the code."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from envbuilder import api
from envbuilder.core.files import write_atomically
from envbuilder.environment.kinds import Image
from envbuilder.exporting import hpc
from envbuilder.exporting.options import Sif
from envbuilder.model import layout
from envbuilder.model.lock import Checks, LocalLayer, LocalPackage
from envbuilder.model.lockfile import format_lock
from tests.exporting.tools import AWKWARD_FOLDER, run
from tests.smoke.folders import make_lock

PUSHED = "registry.example/lab/env:1"


@pytest.fixture
def project(no_engine, tmp_path, monkeypatch):
    """Writes the lock of a project that has code in src/ and one editable package, and returns its folder."""
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    write_atomically(tmp_path / "paper/src/net/__init__.py", "")
    monkeypatch.chdir(tmp_path / "paper")

    def make(editable="tools"):
        Path(editable).mkdir()
        local = LocalLayer(packages=(LocalPackage(path=editable, sha256="0" * 64, editable=True),))
        lock = replace(make_lock(), checks=Checks(project="."), local=local)
        Path("envbuilder.lock").write_text(format_lock(lock))
        return Path.cwd()

    return make


def compose_service():
    return yaml.safe_load(Path("compose.yaml").read_text())["services"]["env"]


def test_compose_and_a_dev_container_name_the_mounted_project(project):
    project()
    assert not api.export("compose", pushed_as=PUSHED).findings
    assert not api.export("devcontainer", pushed_as=PUSHED).findings
    dev = json.loads(Path(".devcontainer/devcontainer.json").read_text())["containerEnv"]
    for root, variables in {
        "/workspace": compose_service()["environment"],
        "${containerWorkspaceFolder}": dev,
    }.items():
        assert variables["ENVBUILDER_PROJECT"] == root
        assert f"{root}/src" in variables["PYTHONPATH"].split(":")


def test_a_working_copy_outside_the_project_needs_consent_and_is_read_only(project):
    root = project("../lib")
    with pytest.raises(api.InputError, match="not agreed"):
        api.export("compose", pushed_as=PUSHED)
    api.export("compose", pushed_as=PUSHED, trust=True)
    mounts = {mount["target"]: mount for mount in compose_service()["volumes"]}
    assert compose_service()["environment"]["ENVBUILDER_PROJECT"] == str(root)
    assert mounts[str(root)]["source"] == "." and mounts[str(root.with_name("lib"))]["read_only"]


def test_a_slurm_job_in_a_folder_gets_the_code_and_its_probe_does_not(project, tmp_path):
    root = project()
    write_atomically(tmp_path / "env" / layout.LOCK, Path("envbuilder.lock").read_text())
    enter = '#!/bin/sh\necho "${ENVBUILDER_PROJECT:-none}" "${PYTHONPATH:-none}"\n'
    write_atomically(tmp_path / "env" / layout.ENTER, enter, executable=True)
    assert not api.export("slurm", prefix=tmp_path / "env").findings
    named, path = subprocess.check_output(["envbuilder-hpc/run"], text=True).split()
    assert named == str(root) and str(root / "src") in path.split(":")
    assert subprocess.check_output(["envbuilder-hpc/probe"], text=True) == "none none\n"


def test_kubernetes_says_that_it_lacks_the_code(project):
    project()
    (warning,) = api.export("kubernetes", pushed_as=PUSHED).findings
    assert (warning.cause, warning.evidence) == ("not-reproduced", ("tools",))


def test_a_claim_gives_a_pod_the_code(project):
    project()
    assert not api.export("kubernetes", pushed_as=PUSHED, claim="code").findings
    _, job = yaml.safe_load_all(Path("envbuilder-kubernetes/job.yaml").read_text())
    variables = {one["name"]: one["value"] for one in job["spec"]["template"]["spec"]["containers"][0]["env"]}
    assert variables["ENVBUILDER_PROJECT"] == "/workspace"
    assert "/workspace/src" in variables["PYTHONPATH"].split(":")


def test_a_sif_finds_the_code_after_the_project_is_copied(project, tmp_path, monkeypatch):
    root = project()
    monkeypatch.setattr(hpc, "chosen_image", lambda options: Image("image", options.workspace.lock))
    monkeypatch.setattr(hpc, "name_sif", lambda image, options: Sif("env.sif", "id"))
    monkeypatch.setattr(hpc, "make_sif", lambda sif, options: options.out / sif.file)
    program = '#!/bin/sh\nprintf "%s|%s" "${ENVBUILDER_PROJECT:-}" "${PYTHONPATH:-}"\n'
    write_atomically(tmp_path / "bin/apptainer", program, executable=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    api.export("apptainer")
    moved = root.rename(tmp_path / AWKWARD_FOLDER)
    named, path = run(moved / "envbuilder-hpc/run").split("|")
    assert named == str(moved) and str(moved / "src") in path.split(":")
    assert run(moved / "envbuilder-hpc/probe") == "|"
