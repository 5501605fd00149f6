"""An update or a repair keeps the user's files and packages, or sets them aside and names them."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.core.errors import UnavailableError
from envbuilder.environment.install import user_files
from envbuilder.environment.install.folder import install_folder
from envbuilder.environment.install.ownership import MANIFEST, WORK
from envbuilder.model.lockfile import format_lock
from envbuilder.workspace import Workspace
from tests.environment.killed import killed_in_finish
from tests.fixtures.folders import FAILS_ITS_CHECK, SITE, tar_of, value_of


def write(prefix, *names):
    for name in names:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        with (prefix / name).open("a") as file:
            file.write("# mine\n")


def named(findings):
    (warning,) = findings
    assert (warning.cause, warning.severity) == ("set-aside", "warning")
    return {line.partition(" (")[0] for line in warning.evidence}


def pip_install(shop, prefix, wheel):
    path = shop.root / wheel["file"]
    path.write_bytes(shop.mirror.files[f"/files/{path.name}"])
    command = [prefix / "bin/uv", "pip", "install", "-qn", "--no-index", "-p", prefix / "bin/python", path]
    subprocess.run(command, check=True)


def conda_install(shop, micromamba, prefix, name, *depends):
    index = {"name": name, "version": "1", "build": "0", "build_number": 0, "subdir": "linux-64"}
    paths = {
        "paths_version": 1,
        "paths": [{"_path": f"bin/{name}", "path_type": "hardlink", "size_in_bytes": 2}],
    }
    files = {f"bin/{name}": "#!", "info/paths.json": json.dumps(paths)}
    path = shop.root / f"{name}-1-0.tar.bz2"
    path.write_bytes(tar_of(files | {"info/index.json": json.dumps(index | {"depends": depends})}, "bz2"))
    command = [micromamba[1], "install", "-qy", "--no-rc", "--offline", "-r", shop.root, "-p", prefix, path]
    subprocess.run(command, check=True, env={"HOME": str(shop.root)})


@pytest.mark.parametrize("has_manifest", [True, False])
def test_edited_and_overwritten_files_are_set_aside_and_named(shop, has_manifest):
    alpha = shop.wheel("alpha")
    prefix = shop.install(shop.lock(alpha, shop.wheel("linked"), shop.wheel("dropped")))
    if not has_manifest:
        (prefix / MANIFEST).unlink()
    edited = {f"{SITE}/alpha/__init__.py", f"{SITE}/dropped/__init__.py", "share/data", "envbuilder/enter"}
    in_the_way = {"bin/beta", f"{SITE}/beta/__init__.py", "notes/beta.txt", "etc/made-by-script"}
    kept = {"bin/mine", "notes/mine.txt", "etc/private/key"}
    write(prefix, *edited, *in_the_way, *kept)
    os.utime(
        prefix / "envbuilder/enter", (time.time() + 1,) * 2
    )  # no user edits it in the install's last 0.1 s
    (prefix / "etc/private").chmod(0o700)
    (prefix / "share/empty").mkdir()
    checkout = Path(shutil.move(prefix / SITE / "linked", shop.root / "checkout"))
    (prefix / SITE / "linked").symlink_to(checkout)
    beta = shop.wheel("beta", files={"beta-1.0.data/data/notes/beta.txt": "theirs"})
    script = {"finish.sh": 'cd "$ENVBUILDER_PREFIX"; mkdir -p etc; echo >etc/made-by-script'}
    lock = shop.lock(alpha, beta, shop.wheel("linked", "2.0"), stack={"files": script})
    Path("envbuilder.lock").write_text(format_lock(lock))

    assert named(api.build(prefix=prefix, locked=True).findings) == edited | in_the_way | {f"{SITE}/linked"}
    (place,) = prefix.glob("set-aside/*")
    assert all((place / name).read_text().endswith("# mine\n") for name in edited | in_the_way)
    assert all((prefix / name).read_text() == "# mine\n" for name in kept)
    assert (prefix / "etc/private").stat().st_mode & 0o777 == 0o700 and (prefix / "share/empty").is_dir()
    assert "1.0" in (checkout / "__init__.py").read_text() and api.verify(prefix).ok


@pytest.mark.integration
def test_added_packages_stay_where_they_can_until_a_repair(shop, micromamba):
    prefix = shop.install(shop.lock(shop.wheel("alpha")))
    for name in ("extra", "beta"):
        pip_install(shop, prefix, shop.wheel(name, "0.5"))
    conda_install(shop, micromamba, prefix, "fits", "interpreter >=1", "__glibc >=2.17")
    conda_install(shop, micromamba, prefix, "unfit", "interpreter >=2")
    conda_install(shop, micromamba, prefix, "needy", "unfit")
    newer, before = shop.lock(shop.wheel("beta")), set(prefix.rglob("*"))
    with pytest.raises(api.IncompatibleError):
        shop.install(shop.lock(shop.wheel("beta"), stack=FAILS_ITS_CHECK))
    assert set(prefix.rglob("*")) == before

    gone = {"the Python package beta 0.5", "the conda package unfit 1", "the conda package needy 1"}
    assert named(install_folder(newer, prefix, Workspace()).findings) == gone
    assert (value_of(prefix, "extra"), value_of(prefix, "beta")) == ("0.5", "1.0")
    assert (prefix / "bin/fits").exists() and not (prefix / "bin/unfit").exists()

    result = api.verify(prefix, repair=True)
    assert result.ok and named(result.findings) == {
        "the Python package extra 0.5",
        "the conda package fits 1",
    }
    assert {path.name for path in prefix.glob("set-aside/*/bin/*")} == {
        "beta",
        "extra",
        "fits",
        "unfit",
        "needy",
    }


def test_an_edit_that_keeps_size_and_time_survives_an_interrupted_update(shop, monkeypatch):
    prefix, newer = shop.install(shop.lock(shop.wheel("alpha"))), shop.lock()
    before = (prefix / "share/data").stat()
    (prefix / "share/data").write_text("mine")
    os.utime(prefix / "share/data", ns=(before.st_atime_ns, before.st_mtime_ns))
    write(prefix, "bin/mine")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(user_files, "_move_with_folders", interrupt)
        shop.install(newer)
    assert named(install_folder(newer, prefix, Workspace()).findings) == {"share/data"}
    assert (prefix / "bin/mine").exists() and not (prefix / WORK).exists()


@pytest.mark.integration
def test_a_roll_back_keeps_what_was_written_before_and_since(shop):
    prefix = shop.install(old := shop.lock(shop.wheel("alpha")))
    write(prefix, "share/data")
    write(killed_in_finish(shop, shop.wheel("beta")), "bin/alpha")
    assert named(install_folder(old, prefix, Workspace()).findings) == {"bin/alpha"}
    assert (prefix / "share/data").read_text() == "data# mine\n" and value_of(prefix, "alpha") == "1.0"


def test_a_folder_is_not_replaced_under_a_running_program(shop):
    prefix = shop.install(shop.lock(shop.wheel("alpha")))
    with subprocess.Popen([shutil.copy("/bin/cat", prefix / "bin")], stdin=subprocess.PIPE) as job:
        with pytest.raises(UnavailableError) as caught:
            shop.install(shop.lock())
        assert caught.value.finding.evidence == (f"process {job.pid}: {prefix}/bin/cat",)
    assert value_of(prefix, "alpha") == "1.0"
