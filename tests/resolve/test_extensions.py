"""Prebuilt wheels from servers on loopback, and how what has none is compiled."""

import hashlib
import io
import tarfile
import time

import pytest

from envbuilder import api
from envbuilder.compat.extensions import extensions
from envbuilder.compat.versions import Version
from envbuilder.compat.wheel_variants import WheelVariant
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.progress import Progress
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe
from envbuilder.resolve import prebuilt, update
from envbuilder.resolve.sdists import read_folder
from envbuilder.resolve.source_builds import source_build
from tests.binaries.made import compile_library, fatbin, library, wheel, write_files
from tests.fixtures.mirror import Mirror

FLASH = "/github.com/Dao-AILab/flash-attention/releases/download/v2.8.3/"
FLASH_WHEEL = "flash_attn-2.8.3+cu12torch2.4cxx11abiFALSE-cp311-cp311-linux_x86_64.whl"
DETECTRON2 = "https://github.com/facebookresearch/detectron2"
PYG = "/data.pyg.org/whl/torch-2.4.0+cu121.html"
CUDA_SETUP = (
    "import torch\nfrom torch.utils.cpp_extension import CUDAExtension\nCUDAExtension('a', ['a.cu'])\n"
)
BACKEND = """
import pathlib
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    (info := pathlib.Path(folder, "detectron2-0.7.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: detectron2\\nVersion: 0.7\\n")
    return info.name
"""
REQUIRED = {"TARGETS_ONLY", "NEEDS_GPU_CODE"}


class Steps(Progress):
    def __init__(self):
        self.titles = []

    def step(self, title):
        self.titles.append(title)


@pytest.fixture
def site(world, monkeypatch):
    """Stands for every https site, each under its host's name. The framework is called torch."""
    for name, version in (("cuda-nvcc", "12.1.105"), ("cuda-cudart-dev", "12.1"), ("ninja", "1.11")):
        world.publish_conda(name, version)
    world.publish_conda("binutils", "2.40")
    for name, version in (("torch", "2.4.1"), ("setuptools", "70.0"), ("wheel", "0.40"), ("einops", "0.8")):
        world.publish(name, version)
    world.write_recipe(
        packages=["torch"],
        module="torch",
        python=["3.11"],
        pip=["torch=={version}"],
        released={},
        build_env={"FORCE_CUDA": "1"},
        builds=[{"version": "2.4.1", "cuda": "12.1", "code": {"sass": ["8.0", "9.0"]}}],
    )
    with Mirror(login="me:secret") as mirror:
        monkeypatch.setenv("ENVBUILDER_MIRRORS", f"https://={mirror.url}/")
        yield mirror


def publish_sdist(world, name, version, setup_py=CUDA_SETUP, sources=("a.cu",), requires=()):
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    files = dict.fromkeys(sources, "") | {
        "setup.py": setup_py,
        "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{needs}",
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-{version}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    world.index.publish_file(name, f"{name.replace('-', '_')}-{version}.tar.gz", data.getvalue())


def serve_wheel(site, path, sass="8.0", requires=(), more=None):
    name, version = path.rpartition("/")[2].partition("+")[0].split("-")[:2]
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}".encode()
    files = {f"{name}/_C.so": library(fatbin(sass)), f"{name}-{version}.dist-info/METADATA": metadata}
    site.files[path] = wheel(files | (more or {}) | {"address.txt": path.encode()})


def serve_page(site, path, *files, **options):
    site.files[path] = "".join(f'<a href="{file.replace("+", "%2B")}">x</a>' for file in files).encode()
    for file in files:
        serve_wheel(site, f"{path.rpartition('/')[0]}/{file}", **options)


def lock(world, *lines, **options):
    world.require("torch", *lines)
    world.lock(**{"framework": "mine", "as_of": "now", "progress": (steps := Steps())} | options)
    world.steps = steps.titles
    return {package.name: package for package in world.locked.project.packages}


def test_a_release_wheel_is_locked_by_hash_under_its_own_address(world, site):
    publish_sdist(world, "flash-attn", "2.8.3")
    serve_wheel(site, FLASH + FLASH_WHEEL)
    package = lock(world, "flash-attn")["flash-attn"]
    assert (package.file, package.version, package.build_env) == (FLASH_WHEEL, "2.8.3", {})
    assert package.sha256 == hashlib.sha256(site.files[FLASH + FLASH_WHEEL]).hexdigest()
    assert package.origin.url == f"https:/{FLASH}{FLASH_WHEEL}"
    assert (
        "127.0.0.1" not in (text := (world.folder / "envbuilder.lock").read_text()) and "secret" not in text
    )
    assert f"Looking for prebuilt wheels on 127.0.0.1:{site.port}" in world.steps
    assert not any("To compile" in step for step in world.steps)

    site.requests.clear()
    assert lock(world, "flash-attn", "einops")["flash-attn"] == package and not site.requests
    assert not lock(world, "flash-attn", compile="Flash_Attn")["flash-attn"].is_wheel
    assert not any("--compile" in finding.message for finding in world.result.findings)
    lock(world, "flash-attn", compile="flash-atn")
    assert any("not in the lock: flash-atn" in finding.message for finding in world.result.findings)


