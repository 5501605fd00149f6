"""A bundle installs with no mirror and an empty cache, and a damaged one is refused before anything else."""

import io
import json
import random
import shutil
import subprocess
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.core.archives import add_bytes, tar_of
from envbuilder.model import bundle as parts
from envbuilder.model.lock import Origin
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from envbuilder.sources import store
from envbuilder.sources.git import pack_commit
from tests.engines import dockerd, without_network
from tests.fixtures.folders import digest_of, sources_of, tar_of as compressed_tar_of, value_of
from tests.fixtures.registry import serve_registry

UNIQUE = "os.urandom(8).hex()"  # differs between any two builds
NAME = "envbuilder-bundle.tar"


def write_sources(folder, name):
    Path(folder).mkdir()
    for file, text in sources_of(name, UNIQUE).items():
        Path(folder, file).write_text(text)


@pytest.fixture
def lock(shop, micromamba, no_engine):
    """./envbuilder.lock, with a wheel, an sdist and its tool, a repository and a local package."""
    program = compressed_tar_of({"bin/micromamba": f'#!/bin/sh\nexec {micromamba[1]} "$@"\n'}, "bz2")
    installer = {"name": "micromamba", "version": "2", "file": "micromamba-2-0.tar.bz2"}
    shop.mirror.files[f"/conda-forge/linux-64/{installer['file']}"] = program
    write_sources("mine", "mine")
    write_sources("repository", "cloned")
    git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
    script = f"git init -q && git add -A && {git} commit -qm first && git rev-parse HEAD"
    commit = subprocess.check_output(script, shell=True, cwd="repository", text=True).strip()
    origin = {"git": Path("repository").resolve().as_uri(), "commit": commit}
    cloned = {"name": "cloned", "version": "1.0", "file": "cloned-1.0.tar.gz", "origin": origin}
    made = shop.lock(
        shop.wheel("alpha"),
        shop.sdist("ext", f"(__import__('tool').VALUE, {UNIQUE})"),
        cloned | {"sha256": pack_commit(Origin(**origin)).parent.name},
        tools=[shop.wheel("tool", "3.0")],
        installer=installer | {"sha256": sha256(program).hexdigest()},
        local={"packages": [{"path": "mine", "sha256": digest_of("mine")}]},
    )
    LOCK_FILE.write_text(format_lock(made))
    return made


@pytest.fixture
def elsewhere(shop, monkeypatch):
    """Exports, and moves to an empty folder with an empty cache, where the mirror has nothing."""

    def go():
        result = api.export("bundle")
        LOCK_FILE.unlink()  # otherwise the new folder would be a subfolder of this project
        (shop.root / "node").mkdir()
        monkeypatch.chdir(shop.root / "node")
        monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(shop.root / "node-cache"))
        shutil.rmtree(shop.root / "repository")
        shop.mirror.files.clear()
        shop.mirror.requests.clear()
        return shop.root / NAME, result

    return go


@pytest.mark.integration
@pytest.mark.parametrize("is_built", [True, False])
def test_a_folder_from_a_bundle(shop, lock, elsewhere, is_built):
    modules = ("ext", "cloned", "mine")
    here = [value_of(shop.install(lock), module) for module in modules if is_built]
    bundle, exported = elsewhere()
    prefix = Path(api.build(bundle=bundle, prefix="env").prefix)
    there = [value_of(prefix, module) for module in modules]
    assert there[0].startswith("('3.0', ") and value_of(prefix, "alpha") == "1.0"
    assert there == here or not is_built  # so nothing was built a second time
    unbuilt = [line for f in exported.findings if f.cause == "compiled-at-build-time" for line in f.evidence]
    assert unbuilt == ([] if is_built else ["ext 1.0", "cloned 1.0", "mine"])
    assert read_lock(LOCK_FILE) == lock and api.verify().ok and shop.mirror.requests == []
    assert api.build(bundle=bundle, prefix="env").reused


def repack(bundle, change, *, honest=False):
    """`change` edits the members, by name. If `honest`, the manifest is made to agree with them."""
    with tarfile.open(bundle) as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    change(members)
    if honest:
        listed = {name: data for name, data in members.items() if name != parts.MANIFEST}
        files = {name: {"size": len(d), "sha256": sha256(d).hexdigest()} for name, d in listed.items()}
        members[parts.MANIFEST] = json.dumps({"format": 1, "files": files}).encode()
    with tarfile.open(bundle, "w") as archive:
        for name, data in members.items():
            if isinstance(data, tarfile.TarInfo):
                archive.addfile(data)
            else:
                add_bytes(archive, name, data)


def named(members, ending):
    return next(name for name in members if name.endswith(ending))


def link(kind):
    def change(members):
        member = members[name] = tarfile.TarInfo(name := named(members, ".whl"))
        member.type, member.linkname = kind, "../outside"

    return change


def put(name, data=b"x"):
    return lambda members: members.update({name: data})


def swap(ending, data):
    return lambda members: members.update({named(members, ending): data})


DAMAGE = {
    "a package swapped": (swap(".whl", b"other"), True, "is not the locked file"),
    "a package left out": (lambda members: members.pop(named(members, ".whl")), True, "which is missing"),
    "a package lost": (lambda members: members.pop(named(members, ".whl")), False, "is missing"),
    "other sources": (swap(".tar", tar_of({"setup.py": b""})), True, "differs from the lock's"),
    "a file added": (put("extra"), False, "was added"),
    "a path upwards": (put("../outside"), True, "does not belong"),
    "a path upwards, further in": (put(f"compiled/{'0' * 64}/../../../outside.whl"), True, "does not belong"),
    "a symbolic link": (link(tarfile.SYMTYPE), False, "not a plain file"),
    "a hard link": (link(tarfile.LNKTYPE), False, "not a plain file"),
    "no manifest": (lambda members: members.pop(parts.MANIFEST), False, "does not start with"),
}


