from pathlib import Path

import pytest

from envbuilder.environment.install import builders
from envbuilder.environment.install.fetch import Fetcher
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.render.steps import install_steps
from envbuilder.model.lockfile import read_lock
from envbuilder.workspace import Workspace
from tests.fixtures.progress import progress_with

LOCK = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")


def test_downloads_are_counted_by_host_without_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://me:word@mirror.invalid/t/key")
    line = Fetcher(LOCK, Workspace()).describe()
    assert f"{len(LOCK.conda) + 1} conda packages from mirror.invalid" in line
    assert "word" not in line and "key" not in line and "Debian" not in line


def test_a_download_reports_its_bytes(shop):
    reports = []
    progress = progress_with(transfer=lambda summary, files: reports.append((summary, files)))
    lock = shop.lock(shop.wheel("large", files={"large/data": bytes(10**6)}), shop.wheel("small"))
    fetcher = Fetcher(lock, Workspace(progress))
    assert "; 2 Python packages from" in fetcher.describe()
    fetcher.trees(lock.python_packages)
    assert fetcher.describe() == f"To download: 1 conda package from 127.0.0.1:{shop.mirror.port}"
    file = "large-1.0-py3-none-any.whl"
    size = len(shop.mirror.files[f"/files/{file}"])
    assert any((file, size, size) in files for _, files in reports)
    assert reports[-1][0].startswith("Downloading 2/2 files, 1.0 MB of 1.0 MB") and not reports[-1][1]


def test_steps_are_counted(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    titles, steps = [], install_steps(LOCK)
    with BuildLog(LOCK.stack, progress_with(step=titles.append)) as log:
        log.expect(steps)
        log.begin("conda")
    assert titles[-1] == f"[1/{len(steps)}] Installing: conda ({len(LOCK.conda)} packages)"


CLASSIC = """Step 3/9 : RUN sh /tmp/steps/conda/install.sh
 ---> Running in a04ad3cc1475
Successfully built wheel
Removing intermediate container a04ad3cc1475
 ---> Removed intermediate container a04ad3cc1475
 ---> a04ad3cc1475
Successfully built a04ad3cc1475
Successfully tagged built:1
"""
PODMAN = f"""[1/2] STEP 3/9: RUN sh /tmp/steps/conda/install.sh
Successfully built wheel
--> a04ad3cc147
[2/2] COMMIT built:1
Successfully tagged localhost/built:1
{"a" * 64}
"""


@pytest.mark.parametrize("output", [CLASSIC, PODMAN], ids=["classic", "podman"])
def test_the_builders_own_lines_are_only_in_the_log(output, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    shown = []
    with BuildLog(LOCK.stack, progress_with(detail=shown.append)) as log:
        log.feed(output, builders._ENGINE_LINE)
        assert shown == ["Successfully built wheel"] and log.path.read_text() == output
        assert log.failure("It failed.").finding.evidence == (shown[0], "It failed.")
