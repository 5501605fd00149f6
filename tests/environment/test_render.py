import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder.environment.render.dockerfile import (
    render_framework_image,
    render_image,
    render_project_image,
)
from envbuilder.model.lock import DebianPackage, LocalLayer, LocalPackage, Origin, PythonPackage
from envbuilder.model.lockfile import format_lock, read_lock
from envbuilder.sources.sources import Source, Sources
from tests.fixtures.folders import sha256
from tests.fixtures.mirror import Mirror

HERE = Path(__file__).parent
LOCK = HERE.parent / "fixtures/jittor.lock"


@pytest.fixture
def locked(tmp_path, no_engine):
    shutil.copy(LOCK, tmp_path / "envbuilder.lock")


def test_the_exact_dockerfile():
    sources = Sources(conda=Source("https://mirror.invalid/conda-forge"))
    assert render_image(read_lock(LOCK), sources)["Dockerfile"] == (HERE / "Dockerfile.expected").read_text()


def test_what_build_renders():
    """`build` takes the steps of `render` in two parts, with mounted packages and no mirror's address."""
    lock = read_lock(LOCK)
    lock = replace(
        lock,
        framework_package="astunparse",  # a wheel, so that the `gpu` step has something to install
        conda=(*lock.conda[:-1], replace(lock.conda[-1], added=True)),
        debian=(DebianPackage(path="pool/nvcc.deb", sha256="0" * 64),),
        local=LocalLayer(packages=(LocalPackage(path="mine", sha256="0" * 64),)),
    )
    first, second = (
        render_framework_image(lock, "--mount={step} "),
        render_project_image(lock, "first:1", "--mount={step} "),
    )
    whole = render_image(lock, Sources(conda=Source("https://mirror.invalid/conda-forge")))

    def instructions(context, *keywords):
        return [line for line in context["Dockerfile"].splitlines() if line.startswith(keywords)]

    def run(step):
        return f"RUN --mount={step} sh /opt/envbuilder/{step}/install.sh"

    assert instructions(first, "FROM", "ARG", "RUN", "LABEL") == [
        f"FROM debian:bookworm-slim@{lock.base.digest}",
        'LABEL envbuilder.kind="stack"',
        *map(run, ("conda", "nvcc", "gpu")),
    ]
    assert instructions(second, "FROM", "ARG", "RUN --mount") == [
        "FROM first:1 AS packages",
        *map(run, ("framework", "native", "project")),
        *("FROM packages AS local-build", f"{run('local')} build_local", "FROM packages", run("local")),
    ]
    same = ("COPY", "ENV", "ENTRYPOINT", "CMD")
    assert instructions(first, *same) + instructions(second, *same) == instructions(whole, *same)
    assert first.keys() & second.keys() == {"Dockerfile"}
    assert first | second | {"Dockerfile": ""} == whole | {"Dockerfile": "", "common/from-store": ""}
    assert whole["framework/step-actions.sh"] == "link_cuda\ninstall_build 000\n"
    assert whole["project/step-actions.sh"] == "install_wheels\ndrop_orphans\nlink_cuda\n"


@pytest.mark.integration
def test_rendering_again_replaces_only_its_own_files(envbuilder, locked, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    for _ in range(2):
        assert envbuilder("render", "--locked", "--out", out).returncode == 0
    (out / "Dockerfile").write_text("edited")
    result = envbuilder("render", "--locked", "--out", out)
    assert result.returncode == 2 and f"Will not overwrite {out}/Dockerfile" in result.stderr
    assert ((out / "Dockerfile").read_text(), (out / "notes.txt").read_text()) == ("edited", "mine")


@pytest.mark.parametrize(
    "arguments", [("--framework", "cuda"), ("--gpu", "H100", "--driver", "550"), ("--upgrade",)]
)
def test_locked_refuses_other_choices(envbuilder, locked, arguments):
    result = envbuilder("render", "--locked", "--out", "out", *arguments)
    assert result.returncode == 2 and "--locked" in result.stderr


def test_build_needs_an_engine(envbuilder, locked):
    result = envbuilder("build", "--locked")
    assert result.returncode == 3 and "engine" in result.stderr


@pytest.mark.integration
def test_plain_docker_builds_the_folder(envbuilder, small_project, tmp_path):
    assert envbuilder("render", "--locked", "--out", tmp_path / "out", cwd=small_project[0]).returncode == 0
    image = subprocess.check_output(["docker", "build", "--quiet", tmp_path / "out"], text=True).strip()
    subprocess.run(["docker", "run", "--rm", image, "python", "-c", "import six, docopt"], check=True)


@pytest.mark.integration
def test_no_layer_keeps_an_archive_of_the_folder(envbuilder, small_project, tmp_path):
    shutil.copy(small_project[0] / "envbuilder.lock", tmp_path)
    with Mirror() as mirror:
        path = mirror.publish("inhouse", "1.0")
        lock, file = read_lock(tmp_path / "envbuilder.lock"), Path(path).name
        origin = Origin(url=mirror.url.rstrip("/") + path)
        private = PythonPackage(
            name="inhouse", version="1.0", file=file, sha256=sha256(mirror.files[path]), origin=origin
        )
        lock = replace(lock, project=replace(lock.project, packages=(*lock.project.packages, private)))
        (tmp_path / "envbuilder.lock").write_text(format_lock(lock))
        assert envbuilder("render", "--locked", "--out", "out").returncode == 0
    assert list(tmp_path.glob(f"out/*/files/{file}"))
    image = subprocess.check_output(["docker", "build", "--quiet", tmp_path / "out"], text=True).strip()
    try:
        script = "import six, inhouse, os; open(os.path.expanduser('~/written'), 'w')"
        subprocess.run(["docker", "run", "--rm", "--user=1234", image, "python", "-c", script], check=True)
        assert envbuilder("verify", image).returncode == 0
        subprocess.run(["docker", "save", "--output", tmp_path / "image.tar", image], check=True)
    finally:
        subprocess.run(["docker", "rmi", image], capture_output=True)
    assert mirror.files[path] not in (tmp_path / "image.tar").read_bytes()
