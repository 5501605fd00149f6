"""The marks that the release left on its folders are spelled out here, so that they stay recognised."""

import json
from hashlib import sha256

from envbuilder.environment.render.output_folder import write_export, write_folder

OLD = sha256(b"old").hexdigest()


def test_a_rendered_folder_is_known_by_its_manifest(tmp_path):
    for name in ("Dockerfile", "stale", "mine"):
        (tmp_path / name).write_text("old")
    manifest = {"format": 1, "files": {"Dockerfile": OLD, "stale": OLD}}
    (tmp_path / ".envbuilder-rendered.json").write_text(json.dumps(manifest))
    write_folder({"Dockerfile": "new"}, tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {
        "Dockerfile": "new",
        "mine": "old",
    }


def test_an_export_is_known_by_its_receipt(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    for path in (tmp_path / "envbuilder/exported" / OLD, script := tmp_path / "out/run"):
        path.parent.mkdir(parents=True)
        path.write_text("old")
    write_export({"run": b"#!/bin/sh"}, script.parent)
    assert list(script.parent.iterdir()) == [script] and script.stat().st_mode & 0o100
