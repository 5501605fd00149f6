from pathlib import Path
from types import SimpleNamespace

from envbuilder.environment.install import log as build_log
from envbuilder.environment.install.fetch import Fetcher
from envbuilder.model.lockfile import read_lock
from envbuilder.workspace import Workspace

LOCK = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock")


def test_downloads_are_counted_by_host_without_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://me:word@mirror.invalid/t/key")
    line = Fetcher(LOCK, Workspace()).describe()
    assert f"{len(LOCK.conda) + 1} conda packages from mirror.invalid" in line
    assert "word" not in line and "key" not in line and "Debian" not in line


def test_a_long_step_reports_now_and_then(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    clock, lasting = SimpleNamespace(now=0, strftime=lambda _: "today"), []
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(build_log, "time", clock)
    with build_log.BuildLog(LOCK.stack, SimpleNamespace(step=lasting.append, detail=str)) as log:
        log.begin("conda")
        for clock.now in range(25):
            log.feed(f"\x1b[1mLinking {clock.now}\x1b[0m\n")
    assert lasting == [
        f"Logging to {log.path}",
        "Installing: conda",
        "  10 s: Linking 10",
        "  20 s: Linking 20",
    ]
    assert log.path.read_text().count("Linking") == 25
