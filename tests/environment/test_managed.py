"""Managed environments: made once, never changed, and made from each other."""

import json
import os
import random
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.binaries.scan import scan_path
from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.core.paths import cache_folder
from envbuilder.environment.install import gpu_code, listing, managed_cache, managed_install
from envbuilder.environment.install.managed import find_managed, managed_environment
from envbuilder.environment.install.managed_cache import managed_prefix
from envbuilder.model.lockfile import format_lock
from envbuilder.probe.confine import Confinement
from envbuilder.workspace import Workspace
from tests.binaries.made import compile_library, fatbin, library
from tests.engines import wait_for
from tests.fixtures.folders import FAILS_ITS_CHECK, SITE, digest_of, sources_of, value_of
from tests.fixtures.progress import progress_with

# Uses the environment of the project's lock, as `run` does without an engine.
RUN = """
import os, sys
from envbuilder.environment.install.managed import managed_environment
from envbuilder.workspace import Workspace
from tests.fixtures.progress import progress_with
workspace = Workspace()
with managed_environment(workspace.lock, workspace) as prefix:
    os.execv(prefix / "envbuilder/enter", ["enter", *sys.argv[1:]])
"""


def install(lock, **options):
    """Returns the environment, and whether it was made from another one."""
    steps = []
    progress = progress_with(step=steps.append, detail=str, warn=list)
    with managed_environment(lock, Workspace(progress), **options) as prefix:
        return prefix, not any(step.startswith("Installing the environment") for step in steps)


def with_project(shop, *packages, **sections):
    return shop.lock(shop.wheel("frame"), project={"packages": packages}, **sections)


def start(lock, *command, **options):
    Path("envbuilder.lock").write_text(format_lock(lock))
    return subprocess.Popen([sys.executable, "-c", RUN, *command], **options)


def contents(prefix):
    found = {}
    for path in (prefix, *prefix.rglob("*")):
        mode = path.lstat().st_mode
        data = path.readlink() if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
        found[str(path.relative_to(prefix))] = mode, data
    return found


def test_a_new_lock_shares_the_old_files_and_downloads_only_its_difference(shop):
    alpha, beta = shop.wheel("alpha"), shop.wheel("beta")
    old, _ = install(with_project(shop, alpha, beta))
    before = contents(old)
    shop.mirror.requests.clear()
    new, is_shared = install(with_project(shop, alpha, shop.wheel("gamma", "2.0")))
    assert is_shared and contents(old) == before
    assert (new / SITE / "alpha/__init__.py").samefile(old / SITE / "alpha/__init__.py")
    assert {path for path in shop.mirror.requests if ".whl" in path} == {"/files/gamma-2.0-py3-none-any.whl"}
    assert not (new / "bin/beta").exists()
    assert not any(mode & 0o222 for mode, _ in contents(new).values() if not stat.S_ISLNK(mode))
    assert api.verify(new).findings == () and subprocess.check_output([new / "bin/gamma"]) == b"2.0\n"


@pytest.mark.integration
def test_an_environment_made_from_another_equals_one_from_the_store(shop):
    Path("mine").mkdir()
    for name, text in sources_of("mine", "'local'").items():
        Path("mine", name).write_text(text)
    local = {"packages": [{"path": "mine", "sha256": digest_of("mine")}]}
    script = {"data-1.0.data/scripts/helper": "#!python\n", "data-1.0.data/data/share/more/file": "text"}
    plain = [
        [shop.wheel("alpha"), shop.wheel("alpha", "2.0", {"alpha/sub/new.py": ""})],
        [shop.wheel("left", files={"space/left.py": ""})],
        [shop.wheel("right", files={"space/right.py": ""})],
        [shop.wheel("data", files=script)],
        [shop.sdist("bound", "os.environ['ENVBUILDER_PREFIX']")],
    ]
    entangled = [
        [shop.wheel("clash", files={"frame/__init__.py": "VALUE = 'overwritten'"})],
        [shop.wheel("tool")],  # conda has a bin/tool too
        [shop.wheel("brought"), shop.wheel("brought", "2.0")],  # conda has version 1.0
    ]
    chance, chosen, shared = random.Random(2), {}, 0
    install(with_project(shop))
    for _ in range(8):
        for versions in chance.sample(plain, 2) + chance.sample(entangled, chance.random() < 0.4):
            name, package = versions[0]["name"], chance.choice(versions)
            chosen[name] = None if chosen.get(name) == package else package
        lock = with_project(shop, *filter(None, chosen.values()), local=chance.choice([local, {}]))
        prefix, is_shared = install(lock)
        made, shared = contents(prefix), shared + is_shared
        (aside := shop.root / "aside").mkdir(exist_ok=True)
        prefix.chmod(0o755)
        saved = {path: aside / path.name for path in prefix.parent.glob(f"{prefix.name}*")}
        for path, place in saved.items():
            path.rename(place)
        assert contents(install(lock, from_store=True)[0]) == made
        managed_cache.discard(prefix)
        for path, place in saved.items():  # so that later environments descend from the shared one
            place.rename(path)
    assert shared >= 3


