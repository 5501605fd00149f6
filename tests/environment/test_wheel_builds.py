"""sdists and local packages are built into wheels, which the store keeps."""

import os
import shutil
import subprocess
import zipfile
from ast import literal_eval
from pathlib import Path

import pytest
from msgspec.structs import replace

from dockerfiles import build_wheel
from envbuilder import api
from envbuilder.core.documents import convert
from envbuilder.core.errors import UnavailableError
from envbuilder.engine.client import connect
from envbuilder.environment.install.compiled import cache_keys
from envbuilder.environment.install.image import build_image, tag_for
from envbuilder.environment.install.installation import Destination
from envbuilder.environment.render.steps import wheel_builds
from envbuilder.model.lock import LocalLayer, LocalPackage, PythonLayer
from envbuilder.model.lockfile import read_lock
from envbuilder.workspace import Workspace
from tests.fixtures.downloads import with_buildx
from tests.fixtures.folders import SITE, Shop, digest_of, sources_of, value_of
from tests.fixtures.mirror import Mirror
from tests.fixtures.progress import progress_with

UNIQUE = "os.urandom(8).hex()"  # differs between any two builds
GIB = 2**30


@pytest.mark.integration
def test_a_retry_and_the_next_folder_build_only_what_is_missing(shop, monkeypatch):
    gated = shop.sdist("gated", "os.environ['GATE']")
    lock = shop.lock(shop.wheel("alpha"), shop.sdist("first", UNIQUE), gated)
    with pytest.raises(UnavailableError, match="framework"):
        shop.install(lock)
    built = (shop.root / "env" / SITE / "first.py").read_text()
    monkeypatch.setenv("GATE", "on")
    shop.mirror.requests.clear()
    shop.install(lock)
    monkeypatch.delenv("GATE")
    for prefix in (shop.root / "env", shop.install(lock, "next")):
        assert (prefix / SITE / "first.py").read_text() == built and value_of(prefix, "gated") == "on"
    assert shop.mirror.requests == [] and api.verify(prefix).ok


@pytest.mark.integration
def test_what_a_build_sees(shop):
    seen = (
        "[__import__(n).VALUE for n in ('alpha', 'tool', 'base')], os.environ['MINE'], os.environ['MAX_JOBS']"
    )
    nvcc = "__import__('shutil').which('nvcc').endswith('cuda/bin/nvcc')"
    top = shop.sdist(
        "top", f"({seen}, {nvcc})", build_env={"MINE": "it's"}, build_requires=["alpha", "tool", "base"]
    )
    base = shop.sdist("base", "os.environ.get('MINE')", build_requires=["tool"])
    place_nvcc = (
        'cd "$ENVBUILDER_PREFIX"; mkdir -p cuda/bin; for f in bin cuda/bin; do cp bin/tool $f/nvcc; done'
    )
    lock = shop.lock(
        *(shop.wheel("alpha"), top, base),
        tools=[shop.wheel("alpha", "2.0"), shop.wheel("tool", "3.0")],
        framework_package="alpha",
        stack={"files": {"prepare.sh": place_nvcc}, "env": {"PATH": "{prefix}/cuda/bin"}},
    )
    prefix = shop.install(lock)
    modules, variable, jobs, is_wrapper = literal_eval(value_of(prefix, "top"))
    assert (modules, variable, is_wrapper) == (["1.0", "3.0", None], "it's", True)
    assert 1 <= int(jobs) <= len(os.sched_getaffinity(0)) and not (prefix / SITE / "tool").exists()


@pytest.mark.integration
def test_a_build_cannot_download(shop):
    shop.mirror.files["/extra"] = b"not in the lock"
    fetch = f"__import__('urllib.request').request.urlopen('{shop.mirror.url}/extra').read()"
    with pytest.raises(UnavailableError):
        shop.install(shop.lock(shop.sdist("greedy", fetch)))
    assert "/extra" not in shop.mirror.requests


@pytest.mark.integration
def test_a_local_package_is_built_once_and_repaired_without_its_sources(shop):
    Path("mine").mkdir()
    for name, text in sources_of("mine", UNIQUE).items():
        Path("mine", name).write_text(text)
    prefix = shop.install(shop.lock(local={"packages": [{"path": "mine", "sha256": digest_of("mine")}]}))
    built = value_of(prefix, "mine")
    shutil.rmtree("mine")
    (prefix / SITE / "mine.py").unlink()
    assert api.verify(prefix, repair=True).ok and value_of(prefix, "mine") == built


@pytest.mark.integration
def test_a_working_copy_gets_the_modules_that_only_its_build_has(shop):
    Path("paper/net").mkdir(parents=True)
    for name, text in sources_of("net", "'built'").items():
        Path("paper", name).write_text(text.replace('f"{NAME}.py"', 'f"{NAME}/made.py"'))
    local = {"packages": [{"path": "paper", "sha256": digest_of("paper")}]}
    prefix = shop.install(shop.lock(local=local))
    Path("paper/net/__init__.py").write_text("from .made import VALUE\nprint(VALUE, 'and edited')")
    output = subprocess.check_output([prefix / "bin/python", "-c", "import net"], cwd="paper")
    assert output == b"built and edited\n" and api.verify(prefix).ok


