import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

pytest_plugins = ["tests.fixtures.folders", "tests.fixtures.images"]

# A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests use the classic builder on every machine, so that they share layers. Tests of BuildKit override this.
os.environ.setdefault("DOCKER_BUILDKIT", "0")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that share the machine's engine run one after another; the others run beside them."""
    for item in items:
        if "small_project" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("engine"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real samples, which cannot be shipped with the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "samples").is_dir():
        pytest.skip("the samples in ../shared are absent")
    return folder


@pytest.fixture
def envbuilder(tmp_path):
    """Runs the real command in a scratch folder, and fails on any traceback of envbuilder's own."""

    def run(*arguments, env=None, cwd=tmp_path, **options):
        result = subprocess.run(
            [sys.executable, "-m", "envbuilder", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            **options,
        )
        assert f'File "{ROOT / "envbuilder" / "cli"}' not in result.stderr, result.stderr
        return result

    return run
