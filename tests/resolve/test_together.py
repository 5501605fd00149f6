"""The project's packages choose among the builds that the GPU allows."""

import io
import tarfile

import pytest

from envbuilder import api
from envbuilder.core.errors import UnavailableError, UnsolvableError
from envbuilder.model.request import Request
from envbuilder.resolve.request import read_request, targets_for
from tests.fixtures.mirror import Mirror, wheel


def frameworks_fetched(world):
    return {path for path in world.index.requests if path.startswith("/files/frame-")}


def test_a_package_for_one_release_chooses_it_and_no_other_is_downloaded(world):
    world.publish("kernels", "0.5", requires=["frame==2.0"])
    world.require("frame", "kernels==0.5")
    assert world.lock(as_of="now") == {"frame": "2.0", "kernels": "0.5"}
    assert world.result.version == "2.0"
    assert frameworks_fetched(world) == {"/files/frame-2.0-py3-none-any.whl"}
    assert api.lock(check=True).ok
    assert world.index.requests.count("/kernels/") == 1  # the project is resolved once


def test_an_unpinned_package_is_the_newest_that_the_gpu_allows(world):
    for version, needs in (("0.1", "frame>=1"), ("0.2", "frame==2.0"), ("0.3", "frame==4.0")):
        world.publish("server", version, requires=[needs])
    world.require("frame", "server")
    assert world.lock() == {"frame": "2.0", "server": "0.2"}


def test_a_declared_package_does_not_fall_back_because_of_an_undeclared_one(world):
    world.publish("ports", "1.0", "2025-01-01")  # its earlier releases were deleted
    for version, needs in (("0.1", []), ("0.2", ["ports"]), ("0.3", ["frame==4.0"])):
        world.publish("server", version, requires=needs)
    world.require("frame==3.0", "server")
    assert world.lock(as_of="2023-06-01") == {"frame": "3.0", "server": "0.2", "ports": "1.0"}


def test_of_the_releases_that_fit_the_nearest_to_the_date_is_taken(world):
    world.publish("addon", "1.0", requires=["frame>=2"])
    world.require("frame", "addon")
    assert world.lock(as_of="2021-06-01")["frame"] == "2.0"


def test_a_refusal_does_not_lay_our_pin_on_the_user(world):
    world.publish("kernels", "0.9", requires=["frame==4.0"])
    world.require("frame", "kernels==0.9")
    with pytest.raises(UnsolvableError) as refusal:
        world.lock()
    said = " ".join(refusal.value.finding.evidence)
    assert "you require" not in said and "envbuilder allows mine 1.0 to 3.0" in said
    assert "requirements.txt:2: kernels==0.9" in said
    assert not frameworks_fetched(world)


def test_the_recipes_toolchain_pins_give_way_and_its_other_pins_do_not(world):
    for name in ("nvidia-cudnn-cu12", "arrays"):
        for version in ("1.0", "2.0"):
            file = world.publish(name.replace("-", "_"), version)
            world.index.publish_file(name, file.rpartition("/")[2], world.index.files[file])
    world.write_recipe(pip=["frame=={version}", "nvidia-cudnn-cu12==2.0", "arrays<2"])
    world.require("frame", "nvidia-cudnn-cu12<2")
    assert world.lock()["nvidia-cudnn-cu12"] == "1.0"
    assert world.evidence("pin-changed") == ["nvidia-cudnn-cu12 1.0, not 2.0"]
    world.require("frame", "arrays>=2")
    assert world.plan().findings[0].cause == "pin-conflict"


@pytest.mark.parametrize(("driver", "limits"), [("570", ("torch<=2.10.0",)), ("600", ())])
def test_a_second_framework_is_kept_to_what_the_driver_runs(driver, limits):
    request = Request(framework="jax", with_=("torch",), gpu=("A100",), driver=driver)
    request = request
    assert (
        read_request(request, targets_for(request, None), None).answer().constraints.pip_constraints == limits
    )