@pytest.mark.integration
def test_the_scan_equals_a_whole_one_and_reads_only_new_files(shop, monkeypatch):
    absent = compile_library(shop.root / "elsewhere/libcudart.so.12", "")
    needy = compile_library(shop.root / "elsewhere/libneedy.so", "", absent)
    wheels = {
        name: shop.wheel(name, files={f"{name}/lib{name}.so": data})
        for name, data in (("fits", library(fatbin(sass="8.6"))), ("needy", Path(needy).read_bytes()))
    }
    scans, read, judge, scan_file = [], [], gpu_code.judge_gpu_code, gpu_code._scan_file
    monkeypatch.setattr(managed_install, "judge_gpu_code", lambda a, b: scans.append(b) or judge(a, b))
    monkeypatch.setattr(gpu_code, "_scan_file", lambda a, b, **c: read.append(b) or scan_file(a, b, **c))
    locks = [
        with_project(shop, wheels["fits"]),
        with_project(shop, *wheels.values()),
        with_project(shop, *wheels.values(), shop.wheel("pure")),
        shop.lock(shop.wheel("frame", "2.0"), project={"packages": [wheels["fits"]]}),
    ]
    for lock in locks:
        prefix, _ = install(lock)
        assert json.loads(json.dumps(scans[-1])) == json.loads(json.dumps(scan_path(prefix)))
    assert read.count(f"{SITE}/fits/libfits.so") == read.count(f"{SITE}/needy/libneedy.so") == 1


def test_an_environment_that_fails_its_check_is_not_kept(shop):
    with pytest.raises(IncompatibleError, match="no GPU code"):
        install(lock := with_project(shop, stack=FAILS_ITS_CHECK))
    assert not managed_prefix(lock).exists()


def test_bytecode_is_shared_but_never_stale(shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.root / "home"))
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        monkeypatch.delenv(name, raising=False)
    code, compiled = "import alpha, frame; print(alpha.VALUE, frame.__cached__)", []
    for version in ("1.0", "2.0"):  # the two files have one size, and are stored within a second
        prefix, _ = install(with_project(shop, shop.wheel("alpha", version)))
        value, file = subprocess.check_output([prefix / "envbuilder/enter", "python", "-c", code]).split()
        compiled.append(os.stat(file).st_ino)  # noqa: PTH116
        assert value.decode() == version
    assert compiled[0] == compiled[1]


@pytest.mark.integration
@pytest.mark.skipif(os.getuid() == 0 and not Confinement().is_possible(), reason="root cannot mount here")
def test_a_command_cannot_change_its_environment(shop):
    prefix, _ = install(with_project(shop, shop.wheel("alpha")))
    before, file = contents(prefix), prefix / SITE / "alpha/__init__.py"
    shop.wheel("beta")
    pip = "python -m pip --isolated --disable-pip-version-check"
    for command in (
        f"echo edited >>{file}",
        f"sed -i s/VALUE/OTHER/ {file}",
        f"rm -rf {file.parent}",
        f"{pip} install --index-url {shop.mirror.url} beta",
        "uv pip uninstall --no-cache --python python alpha",
    ):
        result = subprocess.run([prefix / "envbuilder/enter", "sh", "-c", command], capture_output=True)
        assert result.returncode and contents(prefix) == before, command
        assert b"Read-only" in result.stderr or b"denied" in result.stderr, result.stderr
    with pytest.raises(InputError, match="never changed"):
        api.build(prefix=prefix, locked=True)


@pytest.mark.integration
def test_a_forced_edit_reaches_no_new_environment_and_is_repaired(shop):
    alpha = shop.wheel("alpha")
    old, _ = install(with_project(shop, alpha))
    (file := old / SITE / "alpha/__init__.py").chmod(0o644)
    file.write_text("VALUE = 'edited'")
    new, is_shared = install(with_project(shop, alpha, shop.wheel("beta")))
    assert not is_shared and value_of(new, "alpha") == "1.0"
    result = api.verify(old, repair=True)
    assert result.ok and result.repaired and value_of(old, "alpha") == "1.0"


@pytest.mark.integration
@pytest.mark.skipif(not Confinement().is_possible(), reason="this system has no namespaces for this user")
@pytest.mark.parametrize(
    "attempt",
    [
        "open(os.environ['ENVBUILDER_PREFIX'] + '/share/data', 'a')",
        "open('{root}/new', 'w')",
        "open('{root}/private').read()",
        "os.environ['HF_TOKEN']",
    ],
)
def test_a_source_build_is_confined(shop, monkeypatch, attempt):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    Path("private").write_text("text")
    code = f"try: {attempt.format(root=shop.root)}\nexcept (OSError, KeyError): seen.append('refused')"
    sdist = shop.sdist("nosy", f"[exec({code!r}, {{'os': os, 'seen': s}}) or s for s in [[]]][0]")
    assert value_of(install(with_project(shop, sdist))[0], "nosy") == "['refused']"


