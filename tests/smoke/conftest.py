import io
import zipfile
from pathlib import Path
from textwrap import dedent

import pytest
from msgspec.structs import replace

from envbuilder.core.progress import SILENT
from envbuilder.model.lock import Checks
from envbuilder.model.lockfile import format_lock
from envbuilder.smoke import launch
from envbuilder.smoke.launch import SmokeOptions
from envbuilder.workspace import Workspace
from tests.fixtures.mirror import Mirror, wheel
from tests.smoke.folders import make_folder, make_lock
from tests.standins.driver import build_driver, build_libraries


@pytest.fixture(scope="session")
def standin_driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("driver")).parent


@pytest.fixture(scope="session")
def standin_libraries(tmp_path_factory):
    return build_libraries(tmp_path_factory.mktemp("libraries"))


@pytest.fixture
def smoke_folder(tmp_path, monkeypatch, standin_driver, standin_libraries):
    """Smokes a folder install on the stand-in GPU. Further arguments are those of `make_lock`."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def run(fault="", *, gpus="86", path=None, options=None, progress=SILENT, **lock):
        monkeypatch.setenv("STANDIN_FAULT", fault)
        monkeypatch.setenv("STANDIN_GPUS", gpus)
        path = [standin_driver, standin_libraries] if path is None else path
        folder = make_folder(tmp_path / "env", path, make_lock(**lock))
        return launch.smoke_environment(folder, options or SmokeOptions(), Workspace(progress))

    return run


@pytest.fixture
def index(monkeypatch):
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        yield mirror


@pytest.fixture
def project(tmp_path, monkeypatch, index):
    """Makes a project in the current folder, and returns its install. Each package is at version 2.0."""

    def make(files, packages=(), declared=()):
        for name, text in {"requirements.txt": "", **files}.items():
            (path := tmp_path / "paper" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text).lstrip("\n"))
        monkeypatch.chdir(tmp_path / "paper")
        lock = make_lock(script=None, conda={}, wheels=dict.fromkeys(packages, "2.0"), libraries=[])
        checks = Checks(project=".", packages=tuple(declared))
        lock = replace(lock, checks=checks, inputs={"requirements.txt": "0" * 64})
        Path("envbuilder.lock").write_text(format_lock(lock))
        prefix = make_folder(tmp_path / "env", [], lock).prefix
        for name, code in dict(packages).items():
            with zipfile.ZipFile(io.BytesIO(wheel(name, "2.0", code=code)[1])) as archive:
                archive.extractall(next(prefix.glob("lib/*/site-packages")))
        return prefix

    return make
