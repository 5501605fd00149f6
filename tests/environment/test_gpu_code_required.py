"""A build that must hold GPU code, through pip and a package's own backend."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from dockerfiles import build_wheel
from envbuilder.model.lock import LocalPackage
from envbuilder.resolve.source_builds import ASSUMED_TRUE, NEEDS_GPU_CODE
from envbuilder.sources.local_package import pack
from tests.binaries.made import write_files
from tests.fixtures.folders import digest_of

pytestmark = pytest.mark.skipif(not find_spec("pip"), reason="needs pip")

SOURCES = {
    "pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'setup'\nbackend-path = ['.']\n",
    "setup.py": """
import zipfile

HAS_GPU = {"now": False}

def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/ops-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("ops/_C.so", ".nv_fatbin" if HAS_GPU.get("now") else ".text")
        wheel.writestr("ops-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: ops\\nVersion: 1\\n")
        wheel.writestr("ops-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nTag: py3-none-any\\n")
    return "ops-1-py3-none-any.whl"
""",
}


@pytest.mark.parametrize("is_told_of_the_gpu", [False, True])
def test_a_wheel_without_gpu_code_fails_and_is_not_kept(tmp_path, monkeypatch, is_told_of_the_gpu):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    folder = write_files(tmp_path / "ops", SOURCES)
    variables = {NEEDS_GPU_CODE: "1"} | ({ASSUMED_TRUE: 'HAS_GPU.get("now")'} if is_told_of_the_gpu else {})
    arguments = [
        pack(LocalPackage(path=str(folder), sha256=digest_of(folder))),
        "",
        tmp_path / "scratch",
        tmp_path / "out",
    ]
    command = [sys.executable, build_wheel.__file__, *arguments]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert ("was built without GPU code" in result.stderr) != is_told_of_the_gpu, result.stderr
    assert (result.returncode == 0) == any(tmp_path.glob("out/*.whl")) == is_told_of_the_gpu
    assert (folder / "setup.py").read_text() == SOURCES["setup.py"]