def test_another_python_is_taken_only_for_a_package_that_has_wheels_for_it(world):
    for name in ("setuptools", "wheel"):
        world.publish(name, "70.0")
    for name in ("tables", "kernels"):
        metadata = f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0\n"
        publish_sdist(world, name, {"PKG-INFO": metadata, "core.c": "", "setup.py": ""})
    file = "tables-1.0-cp310-cp310-manylinux2014_x86_64.whl"
    world.index.publish_file("tables", file, wheel("tables", "1.0")[1], uploaded="2020-01-01")
    world.require("frame", "tables", "kernels")
    world.lock()
    assert (world.plan().python, world.result.python) == ("3.11", "3.10")
    assert [package.name for package in world.locked.project.packages if not package.is_wheel] == ["kernels"]


def publish_sdist(world, name, files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-1.0/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    world.index.publish_file(name, f"{name}-1.0.tar.gz", data.getvalue(), uploaded="2020-01-01")


def test_an_sdist_gets_its_own_tools_and_never_a_second_framework(world):
    for name in ("setuptools", "wheel", "tagger", "ninja", "helper"):
        world.publish(name, "70.0")
    publish_sdist(
        world,
        "fused",
        {
            "pyproject.toml": '[build-system]\nrequires = ["setuptools", "frame", "ninja"]',
            "setup.py": "import frame",
            "fused.egg-info/requires.txt": "frame\nhelper\n\n[docs]\nabsent\n",
        },
    )
    metadata = "Metadata-Version: 2.2\nName: drawing\nVersion: 1.0\n"
    publish_sdist(
        world, "drawing", {"setup.py": "T = ['tagger']\nsetup(setup_requires=T)", "PKG-INFO": metadata}
    )
    world.require("frame", "fused", "drawing")
    assert world.lock().keys() == {"frame", "fused", "drawing", "helper"}
    assert {package.name: package.build_requires for package in world.locked.project.packages} == {
        "drawing": ("setuptools", "tagger", "wheel"),
        "fused": ("ninja", "setuptools"),
        "helper": (),
    }
    assert frameworks_fetched(world) == {"/files/frame-3.0-py3-none-any.whl"}


def test_an_sdist_gets_the_programs_and_tools_that_only_its_script_shows(world):
    for name in ("setuptools", "wheel", "cython"):
        world.publish(name, "70.0")
    for name, version in (("swig", "4.1"), ("cmake", "3.30"), ("cmake", "4.1"), ("make", "4.4")):
        world.publish_conda(name, version)
    recorded = {"x.egg-info/requires.txt": ""}
    script = "from Cython.Build import cythonize\nrun(['cmake', '.'])\nraise SystemExit(1)"
    publish_sdist(world, "physics", {"setup.py": script, "core.pyx": "", **recorded})
    publish_sdist(world, "plain", {"setup.py": "raise SystemExit('no swig is needed')", **recorded})
    world.require("frame", "physics", "plain")
    world.lock()
    conda = {package.name: package.version for package in world.locked.conda}
    assert (conda["cmake"], "make" in conda, "swig" in conda) == ("3.30", True, False)
    assert ["cython" in package.build_requires for package in world.locked.project.packages] == [True, False]


@pytest.mark.parametrize(
    ("as_of", "recipes_bound", "declared", "taken"),
    [
        ("now", "", "", "80.0"),
        ("2024-06-01", "", "", "70.0"),
        ("2022-06-01", "", "", "65.0"),
        ("2022-06-01", "", ">=68", "70.0"),
        ("now", "<70", "", "69.0"),
    ],
)
def test_an_sdists_setuptools_is_within_each_bound_that_it_can_meet(
    world, as_of, recipes_bound, declared, taken
):
    for version in ("65.0", "69.0", "70.0", "80.0"):
        world.publish("setuptools", version)
    world.write_recipe(pip=["frame=={version}", f"setuptools{recipes_bound}"])
    files = {"pyproject.toml": f'[build-system]\nrequires = ["setuptools{declared}"]'}
    publish_sdist(world, "boxes", files | {"boxes.egg-info/requires.txt": ""})
    world.require("frame", "boxes")
    world.lock(as_of=as_of)
    assert [tool.version for tool in world.locked.project.build_requirements] == [taken]


def test_an_old_numpy_is_not_compiled_to_list_an_sdists_requirements(world):
    for name in ("setuptools", "wheel", "numpy"):
        world.publish(name, "70.0")
    files = {"pyproject.toml": '[build-system]\nrequires = ["numpy"]', "boxes.egg-info/requires.txt": "wheel"}
    publish_sdist(world, "boxes", files)
    world.require("frame", "boxes")
    assert "wheel" in world.lock(as_of="2022-06-01")
    assert [tool.name for tool in world.locked.project.build_requirements] == ["numpy"]
    assert not list(world.folder.glob("cache/**/archive-v*/*/numpy.py"))  # uv never installed it


def test_only_the_framework_and_its_compiler_come_from_a_vendor(world, monkeypatch):
    address = "https://vendor.invalid/cu1"
    for name in ("certifi", "triton", "plain"):
        world.publish(name, "2.0")
    world.write_recipe(index=address, pip=["frame=={version}+cu1", "plain==2.0"])
    world.require("frame")
    with Mirror(login="me:secret") as vendor:
        monkeypatch.setenv("ENVBUILDER_MIRRORS", f"{address}={vendor.url}")
        vendor.publish("frame", "3.0+cu1", ["certifi", "triton"])
        vendor.publish("certifi", "1.0")
        vendor.publish("triton", "1.0")
        vendor.absent, vendor.files["/"] = 403, b""
        versions = world.lock(as_of="2023-06-01")
    assert versions == {"frame": "3.0+cu1", "triton": "1.0", "certifi": "2.0", "plain": "2.0"}
    origins = {p.name: p.origin.index for p in world.locked.python.packages if p.origin}
    assert origins == {"frame": address, "triton": address}
    assert ("index", address) in [row[:2] for row in world.plan().rows()]


def test_a_vendor_out_of_reach_is_an_error_that_names_a_build_without_it(world, monkeypatch):
    address, code = "https://vendor.invalid/cu121", {"sass": ["8.6"]}
    builds = [{"cuda": "11.8"}, {"cuda": "12.1", "index": address}]
    world.write_recipe(builds=[build | {"version": "3.0", "code": code} for build in builds])
    world.require("frame", "cudatoolkit==12.1")
    monkeypatch.setenv("ENVBUILDER_MIRRORS", f"{address}={world.index.url}/vendor")
    world.index.fail("/vendor/", then=400)
    with pytest.raises(UnavailableError) as caught:
        world.lock()
    assert "pass --cuda 11.8" in caught.value.finding.fix
    assert world.lock(cuda="11.8") == {"frame": "3.0"}


@pytest.mark.parametrize(("bar", "dropped"), [("bar>=2", ["poetry.lock"]), ("bar", [])])
def test_an_outdated_lock_file_is_dropped_only_if_its_pins_conflict(world, bar, dropped):
    for name in ("bar", "data", "other"):
        for version in ("1.0", "2.0"):
            world.publish(name, version, requires=[bar] if (name, version) == ("data", "2.0") else [])
    world.require("frame", "data>=2", "other")
    rows = (f'[[package]]\nname = "{name}"\nversion = "1.0"\n' for name in ("bar", "data", "other"))
    (world.project / "poetry.lock").write_text("".join(rows))
    assert world.lock()["other"] == ("2.0" if dropped else "1.0")
    assert [line[-11:] for line in world.evidence("pin-changed") if line.endswith(".lock")] == dropped
    assert api.lock(locked=True, recipes=world.folder / "recipes").ok


def test_a_release_that_requires_an_address_is_a_conflict_and_no_fault_of_the_network(world):
    world.publish("chem", "1.0", requires=["descriptors @ git+https://example.org/lab/descriptors@main"])
    world.require("frame", "chem")
    with pytest.raises(
        api.IncompatibleError, match=r"chem==1\.0 requires a package from an address"
    ) as raised:
        world.lock()
    assert "--with 'descriptors @ git+https://example.org/lab/descriptors@main'" in raised.value.finding.fix
