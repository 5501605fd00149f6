"""`lock` reads the GPU code in wheels, and steps to releases that fit an SM 8.6 on driver 550."""

import hashlib
import io
import random
import re
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.binaries.scan import scan_path
from envbuilder.binaries.variants import variants_among
from envbuilder.compat.hardware import Driver, Gpu, Sm, Target
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.progress import Progress
from envbuilder.environment.install.fetch import Fetcher
from envbuilder.environment.install.gpu_code import judge_gpu_code
from envbuilder.environment.install.unpack import unpack_wheel
from envbuilder.environment.start.starter import StartOptions
from envbuilder.model.lock import lock_digest
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from envbuilder.repair.candidates import Candidates
from envbuilder.repair.check import Checker
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.releases import STEPS, first_that
from envbuilder.resolve.request import read_request, targets_for
from envbuilder.resolve.scans import libraries_in, stored_libraries
from envbuilder.resolve.update import relock
from envbuilder.sources import store
from envbuilder.workspace import Workspace
from tests.binaries.made import fatbin, library, linked_library, write_files
from tests.fixtures.mirror import wheel
from tests.fixtures.progress import progress_with
from tests.fixtures.vendor import VendorIndex

FITS = fatbin("8.0 9.0")
NEW_PTX = fatbin("7.5", "7.5", isa=(8, 8))  # CUDA 12.9's, which needs driver 575
LATER, EARLIER = fatbin("9.0"), fatbin("7.0")


class Shown(Progress):
    def __init__(self):
        self.tables = []

    def table(self, rows):
        self.tables.append({name: (version, why) for name, version, why in rows})


def compiled_wheel(name, version, libraries, requires=()):
    buffer = io.BytesIO(wheel(name, version, requires)[1])
    with zipfile.ZipFile(buffer, "a") as archive:
        for path, code in libraries.items():
            archive.writestr(path, code if code.startswith(b"\x7fELF") else library(code))
    return f"{name}-{version}-py3-none-manylinux2014_x86_64.whl", buffer.getvalue()


@pytest.fixture
def world(world):
    def publish_code(version, code, requires=("frame",), name="serve"):
        libraries = code if isinstance(code, dict) else {f"{name}/_ops.so": code}
        world.index.publish_file(
            name, *compiled_wheel(name, version, libraries, requires), uploaded="2020-01-01"
        )

    world.publish_code, world.index.serves_ranges = publish_code, True
    world.publish_conda("cuda-version", "12.4")
    world.write_recipe(cuda=["12.4"], conda=[])
    world.require("frame", "serve")
    return world


def downloaded(world):
    return [path.split("-")[1] for path in world.index.downloads if path.endswith("x86_64.whl")]


@pytest.mark.integration
def test_the_nearest_release_that_fits_is_locked_with_its_own_framework(world):
    for minor in range(20):
        world.publish_code(f"1.{minor}", FITS if minor <= 7 else NEW_PTX, [f"frame=={2 + (minor > 9)}.0"])
    versions = world.lock(progress=(shown := Shown()))
    assert (versions["serve"], versions["frame"]) == ("1.7", "2.0")
    assert downloaded(world) == ["1.19", "1.7"]
    assert [path.name.split("-")[1] for path in store.store_dir().glob("files/*/serve-*")] == ["1.7"]

    (locked,) = (package for package in world.locked.project.packages if package.name == "serve")
    assert Fetcher(world.locked, Workspace()).trees([locked]) and downloaded(world) == ["1.19", "1.7"]

    (table,) = shown.tables
    assert table["mine"][0] == "2.0"
    why = "has machine code for SM 8.6; serve 1.19 needs a driver for CUDA 12.9 on SM 8.6"
    assert table["serve"] == ("1.7", why)
    assert world.evidence("held-back") == ["serve/_ops.so", "frame moves with it, from 3.0 to 2.0"]
    listed = next(package for package in api.list_packages().packages if package.name == "serve")
    assert listed.held_by == ("the target needs serve<=1.7",)

    first = LOCK_FILE.read_text()
    world.index.requests.clear()
    world.lock(progress=shown)
    assert (LOCK_FILE.read_text(), world.index.requests, shown.tables[1]["serve"]) == (
        first,
        [],
        table["serve"],
    )

    LOCK_FILE.unlink()
    world.lock()
    assert (LOCK_FILE.read_text(), downloaded(world)) == (first, ["1.19", "1.7"])
    assert world.lock(driver="575", upgrade=True)["serve"] == "1.19"


