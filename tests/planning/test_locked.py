"""`plan --locked`."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.compat.gpu_names import find_gpu
from envbuilder.compat.hardware import Driver, Sm, Target
from envbuilder.compat.versions import Version
from envbuilder.model.lock import CondaPackage, LocalLayer, LocalPackage, PythonLayer, PythonPackage, Reasons
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from envbuilder.model.request import Request


@pytest.fixture(autouse=True)
def jittor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "fixtures/jittor.lock", LOCK_FILE)


def change(**fields):
    lock = read_lock(LOCK_FILE)
    stack = replace(lock.stack, archs=(Sm("8.0"),), framework=fields.pop("framework", lock.stack.framework))
    LOCK_FILE.write_text(format_lock(replace(lock, stack=stack, **fields)))


def errors(gpu, driver="580"):
    result = api.plan(locked=True, gpu=[gpu], driver=driver)
    causes = {finding.cause for finding in result.findings if finding.severity == "error"}
    assert result.ok != bool(causes)
    return causes


def test_the_rules_of_planning_hold():
    assert errors("RTX 4090", "550") == set()
    assert errors("V100", "470") == {"driver-too-old"}
    assert "toolkit-lacks-arch" in errors("RTX 5090")
    assert errors("GH200") == {"cpu-unsupported"}


def test_another_gpu_passes_unless_something_is_compiled_or_unknown():
    change()
    assert errors("H100") == set()
    change(local=LocalLayer(packages=(LocalPackage(path="ext", sha256="0" * 64),)))
    assert (errors("RTX 3090"), errors("H100")) == (set(), {"arch-not-in-build"})
    change(local=LocalLayer(), framework="unheard-of")
    assert (errors("A100"), errors("H100")) == (set(), {"arch-not-in-build"})


def add(*pins):
    def package(name, version):
        file = f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
        return PythonPackage(name=name, version=version, file=file, sha256="0" * 64)

    change(project=PythonLayer(packages=tuple(package(*pin.split("==")) for pin in pins)))


def unchecked(gpu):
    findings = api.plan(locked=True, gpu=[gpu], driver="580").findings
    lines = (line for one in findings if one.cause == "gpu-package-unchecked" for line in one.evidence)
    return {line.split()[1].partition("==")[0] for line in lines}


@pytest.mark.parametrize("pin", ["tensorrt-cu13==10.13.3", "cupy-cuda13x==13.6.0", "maze==1.0+cu130"])
def test_a_package_for_another_cuda_is_a_no(pin):
    add(pin, "six==1.17.0")
    assert errors("A100", "535") == {"gpu-package-mismatch", "driver-too-old"}
    assert errors("A100", "580") == {"gpu-package-mismatch"}


def test_a_package_is_judged_for_the_gpu_that_is_asked_about():
    add("flash-attn==2.7.4")
    assert (errors("A100"), errors("T4")) == (set(), {"gpu-package-mismatch"})
    assert (unchecked("A100"), unchecked("H100")) == (set(), {"flash-attn"})


def test_a_second_framework_must_run_there_too():
    add("torch==2.8.0")
    assert errors("A100") == set() and "arch-not-in-build" in errors("GTX 1080")


def test_unchecked_packages_are_named_and_the_answer_is_no_plain_yes(envbuilder):
    add("tensorrt-cu12==10.13.3", "six==1.17.0")
    file = "faiss-1.9.0-py311cuda120h0_0.conda"
    faiss = CondaPackage(name="faiss", version="1.9.0", file=file, sha256="0" * 64, added=True)
    change(conda=(*read_lock(LOCK_FILE).conda, faiss))
    assert unchecked("A100") == {"tensorrt-cu12", "faiss"}
    result = envbuilder("plan", "--locked", "--gpu", "A100", "--driver", "550")
    assert (
        result.returncode == 0
        and "tensorrt-cu12" in result.stdout
        and "runs on the target" not in result.stdout
    )


def test_the_warnings_of_planning_are_given():
    findings = api.plan(locked=True, gpu=["RTX 4090"], driver="990.10").findings
    assert "driver-unknown" in {finding.cause for finding in findings}


def test_a_waived_rule_is_no_yes_without_the_recipe():
    change(framework="unheard-of", request=Request(allow=("arch-not-in-build",)))
    assert errors("A100") == {"incompatible"}


def test_the_statuses(envbuilder):
    for words, status in [
        ("--gpu V100 --driver 550", 0),
        ("--gpu V100 --driver 470", 1),
        ("--devices none", 2),
    ]:
        assert envbuilder("plan", "--locked", *words.split()).returncode == status


def lock_for(folder, **hosts):
    targets = tuple(
        Target(Driver(Version("550")), (find_gpu(gpu),), name=name) for name, gpu in hosts.items()
    )
    Path(folder).mkdir(exist_ok=True)
    Path(folder, LOCK_FILE).write_text(format_lock(replace(read_lock(LOCK_FILE), targets=targets)))


def failing(verdict):
    return {host.name: host.causes for host in verdict.hosts if not host.ok}


def test_a_driver_alone_is_tried_on_the_locks_own_targets():
    lock_for(".", old="V100", new="A100")
    assert api.plan(locked=True, driver="580").ok
    (verdict,) = api.plan(locked=True, driver="590").locks
    assert failing(verdict) == {"old": ("driver-dropped-gpu",)} and len(verdict.hosts) == 2


def test_a_lock_with_no_targets_is_tried_on_its_architectures():
    change(targets=())
    (verdict,) = api.plan(locked=True, driver="590").locks
    assert [(host.gpus, host.ok) for host in verdict.hosts] == [(("SM 8.0",), True)]


def test_every_failing_host_of_one_kind_is_named():
    for name, gpu in (("a", "Tesla V100"), ("b", "NVIDIA A100"), ("c", "Tesla V100")):
        Path(name).write_text(json.dumps({"schema": 1, "driver": "550.54", "gpus": [{"name": gpu}]}))
    assert failing(api.plan(locked=True, host=["a", "b", "c"], driver="590").locks[0]).keys() == {"a", "c"}


def test_several_locks_get_a_verdict_each(envbuilder):
    lock_for("good", node1="A100")
    lock_for("bad", node2="A100", node3="V100")
    result = envbuilder("plan", "--locked", "--driver", "590", "good", "bad/envbuilder.lock")
    assert result.returncode == 1 and "does not run on 1 of the 2 targets:\n  node3 " in result.stdout
    assert result.stdout.endswith("1 of 2\n  bad/envbuilder.lock\n") and "node2" not in result.stdout
    assert api.plan(locked=True, locks="good", driver="590").as_dict()["locks"][0]["ok"]


@pytest.mark.parametrize("options", [{"locks": "."}, {"locks": [".", "absent"], "locked": True}])
def test_a_path_that_is_not_judged_is_an_error(options):
    with pytest.raises(api.InputError):
        api.plan(driver="590", **options)


def test_a_variant_for_another_cuda_beside_the_one_for_this_cuda_is_no_fault():
    add("ops-cu12==1.0", "ops-cu13==1.0")
    assert errors("A100", "550") == {"driver-too-old", "gpu-package-mismatch"}
    change(reasons=Reasons(needs={"ops": ("ops-cu12==1.0", "ops-cu13==1.0")}))
    assert errors("A100", "550") == set()
