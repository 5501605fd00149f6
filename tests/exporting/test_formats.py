"""What needs neither an engine nor the other tool."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from msgspec.structs import replace

from envbuilder import api
from envbuilder.cli.export import command
from envbuilder.core.errors import InputError
from envbuilder.core.files import write_atomically
from envbuilder.model import layout
from envbuilder.model.lock import DebianPackage, LocalLayer, LocalPackage, PythonLayer, PythonPackage
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from tests.exporting.tools import AWKWARD, AWKWARD_FOLDER, run

LOCK = Path(__file__).parent.parent / "fixtures/jittor.lock"
PUSHED = "registry.example/lab/env:1"


@pytest.fixture(autouse=True)
def project(no_engine, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)
    shutil.copy(LOCK, LOCK_FILE)


def install(prefix):
    write_atomically(prefix / layout.LOCK, LOCK.read_text())
    write_atomically(prefix / layout.ENTER, '#!/bin/sh\nexec "$@"\n', executable=True)
    return prefix


def service():
    return yaml.safe_load(Path("compose.yaml").read_text())["services"]["env"]


def test_compose_asks_for_gpus_as_the_caller(envbuilder, monkeypatch):
    result = envbuilder("export", "compose", "--pushed-as", PUSHED, "--json", "--", "python", "--gpus", "$X")
    assert json.loads(result.stdout)["files"] == ["compose.yaml"]
    assert service()["command"] == ["python", "--gpus", "$$X"]
    assert service()["deploy"]["resources"]["reservations"]["devices"][0]["count"] == "all"
    monkeypatch.setattr(os, "getuid", lambda: 12)
    monkeypatch.setattr(os, "getgid", lambda: 34)
    command("compose", pushed_as=PUSHED, cpu=True)
    assert "deploy" not in service() and service()["user"] == "12:34"


def test_yaml_quotes_what_another_parser_would_take_for_a_number_or_a_flag():
    command("compose", AWKWARD, pushed_as=PUSHED)
    assert [word.replace("$$", "$") for word in service()["command"]] == AWKWARD
    assert all(f'- "{word}"\n' in Path("compose.yaml").read_text() for word in ("y", "1e3", "0o17", "10:30"))


def test_a_dev_container_refuses_what_its_tools_would_expand():
    lock = read_lock(LOCK)
    LOCK_FILE.write_text(
        format_lock(replace(lock, stack=replace(lock.stack, cpu_env={"A": "${localEnv:B}"})))
    )
    with pytest.raises(InputError, match="keep as text"):
        command("devcontainer", pushed_as=PUSHED, cpu=True)
    command("devcontainer", pushed_as=PUSHED)
    assert json.loads(Path(".devcontainer/devcontainer.json").read_text())["hostRequirements"]["gpu"]


def test_a_folder_install_runs_without_the_hosts_python_packages(tmp_path, monkeypatch):
    command("slurm", prefix=install(tmp_path / "env"))
    monkeypatch.setenv("PYTHONPATH", "/site/packages")
    assert run("envbuilder-hpc/run", "sh", "-c", "echo ${PYTHONPATH-unset} $PYTHONNOUSERSITE") == "unset 1\n"


def test_thorough_reaches_the_exported_probe(tmp_path):
    command("slurm", prefix=install(tmp_path / "env"), thorough=True)
    assert json.loads(Path("envbuilder-hpc/probe.json").read_text())["thorough"]


def test_paths_stay_text_in_scripts(tmp_path):
    command("slurm", prefix=install(tmp_path / AWKWARD_FOLDER), out=Path(f"-{AWKWARD_FOLDER}"))
    for script in ("run", "job.sbatch"):
        assert run(f"./-{AWKWARD_FOLDER}/{script}", "printf", "%s|", *AWKWARD) == "|".join([*AWKWARD, ""])
    assert not list(tmp_path.rglob("pwned"))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("slurm", ["gpu1"]),
        ("slurm", ["-x"]),
        ("kubernetes", ["../up"]),
        ("kubernetes", ['a"]}; $(touch pwned)']),
        ("kubernetes", ["-t", "soon"]),
    ],
)
def test_a_smoke_script_refuses_bad_arguments_before_it_asks_the_cluster(tmp_path, name, arguments):
    options = {"prefix": install(tmp_path / "env")} if name == "slurm" else {"pushed_as": PUSHED}
    command(name, out=Path("out"), **options)
    run("out/smoke", *arguments, status=2)
    assert not Path("envbuilder-results").exists()


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("k8s", {}, "formats are"),
        ("kubernets", {}, "mean kubernetes"),
        ("sbom", {"gpus": 2}, "does not apply"),
        ("devcontainer", {"gpus": 2}, "does not apply"),
        ("apptainer", {"words": ["python"]}, "does not apply"),
        ("compose", {"gpus": 2, "cpu": True}, "exclude each other"),
        ("compose", {"pushed_as": "lab/env:1\nprivileged: true"}, "not the name"),
        ("devcontainer", {"pushed_as": "${localEnv:HOME}"}, "not the name"),
        ("kubernetes", {"pushed_as": PUSHED, "runtime_class": "a b"}, "not a name"),
        ("kubernetes", {"pushed_as": PUSHED, "words": ["caf\udce9"]}, "UTF-8"),
        ("kubernetes", {"pushed_as": PUSHED, "rdma_resource": "hca"}, "not a name"),
        ("slurm", {"claim": ["code"]}, "does not apply"),
        ("slurm", {"nodes": 0}, "at least 1"),
        ("slurm", {"without": ["volumes"]}, "mean volume"),
        *(
            ("kubernetes", {"pushed_as": PUSHED, "claim": [claim]}, "Cannot read --claim")
            for claim in ("", "Code", "a:data", "a:/", "a/../b", "a//b", "a:/data:rw", "a b")
        ),
        ("kubernetes", {"pushed_as": PUSHED, "claim": ["a", "b"]}, "Two claims"),
        ("sbom", {"out": LOCK_FILE}, "not a folder"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(name, options, words):
    with pytest.raises(InputError) as refusal:
        command(name, **options)
    assert words in f"{refusal.value} {refusal.value.finding.fix}"
    assert list(Path().iterdir()) == [LOCK_FILE]


def test_a_folder_install_is_no_image(tmp_path):
    with pytest.raises(InputError, match="needs an image"):
        command("apptainer", image=str(install(tmp_path / "env")))


@pytest.mark.parametrize(
    "make_mine",
    [
        lambda path: path.write_text(f"{path.read_text()}# edited\n"),
        lambda path: path.unlink() or path.symlink_to("nowhere"),
        lambda path: path.unlink() or path.mkdir(),
    ],
)
def test_one_file_of_the_users_stops_the_whole_export(make_mine):
    command("kubernetes", pushed_as=PUSHED, out=Path("out"))
    make_mine(Path("out/smoke"))
    with pytest.raises(InputError, match=r"Will not overwrite .*out/smoke"):
        command("kubernetes", pushed_as=f"{PUSHED}.1", out=Path("out"))
    assert f"{PUSHED}.1" not in Path("out/job.yaml").read_text()


def test_the_sbom_passes_the_official_schema_and_lists_every_package():
    lock = read_lock(LOCK)
    wheel = PythonPackage(name="My_Ext", version="1.0+cu118", file="my_ext-1.0+cu118.whl", sha256="1" * 64)
    tool = PythonPackage(name="cython", version="3.0", file="cython-3.0.tar.gz", sha256="2" * 64)
    lock = replace(
        lock,
        debian=(
            DebianPackage(path="pool/main/libc/libcudacxx/libcu++-dev_1.8.1-2_all.deb", sha256="3" * 64),
        ),
        project=PythonLayer(
            index="https://vendor.example/whl", packages=(wheel,), build_requirements=(wheel, tool)
        ),
        local=LocalLayer(
            packages=(LocalPackage(path='my "ext" $(x)', sha256="4" * 64),), build_requirements=(tool,)
        ),
    )
    LOCK_FILE.write_text(format_lock(lock))
    command("sbom")
    text = Path("envbuilder.cdx.json").read_text()
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace("SHA-256", "SHA256")) is not None
    assert "://" not in text and "vendor.example" not in text

    components = {component["name"]: component for component in json.loads(text)["components"]}
    for package in (*lock.conda, *lock.python.packages):
        assert components[package.name]["hashes"] == [{"alg": "SHA-256", "content": package.sha256}]
    assert [components[name]["purl"] for name in ("pip", "libcu++-dev", "my-ext")] == [
        "pkg:conda/pip@26.2.1?build=pyh8b19718_0&channel=conda-forge&subdir=noarch&type=conda",
        "pkg:deb/debian/libcu%2B%2B-dev@1.8.1-2?arch=all",
        "pkg:pypi/my-ext@1.0%2Bcu118?file_name=my_ext-1.0%2Bcu118.whl",
    ]
    assert components["cython"]["scope"] == "excluded" and "scope" not in components["my-ext"]
    assert 'my "ext" $(x)' in components

    command("sbom", out=Path("again"))
    assert Path("again/envbuilder.cdx.json").read_text() == text


@pytest.mark.parametrize("name", ["docker-compose.yml", "docker-compose.yaml", "compose.yml"])
def test_compose_hides_no_file_of_the_users(name):
    Path(name).write_text("services: {}\n")
    result = api.export("compose", pushed_as=PUSHED)
    assert result.files == ("compose.envbuilder.yaml",) and not Path("compose.yaml").exists()
    assert "-f ./compose.envbuilder.yaml" in result.next[0]


def test_each_format_asks_for_capabilities_infiniband_and_limits_in_its_own_way(tmp_path):
    capabilities = {"name": "NVIDIA_DRIVER_CAPABILITIES", "value": "compute,utility,video"}
    asked = {"pushed_as": PUSHED, "driver_capability": ["video"]}
    for name in ("compose", "devcontainer"):
        api.export(name, **asked, infiniband=True, ulimit=["nofile=10:20"])
    assert service()["environment"][capabilities["name"]] == capabilities["value"]
    assert service()["devices"] == ["/dev/infiniband:/dev/infiniband"]
    assert service()["ulimits"] == {"memlock": {"soft": -1, "hard": -1}, "nofile": {"soft": 10, "hard": 20}}
    arguments = json.loads(Path(".devcontainer/devcontainer.json").read_text())["runArgs"]
    assert arguments[-3:] == ["--device=/dev/infiniband", "--ulimit=memlock=-1:-1", "--ulimit=nofile=10:20"]

    api.export("kubernetes", **asked, rdma_resource="rdma/hca_a")
    _, job = yaml.safe_load_all(Path("envbuilder-kubernetes/job.yaml").read_text())
    (container,) = job["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"] == {"nvidia.com/gpu": 1, "rdma/hca_a": 1}
    assert capabilities in container["env"]

    api.export("slurm", prefix=install(tmp_path / "env"), ulimit=["nofile=100:200", "cpu=1000:unlimited"])
    limits = "ulimit -Sn; ulimit -Hn; ulimit -St; ulimit -Ht"
    assert run("envbuilder-hpc/run", "sh", "-c", limits).split() == ["100", "200", "1000", "unlimited"]
