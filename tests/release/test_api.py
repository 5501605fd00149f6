"""A program that follows docs/api.md of release 88374f6 keeps working."""

import json
from pathlib import Path

import pytest

from envbuilder import api
from tests.release.api_surface import attributes, parameters
from tests.release.calls import install, key_paths, prepare, recorded

RELEASE = "88374f6"
API = recorded(RELEASE, "api")
MINE = {"framework": "mine", "recipes": "recipes", "gpu": ["8.6"], "driver": "550"}

# The recorded call of the command line that each of these stands for.
CALLS = {
    "detect-host-file": lambda: api.detect(from_="host.json"),
    "plan-project": lambda: api.plan(**MINE, from_="requirements.txt"),
    "plan-no": lambda: api.plan(framework="paddle", gpu=["GTX 1080"], driver="384.90"),
    "plan-locked-yes": lambda: api.plan(locked=True, recipes="recipes", gpu=["8.6"], driver="570"),
    "init-yes": lambda: api.init(**MINE),
    "lock-unchanged": lambda: api.lock(**MINE),
    "lock-check-no": lambda: api.lock(**MINE, with_=["idna"], check=True),
    "render-yes": lambda: api.render("docker", locked=True),
    "build-folder-reused": lambda: api.build(locked=True, prefix="env"),
    "smoke-no": lambda: api.smoke(from_="logs/fail.log"),
    "smoke-collect": lambda: api.collect("logs"),
    "inspect-no": lambda: api.inspect("library.so", gpu=["6.1"], driver="550"),
    "diagnose-no-driver": lambda: api.diagnose("no-driver.txt"),
    "export-requirements": lambda: api.export("requirements"),
    "recipes-yes": lambda: api.recipes("mine", recipes=["recipes"]),
    "verify-no": lambda: api.verify("./env"),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, no_engine):
    prepare(tmp_path, RELEASE, "plain")
    install(tmp_path, RELEASE, "plain")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))


@pytest.mark.parametrize("name", API["functions"])
def test_a_function_takes_what_it_took(name):
    then, now = API["functions"][name], parameters(getattr(api, name))
    assert now["positional"][: len(then["positional"])] == then["positional"]
    assert now["more_keywords"] or set(now["keywords"]) >= set(then["keywords"])
    assert set(now["required"]) <= set(then["required"])
    assert now["more_arguments"] >= then["more_arguments"]


@pytest.mark.parametrize("name", API["classes"])
def test_a_class_keeps_its_attributes(name):
    assert set(attributes(getattr(api, name))) >= set(API["classes"][name])


@pytest.mark.parametrize("function", ["plan", "init", "lock", "render", "build"])
def test_every_option_of_plan_is_a_keyword(function):
    flags = recorded(RELEASE, "commands")["plan"]["flags"].keys() - {
        "--help",
        "--json",
        "--verbose",
        "--locked",
    }
    names = {flag[2:].replace("-", "_") for flag in flags} - {"from", "with"} | {"from_", "with_"}
    options = dict.fromkeys(names) | {"nvcc": False} | MINE | {"framework": "jittor", "driver": "384.90"}
    result = getattr(api, function)(*(["docker"] if function == "render" else []), **options)
    assert not result.ok
    assert "driver-too-old" in {finding.cause for finding in result.findings}


@pytest.mark.parametrize("name", CALLS)
def test_a_result_has_the_keys_of_its_command_and_nothing_is_printed(name, capfd):
    then, result = recorded(RELEASE, "calls")[name], CALLS[name]()
    answer = json.loads(json.dumps(result.as_dict())) | {"schema": 1}
    assert set(key_paths(answer)) >= set(then["keys"])
    assert answer.items() >= then["values"].items()
    assert {finding.cause for finding in getattr(result, "findings", ())} >= set(then["causes"])
    for key in result.as_dict():
        assert hasattr(result, key), key
    assert capfd.readouterr() == ("", "")


def test_the_documented_examples_give_their_values():
    plan = api.plan(framework="pytorch==2.4.1", gpu=["RTX 4090"], driver="550")
    assert (plan.ok, plan.version, plan.cuda, plan.archs) == (True, "2.4.1", "12.1", ("8.9",))
    refusal = api.plan(framework="paddle", gpu=["GTX 1080"], driver="384.90")
    assert (refusal.ok, refusal.findings[0].cause, refusal.min_driver) == (False, "driver-too-old", "440.33")
    log = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    Path("train.log").write_text(log)
    assert api.diagnose("train.log").findings[0].cause == "arch-not-in-build"


def test_an_error_has_its_status_and_a_finding():
    errors = (api.IncompatibleError, api.InputError, api.UnavailableError)
    assert [error.exit_status for error in errors] == [1, 2, 3]
    assert all(issubclass(error, api.EnvbuilderError) for error in errors)
    with pytest.raises(api.InputError) as caught:
        api.plan(framework="pytorch", gpu=["A100"], driver="12.4")
    assert (caught.value.finding.cause, caught.value.finding.severity) == ("bad-input", "error")
    with pytest.raises(api.UnavailableError):
        api.build(locked=True, no_cache=True, tag="lab/env:1")


def test_run_returns_the_status_of_its_command():
    assert api.run(["sh", "-c", "exit $A"], env=["A=7"], cpu=True).status == 7