@pytest.mark.integration
def test_a_wheel_is_held_to_the_glibc_that_its_libraries_need(world, site, tmp_path, monkeypatch):
    source = "#include <sys/stat.h>\nint size(struct stat *s) { return fstat(0, s); }"  # a symbol since 2.33
    compiled = compile_library(tmp_path / "io.so", source).read_bytes()
    if b"GLIBC_2.33" not in compiled:
        pytest.skip("this machine's glibc is older than 2.33")
    publish_sdist(world, "flash-attn", "2.8.3")
    serve_wheel(site, FLASH + FLASH_WHEEL, more={"flash_attn/io.so": compiled})
    for requirement in (f"flash-attn @ https:/{FLASH}{FLASH_WHEEL}", "flash-attn"):
        assert lock(world, requirement)["flash-attn"].is_wheel and world.locked.glibc == Version("2.33")
    monkeypatch.setattr(update, "DEFAULT_GLIBC", Version("2.28"))
    assert not lock(world, "flash-attn")["flash-attn"].is_wheel and world.locked.glibc <= Version("2.28")
    assert any("needs glibc 2.33" in finding.message for finding in world.result.findings)


@pytest.mark.parametrize(
    ("abi", "is_taken"), [(1, False), pytest.param(0, True, marks=pytest.mark.integration)]
)
def test_a_wheel_is_held_to_the_abi_that_its_libraries_need(world, site, tmp_path, abi, is_taken):
    string = "inline namespace __cxx11 { class string; }" if abi else "class string;"
    source = f"namespace std {{ {string} }} namespace c10 {{ void fail(std::string *); }}"
    framework = compile_library(tmp_path / "libc10.so", "")
    module = compile_library(tmp_path / "ops.so", source + "void run() { c10::fail(0); }", framework)
    publish_sdist(world, "flash-attn", "2.8.3")
    serve_wheel(site, FLASH + FLASH_WHEEL, more={"flash_attn/ops.so": module.read_bytes()})
    assert lock(world, "flash-attn")["flash-attn"].is_wheel == is_taken
    assert any("another C++ ABI" in finding.message for finding in world.result.findings) != is_taken


@pytest.mark.integration
@pytest.mark.parametrize(
    ("cuda", "line", "file"),
    [
        ("12.4", "flash-attn", "flash_attn-2.7.4.post1+cu12torch2.6cxx11abiFALSE"),
        ("12.4", "flash-attn>=2.8", "flash_attn-2.8.3.tar.gz"),
        ("12.6", "flash-attn", "flash_attn-2.8.3+cu12torch2.6cxx11abiTRUE"),
    ],
)
def test_wheels_that_are_known_to_misstate_their_abi_are_passed_over(world, site, cuda, line, file):
    world.publish("torch", "2.6.0")
    world.publish_conda("cuda-nvcc", f"{cuda}.1")
    builds = [{"version": "2.6.0", "cuda": cuda, "code": {"sass": ["8.0", "9.0"]}}]
    fields = {"packages": ["torch"], "module": "torch", "pip": ["torch=={version}"], "released": {}}
    world.write_recipe(**fields, python=["3.11"], builds=builds)
    for version in ("2.7.4.post1", "2.8.3"):
        publish_sdist(world, "flash-attn", version)
        for abi in ("FALSE", "TRUE"):
            path = (
                (FLASH + FLASH_WHEEL)
                .replace("2.8.3", version)
                .replace("2.4cxx11abiFALSE", f"2.6cxx11abi{abi}")
            )
            serve_wheel(site, path)
    assert lock(world, line, driver="570")["flash-attn"].file.startswith(file)
    assert any("is held at" in finding.message for finding in world.result.findings) == ("2.7" in file)
    assert not any("2.8.3+cu12torch2.6cxx11abiFALSE" in path for path in site.requests)


def test_of_a_page_only_the_wheel_for_this_python_framework_and_cuda_is_taken(world, site):
    publish_sdist(world, "torch-scatter", "2.1.2")
    names = [
        f"sub/torch_scatter-{version}-{python}-{python}-{system}.whl"
        for version in (
            "2.1.2+pt24cu121",
            "2.1.2+pt24cu124",
            "2.1.2+pt25cu121",
            "2.1.2+pt24cpu",
            "2.1.1+pt24cu121",
        )
        for python in ("cp311", "cp312")
        for system in ("linux_x86_64", "win_amd64")
    ]
    serve_page(site, PYG, *reversed(names))
    package = lock(world, "torch-scatter==2.1.2+pt21cu118")["torch-scatter"]
    assert package.origin.url == "https://data.pyg.org/whl/" + names[0].replace("+", "%2B")
    assert len(site.requests) == 2


