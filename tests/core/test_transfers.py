from types import SimpleNamespace

import pytest

from envbuilder.core import transfers
from envbuilder.core.amounts import in_bytes, in_time
from envbuilder.engine.images import _show_event
from tests.fixtures.progress import progress_with

MB = 10**6


@pytest.fixture
def tally(monkeypatch):
    """Returns a function that reports a file's bytes at some time, and gives the summary."""
    clock, shown = SimpleNamespace(now=0), []
    monkeypatch.setattr(transfers, "time", SimpleNamespace(monotonic=lambda: clock.now))
    both = transfers.Transfers(progress_with(detail=shown.append), 2)

    def report(now, name, done=None, size=None):
        clock.now = now
        both.finish(name) if done is None else both.update(name, done, size)
        return shown[-1]

    return report


def test_the_time_left_is_a_lower_bound_until_every_size_is_known(tally):
    assert tally(0, "a", 0, 100 * MB) == "Downloading 0/2 files, 0 B"
    assert tally(2, "a", 20 * MB, 100 * MB) == "Downloading 0/2 files, 20 MB, 10 MB/s, at least 8 s left"
    assert (
        tally(4, "b", 20 * MB, 900 * MB) == "Downloading 0/2 files, 40 MB of 1.0 GB, 10 MB/s, 1 min 36 s left"
    )
    assert tally(5, "a").startswith("Downloading 1/2 files, 120 MB of 1.0 GB")


def test_a_download_that_starts_again_keeps_its_speed(tally):
    tally(0, "a", 0, 100 * MB)
    tally(5, "a", 50 * MB, 100 * MB)
    assert tally(10, "a", 0, 100 * MB) == "Downloading 0/2 files, 0 B, 5.0 MB/s, at least 20 s left"


def test_the_layers_of_a_pull_are_added_up():
    shown = []
    progress = progress_with(detail=shown.append)
    layers = transfers.Transfers(progress, verb="Pulling", noun="layer")
    for layer, status, sizes in (
        ("latest", "Pulling from library/debian", None),
        ("a", "Already exists", {}),
        ("b", "Pulling fs layer", {}),
        ("b", "Downloading", {"current": 30 * MB, "total": 30 * MB}),
        ("b", "Download complete", {}),
        ("b", "Extracting", {"current": MB, "total": 30 * MB}),
    ):
        _show_event({"id": layer, "status": status, "progressDetail": sizes}, layers, progress)
    assert shown[-2].startswith("Pulling 2/2 layers, 30 MB of 30 MB") and shown[-1] == "Unpacking layer b"


def test_amounts_change_their_unit_where_rounding_would_overflow():
    sizes = (999, 999_499, 999_500, 9_949_999, 9_950_001)
    assert list(map(in_bytes, sizes)) == ["999 B", "999 kB", "1.0 MB", "9.9 MB", "10 MB"]
    assert list(map(in_time, (59.9, 60, 3700))) == ["59 s", "1 min 0 s", "1 h 1 min"]
