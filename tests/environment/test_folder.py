"""Folder installs, with no engine."""

import json
import subprocess
import uuid

import pytest

from envbuilder.sources.settings import user_sources
from tests.fixtures.images import SMALL
from tests.fixtures.mirror import Mirror

pytestmark = pytest.mark.usefixtures("no_engine")


@pytest.mark.integration
def test_install_from_a_channel_with_a_password_then_smoke_and_run(envbuilder, tmp_path):
    secret = uuid.uuid4().hex
    with Mirror(login=f"me:{secret}", upstream=user_sources().conda.url) as channel:
        env = {"CONDA_CHANNEL_ALIAS": channel.url, "ENVBUILDER_CACHE_DIR": str(tmp_path / "cache")}
        faults = ["drop", 500, 429]
        channel.fault = lambda path: faults.pop() if faults and "/micromamba-" in path else None
        result = envbuilder("build", *SMALL, "--prefix", "env", env=env)
    assert result.returncode == 0, result.stderr
    assert faults == [] and secret not in result.stderr
    assert subprocess.run(["grep", "-rl", secret, tmp_path]).returncode == 1

    assert json.loads(envbuilder("build", *SMALL, "--prefix", "env", "--json", env=env).stdout)["reused"]
    assert envbuilder("smoke", "--cpu", env=env).returncode == 0
    script = "import docopt, os; print(os.environ['SMALL_GREETING'])"
    shadow = tmp_path / "user/lib/python3.11/site-packages/docopt.py"
    shadow.parent.mkdir(parents=True)
    shadow.write_text("raise SystemExit('from pip install --user')")
    env["PYTHONUSERBASE"] = str(tmp_path / "user")
    greeting = envbuilder("run", "--", "python", "-c", script, env=env).stdout
    assert greeting == f'it\'s "$(hostname)" \\ `id` in {tmp_path}/env\n'


@pytest.mark.parametrize(("name", "words"), [("full", "not empty"), ("a $(b)", "characters")])
def test_unfit_folders_are_left_alone(envbuilder, tmp_path, name, words):
    (tmp_path / name).mkdir()
    (tmp_path / name / "thesis.tex").write_text("mine")
    result = envbuilder("build", *SMALL, "--prefix", name)
    assert result.returncode == 2 and words in result.stderr
    assert [path.name for path in (tmp_path / name).iterdir()] == ["thesis.tex"]
