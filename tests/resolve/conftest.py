"""A small world on loopback: a channel, an index with upload times, and a framework with four releases."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.model.lockfile import read_lock
from tests.fixtures.images import write_recipe
from tests.fixtures.mirror import Mirror

RELEASED = {"1.0": "2021-03-01", "2.0": "2022-03-01", "3.0": "2023-03-01", "4.0": "2024-03-01"}


class World:
    """An SM 8.6 runs frame 1.0 to 3.0, and an SM 9.0 runs 2.0 to 4.0."""

    def __init__(self, index: Mirror, folder: Path):
        self.index, self.folder = index, folder
        self.project = folder / "project"
        self.project.mkdir()
        self._conda = {}
        for version in ("3.9.9", "3.10.9", "3.11.9"):
            self.publish_conda("python", version, build="0_cpython")
        for name, version in (("pip", "25.0"), ("uv", "0.9"), ("micromamba", "2.0"), ("gxx", "12.1")):
            self.publish_conda(name, version)
        for version, day in RELEASED.items():
            self.publish("frame", version, day)
        self.write_recipe()

    def write_recipe(self, **fields):
        sass = {"1.0": ["8.6"], "2.0": ["8.6", "9.0"], "3.0": ["8.6", "9.0"], "4.0": ["9.0"]}
        fields = {
            "packages": ["frame"],
            "module": "frame",
            "python": ["3.9", "3.10", "3.11"],
            "pip": ["frame=={version}"],
            "released": RELEASED,
            "builds": [{"version": version, "code": {"sass": archs}} for version, archs in sass.items()],
        } | fields
        write_recipe(self.folder, **fields)

    def publish(self, name, version, day="2020-01-01", requires=()):
        return self.index.publish(name, version, requires, uploaded=day)

    def publish_conda(self, name, version, built=1_500_000_000, build="0", depends=()):
        record = {"name": name, "version": version, "build": build, "build_number": 0, "depends": depends}
        self._conda[f"{name}-{version}-{build}.tar.bz2"] = record | {
            "sha256": "0" * 64,
            "timestamp": built * 1000,
        }
        for subdir, packages in (("linux-64", self._conda), ("linux-aarch64", self._conda), ("noarch", {})):
            listing = {"info": {"subdir": subdir}, "packages": packages}
            self.index.files[f"/conda-forge/{subdir}/repodata.json"] = json.dumps(listing).encode()

    def require(self, *lines, committed=None):
        (self.project / "requirements.txt").write_text("\n".join(lines))
        if committed:
            self.commit(committed)

    def commit(self, day):
        git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
        subprocess.run(
            f"git init -q && git add -A && {git} commit -qm change",
            shell=True,
            check=True,
            cwd=self.project,
            env=os.environ | {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z"},
        )

    def options(self, **options):
        return {
            "from_": "project",
            "recipes": self.folder / "recipes",
            "gpu": "8.6",
            "driver": "550",
        } | options

    def plan(self, **options):
        return api.plan(**self.options(**options))

    def lock(self, **options):
        """Returns the version of each Python package. `result` and `locked` have the rest."""
        self.result = api.lock(**self.options(**options))
        assert self.result.ok, self.result.findings
        self.locked = read_lock(self.folder / "envbuilder.lock")
        return {p.name: p.version for p in (*self.locked.python.packages, *self.locked.project.packages)}

    def evidence(self, cause):
        return [
            line for finding in self.result.findings if finding.cause == cause for line in finding.evidence
        ]


@pytest.fixture
def world(tmp_path, monkeypatch, no_engine):
    with Mirror() as index:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", index.url)
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        yield World(index, tmp_path)
