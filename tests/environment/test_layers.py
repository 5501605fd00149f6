"""Images share their framework layers, and take their packages from the store."""

import json
import re
import shutil
import subprocess
import tarfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import docker
import pytest
from msgspec.structs import replace

from envbuilder.environment.install import unpack
from envbuilder.environment.install.image import framework_image_tag
from envbuilder.environment.render.dockerfile import render_image
from envbuilder.model.lock import CondaPackage, PythonLayer, PythonPackage
from envbuilder.model.lockfile import read_lock
from envbuilder.sources import store
from envbuilder.sources.sources import Source, Sources
from tests.engines import dockerd, podman, require_dockerd
from tests.fixtures.downloads import with_buildx
from tests.fixtures.images import SMALL

LOCK = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")
NO_MIRRORS = dict.fromkeys(("CONDA_CHANNEL_ALIAS", "UV_DEFAULT_INDEX"), "http://127.0.0.1:1")
# conda-meta says where each package came from, and BuildKit leaves the points at which it mounted `stored`.
LISTING = """cd /opt; find env envbuilder ! -path '*/conda-meta/*' ! -name stored -printf '%p %y %m %U %l\\n'
find env -type f ! -path '*/conda-meta/*' -exec sha256sum {} +"""


def wheels(**versions):
    return PythonLayer(
        packages=tuple(
            PythonPackage(
                name=name, version=version, file=f"{name}-{version}-py3-none-any.whl", sha256="0" * 64
            )
            for name, version in ((name.replace("_", "-"), version) for name, version in versions.items())
        )
    )


def test_the_framework_image_is_what_projects_have_in_common():
    lock = replace(LOCK, framework_package="mine", python=wheels(mine="1", nvidia_cublas="1", numpy="1"))
    library = CondaPackage(name="libgl", version="1", file="libgl-1-0.conda", sha256="0" * 64)
    other_project = replace(
        lock,
        python=wheels(mine="1", nvidia_cublas="1", numpy="2", filelock="1"),
        project=replace(wheels(scipy="1"), index="https://vendor.invalid"),
        conda=(*lock.conda, replace(library, added=True)),
        stack=replace(lock.stack, archs=lock.stack.archs[:1], env={"OTHER": "1"}),
    )
    assert framework_image_tag(other_project) == framework_image_tag(lock)
    others = [
        replace(lock, python=wheels(mine="2", nvidia_cublas="1", numpy="1")),
        replace(lock, python=wheels(mine="1", nvidia_cublas="2", numpy="1")),
        replace(lock, conda=(*lock.conda, library)),
        replace(lock, base=replace(lock.base, digest=f"sha256:{'1' * 64}")),
        *(replace(lock, base=replace(lock.base, local=True, digest=f"sha256:{n * 64}")) for n in "12"),
        replace(lock, stack=replace(lock.stack, prune=("share/doc",))),
    ]
    assert len({framework_image_tag(one) for one in (lock, *others)}) == 1 + len(others)

    context = render_image(other_project, Sources(conda=Source("https://mirror.invalid")))
    lists = {
        n.split("/")[0]: text for n, text in context.items() if n.endswith(("/wheels.txt", "/packages.txt"))
    }
    for name, step in {"libgl": "native", "mine": "gpu", "numpy": "framework", "scipy": "project"}.items():
        assert [found for found, text in lists.items() if f"{name}-1" in text or f"{name}-2" in text] == [
            step
        ]


def test_a_wheel_that_is_packed_anew_holds_the_same(shop, tmp_path):
    files = {
        "alpha-1.0.data/purelib/extra.py": "x",
        "alpha-1.0.data/scripts/tool": "#!python",
        "alpha/é.py": "",
    }
    package = shop.wheel("alpha", files=files)
    wheel, contents = tmp_path / package["file"], []
    wheel.write_bytes(shop.mirror.files[f"/files/{wheel.name}"])
    for key in ("published", "repacked"):
        tree = store.obtain_tree("unpacked", key, partial(unpack.unpack_wheel, wheel))
        found = {name: (mode, (tree.root / name).read_bytes()) for name, (_, mode) in tree.files.items()}
        contents.append(found | {"modules.csv": sorted(found["modules.csv"][1].splitlines())})
        unpack.repack_wheel(tree, wheel)
    assert contents[0] == contents[1] and "modules/extra.py" in contents[0]


