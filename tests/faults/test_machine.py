"""An engine that dies, disks that fill, and memory that runs out."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from envbuilder.core.errors import UnavailableError
from envbuilder.engine import base_image as base
from envbuilder.engine.client import stream_error
from tests.engines import wait_for
from tests.fixtures.progress import progress_with

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("event", "reason"),
    [({"errorDetail": {"message": "no"}}, "no"), ({"error": "no"}, "no"), ({"stream": "error"}, None)],
)
def test_an_error_is_read_in_the_old_form_and_the_new(event, reason):
    assert stream_error(event) == reason


@pytest.mark.parametrize(
    ("words", "cause"), [("unknown blob", "base-unavailable"), ("no space left on device", "disk-full")]
)
def test_a_pull_that_fails_without_the_deprecated_key(words, cause):
    client = SimpleNamespace(api=SimpleNamespace(pull=lambda *_, **__: [{"errorDetail": {"message": words}}]))
    with pytest.raises(UnavailableError) as caught:
        base.pull_base(client, "base:1", progress_with(step=print, detail=print))
    assert (caught.value.finding.cause, caught.value.finding.evidence) == (cause, (words,))


@slow
@pytest.mark.parametrize("how", ["stops", "crashes"])
def test_the_engine_dies_in_a_build(builder, engine, mirror, gated, how):
    arguments = builder.recipe(gated())
    process = builder.stalled(mirror, "/gate", "build", *arguments, "--json")
    try:
        engine.stop() if how == "stops" else engine.crash()
        builder.failure(process, "engine-stopped")
    finally:
        engine.start()
        mirror.serve(engine.listen(mirror.port))
    mirror.recover()
    if engine.variables["DOCKER_BUILDKIT"] == "1":  # its step can outlive the engine, and then ends by itself
        mirror.hang_up()
        wait_for(lambda: not builder.running(), "the step to end")
    assert builder.running() == engine.client.api.containers() == []
    assert builder.imports("alpha")
    builder.succeeds("build", *arguments)


@slow
def test_the_engines_disk_fills(builder, engine_disk):
    for kib in (0, 3000, 20_000, 40_000, 150_000):  # in the context, the packages and the install
        engine_disk.leave_free(kib)
        try:
            assert "`envbuilder clean`" in builder.fails("build", "--no-cache", cause="disk-full")
        finally:
            engine_disk.restore()
        assert builder.imports("alpha")
    builder.succeeds("build", "--no-cache")


@slow
@pytest.mark.parametrize("place", ["folder", "cache", "temporary"])
def test_a_disk_of_the_host_fills_in_a_build(user, small_disk, fresh, place):
    disk = small_disk(getattr(user, place))
    user.succeeds("build", *user.recipe())
    arguments = user.recipe(fresh())
    disk.leave_free(32 if place == "temporary" else 0)  # Python passes over a TMPDIR that is quite full
    user.fails("build", *arguments, cause="disk-full")
    disk.restore()
    assert user.imports("alpha")
    user.succeeds("build", *arguments)


@slow
def test_the_disk_fills_in_a_folder_install(new_user, mirror, small_disk):
    user = new_user(mirror)
    user.succeeds("lock", *user.recipe())
    cache, disk = small_disk(user.cache), small_disk(user.root / "disk")
    install = ("build", "--prefix", disk.folder / "env")
    for full, kib in ((cache, 1000), (disk, 1000), (disk, 30_000), (disk, 150_000)):
        full.leave_free(kib)
        user.fails(*install, cause="disk-full")
        assert list((disk.folder / "env").iterdir()) == []
        full.restore()
    user.succeeds(*install)
    assert user.imports("alpha")


@slow
def test_a_step_is_killed_for_memory(builder, mirror, gated):
    arguments = builder.recipe(gated("python -c \"b'x' * 400_000_000\""))
    process = builder.stalled(mirror, "/gate", "build", *arguments, "--json")
    (limit,) = {memory_limit(number) for number in builder.running()} - {memory_limit(process.pid)}
    limit.write_text("150M")
    mirror.recover()
    mirror.hang_up()
    assert "`framework`" in builder.failure(process, "out-of-memory")
    builder.left_nothing()
    assert builder.imports("alpha")
    builder.succeeds("build", *arguments)


def memory_limit(process):
    """Returns the file that limits the memory of the process's control group, in cgroup v1 or v2."""
    groups = dict(line.split(":", 2)[1:] for line in Path(f"/proc/{process}/cgroup").read_text().splitlines())
    if "memory" in groups:
        return Path(f"/sys/fs/cgroup/memory{groups['memory']}/memory.limit_in_bytes")
    return Path(f"/sys/fs/cgroup{groups['']}/memory.max")


@pytest.mark.slow
def test_an_image_that_fails_its_check_does_not_replace_the_lock(builder):
    before = builder.lock.read_bytes()
    no_gpu_code = builder.recipe(builds=[{"version": "1.0", "cuda": "12.4", "code": {"sass": ["8.6"]}}])
    builder.failure(builder.start("build", *no_gpu_code, "--json"), "cpu-only-build", status=1)
    assert builder.lock.read_bytes() == before and builder.imports("alpha")
