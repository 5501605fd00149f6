"""Sdists that only point to a wheel on their makers' index, as NVIDIA publishes TensorRT and RAPIDS."""

import hashlib
import io
import tarfile

import pytest

from envbuilder.core.archives import add_bytes
from envbuilder.core.errors import EnvbuilderError, UnavailableError, UnsolvableError
from tests.fixtures.vendor import VendorIndex

ADDRESS = "https://pypi.nvidia.com"
BACKEND = '[build-system]\nrequires = ["{0}-stub"]\nbuild-backend = "{0}_stub.buildapi"\n'
INFO = "Metadata-Version: {}\nName: engine\nVersion: 1.0\n"


def wheel_stub(address):
    return {
        "engine-1.0/pyproject.toml": BACKEND.format("wheel")
        + f'[tool.wheel_stub]\nindex_url = "{address}"\n',
        "engine-1.0/PKG-INFO": INFO.format("2.4") + "Requires-Dist: runtime\n",
    }


# The three generations, as in tensorrt-cu12-libs 11.4.0.106 and 10.3.0, and in cudf-cu12 24.2.0.
STUBS = {
    "wheel-stub": wheel_stub(f"{ADDRESS}/"),
    "nvidia-stub": {"pyproject.toml": BACKEND.format("nvidia"), "PKG-INFO": INFO.format("2.1")},
    "notice": {
        "engine-1.0/pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "setup"\n'
        'backend-path = ["."]',
        "engine-1.0/setup.py": 'raise RuntimeError(open("ERROR.txt").read())',
        "engine-1.0/ERROR.txt": f"$ pip install --no-cache-dir --extra-index-url {ADDRESS} engine\n",
        "engine-1.0/PKG-INFO": INFO.format("2.1"),
    },
}


def publish_stub(world, files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            add_bytes(archive, name, text.encode())
    world.index.publish_file("engine", "engine-1.0.tar.gz", data.getvalue(), uploaded="2020-01-01")


@pytest.fixture
def makers(world, monkeypatch):
    world.publish("runtime", "1.0")
    world.publish("app", "1.0", requires=["engine"])
    world.require("frame", "app")
    with VendorIndex(ADDRESS) as index:
        monkeypatch.setenv("ENVBUILDER_MIRRORS", index.mirrors)
        yield index


@pytest.mark.parametrize(
    "kind", ["wheel-stub", *(pytest.param(k, marks=pytest.mark.integration) for k in [*STUBS][1:])]
)
def test_a_stub_is_locked_as_the_wheel_that_it_stands_for(world, makers, kind):
    publish_stub(world, STUBS[kind])
    makers.publish("engine", "2.0")
    makers.publish("engine", "1.0", tag="py3-none-win_amd64")
    path = makers.publish("engine", "1.0", ["runtime"], tag="py3-none-manylinux_2_28_x86_64")
    assert world.lock() == {"frame": "3.0", "app": "1.0", "engine": "1.0", "runtime": "1.0"}
    (engine,) = (package for package in world.locked.python_packages if package.origin)
    assert (engine.file, engine.origin.index) == (path[1:], ADDRESS)
    assert engine.sha256 == hashlib.sha256(makers.host.files[path]).hexdigest()
    assert not makers.host.downloads and not world.locked.project.build_requirements


@pytest.mark.integration
def test_the_python_is_one_for_which_the_makers_have_a_wheel(world, makers):
    publish_stub(world, STUBS["wheel-stub"])
    makers.publish("engine", "1.0", ["runtime"], tag="cp39-none-manylinux_2_28_x86_64")
    world.lock()
    assert str(world.locked.stack.python) == "3.9"
    with pytest.raises(UnsolvableError, match=f"{ADDRESS}, which has none for Python 3.11"):
        world.lock(python="3.11")


@pytest.mark.integration
def test_an_index_out_of_reach_is_named(world, makers):
    publish_stub(world, STUBS["wheel-stub"])
    makers.pages.fail("/", then=403)
    with pytest.raises(UnavailableError, match=f"placeholder for a wheel on {ADDRESS}") as caught:
        world.lock()
    assert f"{ADDRESS}=MIRROR" in caught.value.finding.fix


@pytest.mark.integration
def test_a_stub_cannot_point_to_a_folder(world, makers, tmp_path):
    publish_stub(world, wheel_stub(tmp_path.as_uri()))
    with pytest.raises(EnvbuilderError, match=r"The index that engine-1\.0\.tar\.gz names is malformed"):
        world.lock()
