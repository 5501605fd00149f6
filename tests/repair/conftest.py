"""A project on loopback, which the real solvers lock and the real installers install."""

import json

import pytest

from envbuilder import api
from envbuilder.core.progress import Progress
from envbuilder.environment.install.managed_cache import all_prefixes
from envbuilder.model.lockfile import read_lock
from tests.fixtures.folders import PYTHON, sha256, sources_of, tar_of
from tests.fixtures.images import write_recipe


class Story(Progress):
    def __init__(self):
        self.lines = []

    def step(self, title):
        self.lines.append(title.strip())


class Bench:
    def __init__(self, shop, installer, folder):
        self.mirror, self.folder, self._conda = shop.mirror, folder, {}
        self._list("python", f"{PYTHON}.9", "0_cpython", shop._conda)
        self._list("micromamba", installer.version, "0", None, installer.file, installer.sha256)
        self.publish_conda("pip", "25.0")
        self.publish_conda("uv", "0.9")
        self.publish_conda("gxx", "12.1")
        self.publish("frame", "1.0")
        self.publish("frame", "2.0", "2022-01-01", code="def new(): pass")
        builds = [{"version": "1.0"}, {"version": "2.0"}]
        fields = {"packages": ["frame"], "module": "frame", "pip": ["frame=={version}"], "builds": builds}
        write_recipe(folder.parent, python=PYTHON, **fields)
        self.options = {"recipes": folder.parent / "recipes", "gpu": "8.6", "driver": "550"}

    def publish(self, name, version, day="2020-01-01", requires=(), code=""):
        self.mirror.publish(name, version, requires, uploaded=day, code=code)

    def publish_sdist(self, name, expression, day="2020-01-01"):
        files = {f"{name}-1.0/{path}": text for path, text in sources_of(name, expression).items()}
        files[f"{name}-1.0/PKG-INFO"] = f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0\n"
        self.mirror.publish_file(name, f"{name}-1.0.tar.gz", tar_of(files, "gz"), uploaded=day)

    def publish_conda(self, name, version, files=None, depends=()):
        files = files or {f"share/{name}": name}
        paths = [
            {
                "_path": path,
                "path_type": "hardlink",
                "sha256": sha256(text.encode()),
                "size_in_bytes": len(text),
            }
            for path, text in files.items()
        ]
        index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
        info = {"info/index.json": index, "info/paths.json": {"paths_version": 1, "paths": paths}}
        archive = tar_of(files | {k: json.dumps(v) for k, v in info.items()}, "bz2")
        self._list(name, version, "0", archive, depends=depends)

    def _list(self, name, version, build, data, file=None, digest=None, depends=()):
        file = file if data is None else f"{name}-{version}-{build}.tar.bz2"
        record = {"name": name, "version": version, "build": build, "build_number": 0, "depends": depends}
        self._conda[file] = record | {"sha256": digest or sha256(data), "timestamp": 1_500_000_000_000}
        self.mirror.files[f"/conda-forge/linux-64/{file}"] = data
        for subdir, records in (("linux-64", self._conda), ("noarch", {})):
            listing = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
            for one, fields in records.items():
                listing["packages.conda" if one.endswith(".conda") else "packages"][one] = fields
            self.mirror.files[f"/conda-forge/{subdir}/repodata.json"] = json.dumps(listing).encode()

    def write(self, requirements="", train="", **files):
        files |= {"requirements.txt": f"frame\n{requirements}\n", "train.py": f"import frame\n{train}\n"}
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)

    def up(self, command=(), **options):
        story = Story()
        result = api.up(command, cpu=True, progress=story, **self.options | options)
        self.story = story.lines
        print(*story.lines, *result.findings, sep="\n")  # shown if the test fails
        return result

    @property
    def lock(self):
        return read_lock(self.folder / "envbuilder.lock")

    @property
    def versions(self):
        return {package.name: package.version for package in self.lock.python_packages}

    @property
    def settings(self):
        return (self.folder / "envbuilder.toml").read_text()

    @property
    def environments(self):
        return all_prefixes()


@pytest.fixture
def bench(shop, micromamba, no_engine, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    return Bench(shop, micromamba[0], tmp_path / "project")