@pytest.mark.integration
def test_what_a_build_puts_beside_its_wheel_is_kept_with_it(shop):
    write = "open(os.environ['ENVBUILDER_PREFIX'] + '/bin/made', 'w').write('x')"
    lock = shop.lock(shop.sdist("odd", f"({write}, {UNIQUE})"))
    built = value_of(prefix := shop.install(lock), "odd")
    shutil.rmtree(prefix)
    assert value_of(shop.install(lock), "odd") == built and (prefix / "bin/made").exists()


def test_the_key_follows_the_source_and_the_toolchain_alone(shop):
    alpha, sdist = shop.wheel("alpha"), shop.sdist("ext")

    def key(framework=alpha, project=(sdist,), **changes):
        lock = shop.lock(framework, project={"packages": project}, framework_package="alpha", **changes)
        return cache_keys(lock, wheel_builds(lock)[0], None)[0]

    assert key() == key(project=[shop.wheel("unrelated"), sdist])
    others = [
        key(shop.wheel("alpha", "2.0")),
        key(project=[sdist | {"sha256": "1" * 64}]),
        key(project=[sdist | {"build_env": {"A": "1"}}]),
        key(project=[sdist, shop.wheel("numpy")]),
        key(stack={"archs": ["9.0"]}),
        key(stack={"build_env": {"A": "1"}}),
        key(conda=[{"name": "gxx", "version": "12", "file": "gxx-12-0.conda", "sha256": "2" * 64}]),
    ]
    assert len({key(), *others}) == len(others) + 1


@pytest.mark.parametrize(
    ("available", "limits", "jobs"),
    [
        (500, {}, 64),
        (10, {}, 4),
        (1, {}, 1),
        (500, {"memory.max": 5 * GIB, "cpu.max": "max 100000"}, 2),
        (500, {"memory.max": "max", "cpu.max": "250000 100000"}, 3),
        (
            500,
            {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 1, "memory/memory.limit_in_bytes": 8 * GIB},
            3,
        ),
    ],
)
def test_jobs_fit_the_memory_and_the_cores(tmp_path, monkeypatch, available, limits, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    for name, value in limits.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert build_wheel.job_count(2500, f"MemAvailable:   {available * 2**20} kB", [tmp_path]) == jobs


@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no compiler")
def test_a_compiled_module_finds_the_libraries_of_its_new_folder(tmp_path):
    def compile_(output, code, *options):
        output.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["gcc", "-shared", "-xc", "-", "-o", output, *options], input=code.encode(), check=True
        )

    old, new, wheel = tmp_path / "old", tmp_path / "new", tmp_path / "a.whl"
    for prefix in (old, new):
        compile_(prefix / "lib/libdep.so", "int dep(void) { return 1; }")
    links = (f"-L{old}/lib", "-ldep", f"-Wl,-rpath,{old}/lib")
    compile_(tmp_path / "a.so", "int dep(void); int a(void) { return dep(); }", *links)
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(tmp_path / "a.so", "pkg/a.so")
        archive.writestr("a-1.dist-info/RECORD", "pkg/a.so,,\n")
    assert build_wheel.make_portable(wheel, bytes(old))
    shutil.unpack_archive(wheel, new / SITE, "zip")
    assert f"=> {new}/" in subprocess.check_output(["ldd", new / SITE / "pkg/a.so"], text=True)

    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("pkg/config.py", f"HOME = '{old}'")
    assert not build_wheel.make_portable(wheel, bytes(old))


@pytest.mark.integration
@pytest.mark.parametrize("builder", ["classic builder", "BuildKit"])
def test_an_image_takes_private_packages_and_the_next_one_takes_its_wheels(
    small_project, tmp_path, monkeypatch, builder
):
    for name, value in (with_buildx(tmp_path) if builder == "BuildKit" else {"DOCKER_BUILDKIT": "0"}).items():
        monkeypatch.setenv(name, value)
    base, client = read_lock(small_project[0] / "envbuilder.lock"), connect()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("mine").mkdir()
    for name, text in sources_of("mine", UNIQUE).items():
        Path("mine", name).write_text(text)
    local = LocalLayer(packages=(LocalPackage(path="mine", sha256=digest_of("mine")),))
    printed, secret = [], os.urandom(8).hex()
    with Mirror(login=f"me:{secret}") as vendor:
        monkeypatch.setenv("ENVBUILDER_MIRRORS", f"https://vendor.invalid={vendor.url}")
        shop = Shop(vendor, base.installer, tmp_path)
        sdist = shop.sdist("ext", UNIQUE, build_env={"RUN": secret[::-1]})
        for name in ("alpha", "beta"):
            entries = [p | {"origin": {"index": "https://vendor.invalid"}} for p in (shop.wheel(name), sdist)]
            lock = replace(base, project=convert({"packages": entries}, PythonLayer, "", ""), local=local)
            titles, tag = [], tag_for(lock)
            build_image(lock, Destination(), Workspace(progress_with(step=titles.append, detail=str)))
            try:
                assert any("Installing: local" in one for one in titles)
                assert any(f"{builder}, because" in one for one in titles)
                script = f"python -c 'import {name}, ext, mine; print(ext.VALUE, mine.VALUE)'"
                script += f"; ! grep -rl {secret} /opt/envbuilder /opt/env/envbuilder"
                script += "; ! find /opt/envbuilder -name 'source.tar' | grep ."
                printed.append(
                    client.containers.run(tag, ["sh", "-ec", script], remove=True, network_mode="none")
                )
                assert secret not in str(client.api.history(tag)) and api.verify(tag).findings == ()
            finally:
                client.api.remove_image(tag)
    assert printed[0] == printed[1] != b""
