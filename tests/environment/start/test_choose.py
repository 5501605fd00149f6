"""Which environment is meant, and `run` in a folder install."""

import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from envbuilder.compat.versions import Version
from envbuilder.core.errors import InputError
from envbuilder.engine.container_spec import home_key
from envbuilder.environment.find import choose_environment, remember
from envbuilder.environment.kinds import Folder, Image
from envbuilder.model import layout
from envbuilder.model.lockfile import LOCK_FILE, format_lock
from envbuilder.workspace import Workspace
from tests.standins.runtime import uuid

pytestmark = pytest.mark.integration


@pytest.fixture(autouse=True)
def _scratch(on_engine, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path, lock):
    prefix = tmp_path / "my env"
    (prefix / layout.LOCK).parent.mkdir(parents=True)
    (prefix / layout.LOCK).write_text(format_lock(lock))
    (prefix / layout.ENTER).write_text('#!/bin/sh\nENTERED=yes exec "$@"\n')
    (prefix / layout.ENTER).chmod(0o755)
    return Folder(prefix, lock)


def test_a_named_image_gives_the_lock_inside_it(image, lock, on_engine):
    assert (
        choose_environment(image, Workspace()) == choose_environment(image, Workspace()) == Image(image, lock)
    )


def test_the_lock_here_beats_the_last_one_built(image, lock, folder):
    other = replace(lock, glibc=Version("2.5"))
    (folder.prefix / layout.LOCK).write_text(format_lock(other))
    remember(Folder(folder.prefix, other))
    assert choose_environment(None, Workspace()) == Folder(folder.prefix, other)
    LOCK_FILE.write_text("# with a comment of the user's\n" + format_lock(lock), newline="\r\n")
    assert choose_environment(None, Workspace()) == Image(image, lock)


def test_a_lock_that_was_never_built_does_not_borrow_another_image(lock):
    LOCK_FILE.write_text(format_lock(replace(lock, glibc=Version("2.5"))))
    with pytest.raises(InputError, match="has not been built"):
        choose_environment(None, Workspace())


def test_a_folder_that_is_gone_or_a_damaged_record_is_forgotten(image, lock, folder, tmp_path):
    remember(folder)
    shutil.rmtree(folder.prefix)
    assert choose_environment(None, Workspace()) == Image(image, lock)
    (tmp_path / "cache/envbuilder/built/last.msgpack").write_bytes(b"\x81\xff")
    assert choose_environment(None, Workspace()) == Image(image, lock)


@pytest.mark.parametrize(
    "name", ["", "./nowhere", "a b", "a/../../info", "Upper/Case", "x" * 5000], ids=lambda name: name[:12]
)
def test_a_bad_name_is_an_input_error(name):
    with pytest.raises(InputError):
        choose_environment(name, Workspace())


def test_a_foreign_image_is_refused(on_engine):
    on_engine.client.api.import_image_from_data(bytes(1024), repository="foreign")
    with pytest.raises(InputError, match="not built by envbuilder"):
        choose_environment("foreign", Workspace())


def test_a_folder_install_runs_without_an_engine_or_its_sdk(folder, tmp_path, monkeypatch):
    LOCK_FILE.write_text(format_lock(folder.lock))
    remember(folder)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    program = "import sys; sys.modules['docker'] = None; from envbuilder.cli import main; main()"
    script = "yes | head -1; echo $ENTERED $ENVBUILDER_DEVICE $A; exit 3"
    command = [sys.executable, "-c", program, "run", "-e", "A=b", "sh", "-c", script]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (3, "y\nyes cpu b\n", "")


def test_a_folder_install_narrows_gpus_only_when_asked(envbuilder, folder, machine):
    machine.configure(gpus=("8.6", "6.1"))

    def seen(*options):
        show = ("sh", "-c", "echo $ENVBUILDER_DEVICE $CUDA_VISIBLE_DEVICES")
        return envbuilder(
            "run", "--prefix", folder.prefix, *options, *show, env={"CUDA_VISIBLE_DEVICES": "0"}
        ).stdout

    assert [seen(), seen("--devices=1"), seen("--cpu")] == ["gpu 0\n", f"gpu {uuid(1)}\n", "cpu\n"]


def test_a_folder_install_refuses_what_only_a_container_can_do(envbuilder, folder):
    result = envbuilder("run", "--prefix", folder.prefix, "--network=host", "true")
    assert result.returncode == 125
    assert "folder install" in result.stderr


def test_the_jit_cache_follows_the_stack_and_not_its_scripts(lock):
    assert home_key(lock.stack) == home_key(replace(lock.stack, files={}))
    assert home_key(lock.stack) != home_key(replace(lock.stack, version="2.0"))
