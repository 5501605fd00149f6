import json
import os
import shutil
from pathlib import Path

import pytest

from tests.exporting.tools import AWKWARD, AWKWARD_FOLDER, ECHO, run

pytestmark = pytest.mark.slow


@pytest.fixture
def moved(hpc, tmp_path):
    """As after a copy to the cluster."""
    return shutil.copytree(hpc, tmp_path / AWKWARD_FOLDER, copy_function=os.link)


def test_the_probe_gets_the_hosts_driver(envbuilder, moved, with_driver):
    result = envbuilder("smoke", "--from", "-", "--json", input=run(*with_driver, moved / "probe"))
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (0, "pass")
    assert [gpu["compute_capability"] for gpu in report["gpus"]] == ["8.6"]


def test_a_node_with_no_driver_is_blocked(envbuilder, hpc):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has a driver")
    result = envbuilder("smoke", "--from", "-", input=run(hpc / "probe", status=3))
    assert result.returncode == 3 and "blocked" in result.stdout


def test_arguments_stay_text(moved, tmp_path):
    assert json.loads(run(moved / "run", *ECHO, *AWKWARD, cwd=tmp_path)) == AWKWARD
    assert not list(tmp_path.rglob("pwned"))


def test_the_job_keeps_its_gpus_and_scratch_but_not_the_hosts_python(hpc, tmp_path):
    given = {"CUDA_VISIBLE_DEVICES": "2,3", "SLURM_JOB_ID": "7", "TMPDIR": str(tmp_path)}
    script = "import json, os, site; print(json.dumps([dict(os.environ), site.ENABLE_USER_SITE]))"
    env = {**os.environ, **given, "PYTHONPATH": "/elsewhere", "PYTHONHOME": "/elsewhere", "CC": "icc"}
    variables, user_site = json.loads(run(hpc / "run", "python", "-c", script, env=env))
    assert given.items() <= variables.items() and "PYTHONPATH" not in variables and not user_site
    assert variables["HOME"] == os.environ["HOME"]
    assert variables["SMALL_GREETING"] == "it's plain"


def test_a_variable_that_apptainer_would_evaluate_is_refused(envbuilder, small_image):
    result = envbuilder("export", "apptainer", "--image", small_image)
    assert result.returncode == 2 and "SMALL_GREETING" in result.stderr


def test_the_sif_is_made_once_and_a_namesake_is_left_alone(envbuilder, hpc, plain_image, tmp_path):
    (sif,) = hpc.glob("*.sif")
    made = sif.stat().st_mtime_ns
    assert envbuilder("export", "apptainer", "--image", plain_image, "--out", hpc).returncode == 0
    assert sif.stat().st_mtime_ns == made

    (tmp_path / sif.name).write_text("mine")
    result = envbuilder("export", "apptainer", "--image", plain_image, "--out", tmp_path)
    assert result.returncode == 2 and (tmp_path / sif.name).read_text() == "mine"


@pytest.mark.parametrize(
    ("env", "cause"),
    [({"PATH": "/nowhere"}, "apptainer-missing"), ({"APPTAINER_TMPDIR": "/nowhere"}, "apptainer-failed")],
)
def test_a_failed_conversion_leaves_no_file(envbuilder, tools, plain_image, tmp_path, env, cause):
    result = envbuilder("export", "apptainer", "--image", plain_image, "--json", env=env)
    assert result.returncode == 3 and json.loads(result.stdout)["findings"][0]["cause"] == cause
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
