"""Signals at each step after locking. A stalled download holds the command in its step."""

from signal import SIGINT, SIGKILL, SIGTERM

import pytest

pytestmark = pytest.mark.slow
signals = pytest.mark.parametrize("number", [SIGINT, SIGTERM], ids=["int", "term"])


@pytest.mark.parametrize("part", ["/python-", "/files/beta-", "/gate"], ids=["stack", "project", "step"])
def test_in_the_build_of_an_image(builder, mirror, gated, part):
    before, arguments = builder.lock.read_bytes(), builder.recipe(gated())
    options = ["--with", "beta", *(["--no-cache"] if part == "/python-" else [])]
    builder.forget_downloads()
    for number in (SIGINT, SIGTERM, SIGKILL):
        builder.interrupt(builder.stalled(mirror, part, "build", *arguments, *options), number)
        assert builder.lock.read_bytes() == before and builder.imports("alpha")
    mirror.recover()
    builder.succeeds("build", *arguments, *options)
    assert builder.lock.read_bytes() != before


@signals
@pytest.mark.parametrize("step", ["pull", "bootstrap"])
def test_while_getting_the_base(builder, mirror, step, number):
    path, options = {
        "pull": ("/v2/base/manifests/1", ["--base", f"127.0.0.1:{mirror.port}/base:1"]),
        "bootstrap": ("/debian/dists/bookworm/InRelease", ["--bootstrap-base", "--upgrade"]),
    }[step]
    mirror.files |= {"/v2/": b"{}", path: b"-----BEGIN PGP SIGNED MESSAGE-----\n" * 100}
    builder.interrupt(builder.stalled(mirror, path, "build", *builder.recipe(), *options), number)
    assert builder.imports("alpha")


def test_while_a_step_gets_its_packages(builder, engine):
    if engine.variables["DOCKER_BUILDKIT"] == "1":
        pytest.skip("BuildKit mounts them")
    for number in (SIGINT, SIGTERM, SIGKILL):
        process = builder.start("build", "--no-cache")
        assert any("Installing: conda" in line for line in process.stderr)
        builder.until(process, engine.client.api.containers, "the step")
        builder.interrupt(process, number)
    assert builder.imports("alpha")


@signals
def test_in_the_check_of_a_new_image(builder, engine, fresh, number):
    hang = "rm /opt/env/bin/python; printf '#!/bin/sh\\nsleep 600' | install /dev/stdin /opt/env/bin/python"
    before = builder.lock.read_bytes()
    process = builder.start("build", *builder.recipe(fresh() | {"finish.sh": hang}))
    assert any(line.startswith("Checking") for line in process.stderr)
    builder.until(process, engine.client.api.containers, "the scanner")
    builder.interrupt(process, number)
    assert builder.lock.read_bytes() == before and builder.imports("alpha")


def test_in_each_step_of_a_folder_install(new_user, mirror):
    user = new_user(mirror)
    user.succeeds("lock", *user.recipe())
    install = ("build", "--prefix", "env")
    for part, numbers in (("/python-", (SIGINT, SIGTERM, SIGKILL)), ("/files/alpha-", (SIGTERM, SIGKILL))):
        user.forget_downloads()  # or it would not be asked for
        for number in numbers:
            user.interrupt(user.stalled(mirror, part, *install), number)
            assert number == SIGKILL or list((user.folder / "env").iterdir()) == []
    mirror.recover()
    user.succeeds(*install)
    assert user.imports("alpha")


@pytest.mark.parametrize("command", ["run", "smoke"])
def test_a_killed_command_leaves_no_container(user, engine, command):
    user.succeeds("build", *user.recipe({"smoke.py": "import time\ndef run(trial): time.sleep(600)\n"}))
    process = user.start(command, "--cpu", *(["sleep", "600"] if command == "run" else []))
    user.until(process, engine.client.api.containers, "its container")
    user.interrupt(process, SIGKILL)
    assert engine.containers() == [] and user.imports("alpha")
