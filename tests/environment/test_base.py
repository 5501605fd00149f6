"""Pinning by digest, against a real registry on loopback."""

from unittest.mock import Mock

import docker
import pytest

from envbuilder.core.progress import SILENT
from envbuilder.engine import base_image as base
from envbuilder.engine.base_image import repository_of
from envbuilder.engine.image_names import is_image_name
from envbuilder.model.lockfile import read_lock
from tests.fixtures.registry import serve_registry


@pytest.fixture
def registry(tmp_path):
    with serve_registry(tmp_path) as address:
        yield address


@pytest.mark.integration
def test_the_digest_holds_when_the_tag_moves(envbuilder, small_project, registry, recipe, tmp_path):
    client, name = docker.from_env(timeout=600), f"{registry}/debian:slim"
    bootstrapped = read_lock(small_project[0] / "envbuilder.lock").base
    assert bootstrapped.bootstrapped and bootstrapped.local

    def publish(edition):
        container = client.containers.create(bootstrapped.image)
        image = container.commit(f"{registry}/debian", "slim", changes=f"LABEL envbuilder.kind={edition}")
        container.remove()
        events = list(client.api.push(name, stream=True, decode=True))
        client.images.remove(image.id, force=True)
        return next(event["aux"]["Digest"] for event in events if "aux" in event)

    def locked_base(*more):
        result = envbuilder("render", *recipe(), "--base", name, "--out", "out", *more)
        assert result.returncode == 0, result.stderr
        return read_lock(tmp_path / "envbuilder.lock").base

    try:
        first = publish("first")
        assert locked_base().digest == first
        client.images.remove(name)
        second = publish("second")
        assert locked_base().digest == first != second
        assert f"FROM --platform=linux/amd64 {name}@{first}\n" in (tmp_path / "out/Dockerfile").read_text()
        assert locked_base("--upgrade").digest == second
    finally:
        for image in client.images.list(f"{registry}/debian"):
            client.images.remove(image.id, force=True)


def test_an_image_that_was_just_pulled_is_not_local_though_the_registry_then_refuses(monkeypatch):
    digest, client = f"sha256:{'1' * 64}", Mock()
    pulled = {"Id": digest, "RepoDigests": [f"debian@{digest}"]}  # as the containerd store answers
    client.api.inspect_image.side_effect = [docker.errors.NotFound(""), pulled]
    client.api.pull.return_value = []
    client.api.inspect_distribution.side_effect = docker.errors.APIError("toomanyrequests")
    monkeypatch.setattr(base, "_glibc_of", lambda *_: base.DEFAULT_GLIBC)
    pinned = base.pin(client, "debian:slim", SILENT)
    assert (pinned.digest, pinned.local) == (digest, False)


def test_spellings_of_one_repository():
    assert repository_of(f"{docker.auth.INDEX_NAME}/library/debian:slim") == repository_of("debian")
    assert repository_of("localhost:5000/debian:slim") != repository_of("debian")


def test_a_base_that_cannot_be_pulled_offers_to_bootstrap(envbuilder, small_image, registry, recipe):
    result = envbuilder("lock", *recipe(), "--base", f"{registry}/missing:1")
    assert result.returncode == 3 and "--bootstrap-base" in result.stderr


def test_a_bootstrapped_base_is_used_without_being_asked(envbuilder, small_image, recipe, tmp_path):
    assert envbuilder("lock", *recipe()).returncode == 0
    assert read_lock(tmp_path / "envbuilder.lock").base.bootstrapped


def test_which_texts_are_names_of_images():
    digest = f"sha256:{'a' * 64}"
    names = ["debian", "Lab.example:5000/a/b_c:V1.0", f"debian:slim@{digest}", digest, "0be6b2a9cda7"]
    others = ["", "Lab/Env", "./env", "../env", "/env", "a b", "a\n", "a@sha256:1", "a/", "a" * 256]
    assert list(filter(is_image_name, names + others)) == names
    assert not is_image_name(f"debian@{digest}", with_digest=False)