def refusal(bundle):
    with pytest.raises(api.InputError) as refused:
        api.build(bundle=bundle, prefix="env")
    assert not any(Path().iterdir()) and not [path for path in store.store_dir().rglob("*") if path.is_file()]
    return refused.value.finding


def test_damage_is_refused_before_anything_is_written(lock, elsewhere, tmp_path):
    bundle, _ = elsewhere()
    whole = bundle.read_bytes()
    absolute = {"an absolute path": (put(f"{tmp_path}/outside"), True, "does not belong")}
    for title, (change, honest, reason) in (DAMAGE | absolute).items():
        bundle.write_bytes(whole)
        repack(bundle, change, honest=honest)
        found = refusal(bundle)
        assert found.cause == "bundle-damaged" and reason in found.message, title
    assert not list(tmp_path.rglob("outside*"))

    bundle.write_bytes(whole)
    repack(bundle, put(parts.MANIFEST, b'{"format": 2}'))
    assert refusal(bundle).fix.startswith("Upgrade envbuilder to ")

    huge = tarfile.TarInfo("header")
    huge.type, huge.size = tarfile.XHDTYPE, 2**40
    with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
        bundle.write_bytes(whole[: archive.getmembers()[1].offset] + huge.tobuf(tarfile.GNU_FORMAT))
    assert "too large" in refusal(bundle).message


def test_any_cut_and_any_changed_byte_is_refused(lock, elsewhere):
    bundle, _ = elsewhere()
    whole, chance = bundle.read_bytes(), random.Random(15)
    with tarfile.open(bundle) as archive:
        members = archive.getmembers()
    for member in members:
        end = member.offset_data + member.size
        for size in (member.offset, chance.randrange(member.offset, end), end):
            bundle.write_bytes(whole[:size])
            assert refusal(bundle).cause == "bundle-damaged"
        for place in (member.offset + chance.randrange(100), chance.randrange(member.offset_data, end)):
            bundle.write_bytes(whole[:place] + bytes([whole[place] ^ 0x80]) + whole[place + 1 :])
            assert refusal(bundle).cause == "bundle-damaged"


def test_another_lock_and_other_options_are_refused(lock, elsewhere):
    bundle, _ = elsewhere()
    other = format_lock(replace(lock, python=replace(lock.python, packages=lock.python.packages[1:])))
    LOCK_FILE.write_text(other)
    with pytest.raises(api.InputError, match="was left as it is") as refused:
        api.build(bundle=bundle, prefix="env")
    assert refused.value.finding.evidence == ("+ alpha 1.0",) and LOCK_FILE.read_text() == other
    with pytest.raises(api.InputError, match="nothing can be chosen"):
        api.build(bundle=bundle, prefix="env", with_=["scipy"])
    with pytest.raises(api.InputError, match="not a file"):
        api.build(bundle=".", prefix="env")


def test_an_export_replaces_only_a_bundle_and_is_no_part_of_the_sources(lock):
    Path(NAME).write_text("mine")
    with pytest.raises(api.InputError, match="Will not overwrite"):
        api.export("bundle")
    assert Path(NAME).read_text() == "mine"
    first = api.export("bundle", out="mine/env.tar")
    written = Path("mine/env.tar").read_bytes()
    assert api.export("bundle", out="mine/env.tar") == first and Path("mine/env.tar").read_bytes() == written
    assert [f.cause for f in first.findings if f.severity == "warning"] == ["base-unavailable"]


@pytest.mark.integration
def test_the_small_recipe_as_a_folder_with_no_route(small_project, tmp_path, envbuilder):
    assert envbuilder("export", "bundle", "--out", tmp_path, cwd=small_project[0]).returncode == 0
    run = without_network(tmp_path)
    run("build", "--bundle", NAME, "--prefix", "env")
    assert run("smoke", "--cpu")["verdict"] == "cpu-only" and run("verify")["ok"]


@pytest.mark.integration
@pytest.mark.parametrize("base", ["local", "pulled"])
def test_the_small_recipe_as_an_image_on_an_engine_with_no_route(small_project, tmp_path, monkeypatch, base):
    monkeypatch.chdir(tmp_path)
    shutil.copy(small_project[0] / LOCK_FILE, LOCK_FILE)
    with dockerd() as first, serve_registry(tmp_path, engine=first) as address:
        if base == "pulled":  # `docker save` drops the digest by which such a base is locked
            first.copy_image(own := read_lock(LOCK_FILE).base.image)
            first.client.api.tag(own, name := f"{address}/lab/base", "1")
            first.client.api.push(name, "1")
            monkeypatch.setenv("DOCKER_HOST", first.address)
            api.lock(base=f"{name}:1")
        assert read_lock(LOCK_FILE).base.local == (base == "local")
        assert "base-unavailable" not in [finding.cause for finding in api.export("bundle").findings]
    locked = LOCK_FILE.read_text()
    LOCK_FILE.unlink()
    with dockerd() as second:
        run = without_network(tmp_path, **second.variables)
        image = run("build", "--bundle", NAME)["image"]
        assert run("smoke", "--cpu")["verdict"] == "cpu-only" and run("verify")["ok"]
        assert run("build")["reused"] and LOCK_FILE.read_text() == locked
        tags = {tag for found in second.client.images.list() for tag in found.tags}
        (stack,) = (tag for tag in tags if tag.startswith("envbuilder/stack:"))
        assert tags == {image, stack, *([read_lock(LOCK_FILE).base.image] if base == "local" else [])}
