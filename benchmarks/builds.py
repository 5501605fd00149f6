"""Real builds on the engine that `docker` talks to, against the Dockerfiles that one would write by hand.

Point DOCKER_HOST at another engine to measure that. It removes the images that it builds, and
envbuilder's layers in BuildKit's cache.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measure import ENVBUILDER, IMPORT_TYPER, Comparison, run, side_by_side
from benchmarks.plain import pinned, write_context
from envbuilder.engine.client import connect
from envbuilder.environment.cleanup import build_cache
from envbuilder.model.lock import Base, Lock
from envbuilder.model.lockfile import read_lock
from envbuilder.sources.settings import user_sources

History = Sequence[dict[str, Any]]  # an image's steps

TARGET = ("--gpu", "RTX 3090", "--driver", "560")
PLAIN = "envbuilder-benchmark/plain"
OFFLINE = ("unshare", "--map-current-user", "--net")

# OpenCV's wheel needs libGL and others from conda-forge.
SECOND_PROJECT = ("--with", "opencv-python", "--with", "pyyaml", "--with", "tqdm")

# What Jittor's core and operator libraries compile against.
JITTOR_NEEDS = (
    *("python", "gxx", "cuda-version", "cudnn", "cuda-nvcc", "cuda-cudart-dev", "cuda-nvtx-dev"),
    *("cuda-profiler-api", "libcublas-dev", "libcurand-dev", "libcufft-dev", "libcusparse-dev"),
)


def compare(scratch: Path) -> Iterator[Comparison]:
    yield from _pytorch(scratch / "pytorch")
    yield from _from_a_folder(scratch / "folder")
    yield from _jittor(scratch / "jittor")


def _pytorch(folder: Path) -> Iterator[Comparison]:
    lock, base = _lock(folder, "pytorch")
    tools = pinned(lock, ("python", "gxx", "pip"))
    write_context(folder / "plain", lock, base, tools, pip=[f"torch=={lock.stack.version}"])
    with _tidy():
        plain, their_image = _build_plain(folder / "plain")
    cache, name = folder / "cache", f"PyTorch {lock.stack.version}"
    with _tidy():
        first, image = _build(folder / "first", "pytorch", base)
        is_fuse = connect().api.info()["Driver"] == "fuse-overlayfs"
        yield Comparison(
            f"first build of {name} / pip install torch", first, plain, "s", 0.7 if is_fuse else 0.5
        )
        yield Comparison("its image / that image", _size(image) / 1e9, _size(their_image) / 1e9, "GB", 1)

        stored = _bytes_in(cache)
        second, other = _build(folder / "second", "pytorch", base, *SECOND_PROJECT)
        grown = _size(other, without=image) + _bytes_in(cache) - stored
        yield Comparison("second project / first build", second, first, "s", 0.15)
        yield Comparison(
            "its disk, with the store's / the first's", grown / 1e9, (_size(image) + stored) / 1e9, "GB", 0.15
        )

        again, _ = _build(folder / "first", "pytorch", base, "--with", "einops")
        yield Comparison("rebuild with one more package / first build", again, first, "s", 0.1)
        idle, floor = side_by_side(
            (*OFFLINE, *_command("pytorch", base, "--with", "einops")),
            (*OFFLINE, *IMPORT_TYPER),
            rounds=11,
            folder=folder / "first",
            variables=_cache_beside(folder / "first"),
        )
        yield Comparison(
            "build with nothing changed, offline / import typer", idle.seconds, floor.seconds, "s", 5
        )
    shutil.rmtree(cache)


def _from_a_folder(folder: Path) -> Iterator[Comparison]:
    """Neither envbuilder nor the steps have a network, so a download would fail the build."""
    _lock(folder, "pytorch")
    variables, build = {"ENVBUILDER_CACHE_DIR": str(folder / "cache")}, (ENVBUILDER, "build", "--locked")
    run((*build, "--prefix", "env"), folder=folder, variables=variables)
    before = _bytes_in(folder / "cache/envbuilder/store")
    with _tidy():
        done = run((*OFFLINE, *build, "--network", "none"), folder=folder, variables=variables)
    added = _bytes_in(folder / "cache/envbuilder/store") - before
    work = f"image of a folder's lock, offline in {done.seconds:.0f} s: downloads / the store"
    yield Comparison(work, added / 1e9, before / 1e9, "GB", 0)
    shutil.rmtree(folder)


def _jittor(folder: Path) -> Iterator[Comparison]:
    lock, base = _lock(folder, "jittor")
    write_context(folder / "plain", lock, base, pinned(lock, JITTOR_NEEDS))
    with _tidy():
        install = _size(_build_plain(folder / "plain")[1], without=connect().api.history(base.image))
    with _tidy():
        size = _size(_build(folder / "project", "jittor", base)[1])
    yield Comparison("whole Jittor image / plain conda install, no base", size / 1e9, install / 1e9, "GB", 1)


def _lock(folder: Path, framework: str) -> tuple[Lock, Base]:
    """Names the versions for both sides, and makes the base that they share."""
    folder.mkdir()
    run((ENVBUILDER, "lock", "--framework", framework, *TARGET, "--bootstrap-base"), folder=folder)
    lock = read_lock(folder / "envbuilder.lock")
    assert lock.base
    return lock, lock.base


def _command(framework: str, base: Base, *options: str) -> tuple[str | Path, ...]:
    where = ("--base", base.image, "--network", "host")
    return (ENVBUILDER, "build", "--framework", framework, *TARGET, *where, "--json", *options)


def _cache_beside(project: Path) -> dict[str, str]:
    """The first project in a folder finds nothing downloaded."""
    return {"ENVBUILDER_CACHE_DIR": str(project.parent / "cache")}


def _build(project: Path, framework: str, base: Base, *options: str) -> tuple[float, History]:
    project.mkdir(exist_ok=True)
    done = run(_command(framework, base, *options), folder=project, variables=_cache_beside(project))
    return done.seconds, connect().api.history(json.loads(done.output)["image"])


def _build_plain(context: Path) -> tuple[float, History]:
    proxies = [f"--build-arg={name}={address}" for name, address in user_sources().proxies.items()]
    done = run(("docker", "build", "--no-cache", "--network", "host", *proxies, "--tag", PLAIN, context))
    return done.seconds, connect().api.history(PLAIN)


def _size(image: History, without: History = ()) -> int:
    """Return the size of the layers that the other image lacks. One that is made again has a new time."""
    shared = {(step["Created"], step["CreatedBy"]) for step in without}
    return sum(step["Size"] for step in image if (step["Created"], step["CreatedBy"]) not in shared)


def _bytes_in(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


@contextmanager
def _tidy() -> Iterator[None]:
    client = connect()

    def tags() -> set[str]:
        found = client.api.images("envbuilder*/*")
        return {tag for image in found for tag in image.get("RepoTags") or ()}

    before = tags()
    try:
        yield
    finally:
        for tag in tags() - before:
            client.api.remove_image(tag)
        for cache in build_cache(client):
            cache.remove()