@pytest.mark.integration
def test_two_projects_share_their_first_layers(envbuilder, small_project, tmp_path):
    shutil.copy(small_project[0] / "envbuilder.lock", tmp_path)  # for its pins, should the mirror move on
    result = envbuilder("build", *SMALL, "--with-conda", "jq", "--with", "idna", "--json")
    assert result.returncode == 0, result.stderr
    client, image = docker.from_env(timeout=600), json.loads(result.stdout)["image"]
    try:
        first, second = (
            client.images.get(i).attrs["RootFS"]["Layers"] for i in (small_project[1]["image"], image)
        )
        assert second[: len(first) - 2] == first[:-2]  # all but the lock's own files
        assert len(second) == len(first) + 4
        assert (
            envbuilder("run", "--cpu", "sh", "-c", "jq -n 1 && python -c 'import idna, docopt'").stdout
            == "1\n"
        )
        assert envbuilder("verify").returncode == 0
    finally:
        client.images.remove(image)


@pytest.fixture(
    params=[
        *(pytest.param(name, marks=pytest.mark.integration) for name in ("classic builder", "BuildKit")),
        pytest.param("Podman", marks=pytest.mark.slow),
    ]
)
def engine(request, small_project, tmp_path):
    """An engine with the base alone, and no network at all."""
    with ExitStack() as stack:
        engine = stack.enter_context(podman() if request.param == "Podman" else dockerd())
        engine.variables |= with_buildx(tmp_path) if request.param == "BuildKit" else {}
        engine.copy_image(read_lock(small_project[0] / "envbuilder.lock").base.image)
        engine.builder = request.param
        yield engine


def test_an_image_of_what_a_folder_has_downloads_nothing(
    envbuilder, engine, small_project, small_image, tmp_path
):
    def listing(client, image):
        container = client.containers.run(image, ["sh", "-c", LISTING], detach=True, network_mode="none")
        assert container.wait()["StatusCode"] == 0  # first, as Podman cuts short a log that is followed
        lines = set(container.logs().splitlines())
        container.remove()
        return lines

    shutil.copy(small_project[0] / "envbuilder.lock", tmp_path)
    env = {"ENVBUILDER_CACHE_DIR": str(tmp_path / "cache")}
    assert envbuilder("build", "--locked", "--prefix", "env", env=env).returncode == 0
    result = envbuilder("build", "--locked", "--json", env=env | NO_MIRRORS | engine.variables)
    assert result.returncode == 0 and "The store has every package" in result.stderr, result.stderr
    assert re.search(f"Building with .*{engine.builder}.*, because", result.stderr)
    assert re.findall(r"Installing: (\w+)", result.stderr) == ["conda", "framework"]
    image = json.loads(result.stdout)["image"]
    assert envbuilder("verify", image, env=env | engine.variables).returncode == 0
    files = listing(engine.client, image)
    assert files == listing(docker.from_env(), small_image)
    assert [line for line in files if line.startswith(b"envbuilder/") and b"/stored/" in line] == []


@pytest.mark.integration
def test_a_folder_of_what_an_image_has_downloads_nothing(envbuilder, small_project, tmp_path):
    shutil.copy(small_project[0] / "envbuilder.lock", tmp_path)
    with dockerd() as engine:
        engine.copy_image(read_lock(tmp_path / "envbuilder.lock").base.image)
        env = {"ENVBUILDER_CACHE_DIR": str(tmp_path / "cache"), **engine.variables}
        result = envbuilder("build", "--locked", "--network", "none", env=env)
        assert result.returncode == 0, result.stderr
    result = envbuilder("build", "--locked", "--prefix", "env", env=env | NO_MIRRORS)
    assert result.returncode == 0, result.stderr
    subprocess.run([tmp_path / "env/bin/python", "-c", "import six, docopt"], check=True)


@pytest.mark.slow
def test_the_containerd_store_compresses_at_the_quickest_level(envbuilder, base_image, tmp_path):
    require_dockerd(25, "the containerd store")
    with dockerd(features={"containerd-snapshotter": True}) as engine:
        engine.copy_image(base_image)
        env = engine.variables | with_buildx(tmp_path)
        result = envbuilder("build", *SMALL, "--bootstrap-base", "--network", "none", "--json", env=env)
        assert result.returncode == 0, result.stderr
        with (tmp_path / "image.tar").open("wb") as output:
            output.writelines(engine.client.api.get_image(json.loads(result.stdout)["image"]))
    with tarfile.open(tmp_path / "image.tar") as archive:
        (manifest,) = json.load(archive.extractfile("manifest.json"))
        headers = [archive.extractfile(layer).read(9) for layer in manifest["Layers"][1:]]  # after the base
    assert {(header[:2], header[8]) for header in headers} == {(b"\x1f\x8b", 4)}  # XFL, in RFC 1952
