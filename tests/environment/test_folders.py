"""What `verify` finds in a folder install, and what `--repair` restores."""

import os
import shutil
import subprocess
import sys

import pytest

from envbuilder import api
from envbuilder.core.errors import IncompatibleError
from envbuilder.model import layout
from envbuilder.model.lockfile import format_lock
from tests.fixtures.folders import SITE, value_of

DAMAGE = {
    "bin/alias": "rm bin/alias",
    "envbuilder/enter": "rm envbuilder/enter",
    "bin/tool": "chmod a-x bin/tool",
    "bin/alpha": "chmod a-x bin/alpha",
    "added (2.0) is installed": f"mkdir {SITE}/added.egg-info; "
    f"printf 'Name: added\\nVersion: 2.0\\n' >{SITE}/added.egg-info/PKG-INFO",
    "alpha/__init__.py": f"rm {SITE}/alpha/__init__.py; echo >{SITE}/alpha/__init__.py",
}
NEWER_DAMAGE = {
    "share/alias": "ln -sf elsewhere share/alias",
    "00-envbuilder.pth": f"echo >{SITE}/00-envbuilder.pth",
}


def said(findings):
    return " ".join(f"{finding.message} {' '.join(finding.evidence)}" for finding in findings)


@pytest.mark.parametrize("is_old", [False, True])
def test_each_kind_of_damage_is_named_and_repaired(shop, is_old):
    prefix = shop.install(shop.lock(shop.wheel("alpha")))
    damage = DAMAGE if is_old else DAMAGE | NEWER_DAMAGE
    if is_old:  # the first release did not list links and programs
        (prefix / layout.MODES).unlink()
    (prefix / "results.csv").write_text("mine")
    subprocess.run(["sh", "-ec", "\n".join(damage.values())], cwd=prefix, check=True)
    result = api.verify(prefix, repair=True)
    assert [words for words in damage if words not in said(result.repaired)] == []
    assert result.ok and value_of(prefix, "alpha") == "1.0" and (prefix / "results.csv").exists()


@pytest.mark.integration
def test_a_folder_without_its_python_is_repaired(shop):
    prefix = shop.install(shop.lock())
    (prefix / "bin/python").unlink()
    with pytest.raises(IncompatibleError, match="too damaged"):
        api.verify(prefix)
    assert api.verify(prefix, repair=True).ok


def test_damage_that_the_store_shares_and_no_time_shows_is_repaired(shop):
    prefix = shop.install(shop.lock(shop.wheel("alpha")))
    (path,) = shop.root.glob("cache/envbuilder/store/unpacked/*/tree/modules/alpha/__init__.py")
    before = path.stat()
    path.chmod(0o644)
    path.write_text(path.read_text().replace("1.0", "6.6"))
    path.chmod(before.st_mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    (prefix / "bin/alias").unlink()  # reflinks do not share the damage until the next install
    assert api.verify(prefix, repair=True).ok and value_of(prefix, "alpha") == "1.0"


def test_the_same_version_from_another_file_is_a_difference(shop):
    prefix = shop.install(shop.lock(shop.wheel("alpha")))
    other = shop.root / "other.lock"
    other.write_text(format_lock(shop.lock(shop.wheel("alpha", files={"alpha/fix.py": ""}))))
    assert "alpha was installed from another file" in said(api.verify(prefix, lock=other).findings)


def test_a_release_that_conda_brings_as_an_egg_counts_as_installed(shop):
    assert api.verify(shop.install(shop.lock(shop.wheel("brought")))).ok


@pytest.mark.parametrize("is_copy", [True, False])
@pytest.mark.integration
def test_a_copied_or_moved_folder_is_refused_until_it_is_repaired(shop, is_copy):
    original, other = shop.install(shop.lock(shop.wheel("alpha"))), shop.root / "other"
    subprocess.run([*(["cp", "-a"] if is_copy else ["mv"]), original, other], check=True)
    assert "copied or moved" in said(api.verify(other).findings)
    with pytest.raises(IncompatibleError, match="copied or moved"):
        api.smoke(prefix=other, cpu=True)
    for command in ([other / layout.ENTER], [sys.executable, "-m", "envbuilder", "run", "--prefix", other]):
        result = subprocess.run([*command, "true"], capture_output=True, text=True)
        assert result.returncode and "--repair" in result.stderr
    assert api.verify(other, repair=True).ok and (not is_copy or api.verify(original).ok)
    shutil.rmtree(original, ignore_errors=True)
    assert subprocess.check_output([other / layout.ENTER, "alpha"]) == b"1.0\n"


@pytest.mark.integration
def test_a_link_to_the_folder_is_no_move(shop):
    (shop.root / "link").symlink_to(shop.install(shop.lock()))
    assert api.verify(shop.root / "link").ok
