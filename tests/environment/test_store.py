"""Folder installs share one store."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from envbuilder import api
from envbuilder.core.errors import UnavailableError
from envbuilder.environment import cleanup
from envbuilder.environment.install import links
from envbuilder.environment.install.ownership import MANIFEST
from envbuilder.model.lock import CondaPackage
from envbuilder.sources import store
from envbuilder.sources.git import pack_commit, pin_commit
from tests.fixtures.folders import SITE, sha256, sources_of, tar_of, value_of
from tests.fixtures.mirror import Mirror

MODULE = f"{SITE}/alpha/__init__.py"
LIBRARY = f"{SITE}/alpha/library.so"
LARGE = {"alpha/library.so": "\0" * links.LARGE_BYTES, "alpha/generated.h": "// \n" * links.LARGE_BYTES}


def downloads(shop):
    found = [path.rpartition("/")[2] for path in shop.mirror.requests if not path.endswith("/")]
    shop.mirror.requests.clear()
    return sorted(found)


def test_a_second_install_needs_no_network_and_keeps_no_archive(shop):
    data = {"alpha-1.0.data/purelib/extra.py": "VALUE = 7", "alpha-1.0.data/data/share/alpha.txt": "text"}
    lock = shop.lock(shop.wheel("alpha", files=data))
    first = shop.install(lock, "first")
    shop.mirror.requests.clear()
    subprocess.run(["chmod", "-R", "u+w", first], check=True)  # as people do before they delete a folder
    second = shop.install(lock, "second")
    assert shop.mirror.requests == [] and not list(store.store_dir().glob("files/*/*"))
    shutil.rmtree(first)
    assert subprocess.check_output([second / "bin/alpha"]) == b"1.0\n"
    assert (value_of(second, "extra"), (second / "share/alpha.txt").read_text()) == ("7", "text")
    assert api.verify(second).ok


@pytest.mark.parametrize("link", [links.hard_link, links.copy])
def test_a_script_that_edits_in_place_reaches_no_other_folder(shop, monkeypatch, link):
    monkeypatch.setattr(links, "best_link", lambda *_: link)
    wheels = shop.wheel("alpha", files=LARGE), shop.wheel("beta", files={"b.so": "\0" * links.LARGE_BYTES})
    plain = shop.install(shop.lock(*wheels), "plain")
    scripts = {
        "prepare.sh": 'printf more >>"$ENVBUILDER_PREFIX/share/data"',
        "finish.sh": f'cd "$ENVBUILDER_PREFIX"; echo "VALUE = 2" >>{MODULE}; echo >>{LIBRARY}',
    }
    patched = shop.install(shop.lock(*wheels, stack={"files": scripts}), "patched")
    assert (value_of(patched, "alpha"), (patched / "share/data").read_text()) == ("2", "datamore")
    assert api.verify(plain).ok and store.find_tree("unpacked", wheels[0]["sha256"])
    untouched = f"{SITE}/b.so"
    assert (patched / untouched).samefile(plain / untouched) == (link is links.hard_link)


def shared_files(prefix):
    files = (path for path in prefix.rglob("*") if not path.is_symlink() and path.is_file())
    return [str(path.relative_to(prefix)) for path in files if path.stat().st_nlink > 1]


def test_edits_and_modes_of_one_folder_reach_no_other(shop, monkeypatch):
    monkeypatch.setattr(links, "best_link", lambda *_: links.hard_link)
    lock = shop.lock(wheel := shop.wheel("alpha", files=LARGE))
    first, second = shop.install(lock, "first"), shop.install(lock, "second")
    assert shared_files(first) == [LIBRARY]
    for name in (MODULE, f"{SITE}/alpha/generated.h", "share/data"):
        (second / name).write_text("edited")
    subprocess.run(["chmod", "-R", "go-rwx", second], check=True)
    assert api.verify(first).ok and (first / "share/data").stat().st_mode & 0o777 == 0o644
    shop.install(lock, "first")
    assert (first / LIBRARY).stat().st_mode & 0o777 == 0o444 and store.find_tree("unpacked", wheel["sha256"])


def test_a_folder_that_shares_every_file_gets_its_own_copies_and_keeps_its_edits(shop, monkeypatch):
    lock = shop.lock(shop.wheel("alpha", files=LARGE))
    with monkeypatch.context() as release:  # as release 0.1 installed it
        release.setattr(links, "best_link", lambda *_: links.hard_link)
        release.setattr(links, "is_large_binary", lambda _: True)
        prefix = shop.install(lock)
    for path in (prefix / MANIFEST, *(prefix / SITE).glob("*envbuilder*")):
        path.unlink()
    assert {MODULE, "share/data"} < set(shared_files(prefix))
    (prefix / MODULE).chmod(0o644)
    (prefix / MODULE).write_text("VALUE = 'patched'")
    shop.mirror.requests.clear()
    shop.install(lock)
    assert shared_files(prefix) == [LIBRARY] and shop.mirror.requests == []
    assert value_of(prefix, "alpha") == "patched" and (prefix / SITE / "00-envbuilder.pth").exists()
    (warning,) = api.verify(prefix, repair=True).findings
    assert warning.evidence == (f"{MODULE} (you changed it)",)


def test_the_shipped_recipes_cost_no_copy_of_the_framework():
    scripts = [*Path(__file__).parents[2].glob("recipes/*/finish.sh")]
    assert scripts and all("# envbuilder: edits no file in place\n" in path.read_text() for path in scripts)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes().replace(b"1.0", b"6.6")),
        lambda path: path.unlink(),
        lambda path: (path.parents[3] / "manifest.json").write_text("{"),
    ],
)
@pytest.mark.integration
def test_a_damaged_entry_is_fetched_again(shop, damage):
    wheel = shop.wheel("alpha")
    shop.install(shop.lock(wheel), "first")
    path = store.store_dir() / "unpacked" / wheel["sha256"] / "tree/modules/alpha/__init__.py"
    path.chmod(0o644)
    damage(path)
    if path.exists():
        path.chmod(0o444)
    downloads(shop)
    assert value_of(shop.install(shop.lock(wheel), "second"), "alpha") == "1.0"
    assert downloads(shop) == [wheel["file"]]


def test_installs_side_by_side_download_each_file_once(shop):
    lock = shop.lock(shop.wheel("alpha"))
    with ThreadPoolExecutor() as pool:
        folders = set(pool.map(lambda name: shop.install(lock, name), ("one", "two", "two")))
    assert downloads(shop) == ["alpha-1.0-py3-none-any.whl", "interpreter-1-0.tar.bz2"]
    assert all(api.verify(folder).ok for folder in folders)


def test_other_bytes_and_paths_that_lead_outside_are_refused(shop):
    wheel = shop.wheel("alpha")
    shop.mirror.files[f"/files/{wheel['file']}"] += b"x"
    for package, words in ((wheel, "Expected SHA-256"), (shop.wheel("beta", files={"../x": ""}), "outside")):
        with pytest.raises(UnavailableError) as caught:
            shop.install(shop.lock(package))
        assert words in caught.value.finding.evidence[0]
        assert not store.find_tree("unpacked", package["sha256"])


def test_packages_with_an_origin_come_through_the_users_mirror(shop, monkeypatch):
    by_url = shop.wheel("alpha")
    by_url["origin"] = {"url": f"https://vendor.invalid/files/{by_url['file']}"}
    by_index = shop.wheel("beta") | {"origin": {"index": "https://vendor.invalid"}}
    by_page = shop.wheel("gamma") | {"origin": {"index": "https://vendor.invalid/links/all.html"}}
    shop.mirror.files["/links/all.html"] = shop.mirror.files.pop("/gamma/")
    with Mirror(login="me:s3cret") as vendor:
        vendor.files, shop.mirror.files = (
            shop.mirror.files,
            {k: v for k, v in shop.mirror.files.items() if "conda" in k},
        )
        monkeypatch.setenv("ENVBUILDER_MIRRORS", f"https://vendor.invalid={vendor.url}")
        prefix = shop.install(shop.lock(by_url, by_index, by_page))
    assert [value_of(prefix, name) for name in ("alpha", "beta", "gamma")] == ["1.0"] * 3
    assert subprocess.run(["grep", "-rl", "s3cret", shop.root]).returncode == 1


@pytest.mark.integration
def test_clean_prunes_what_no_folder_uses(shop, monkeypatch):
    monkeypatch.setattr(links, "best_link", lambda *_: links.hard_link)
    alpha, beta = shop.wheel("alpha"), shop.wheel("beta")
    prefix = shop.install(shop.lock(alpha))
    shutil.rmtree(shop.install(shop.lock(beta), "gone"))
    with store.in_use():
        assert not api.clean(unused=True, yes=True).ok and store.find_tree("unpacked", beta["sha256"])
    assert [item.kind for item in api.clean(unused=True, yes=True).items] == ["store"]
    assert store.find_tree("unpacked", alpha["sha256"]) and not store.find_tree("unpacked", beta["sha256"])
    for part in cleanup.stored(unused_only=False):
        part.remove()
    assert not [*store.store_dir().glob("unpacked/*")]
    assert api.verify(prefix).ok


def test_an_install_need_not_wait_while_clean_deletes_files(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    store.obtain_tree("unpacked", "old", lambda tree: (tree / "file").touch())
    delete, was_free = shutil.rmtree, []

    def delete_and_try_the_lock(folder, **options):
        if Path(folder, "old/tree").exists():
            with store.unused() as is_locked:
                was_free.append(is_locked)
        delete(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", delete_and_try_the_lock)
    for part in cleanup.stored(unused_only=False):
        part.remove()
    assert was_free == [True]


def test_a_draft_that_was_swept_never_becomes_an_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))

    def fill(tree):
        (tree / "first").touch()
        with store.in_use():  # the install that started this ends
            pass
        (tree / "second").mkdir(parents=True)

    with pytest.raises(FileNotFoundError):
        store.obtain_tree("unpacked", "key", fill)
    assert not store.find_tree("unpacked", "key")


@pytest.mark.integration
def test_a_package_in_a_folder_of_a_repository(shop):
    Path("repository/inner").mkdir(parents=True)
    for name, text in sources_of("inner", "7").items():
        Path("repository/inner", name).write_text(text)
    commit = "git init -q; git add .; git -c user.name=a -c user.email=a@a.invalid commit -qm a"
    subprocess.run(["sh", "-ec", commit], cwd="repository", check=True)
    origin = replace(pin_commit((shop.root / "repository").as_uri(), None, None), subdirectory="inner")
    package = {"name": "inner", "version": "1.0", "file": "inner-1.0.tar.gz", "origin": to_builtins(origin)}
    package["sha256"] = pack_commit(origin).parent.name
    shutil.rmtree(store.store_dir() / "files")
    assert value_of(prefix := shop.install(shop.lock(package)), "inner") == "7" and api.verify(prefix).ok


@pytest.mark.parametrize("has_module", [False, True])
def test_the_start_up_hook_of_a_replaced_setuptools_does_not_outlive_its_module(shop, has_module):
    files = {"distutils-precedence.pth": "import _distutils_hack\n"}
    files |= {"_distutils_hack/__init__.py": ""} if has_module else {}
    folder = shop.install(shop.lock(shop.wheel("alpha", files=files)))
    assert (folder / SITE / "distutils-precedence.pth").exists() == has_module


def test_a_folder_executes_every_step_that_an_image_does(shop):
    index = {"name": "extra", "version": "1", "build": "0", "build_number": 0, "subdir": "linux-64"}
    paths = {
        "paths_version": 1,
        "paths": [{"_path": "bin/extra", "path_type": "hardlink", "size_in_bytes": 2}],
    }
    data = tar_of(
        {"bin/extra": "#!", "info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths)}, "bz2"
    )
    shop.mirror.files["/conda-forge/linux-64/extra-1-0.tar.bz2"] = data
    extra = CondaPackage(name="extra", version="1", file="extra-1-0.tar.bz2", sha256=sha256(data), added=True)
    lock = shop.lock(
        shop.wheel("alpha"),
        shop.wheel("beta"),
        framework_package="alpha",
        project={"packages": [shop.wheel("gamma")]},
    )
    prefix = shop.install(replace(lock, conda=(*lock.conda, extra)))
    (log,) = shop.root.glob("cache/envbuilder/logs/*")
    assert re.findall(r"Installing: (\w+)", log.read_text()) == [
        "conda",
        "gpu",
        "framework",
        "native",
        "project",
    ]
    assert all((prefix / "bin" / name).exists() for name in ("tool", "alpha", "beta", "extra", "gamma"))
    assert api.verify(prefix).ok
