"""Lock, fetch, render and export a build from a vendor's index that behaves as the real ones do."""

import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.core.errors import UnavailableError, UnsolvableError
from envbuilder.environment.install.fetch import Fetcher
from envbuilder.environment.render.dockerfile import render_image
from envbuilder.model.lock import DebianPackage, PythonLayer
from envbuilder.sources import store
from envbuilder.sources.download import Downloader
from envbuilder.sources.index import locate
from envbuilder.sources.settings import user_sources
from envbuilder.workspace import Workspace
from tests.exporting.test_python_packages import INSTALLERS, LOCK
from tests.fixtures.mirror import wheel
from tests.fixtures.vendor import VendorIndex

ADDRESS = "https://vendor.invalid/cu1"


@pytest.fixture
def vendor(world, monkeypatch):
    """The default index has a later file of `blas` than the vendor's, and the only one of `plain`."""
    file, data = wheel("blas", "1.0")
    world.index.publish_file("blas", file.replace("any", "manylinux2014_x86_64"), data, uploaded="2020-01-01")
    for name in ("plain", "triton"):
        world.publish(name, "1.0")
    world.write_recipe(index=ADDRESS, pip=["frame=={version}+cu1", "plain"])
    world.require("frame")
    monkeypatch.setenv("PIP_INDEX_URL", world.index.url)
    with VendorIndex(ADDRESS) as index:
        monkeypatch.setenv("ENVBUILDER_MIRRORS", index.mirrors)
        index.publish("blas", "1.0", tag="py3-none-manylinux1_x86_64")
        index.publish("triton", "1.0")
        index.frame = index.publish("frame", "3.0+cu1", ["blas", "triton"], with_hash=False)
        yield index


def fetch_all(lock):
    """Returns whether each package's file is the vendor's. A wrong hash raises."""
    files = Fetcher(lock, Workspace()).files(lock.python_packages)
    return {p.name: b"vendor's" in f.read_bytes() for p, f in zip(lock.python_packages, files, strict=True)}


def test_the_vendor_is_asked_only_for_its_own_packages(world, vendor):
    world.lock()
    vendor.pages.requests.clear()
    assert fetch_all(world.locked) == {"frame": True, "triton": True, "blas": False, "plain": False}
    assert vendor.pages.requests == ["/triton/"]
    assert sorted(vendor.host.downloads) == [vendor.frame, "/triton-1.0-py3-none-any.whl"]
    assert vendor.pages.url not in render_image(world.locked, user_sources())["Dockerfile"]


@pytest.mark.integration
def test_a_wheel_without_a_hash_is_downloaded_once_and_kept(world, vendor):
    vendor.publish("frame", "3.0+cu1", ["blas", "triton"], with_hash=False, tag="py2.py3-none-any")
    world.lock()
    (frame,) = (package for package in world.locked.python.packages if package.name == "frame")
    assert store.stored_file(frame.sha256) and vendor.host.downloads == [f"/{frame.file}"]
    store.stored_file(frame.sha256).unlink()  # as on a colleague's machine
    world.publish("tqdm", "1.0")
    world.require("frame", "tqdm")
    assert "tqdm" in world.lock() and frame in world.locked.python.packages
    assert len(vendor.host.downloads) == 1


@pytest.mark.integration
def test_a_projects_own_index_without_hashes_is_downloaded_from_once(world, vendor):
    world.write_recipe()
    path = vendor.publish("ours", "1.0", with_hash=False)
    (world.project / "requirements.txt").unlink()
    (world.project / "pyproject.toml").write_text(
        '[project]\nname = "p"\nversion = "0"\ndependencies = ["frame", "ours"]\n'
        f'[[tool.uv.index]]\nname = "lab"\nurl = "{ADDRESS}"\nexplicit = true\n'
        '[tool.uv.sources]\nours = {index = "lab"}\n'
    )
    assert "ours" in world.lock() and vendor.host.downloads == [path]


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "installer"), [("pylock", "uv"), ("requirements", "uv"), ("requirements", "pip")]
)
def test_the_exports_install_the_locked_files(world, vendor, name, installer):
    world.lock()
    (file,) = api.export(name).files
    text = Path(file).read_text()
    assert vendor.pages.url not in text
    text = text.replace(ADDRESS, vendor.pages.url).replace("requires-python", "# ")
    Path(file).write_text(text)
    command = [*INSTALLERS[installer], "--no-deps", "--target", "site", "--requirement", file]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert {file.stem for file in Path("site").glob("*.py") if "vendor's" in file.read_text()} == {
        "frame",
        "triton",
    }