def test_the_projects_page_serves_what_the_index_lacks_with_its_requirements(world, site):
    files = [f"graphs-{version}+cu121-cp311-cp311-linux_x86_64.whl" for version in ("1.0", "1.1", "2.0")]
    serve_page(site, "/lab.example/wheels/", *files, requires=["einops", 'absent; extra == "all"'])
    packages = lock(world, "-f https://lab.example/wheels/", "graphs<2")
    assert packages["graphs"].file == files[1] and "einops" in packages


def test_the_projects_page_for_another_framework_is_passed_over(world, site):
    publish_sdist(world, "mmcv", "2.1.0")
    serve_page(site, "/lab.example/cu121/torch2.1.0/index.html", "mmcv-2.1.0-cp311-cp311-linux_x86_64.whl")
    assert not lock(world, "-f https://lab.example/cu121/torch2.1.0/index.html", "mmcv")["mmcv"].is_wheel


def test_a_package_that_is_never_on_the_index_comes_from_its_makers(world, site, monkeypatch):
    world.publish("detectron2", "9.9")  # a stranger's
    declaration = "[build-system]\nrequires = ['wheel']\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    write_files(world.project, {"pyproject.toml": declaration, "backend.py": BACKEND, "a.cu": ""})
    world.commit("2024-01-01")
    makers = world.project.rename(world.folder / "makers")
    world.project.mkdir()
    redirect = {"COUNT": "1", "KEY_0": f"url.{makers.as_uri()}.insteadOf", "VALUE_0": DETECTRON2}
    for name, value in redirect.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    compiled = lock(world, "detectron2")["detectron2"]
    assert (compiled.version, compiled.origin.git) == ("0.7", DETECTRON2)
    assert "ENVBUILDER_NEEDS_GPU_CODE" in compiled.build_env
    page = "/dl.fbaipublicfiles.com/detectron2/wheels/cu121/torch2.4/index.html"
    serve_page(site, page, "detectron2-0.6+cu121-cp311-cp311-linux_x86_64.whl")
    assert lock(world, "detectron2", upgrade=True)["detectron2"].version == "0.6"


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        (404, None),
        (503, "network"),
        ("silent", "network"),
        ("9.0", "arch-not-in-build"),
        ("cut", "library-damaged"),
    ],
)
def test_without_a_wheel_that_serves_it_says_why_and_compiles(world, site, monkeypatch, trouble, cause):
    publish_sdist(world, "flash-attn", "2.8.3")
    serve_wheel(site, FLASH + FLASH_WHEEL, sass="9.0")
    if trouble == "cut":
        site.files[FLASH + FLASH_WHEEL] = b"PK"
    elif trouble == "silent":
        monkeypatch.setattr(prebuilt, "ANSWER_SECONDS", 0.1)
        site.fault = lambda _: time.sleep(2)
    elif isinstance(trouble, int):
        site.fail("flash", then=trouble)
    variables = lock(world, "flash-attn")["flash-attn"].build_env
    assert variables["FLASH_ATTN_CUDA_ARCHS"] == "80" and variables["FLASH_ATTENTION_FORCE_BUILD"] == "TRUE"
    assert [f.cause for f in world.result.findings if "not used" in f.message] == [cause] * bool(cause)
    assert any(step.startswith("To compile for SM 8.6") and "flash-attn" in step for step in world.steps)
    assert len(site.requests) <= 2


@pytest.mark.parametrize(
    ("setup_py", "sources", "variables"),
    [
        (CUDA_SETUP, ["a.cu"], REQUIRED),
        (CUDA_SETUP + "assert torch.cuda.is_available()", ["a.cu"], {*REQUIRED, "ASSUMED_TRUE"}),
        (CUDA_SETUP + "torch.cuda.is_available() and torch.cuda.get_device_name()", ["a.cu"], REQUIRED),
        (CUDA_SETUP + "torch.cuda.is_available() or os.getenv('FORCE_CUDA')", ["a.cu"], REQUIRED),
        (CUDA_SETUP + "os.environ.get('WITH_OPS')", ["a.cu"], {"TARGETS_ONLY"}),
        ("import os, torch", ["jit/a.cu"], {"TARGETS_ONLY"}),
        (CUDA_SETUP, ["a.cpp"], set()),
        ("import torchless", ["a.cu"], set()),
    ],
)
def test_a_package_outside_the_table_gets_what_its_sources_call_for(tmp_path, setup_py, sources, variables):
    write_files(tmp_path, dict.fromkeys(sources, "") | {"setup.py": setup_py})
    recipe = find_recipe("pytorch")
    build = source_build("paper-ops", read_folder(tmp_path), recipe, make_plan(recipe, ()).stack)
    assert {name.removeprefix("ENVBUILDER_") for name in build.build_env} == variables
    assert build.wants_nvcc == bool(variables)