@pytest.mark.integration
def test_the_search_passes_a_bucket_that_lacks_the_package_and_downloads_show_their_bytes(world, monkeypatch):
    world.publish_code("1.0", FITS)
    world.publish_code("2.0", NEW_PTX)
    summaries = []
    with VendorIndex("https://bucket.invalid") as bucket:
        monkeypatch.setenv("UV_INDEX", bucket.pages.url)
        progress = progress_with(transfer=lambda summary, files: summaries.append(summary))
        assert world.lock(progress=progress)["serve"] == "1.0"
    assert re.fullmatch(r"Downloading ([\d.]+ k?B) of \1.*", summaries[-1])


def test_a_wheel_may_have_a_module_both_at_its_top_and_in_its_data_folder(tmp_path):
    code = {"serve/_ops.so": FITS, "serve-1.0.data/platlib/serve/_ops.so": LATER}
    file, data = compiled_wheel("serve", "1.0", code)
    write_files(tmp_path, {f"{hashlib.sha256(data).hexdigest()}/{file}": data})
    assert [one.path for one in libraries_in(next(tmp_path.glob("*/*.whl")))] == ["serve/_ops.so"] * 2


@pytest.mark.integration
def test_the_record_answers_for_other_hosts_and_a_new_target_locks_again(world):
    world.publish_code("1.0", FITS)
    world.publish_code("2.0", NEW_PTX)
    assert world.lock(driver="575")["serve"] == "2.0"
    assert lock_digest(world.locked) == lock_digest(replace(world.locked, gpu_code={}))
    world.index.requests.clear()

    def causes(driver):
        result = api.plan(locked=True, gpu=["8.6"], driver=driver, recipes=[world.folder / "recipes"])
        return [finding.cause for finding in result.findings if finding.message.startswith("serve 2.0")]

    assert (causes("580"), causes("550"), world.index.requests) == ([], ["driver-too-old"], [])
    assert not api.lock(**world.options(check=True)).ok
    assert world.lock()["serve"] == "1.0"


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"with_": ["serve==2.0"]}, marks=pytest.mark.integration)]
)
def test_a_pin_is_never_overruled(world, options):
    world.publish_code("1.0", FITS)
    world.publish_code("2.0", LATER)
    world.require("frame", "serve" if options else "serve==2.0")
    with pytest.raises(
        IncompatibleError, match=r"serve 2.0 does not run .* no code for the SM 8.6"
    ) as raised:
        world.lock(**options)
    assert raised.value.finding.fix.startswith("Let serve move to 1.0")
    assert any(line.endswith("serve==2.0") for line in raised.value.finding.evidence)
    assert not LOCK_FILE.exists()

    assert world.lock(**options, allow=["arch-not-in-build"])["serve"] == "2.0"
    assert "serve/_ops.so" in world.evidence("arch-not-in-build")


@pytest.mark.integration
def test_a_package_that_never_fits_is_refused_after_one_download(world):
    world.publish("serve", "0.1")  # It needs no kernels, and so has nothing to serve with.
    for minor in range(40):
        world.publish_code(f"1.{minor}", LATER, name="kernels")
    world.publish("serve", "2.0", requires=["kernels"])
    with pytest.raises(IncompatibleError, match=r"kernels 1\.39 does not run") as raised:
        world.lock()
    assert "serve 2.0 needs kernels" in raised.value.finding.evidence
    assert downloaded(world) == ["1.39"]


@pytest.mark.integration
def test_a_release_without_gpu_code_is_no_way_out(world):
    world.publish_code("1.0", {})
    world.publish_code("2.0", LATER)
    with pytest.raises(IncompatibleError) as raised:
        world.lock()
    assert raised.value.finding.evidence[-1].endswith("would have no wheel of serve with GPU code.")


@pytest.mark.integration
def test_code_that_is_too_old_for_the_gpu_moves_past_the_date(world):
    world.publish_code("1.0", EARLIER)
    for version, code, day in (("2.0", EARLIER, "2024-01-01"), ("3.0", FITS, "2024-06-01")):
        file = compiled_wheel("serve", version, {"serve/_ops.so": code}, ["frame"])
        world.index.publish_file("serve", *file, uploaded=day)
    assert world.lock(as_of="2023-06-01")["serve"] == "3.0"