@pytest.mark.integration
def test_a_lock_of_format_1_finds_each_file_on_the_index_that_has_its_hash(world, vendor):
    vendor.publish("plain", "1.0")
    world.lock()
    packages = tuple(replace(package, origin=None) for package in world.locked.python.packages)
    lock = replace(world.locked, python=PythonLayer(index=ADDRESS, packages=packages))
    assert fetch_all(lock) == {"frame": True, "triton": True, "blas": False, "plain": False}
    assert vendor.pages.url in render_image(lock, user_sources())["Dockerfile"]


@pytest.mark.integration
def test_a_page_of_old_releases_does_not_hide_an_exact_pin_on_the_default_index(world, vendor):
    vendor.publish("sound", "0.2")
    world.publish("sound", "1.1")
    world.write_recipe(index=ADDRESS, companions=["sound"], pip=["frame=={version}+cu1", "sound==1.1"])
    assert world.lock()["sound"] == "1.1"
    # A series stands for the release that was built with this CUDA, which only the vendor can have.
    world.write_recipe(index=ADDRESS, companions=["sound"], pip=["frame=={version}+cu1", "sound==1.*"])
    with pytest.raises(UnsolvableError):
        world.lock(framework="mine==3.0")


@pytest.mark.integration
def test_a_bucket_among_the_users_indexes_lacks_packages_and_refuses_nobody(world, vendor, monkeypatch):
    world.write_recipe()
    world.require("frame", "plain")
    world.lock()
    monkeypatch.setenv("UV_INDEX", vendor.pages.url)
    assert not any(fetch_all(world.locked).values())
    absent = replace(world.locked.project.packages[0], name="absent")
    for status, cause in ((None, "source-lacks-file"), (403, "source-forbidden")):
        vendor.pages.fail("/", then=status)
        with pytest.raises(UnavailableError) as caught:
            locate([absent], world.locked, user_sources(), Downloader(user_sources()))
        assert caught.value.finding.cause == cause


@pytest.mark.integration
def test_the_host_of_the_vendors_files_is_announced_and_can_be_mirrored(world, vendor, monkeypatch):
    index, host = "https://download.pytorch.org/whl/cu1", "https://download-r2.pytorch.org"
    for path, page in vendor.pages.files.items():
        vendor.pages.files[path] = page.replace(vendor.host.url.encode(), host.encode())
    world.write_recipe(index=index, pip=["frame=={version}+cu1"])
    monkeypatch.setenv("ENVBUILDER_MIRRORS", f"{index}={vendor.pages.url} {host}={vendor.host.url}")
    world.lock()
    with monkeypatch.context() as without_mirrors:
        without_mirrors.delenv("ENVBUILDER_MIRRORS")
        assert "download-r2.pytorch.org" in Fetcher(world.locked, Workspace()).describe()
    assert fetch_all(world.locked)["triton"]


def test_a_debian_mirror_that_lacks_a_package_is_not_blamed_on_the_lock(world, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_DEBIAN_MIRROR", world.index.url)
    with pytest.raises(UnavailableError) as caught:
        Fetcher(LOCK, Workspace()).files([DebianPackage(path="pool/non-free/nvcc.deb", sha256="0" * 64)])
    assert "ENVBUILDER_DEBIAN_MIRROR" in caught.value.finding.fix and "archive" in caught.value.finding.fix
