"""Packages from git repositories and files, through real git, uv and build backends."""

import os
import re
import subprocess
import tarfile
from base64 import b64encode
from datetime import date
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import pytest
import requests

from envbuilder import api
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.files import file_sha256
from envbuilder.model.lock import Origin, PythonPackage
from envbuilder.model.lockfile import read_lock
from envbuilder.planning.addresses import parse_address
from envbuilder.sources.download import Downloader, network_error
from envbuilder.sources.git import git_archive, pack_commit, pin_commit
from envbuilder.sources.git_sdist import TreeFile, write_sdist
from envbuilder.sources.settings import user_sources
from tests.fixtures.mirror import Mirror, wheel

SERVER = "https://git.invalid/"
SCRIPT = "from setuptools import setup\nsetup(name='Maze', version='{}', py_modules=['maze'])"


class Repository:
    def __init__(self, name):
        self.folder, self.url = Path("remote", name).resolve(), SERVER + name
        self.folder.mkdir(parents=True)
        self.git("init", "-b", "main")

    def git(self, *arguments, day="2024-01-01"):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day}T12:00:00Z")
        command = ["git", "-C", self.folder, *arguments]
        return subprocess.check_output(command, env=os.environ | dates, text=True).strip()

    def commit(self, files, day="2024-01-01"):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-m", "Change", day=day)
        return self.git("rev-parse", "HEAD")


class GitFolders(SimpleHTTPRequestHandler):
    """Serves working trees as if they were bare repositories."""

    def translate_path(self, path):
        return super().translate_path(re.sub(r"/(info/refs|HEAD|objects/)", r"/.git/\1", path, count=1))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Makes repositories that git reaches through the user's `insteadOf` settings."""
    monkeypatch.chdir(tmp_path)
    remote = f'[url "{tmp_path.as_uri()}/remote/"]\ninsteadOf = {SERVER}\n'
    Path("gitconfig").write_text(
        f"{remote}[protocol]\nallow = never\n"
        '[protocol "file"]\nallow = always\n[user]\nname = Test\nemail = test@example.org\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return Repository


@pytest.fixture
def lock(recipe, no_engine):
    def run(*added, **options):
        words = recipe()
        named = {option.lstrip("-"): value for option, value in zip(words[::2], words[1::2], strict=True)}
        assert api.lock(**named, with_=added, **options).ok
        return read_lock(Path("envbuilder.lock"))

    return run


def locked(lock, name):
    return next(package for package in lock.project.packages if package.name == name)


def members(path):
    with tarfile.open(path) as archive:
        return {member.name.removeprefix("source/"): member for member in archive}


def test_the_archive_s_bytes_never_change(tmp_path):
    files = [
        TreeFile("setup.py", 0o100755, b"setup(packages=find_packages(), use_scm_version=True)"),
        TreeFile("maze/walls/\N{SNOWMAN}.py", 0o100644, bytes(70_000)),
        TreeFile("near", 0o120000, b"maze"),
        TreeFile("data", 0o120000, b"/home/author/data"),
    ]
    write_sdist(path := tmp_path / "a.tar.gz", files, Origin(commit="a" * 40, describe="v1-0-gaaaaaaaaa"))
    added = {".git_archival.txt", "MANIFEST.in", "maze/__init__.py", "maze/walls/__init__.py"}
    assert set(members(path)) == {file.name for file in files[:3]} | added
    assert file_sha256(path) == "0564d6cb6be642185375d130b15607549b5182e82a9cbe9bcaac6872946e9ae6"


def test_a_branch_is_taken_as_of_the_date_and_a_tag_as_it_is(repository):
    maze = repository("maze")
    old, new = maze.commit({"a": "1"}, "2021-05-01"), maze.commit({"a": "2"}, "2023-05-01")
    maze.git("tag", "v2")
    asked = [(None, date(2022, 1, 1)), ("main", date(2021, 5, 1)), (old[:8], None)]
    assert {pin_commit(maze.url, *pair).commit for pair in asked} == {old}
    asked = [(None, None), ("v2", date(2022, 1, 1)), (None, date(2000, 1, 1))]
    assert {pin_commit(maze.url, *pair).commit for pair in asked} == {new}
    with pytest.raises(EnvbuilderError, match="no branch, tag or commit named v3"):
        pin_commit(maze.url, "v3", None)


def test_submodules_are_packed_and_a_damaged_archive_is_made_again(repository):
    inner, outer = repository("inner"), repository("outer")
    inner.commit({"kernel.h": "x"})
    outer.git("submodule", "add", inner.url, "third/inner")
    outer.commit({".gitmodules": '[submodule "a.b"]\npath = third/inner\nurl = ../inner\n'})
    path = pack_commit(origin := pin_commit(outer.url, None, None))
    assert "third/inner/kernel.h" in members(path)
    package = PythonPackage(name="a", version="1", file="a-1.tar.gz", sha256=file_sha256(path), origin=origin)
    path.write_bytes(b"damaged")
    assert file_sha256(git_archive(package)) == package.sha256


def test_the_login_in_an_address_reaches_its_server_and_is_not_stored(repository):
    maze = repository("maze")
    commit = maze.commit({"a": "1"})
    maze.git("update-server-info")
    maze.git("config", "--global", "protocol.http.allow", "always")
    maze.git("config", "--global", "credential.helper", f"store --file {Path('stored').resolve()}")

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {b64encode(b'me:hunter/2').decode()}":
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=maze.folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/.git"
        login_url = url.replace("://", "://me:hunter%2F2@")
        origin = pin_commit(url, None, None, login_url)
        assert origin.commit == commit and "a" in members(pack_commit(origin, login_url))
        with pytest.raises(EnvbuilderError, match="no login"):
            pin_commit(url, None, None)
        server.shutdown()
    assert not Path("stored").exists()


def test_a_token_in_a_repository_s_path_is_used_for_its_submodules_too_and_is_not_locked(repository):
    inner, outer = repository("t/hunter2/inner"), repository("t/hunter2/outer")
    inner.commit({"kernel.h": "x"})
    outer.git("submodule", "add", inner.url, "inner")
    outer.commit({".gitmodules": '[submodule "a"]\npath = inner\nurl = ../inner\n'})
    for one in (inner, outer):
        one.git("update-server-info")
    outer.git("config", "--global", "protocol.http.allow", "always")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(GitFolders, directory="remote")) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        source = parse_address(f"git+http://127.0.0.1:{server.server_port}/t/hunter2/outer")
        origin = pin_commit(source.url, None, None, source.login_url)
        assert "inner/kernel.h" in members(pack_commit(origin, source.login_url))
        server.shutdown()
    assert origin.git == f"http://127.0.0.1:{server.server_port}/outer"