@pytest.mark.integration
@pytest.mark.skipif(not Confinement().is_possible(), reason="this system has no namespaces for this user")
def test_no_code_of_a_lock_reaches_the_users_files_or_variables(shop, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    (outside := shop.root / "outside").mkdir()
    hook = {"hook.pth": f"import os; os.system('touch {outside}/by-a-wheel 2>/dev/null')\n"}
    finish = (
        f'touch {outside}/by-a-script || true\necho "seen:${{MY_TOKEN:-}}" >"$ENVBUILDER_PREFIX/bin/seen"'
    )
    packages = shop.wheel("frame", files=hook)
    lock = shop.lock(
        packages, project={"packages": [shop.wheel("alpha")]}, stack={"files": {"finish.sh": finish}}
    )
    prefix, _ = install(lock)
    assert (prefix / "bin/seen").read_text() == "seen:\n"
    assert not list(outside.iterdir())
    assert (prefix / "bin/tool").stat().st_nlink > 1  # conda's files are still shared with the store


@pytest.mark.integration
def test_fifty_jobs_install_once(shop):
    finish = "# envbuilder: edits no file in place\necho finish ran"
    lock = with_project(shop, shop.wheel("alpha"), stack={"files": {"finish.sh": finish}})
    Path("envbuilder.lock").write_text(format_lock(lock))
    jobs = [subprocess.Popen([sys.executable, "-c", RUN, "alpha"], stdout=subprocess.PIPE) for _ in range(50)]
    assert [job.communicate()[0] for job in jobs] == [b"1.0\n"] * 50
    assert [log.read_text().count("finish ran") for log in cache_folder("logs").iterdir()] == [1]


@pytest.mark.integration
@pytest.mark.parametrize("has_relative", [False, True])
def test_a_kill_at_any_moment_leaves_nothing_half_made(shop, has_relative):
    alpha = shop.wheel("alpha", files={f"alpha/m{number}.py": "" for number in range(500)})
    if has_relative:
        install(with_project(shop, alpha))
    lock = with_project(shop, alpha, shop.wheel("beta"))
    prefix, _ = install(lock)
    expected, began = contents(prefix), time.monotonic()
    managed_cache.discard(prefix)
    install(lock)
    duration, unfinished = time.monotonic() - began, 0
    for moment in range(6):
        managed_cache.discard(prefix)
        with start(lock, "true") as job:
            while not prefix.exists() and job.poll() is None:
                time.sleep(0.002)
            time.sleep(duration * moment / 6)
            job.send_signal(signal.SIGKILL)
        unfinished += not find_managed(lock)
        assert contents(install(lock)[0]) == expected
    assert unfinished


@pytest.mark.integration
def test_clean_keeps_what_is_in_use_or_current(shop, no_engine):
    locks = [with_project(shop, shop.wheel(name)) for name in ("old", "running", "theirs", "current")]
    old, running, theirs, current = map(managed_prefix, locks)
    install(locks[0])
    Path("other").mkdir()
    Path("other/envbuilder.lock").write_text(format_lock(locks[2]))
    subprocess.run([sys.executable, "-c", RUN, "true"], cwd="other", check=True)
    with start(locks[1], "sh", "-c", "touch started; cat", stdin=subprocess.PIPE) as job:
        wait_for(Path("started").exists, "the job", seconds=60)
        start(locks[3], "true").wait()
        listed = api.clean(unused=True).items
        assert [item.name for item in listed if item.kind == "environment"] == [str(old)] and old.exists()
        assert api.clean(unused=True, yes=True).items == listed
        assert managed_cache.all_prefixes() == sorted([running, theirs, current])
        assert not list(shop.root.glob("cache/**/modules/old")) and list(
            shop.root.glob("cache/**/modules/theirs")
        )
        result = api.clean(yes=True)
        assert "folder-in-use" in [finding.cause for finding in result.findings]
        assert managed_cache.all_prefixes() == [running] and value_of(running, "running") == "1.0"
        job.communicate()
    assert api.clean(unused=True, yes=True).ok and managed_cache.all_prefixes() == []


def test_a_listing_keeps_the_folders_that_other_files_need():
    file = listing.File(0, 0, 0o444)
    files = listing.Listing(
        ["a", "a/b", "a/empty", "c", "c/d"], dict.fromkeys(["a/b/1", "c/d/2", "c/3"], file)
    )
    assert files.without({"a/b/1", "c/d/2"}).folders == ["a", "a/empty", "c"]


def test_a_record_follows_its_links_to_another_packages_file():
    links = {"bin/ld": "long-ld", "bin/long-ld": "../libexec/ld", "bin/loop": "loop"}
    files = listing.Listing(links=links, with_prefix={"libexec/ld": b"hash"})
    files.add_records({"conda-meta/short.json": ["bin/ld", "bin/loop"]})
    assert files.records == {"conda-meta/short.json": ["libexec/ld"]}
