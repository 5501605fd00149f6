"""Finding a lock's folder. tests/release checks that the first release's folders and images are found."""

from pathlib import Path

from envbuilder.core.files import write_atomically
from envbuilder.environment import find
from envbuilder.environment.kinds import Folder
from envbuilder.model import layout
from envbuilder.model.lockfile import format_lock
from envbuilder.workspace import Workspace
from tests.smoke.folders import make_lock


def test_the_old_digests_are_not_computed_when_the_present_one_finds_the_folder(
    no_engine, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    folder = Folder(tmp_path / "env", make_lock())
    for path in (Path("envbuilder.lock"), folder.prefix / layout.LOCK):
        write_atomically(path, format_lock(folder.lock))
    find.remember(folder)
    monkeypatch.delattr(find, "format_1_digests")
    assert find.choose_environment(None, Workspace()) == folder
