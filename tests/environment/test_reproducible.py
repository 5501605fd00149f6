"""One lock, built with no cache by each builder, with a wheel, two sdists and a local C extension."""

import json
import subprocess

import pytest

from tests.fixtures.downloads import with_buildx

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("disposable_engine")]

LISTING = "cd /opt/env; find . -printf '%p %y %m %U %l\\n'; find . -type f -exec sha256sum {} +"
SETUP = """from setuptools import Extension, setup
setup(name="native", version="1", ext_modules=[Extension("native", ["native.c"], extra_compile_args=["-g"])])
"""


def files_of(image):
    """Every name, kind, mode, owner, link and hash of the environment."""
    command = ["docker", "run", "--rm", "--network", "none", image, "sh", "-c", LISTING]
    return set(subprocess.check_output(command, text=True).splitlines())


def test_two_builds_give_the_same_bytes(envbuilder, recipe, tmp_path):
    (tmp_path / "native").mkdir()
    (tmp_path / "native/setup.py").write_text(SETUP)
    (tmp_path / "native/native.c").write_text('const char *made = __FILE__ " " __DATE__ " " __TIME__;\n')
    arguments = recipe(gcc=12, pip=["six", "docopt", "crcmod"])
    assert envbuilder("lock", *arguments, "--with", "./native", "--bootstrap-base").returncode == 0

    builds = []
    for builder, its_mark in (
        ({"DOCKER_BUILDKIT": "0"}, "Step 1/"),
        (with_buildx(tmp_path), "#1 [internal]"),
    ):
        builder["ENVBUILDER_CACHE_DIR"] = str(tmp_path / "cache")
        result = envbuilder("build", "--locked", "--no-cache", "--network", "host", "--json", env=builder)
        assert result.returncode == 0, result.stderr
        image = json.loads(result.stdout)["image"]
        (log,) = tmp_path.glob("cache/*/logs/*")
        assert its_mark in log.read_text()
        log.unlink()
        assert envbuilder("verify", image).returncode == 0
        builds.append(files_of(image))
        subprocess.run(["docker", "image", "rm", image], check=True, capture_output=True)

    assert builds[0] == builds[1]
    for compiled in ("/native.cpython-311", "/_crcfunext.cpython-311"):
        assert sum(compiled in line for line in builds[0]) == 2  # its entry and its hash