def test_a_refused_redirect_and_a_closed_port_are_named_without_their_tokens():
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403 if "?" in self.path else 302)
            self.send_header("Location", "/signed/a.zip?Expires=1&ticket=hunter2")
            self.end_headers()

    downloader = Downloader(user_sources())
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/t/hunter2/a.zip"
        with pytest.raises(EnvbuilderError) as refused:
            downloader.fetch(url)
        server.shutdown()
    with pytest.raises(requests.ConnectionError) as closed:
        downloader.get(f"{url}?ticket=hunter2")
    assert refused.value.finding.cause == "source-forbidden"
    assert "hunter2" not in repr((refused.value.finding, network_error(url, str(closed.value)).finding))


def test_a_repository_that_cannot_be_reached_is_named_without_the_login(repository):
    with pytest.raises(EnvbuilderError, match=r"git\.invalid/gone") as raised:
        pin_commit(f"{SERVER}gone", None, None, "https://me:hunter2@git.invalid/gone")
    assert "hunter2" not in repr(raised.value.finding)


@pytest.mark.integration
def test_the_commit_is_kept_until_an_upgrade_and_no_login_is_saved(repository, lock):
    maze = repository("maze")
    first, address = maze.commit({"py/setup.py": SCRIPT.format("1.0")}), f"git+{maze.url}#subdirectory=py"
    assert locked(lock(address), "maze").origin == Origin(git=maze.url, commit=first, subdirectory="py")
    maze.commit({"py/setup.py": SCRIPT.format("2.0")})
    assert locked(lock(address.replace("://", "://me:hunter2@"), "six"), "maze").version == "1.0"
    assert "hunter2" not in Path("envbuilder.lock").read_text() and api.lock(check=True).ok
    assert locked(lock(address, upgrade=True), "maze").version == "2.0"