def test_nvcc_comes_for_an_indirect_package_with_cuda_files(world, site):
    publish_sdist(world, "paper-ops", "1.0")
    world.publish("paper", "1.0", requires=["paper-ops"])
    assert "ENVBUILDER_NEEDS_GPU_CODE" in lock(world, "paper")["paper-ops"].build_env
    assert {"cuda-nvcc", "ninja"} <= {package.name for package in world.locked.conda}
    assert str(world.locked.stack.nvcc) == "12.1" and not site.requests


def test_an_indirect_package_that_does_not_name_its_framework_is_held_to_it(world, site):
    for version in ("0.0.3", "0.7.0"):
        world.publish("torchcodec", version)
    world.publish_conda("ffmpeg", "6.1")
    world.publish("clips", "1.0", requires=["torchcodec"])
    assert lock(world, "clips")["torchcodec"].version == "0.0.3"


def test_such_a_package_chooses_the_framework_when_it_is_pinned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"with_": "torchcodec==0.2.1", "gpu": "A100", "driver": "580"}
    assert api.plan(framework="pytorch", **options).version == "2.6.0"
    overruled = api.plan(framework="pytorch==2.8.0", **options)
    assert "built for torch==2.6.*; the plan has pytorch 2.8.0" in overruled.findings[0].message


def test_a_cuda_without_nvcc_takes_the_makers_wheel_or_says_what_is_missing(world, site):
    build = {"version": "2.4.1", "cuda": "10.2", "code": {"sass": ["7.0"]}}
    world.write_recipe(
        packages=["torch"], python=["3.11"], pip=["torch=={version}"], released={}, builds=[build]
    )
    publish_sdist(world, "mmcv", "2.1.0")
    with pytest.raises(IncompatibleError, match="nvcc is needed for mmcv"):
        lock(world, "mmcv", cuda="10.2", gpu="V100")
    page = "/download.openmmlab.com/mmcv/dist/cu102/torch2.4.0/index.html"
    serve_page(site, page, "mmcv-2.1.0-cp311-cp311-manylinux1_x86_64.whl", sass="7.0")
    assert lock(world, "mmcv", cuda="10.2", gpu="V100")["mmcv"].is_wheel and not world.locked.stack.nvcc


def test_a_local_extension_gets_its_variables_and_locks_again(world, site):
    write_files(world.project / "ops", {"setup.py": CUDA_SETUP, "a.cu": ""})
    lock(world, "./ops")
    assert "ENVBUILDER_NEEDS_GPU_CODE" in world.locked.local.packages[0].build_env
    write_files(world.project / "ops", {"a.cu": "// changed"})
    lock(world, "./ops")
    assert "  ~ the source code in project/ops" in world.steps


def variant(version, cuda):
    return WheelVariant(package="torch", version=Version(version), cuda=Version(cuda), python=Version("3.10"))


@pytest.mark.parametrize(
    ("label", "fits", "other"),
    [
        ("pt21cu121", ("2.1.2", "12.1"), ("2.10.0", "12.8")),
        ("pt210cu128", ("2.10.0", "12.8"), ("2.1.0", "12.1")),
        ("/pytorch3d/packaging/wheels/py310_cu121_pyt210", ("2.1.0", "12.1"), ("2.10.0", "12.8")),
        ("cu.12.8.torch.2.11", ("2.11.0", "12.8"), ("2.11.0", "13.0")),
        ("cu12torch2.6cxx11abiTRUE", ("2.6.0", "12.6"), ("2.6.0", "12.4")),
        ("/dist/cu101/torch1.7.0", ("1.7.1", "10.1"), ("1.7.1", "10.2")),
        ("/whl/torch-1.12.0+cu113", ("1.12.1", "11.6"), ("1.13.0", "11.6")),
    ],
)
def test_labels_tell_builds_apart(label, fits, other):
    assert variant(*fits).accepts(label) and not variant(*other).accepts(label)


def test_every_address_in_the_table_names_the_build_that_it_was_filled_for():
    for place in (place for row in extensions() for place in row.prebuilt):
        address = variant("2.1.2", "11.8").fill(place.page or place.wheel, place, "1.0")
        assert variant("2.1.2", "11.8").accepts(address), address
        assert not variant("2.2.0", "11.8").accepts(address) and not variant("2.1.2", "12.1").accepts(address)
