"""The check of GPU code that ends an install: when it is skipped, and what it then repeats."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.compat.hardware import Sm
from envbuilder.environment.install import image
from envbuilder.environment.install.installation import check_gpu_code
from envbuilder.environment.kinds import Folder
from envbuilder.model.lock import PythonLayer
from envbuilder.model.lockfile import read_lock
from envbuilder.workspace import Workspace
from tests.binaries.made import compile_library, fatbin, library
from tests.fixtures.progress import progress_with

COMPILES = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")  # Jittor is an sdist
COMPILES = replace(COMPILES, stack=replace(COMPILES.stack, archs=(Sm("8.6"),)))
DOWNLOADS = replace(COMPILES, python=PythonLayer())
FITS, TOO_NEW = fatbin(sass="8.6"), fatbin(sass="9.0")


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Gives a folder this GPU code, and returns the severities of the findings and whether it was scanned."""
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))

    def run(lock, code, name="env", **options):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "libops.so").write_bytes(library(code))
        steps, shown = [], []
        workspace = Workspace(progress_with(step=steps.append, warn=shown.extend))
        findings = check_gpu_code(Folder(tmp_path / name, lock), workspace, **options)
        assert shown == [finding for finding in findings if finding.severity != "error"]
        return [finding.severity for finding in findings], bool(steps)

    return run


def test_the_first_checks_warnings_are_repeated_with_no_second_scan(check, tmp_path):
    absent = compile_library(tmp_path / "elsewhere/libcudart.so.12", "")
    compile_library(tmp_path / "env/lib/python3.11/site-packages/addon/libops.so", "", absent)
    assert check(DOWNLOADS, FITS, is_new=True) == (["warning"], True)
    assert check(DOWNLOADS, FITS, is_new=False) == (["warning"], False)
    assert check(DOWNLOADS, FITS, "second", is_new=True) == (["warning"], False)


@pytest.mark.parametrize(("lock", "no_cache"), [(DOWNLOADS, True), (COMPILES, False)])
def test_code_that_was_built_again_is_checked_again_and_a_failure_is_not_forgotten(check, lock, no_cache):
    check(lock, FITS, is_new=True)
    assert check(lock, TOO_NEW, is_new=True, no_cache=no_cache) == (["error"], True)
    assert check(lock, TOO_NEW, is_new=False) == (["error"], True)


@pytest.mark.integration
def test_no_cache_scans_an_image_that_has_passed(small_project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(small_project[0] / "envbuilder.lock", tmp_path)
    monkeypatch.setattr(image, "build_image", lambda *_: None)  # other tests share this image
    for no_cache in (False, True):
        steps = []
        progress = progress_with(step=steps.append, warn=list)
        assert api.build(locked=True, no_cache=no_cache, progress=progress).ok
        assert any("GPU code" in step for step in steps) == no_cache