@pytest.mark.integration
def test_a_wheel_at_an_address_is_locked_by_its_hash(lock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        for name, version, requires in (
            ("maze", "1.0", ["walls"]),
            ("maze", "2.0", []),
            ("walls", "1.0", []),
        ):
            mirror.publish(name, version, requires)
        url = mirror.url.rstrip("/") + next(path for path in mirror.files if "maze-1.0" in path)
        signed = urlsplit(f"{url}?ticket=hunter2")
        mirror.files[f"{signed.path}?{signed.query}"] = mirror.files[signed.path]
        result = lock(signed.geturl())
        assert [(p.name, p.version) for p in result.project.packages] == [("maze", "1.0"), ("walls", "1.0")]
        assert locked(result, "maze").origin == Origin(url=url)
        assert "hunter2" not in Path("envbuilder.lock").read_text()
        # As the last release wrote it.
        text = Path("envbuilder.lock").read_text().replace(url, signed.geturl())
        Path("envbuilder.lock").write_text(re.sub(r"(?m)^plan: .*", f"plan: {'a' * 64}", text))
        assert locked(read_lock(Path("envbuilder.lock")), "maze").origin.url == signed.geturl()
        assert lock(url) and "hunter2" not in Path("envbuilder.lock").read_text()
        with pytest.raises(EnvbuilderError) as raised:
            lock(f"{signed.geturl()}#sha256={'0' * 64}")
        assert raised.value.finding.cause == "hash-mismatch" and "hunter2" not in repr(raised.value.finding)


@pytest.mark.slow
def test_a_script_that_imports_the_framework_is_locked_without_it(repository, no_engine):
    ops = repository("ops")
    script = """
import torch
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CUDAExtension
assert [int(part) for part in torch.__version__.split(".")[:2]] >= [1, 8]
class Build(BuildExtension): pass
setup(name="ops", version="0.1", ext_modules=[CUDAExtension("ops", ["a.cu"])], cmdclass={"build_ext": Build},
      install_requires=["torch", "six"])
"""
    ops.commit({"setup.py": script, "a.cu": ""})
    assert api.lock(framework="pytorch==2.4.1", gpu="A100", driver="570", with_=f"git+{ops.url}").ok
    result = read_lock(Path("envbuilder.lock"))
    assert {package.name for package in result.project.packages} == {"ops", "six"}
    assert result.stack.nvcc and "torch" not in {tool.name for tool in result.project.build_requirements}
    assert api.lock(check=True).ok


@pytest.mark.slow
def test_a_package_takes_its_version_and_its_data_from_git(repository, recipe, envbuilder):
    maze, walls = repository("maze"), repository("walls")
    walls.commit({"py/setup.py": SCRIPT.replace("aze", "ortar").format("3.0"), "py/mortar.py": ""})
    declaration = f"""
[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"
[project]
name = "maze"
dynamic = ["version"]
dependencies = ["mortar @ git+{walls.url}#subdirectory=py"]
[tool.setuptools_scm]
"""
    maze.commit({"pyproject.toml": declaration, "maze/__init__.py": "import mortar", "maze/map.txt": "#"})
    maze.git("tag", "v1.4")
    maze.commit({"maze/map.txt": "##"})
    result = envbuilder("build", *recipe(), "--with", f"git+{maze.url}", "--prefix", "env")
    assert result.returncode == 0, result.stderr
    code = "import maze, importlib.metadata as m; print(m.version('maze'))"
    code += "; print(open(maze.__path__[0] + '/map.txt').read())"
    version, content = envbuilder("run", "--", "python", "-c", code).stdout.split()
    assert version == locked(read_lock(Path("envbuilder.lock")), "maze").version
    assert (version[:10], content) == ("1.5.dev1+g", "##")


@pytest.mark.slow
def test_a_wheel_in_the_project_is_installed_and_add_saves_no_login(repository, recipe, envbuilder):
    repository("maze").commit({"setup.py": SCRIPT.format("1.0"), "maze.py": ""})
    Path("walls-1.0-py3-none-any.whl").write_bytes(wheel("walls", "1.0")[1])
    assert envbuilder("init", *recipe(), "--with", "./walls-1.0-py3-none-any.whl").returncode == 0
    added = envbuilder("add", "git+https://me:hunter2@git.invalid/maze")
    built = envbuilder("build", "--prefix", "env")
    assert (added.returncode, built.returncode) == (0, 0), added.stderr + built.stderr
    saved = (Path(name).read_text() for name in ("envbuilder.toml", "envbuilder.lock"))
    assert "hunter2" not in "".join((added.stdout, added.stderr, built.stderr, *saved))
    assert envbuilder("run", "--", "python", "-c", "import maze, walls").returncode == 0


def test_files_in_git_lfs_are_named_as_left_out(repository, world):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    backend = """
def prepare_metadata_for_build_wheel(folder):
    import pathlib
    pathlib.Path(folder, "m.dist-info").mkdir()
    text = "Metadata-Version: 2.1\\nName: maze\\nVersion: 1.0"
    pathlib.Path(folder, "m.dist-info/METADATA").write_text(text)
    return "m.dist-info"
"""
    declared = '[build-system]\nrequires = ["tool"]\nbuild-backend = "backend"\nbackend-path = ["."]'
    maze = repository("maze")
    maze.commit({"pyproject.toml": declared, "backend.py": backend, "maze/weights.bin": pointer})
    world.publish("tool", "1.0")
    world.require("frame", f"git+{maze.url}")
    world.lock(as_of="now")
    assert world.evidence("not-reproduced") == ["maze/weights.bin"]