@pytest.mark.integration
def test_a_package_that_pins_the_kernels_moves_with_them(world):
    for version, code in (("1.0", FITS), ("2.0", LATER)):
        world.publish_code(version, code, name="kernels")
        world.publish("serve", version, requires=[f"kernels=={version}"])
    assert world.lock().items() >= {("serve", "1.0"), ("kernels", "1.0")}
    assert "serve moves with it, from 2.0 to 1.0" in world.evidence("held-back")
    world.require("frame", "serve==2.0")
    with pytest.raises(IncompatibleError, match=r"kernels 2\.0 does not run") as raised:
        world.lock()
    assert "serve 2.0 needs kernels==2.0" in raised.value.finding.evidence


@pytest.mark.integration
def test_a_pin_of_the_project_follows_a_framework_that_has_moved_for_the_gpu(world):
    world.publish_code("1.0", fatbin("8.0"))
    world.publish_code("2.0", FITS)
    world.require("frame==1.0", "serve==1.0", committed="2021-06-01")
    assert world.lock(gpu="9.0").items() >= {("frame", "2.0"), ("serve", "2.0")}
    with pytest.raises(IncompatibleError, match=r"serve 1\.0 does not run"):
        world.lock(gpu="9.0", with_=["serve==1.0"])


@pytest.mark.integration
def test_another_build_of_the_same_release_comes_first(world):
    for version, code in (("1.0", FITS), ("2.0+cu124", FITS), ("2.0+cu129", NEW_PTX)):
        world.publish_code(version, code)
    assert world.lock()["serve"] == "2.0+cu124"


@pytest.mark.integration
def test_a_wheel_for_another_cuda_moves_or_else_the_framework_does(world):
    world.publish_conda("cuda-version", "11.8")
    code = {"sass": ["8.6"]}
    builds = [
        {"version": "2.0", "cuda": ["11.8"], "code": code},
        {"version": "3.0", "cuda": ["12.4"], "code": code},
    ]
    world.write_recipe(builds=builds, conda=[])
    for version, runtime in (("1.0", "libcudart.so.11.0"), ("2.0", "libcudart.so.13")):
        world.publish_code(version, linked_library(world.folder / "made", FITS, runtime))
    world.require("frame", "serve<2")
    assert world.lock()["frame"] == "2.0"
    (held,) = (finding.message for finding in world.result.findings if finding.cause == "held-back")
    assert held.endswith("in place of 3.0 with CUDA 12.4, because serve 1.0 is built for CUDA 11.")
    with pytest.raises(IncompatibleError, match=r"needs libcudart\.so\.11\.0"):
        world.lock(cuda="12")

    world.publish_code("1.5", linked_library(world.folder / "made", FITS, "libcudart.so.12"))
    world.require("frame", "serve")
    assert world.lock(upgrade=True).items() >= {("frame", "3.0"), ("serve", "1.5")}


@pytest.mark.integration
def test_up_gets_the_range_that_would_mend_a_pin_of_the_project(world):
    world.publish_code("1.0", EARLIER)
    world.publish_code("2.0", FITS)
    world.require("frame", "serve==1.0")
    assert api.init(**world.options()).ok
    settings = (workspace := Workspace()).settings
    request, project = (
        settings.request,
        read_request(settings.request, targets_for(settings.request, None), None),
    )
    state = Checker(settings, project, StartOptions(), (), workspace).check(request, None)
    (candidate,) = Candidates(project, settings.run, workspace).for_state(state)
    assert state.failures and candidate.repair.with_ == ("serve>=2.0",)
    Workspace().save_lock(relock(replace(request, repair=(candidate.repair,)), LockMode(), workspace).lock)
    assert "serve-2.0-" in LOCK_FILE.read_text()


def test_code_for_other_gpus_and_cudas_is_no_fault_and_other_wheels_are_not_read(world):
    files = {"serve/lib_cuda124.so": FITS, "serve/lib_cuda130.so": LATER, "serve/_attention_sm90.so": LATER}
    world.publish_code("1.0", FITS)
    world.publish_code("2.0", files)
    world.publish_code("7.0", LATER, requires=(), name="tables")
    world.require("frame", "serve", "tables")
    assert world.lock()["serve"] == "2.0"
    assert (downloaded(world), list(world.locked.gpu_code)) == (["2.0"], ["serve"])


