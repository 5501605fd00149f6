"""`[run]` in envbuilder.toml: what needs consent, and what a container then has."""

import shutil
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.environment.start.consent import require_consent
from envbuilder.model.request import RunSettings
from envbuilder.project.settings import read_settings

SETTINGS_FILE = Path("envbuilder.toml")


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    for name in ("project/inner", "outside", "secret"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "outside"


def asked(answer=False, **settings):
    questions = []
    try:
        require_consent(RunSettings(**settings), lambda lines: questions.extend(lines) or answer, local=True)
    except api.InputError as error:
        assert (error.finding.cause, answer) == ("consent-needed", False)
    return questions


def test_what_stays_inside_needs_no_consent():
    assert asked(volume=("inner:/inner",), env=("A=1",), network="none", driver_capability=("video",)) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"volume": ("inner/../../outside:/x",)},
        {"env": ("TOKEN",)},
        {"publish": ("80",)},
        {"network": "host"},
        {"network": "container:other"},
        {"caches": True},
        {"infiniband": True},
    ],
    ids=str,
)
def test_what_reaches_outside_is_asked_once_and_for_each_folder(settings, monkeypatch, outside):
    assert asked(**settings) == asked(True, **settings) != []
    assert asked(**settings) == []
    (outside.parent / "clone/inner").mkdir(parents=True)
    monkeypatch.chdir(outside.parent / "clone")
    assert asked(**settings)


def test_a_change_is_asked_again(outside):
    Path("data").symlink_to(outside)
    assert asked(True, volume=("data:/data:ro",)) == [f"read {outside}"]
    assert asked(volume=("data:/data",)) == [f"read and change {outside}"]
    Path("data").unlink()
    Path("data").symlink_to(outside.with_name("secret"))
    assert asked(volume=("data:/data:ro",)) == [f"read {outside.with_name('secret')}"]


def test_what_init_wrote_has_consent(outside):
    api.init(framework="cuda", gpu=["A100"], driver="570", volume=[str(outside)], env=["TOKEN"], caches=True)
    saved = read_settings().run
    assert saved == RunSettings(volume=(str(outside),), env=("TOKEN",), caches=True)
    require_consent(saved, None, local=True)


@pytest.mark.integration
def test_a_container_gets_the_settings_only_with_consent(small_project, envbuilder, outside, tmp_path):
    shutil.copy(small_project[0] / "envbuilder.lock", ".")
    SETTINGS_FILE.write_text('[run]\ncaches = true\nenv = ["TOKEN", "A=saved"]\n')
    Path("data").symlink_to(outside)
    (tmp_path / "mine.pem").write_text("-----BEGIN CERTIFICATE-----\nMine\n-----END CERTIFICATE-----\n")
    variables = {"TOKEN": "t", "HF_HOME": f"{tmp_path}/hf", "TORCH_HOME": f"{tmp_path}/torch"}
    variables |= {"PIP_CERT": f"{tmp_path}/mine.pem", "https_proxy": "http://proxy.invalid:1"}
    script = "echo $TOKEN $A $https_proxy; grep -x Mine $SSL_CERT_FILE; touch $HF_HOME/model; pip install"

    def run(*options):
        arguments = ("run", "--cpu", "-e", "A=given", *options, "sh", "-c", script)
        return envbuilder(*arguments, cwd=Path.cwd(), env=variables, input="y\n")

    refused, trusted = run(), run("--trust")
    assert (refused.returncode, refused.stdout) == (125, "") and "your variable TOKEN" in refused.stderr
    assert trusted.stdout.split() == ["t", "given", "http://proxy.invalid:1", "Mine"]
    assert (tmp_path / "hf/model").exists()
    assert "`envbuilder add" in trusted.stderr and f"--volume {outside}" in trusted.stderr


def test_a_secret_is_neither_saved_nor_exported():
    result = api.init(framework="cuda", gpu=["A100"], driver="570", env=["WANDB_API_KEY=hidden", "A=1"])
    assert read_settings().run.env == ("WANDB_API_KEY", "A=1")
    assert "secret-left-out" in [finding.cause for finding in result.findings]

    SETTINGS_FILE.write_text('[run]\nenv = ["HF_TOKEN=hidden"]\n')
    shutil.copy(Path(__file__).parents[1] / "fixtures/jittor.lock", "envbuilder.lock")
    with pytest.raises(api.InputError, match="not agreed"):  # the export would pass the user's own HF_TOKEN
        api.export("compose", pushed_as="lab/env:1")
    exported = api.export("compose", pushed_as="lab/env:1", trust=True)
    assert [finding.evidence for finding in exported.findings] == [("HF_TOKEN",)]
    assert "HF_TOKEN" in (text := Path("compose.yaml").read_text()) and "hidden" not in text
