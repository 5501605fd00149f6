import json
import subprocess
import sys

import pytest

from envbuilder.api import probe_archive
from envbuilder.probe.config import Config
from tests.smoke.folders import make_folder, make_lock
from tests.standins.driver import SCRIPT

RECIPE = """\
format: 1
name: toy
summary: A toy
module: toy.core
builds: [{version: 1.0, python: 3.11, evidence: documented, source: none}]
"""


@pytest.mark.parametrize(("flags", "status"), [([], 3), (["--cpu"], 0)])
def test_no_gpu_exits_0_only_when_the_cpu_was_asked_for(
    envbuilder, tmp_path, standin_libraries, flags, status
):
    make_folder(tmp_path / "env", [standin_libraries], make_lock())
    result = envbuilder("smoke", "env", "--json", *flags, env={"CUDA_VISIBLE_DEVICES": ""})
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"], report["schema"]) == (status, "cpu-only", 1)
    assert all({"name", "status", "seconds"} <= stage.keys() for stage in report["stages"])


def test_local_finds_frameworks_without_docker_or_the_solvers(envbuilder, tmp_path, standin_driver):
    files = {
        "recipes/toy/recipe.yaml": RECIPE,
        "recipes/toy/smoke.py": f"import toy.core\n{SCRIPT}",
        "site/toy/core/__init__.py": "",
        **{f"site/{name}.py": "raise ImportError" for name in ("docker", "rattler", "uv")},
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    env = {"PYTHONPATH": "site", "LD_LIBRARY_PATH": str(standin_driver)}
    result = envbuilder("smoke", "--local", "--recipes", "recipes", env=env)
    assert result.returncode == 0, result.stderr
    assert "toy 1.0, on the stand-in, numbers match, loss fell" in result.stderr
    assert result.stdout == "pass: the numbers are right on Stand-in GPU 0.\n"


@pytest.mark.parametrize(
    ("fault", "status", "words"), [("cuInit=100", 3, "blocked"), ("cuInit=803", 1, "fail")]
)
def test_the_probe_works_alone_and_is_judged_later(
    envbuilder, tmp_path, standin_driver, fault, status, words
):
    (tmp_path / "probe.pyz").write_bytes(probe_archive())
    with (tmp_path / "job.out").open("w") as log:
        command = [sys.executable, "-S", "probe.pyz", Config(device="gpu").to_json()]
        env = {"LD_LIBRARY_PATH": str(standin_driver), "STANDIN_FAULT": fault}
        assert subprocess.run(command, cwd=tmp_path, env=env, stdout=log).returncode == status
    result = envbuilder("smoke", "--from", "job.out")
    assert result.returncode == status
    assert f"CUDA error {fault[-3:]}" in result.stdout
    assert result.stdout.splitlines()[-1].startswith(words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["image", "--local"], "IMAGE and --local"),
        (["--cpu", "--devices", "0"], "--cpu and --devices exclude"),
        (["--timeout", "nan"], "above 0"),
        (["--prefix", "nowhere"], "not a folder that envbuilder installed"),
        (["--from", "/dev/null"], "no output of the probe"),
    ],
)
def test_bad_arguments(envbuilder, arguments, words):
    result = envbuilder("smoke", *arguments)
    assert result.returncode == 2
    assert words in result.stderr
