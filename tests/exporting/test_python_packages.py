"""The exported Python packages, installed by the real uv and pip from an index on loopback."""

import subprocess
import sys
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import pytest
import tomlkit
from msgspec.structs import replace
from packaging.pylock import Pylock
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from envbuilder import api
from envbuilder.compat.versions import Version
from envbuilder.model.lock import Origin, PythonLayer, PythonPackage
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from tests.fixtures.mirror import Mirror

LOCK = read_lock(Path(__file__).parents[1] / "release/data/locks/plain.lock")
INSTALLERS = {
    "uv": [find_uv_bin(), "pip", "install", "--no-cache", "--python", sys.executable],
    "pip": [sys.executable, "-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check"],
}


def write_lock(*packages):
    stack = replace(LOCK.stack, python=Version("{}.{}".format(*sys.version_info)))
    LOCK_FILE.write_text(
        format_lock(replace(LOCK, stack=stack, conda=(), python=PythonLayer(packages=packages)))
    )


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        monkeypatch.setenv("PIP_INDEX_URL", mirror.url)
        yield mirror


def published(index, name, *, by_address=False):
    path = index.publish(name, "1.0")
    index.publish(name, "2.0")
    origin, digest = (
        Origin(url=index.url + path) if by_address else None,
        sha256(index.files[path]).hexdigest(),
    )
    return PythonPackage(name=name, version="1.0", file=Path(path).name, sha256=digest, origin=origin)


@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize("name", ["pylock", "requirements"])
def test_both_installers_take_both_files(index, name, installer):
    if (name, installer) == ("pylock", "pip") and Version(version("pip")) < Version("26.1"):
        pytest.skip("this pip cannot read pylock.toml")
    write_lock(published(index, "alpha"), published(index, "beta", by_address=True))
    (file,) = api.export(name).files
    command = [*INSTALLERS[installer], "--no-deps", "--target", "site", "--requirement", file]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert Path("site/alpha.py").read_text() == Path("site/beta.py").read_text() == "VERSION = '1.0'\n"


def test_git_goes_by_commit_and_no_password_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    origin = Origin(git="https://git.example/a b.git", commit="a" * 40, subdirectory="sub")
    with Mirror(login="me:s3cret") as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        tree = PythonPackage(name="tree", version="1", file="tree-1.tar.gz", sha256="0" * 64, origin=origin)
        write_lock(published(index, "alpha"), tree)
        files = [*api.export("pylock").files, *api.export("requirements").files]
    pylock, hashed, git = (Path(file).read_text() for file in files)
    assert "s3cret" not in pylock and f'commit-id = "{"a" * 40}"' in pylock and "tree" not in hashed
    assert f"tree @ git+https://git.example/a%20b.git@{'a' * 40}#subdirectory=sub\n" in git


def test_no_token_of_an_index_or_of_an_earlier_lock_is_written(index, monkeypatch):
    alpha, beta = published(index, "alpha"), published(index, "beta", by_address=True)
    index.files["/t/s3cret/alpha/"] = f'<a href="{alpha.file}?ticket=s3cret">x</a>'.encode()
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.rstrip("/") + "/t/s3cret")
    write_lock(alpha, replace(beta, origin=Origin(url=f"{beta.origin.url}?ticket=s3cret")))
    for name in ("pylock", "requirements"):
        (file,) = api.export(name).files
        text = Path(file).read_text()
        assert beta.origin.url in text and "s3cret" not in text


@pytest.mark.parametrize(
    ("name", "file", "kind"),
    [
        ("Old_Name", "Old_Name-1.0.tar.gz", "sdist"),
        ("old", "old-1.0.tar.bz2", "archive"),
        ("fast", "fast-1.0+cu121-py3-none-any.whl", "wheels"),
    ],
)
def test_pylock_is_valid_for_unusual_file_names(index, name, file, kind):
    index.files[f"/{canonicalize_name(name)}/"] = f'<a href="../files/{file}">{file}</a>'.encode()
    write_lock(PythonPackage(name=name, version="1.0", file=file, sha256="0" * 64))
    document = tomlkit.loads(Path(api.export("pylock").files[0]).read_text()).unwrap()
    assert getattr(Pylock.from_dict(document).packages[0], kind)