@pytest.mark.integration
def test_add_reads_the_new_package_and_nothing_is_called_unchecked(world):
    world.publish_code("1.0", FITS, name="xformers")
    world.publish_code("2.0", LATER, name="xformers")
    world.require("frame")
    assert api.init(**world.options()).ok and api.lock().ok
    causes = {finding.cause for finding in api.add("xformers").findings}
    assert "xformers-1.0-" in LOCK_FILE.read_text()
    assert "held-back" in causes and "gpu-package-unchecked" not in causes
    findings = api.lock(upgrade_package=["xformers"]).findings
    (held,) = (finding.message for finding in findings if finding.cause == "held-back")
    assert held.startswith("xformers is held at 1.0, because xformers 2.0 does not run")


@pytest.mark.integration
def test_a_lock_without_a_record_stays_until_its_target_changes(world):
    world.publish_code("1.0", FITS)
    world.publish_code("2.0", NEW_PTX)
    world.lock(driver="575")
    LOCK_FILE.write_text(earlier := format_lock(replace(world.locked, gpu_code={})))
    world.lock(driver="575")
    assert LOCK_FILE.read_text() == earlier
    assert world.lock()["serve"] == "1.0"


def test_an_unpacked_wheel_gives_the_same_record_as_its_file(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    files = {"serve/_ops.so": FITS, "serve-1.0.data/platlib/a.so": LATER, "serve-1.0.data/scripts/tool": FITS}
    name, data = compiled_wheel("serve", "1.0", files)
    digest = hashlib.sha256(data).hexdigest()
    assert stored_libraries(digest) is None
    path = write_files(store.store_dir() / "files" / digest, {name: data}) / name
    store.obtain_tree("unpacked", "0" * 64, lambda tree: unpack_wheel(path, tree))
    assert [one.path for one in stored_libraries(digest)] == ["a.so", "serve/_ops.so"]
    path.unlink()
    assert stored_libraries("0" * 64) == stored_libraries(digest)


def test_the_search_finds_the_nearest_release_within_eight_samples():
    choose = random.Random(23)
    for _ in range(300):
        count, tried = choose.randint(1, STEPS[-1]), set()
        edge = choose.randint(0, count)
        found = first_that(lambda number, edge=edge, tried=tried: tried.add(number) or number >= edge, count)
        assert found == (edge if edge < count else None)
        assert len(tried) <= 8


def test_a_build_warns_of_code_that_the_drivers_of_its_targets_cannot_run(tmp_path):
    scan = scan_path(write_files(tmp_path, {"serve/_ops.so": library(NEW_PTX)}))
    lock = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")
    lock = replace(lock, stack=replace(lock.stack, archs=(Sm("8.6"),)))
    for driver, expected in (("550", [("driver-too-old", "warning")]), ("580", [])):
        target = Target(Driver(Version(driver)), (Gpu("", Sm("8.6")),))
        findings, has_passed = judge_gpu_code(replace(lock, targets=(target,)), scan)
        assert has_passed and [(one.cause, one.severity) for one in findings] == expected


def test_only_a_recipe_that_lists_gpu_code_must_install_some(tmp_path):
    scan = scan_path(write_files(tmp_path, {"jit/_core.so": library()}))
    lock = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")
    lenient = replace(lock, may_lack_code=True)
    assert lock_digest(lenient) == lock_digest(lock)
    for one, expected in ((lock, "error"), (lenient, "warning")):
        findings, has_passed = judge_gpu_code(one, scan)
        assert [(found.cause, found.severity) for found in findings] == [("cpu-only-build", expected)]
        assert has_passed == (expected == "warning")


def test_gpus_that_nobody_named_share_one_warning(tmp_path):
    scan = scan_path(write_files(tmp_path, {"serve/_ops.so": library(FITS)}))
    lock = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")
    archs = (Sm("5.0"), Sm("5.2"), Sm("8.6"))
    (found,), _ = judge_gpu_code(
        replace(lock, stack=replace(lock.stack, archs=archs, archs_assumed=True)), scan
    )
    assert (found.severity, found.evidence) == ("warning", ("_ops.so has no code for SM 5.0, 5.2",))
    assert "--gpu" in found.fix


def test_a_bundled_library_is_found_in_another_release_under_another_hash():
    paths = ["serve.libs/libserve-0a1b2c3d.so.4.5.0", "serve.libs/libgomp-a34b3233.so.1"]
    assert variants_among(paths, "serve.libs/libserve-5cf58fc0.so.4.9.1", None) == paths[:1]
