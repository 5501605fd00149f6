"""A folder that is updated, or whose install is killed, loses nothing of the user's."""

import shutil
import subprocess

import pytest

from envbuilder import api
from envbuilder.core.errors import UnavailableError
from envbuilder.environment.install.ownership import JOURNAL, MANIFEST, WORK
from envbuilder.model import layout
from envbuilder.model.lockfile import format_lock
from tests.environment.killed import killed_in_finish
from tests.fixtures.folders import FAILS_ITS_CHECK, SITE, value_of

USERS = ("results.csv", "data/set.bin", "bin/my-script", f"{SITE}/alpha/notes.txt")


def save_files(prefix):
    for name in USERS:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text("mine")


def has_files(prefix):
    return all((prefix / name).read_text() == "mine" for name in USERS)


@pytest.mark.parametrize("has_journal", [True, False])
@pytest.mark.integration
def test_a_changed_lock_updates_its_folder(shop, has_journal):
    prefix = shop.install(shop.lock(shop.wheel("alpha"), shop.wheel("dropped")))
    subprocess.run([prefix / "bin/python", "-E", "-c", "import dropped"], check=True)  # leaves bytecode
    if not has_journal:  # as the first release left it
        for name in (JOURNAL, MANIFEST, layout.MODES):
            (prefix / name).unlink()
    save_files(prefix)
    shop.install(shop.lock(shop.wheel("alpha", "2.0")))
    assert value_of(prefix, "alpha") == "2.0" and has_files(prefix) and api.verify(prefix).ok
    assert not [*prefix.rglob("dropped*"), *prefix.glob(WORK), *prefix.glob("set-aside")]


def test_an_update_that_fails_or_is_refused_leaves_the_old_environment(shop):
    prefix, newer = shop.install(shop.lock(shop.wheel("alpha"))), shop.wheel("alpha", "2.0")
    save_files(prefix)
    before = set(prefix.rglob("*"))
    with pytest.raises(UnavailableError):
        shop.install(
            shop.lock(newer, stack={"files": {"finish.sh": 'touch "$ENVBUILDER_PREFIX/bin/x"; false'}})
        )
    with pytest.raises(api.IncompatibleError) as refused:
        shop.install(shop.lock(newer, stack=FAILS_ITS_CHECK))
    assert refused.value.finding.cause == "cpu-only-build"
    assert set(prefix.rglob("*")) == before
    assert value_of(prefix, "alpha") == "1.0" and api.verify(prefix).ok


def test_after_a_killed_install_only_our_files_are_removed(shop):
    alpha = shop.wheel("alpha")
    save_files(prefix := killed_in_finish(shop, alpha, shop.wheel("dropped")))
    shop.install(shop.lock(alpha))
    assert has_files(prefix) and api.verify(prefix).ok and not [*prefix.rglob("dropped*")]


@pytest.mark.integration
def test_after_a_killed_update_the_old_environment_comes_back(shop):
    shop.install(old := shop.lock(shop.wheel("alpha")))
    save_files(prefix := killed_in_finish(shop, shop.wheel("alpha", "2.0")))
    shutil.rmtree(shop.root / "cache/envbuilder/store")
    shop.mirror.files.clear()
    shop.install(old)
    assert value_of(prefix, "alpha") == "1.0" and has_files(prefix) and api.verify(prefix).ok


def test_the_folder_of_the_lock_itself(shop, monkeypatch):
    (shop.root / "here").mkdir()
    (shop.root / "here/envbuilder.lock").write_text(format_lock(shop.lock(shop.wheel("alpha"))))
    monkeypatch.chdir(shop.root / "here")
    assert api.build(prefix=".", locked=True).ok and value_of(shop.root / "here", "alpha") == "1.0"
