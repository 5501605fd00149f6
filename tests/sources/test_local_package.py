"""Which files of a local package leave its folder, and which of them make the lock stale."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.core.errors import InputError
from envbuilder.model.lock import LocalPackage
from envbuilder.sources import local_package, local_tree
from envbuilder.sources.local_package import PackageSources

SETUP = "from setuptools import setup\nsetup(name='net', package_data={'net': ['*.json', 'maps/*']})"
COMPILING_SETUP = "from setuptools import setup\nfrom helper import modules\nsetup(ext_modules=modules())"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write(files):
    for name, text in (files if isinstance(files, dict) else {name: name for name in files}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def git(*arguments):
    subprocess.run(
        ["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments], check=True, capture_output=True
    )


def track(*names):
    git("init")
    git("add", "--force", *names)


def locked(path=".", editable=False):
    digest = PackageSources(Path(path)).digest(editable=editable)
    return LocalPackage(path=path, sha256=digest, editable=editable)


def packed(package):
    with tarfile.open(local_package.pack(package)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def plan(**options):
    return api.plan(framework="pytorch", from_=".", gpu=["V100"], driver="550", **options)


def test_in_git_the_sources_are_the_tracked_files_less_our_own_and_logins():
    sources = ["it's $(a) b.py", "setup.py", "net/.hidden", "net/ignored.log"]
    tracked_too = [
        ".env",
        "net/.netrc",
        ".github/ci.yml",
        "envbuilder.toml",
        "envbuilder.cdx.json",
        "build/a",
    ]
    write([*sources, *tracked_too, "id_key", "net/token.json"])
    write({".gitignore": "*.log"})
    track(*sources, *tracked_too)
    assert list(packed(locked())) == sources


def test_outside_git_the_sources_are_what_the_build_takes():
    taken = ["README.md", "setup.py", "csrc/a.cu", "net/__init__.py", "net/vocab.json", "net/maps/a.png"]
    taken += ["MANIFEST.in", "assets/logo.svg"]
    write([*taken, "key.json", "keys.py", "prod.env", "net/secrets.yaml", "notes/todo.py", "net/local.json"])
    write(
        {"setup.py": SETUP, "MANIFEST.in": "graft assets", ".gitignore": "local.json", "venv/pyvenv.cfg": ""}
    )
    write(["venv/lib/a.h"])
    assert sorted(packed(locked())) == sorted(taken)


def test_a_backend_that_takes_whole_packages_gets_them():
    write(["net/__init__.py", "net/table.bin", "key.json"])
    write({"pyproject.toml": "[build-system]\nbuild-backend = 'hatchling.build'"})
    assert list(packed(locked())) == ["pyproject.toml", "net/__init__.py", "net/table.bin"]


def test_the_repository_around_a_package_decides_what_is_ignored():
    write(
        {"ops/setup.py": SETUP, "ops/net/__init__.py": "", "ops/net/key.json": "", ".gitignore": "key.json"}
    )
    track(".gitignore")
    assert list(packed(locked("ops"))) == ["setup.py", "net/__init__.py"]
    write({".gitignore": "ops"})  # as a cloned dependency often is
    assert "setup.py" in packed(locked("ops"))


def test_a_submodule_s_files_are_sources():
    write(["setup.py", "third_party/cub/cub.cuh", "third_party/cub/scratch.txt"])
    for arguments in (["init"], ["add", "cub.cuh"], ["commit", "-m", "one"]):
        git("-C", "third_party/cub", *arguments)
    track("setup.py", "third_party/cub")
    assert list(packed(locked())) == ["setup.py", "third_party/cub/cub.cuh"]


def test_a_link_counts_only_if_it_leads_to_sources(tmp_path):
    write(["README.md", "configs/a.yaml", "configs/private.yaml", "key", "p/setup.py", "../outside"])
    links = {
        "README.md": "../README.md",
        "configs": "../configs",
        "key": "../key",
        "out": tmp_path / "outside",
    }
    for name, target in (links | {"loop": "loop", "up": ".."}).items():
        Path("p", name).symlink_to(target)
    track("README.md", "configs/a.yaml", "p")
    assert list(packed(locked("p"))) == ["README.md", "setup.py", "configs/a.yaml"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_list_that_the_build_may_read_loses_its_logins(encoding):
    line = "priv @ https://{}example.org/priv-1-py3-none-any.whl\n"
    write({"requirements.txt": line.format("me:hunter2@").encode(encoding)})
    write({"setup.py": "setup(install_requires=['priv @ git+https://me:hunter2@example.org/a'])"})
    track(".")
    files = packed(locked())
    assert files["requirements.txt"].decode(encoding) == line.format("")
    assert files["setup.py"] == b"setup(install_requires=['priv @ git+https://example.org/a'])"


def test_an_untracked_file_that_the_build_takes_is_named():
    write({"requirements.txt": "./ops", "ops/setup.py": COMPILING_SETUP, "ops/a.cpp": ""})
    track(".")
    write(["ops/b.cpp", "ops/nohup.out"])
    (finding,) = (one for one in plan().findings if "git does not track" in one.message)
    assert (finding.severity, finding.evidence) == ("warning", ("ops/b.cpp",))


@pytest.mark.parametrize(
    ("setup", "edited", "is_stale"),
    [
        (COMPILING_SETUP, "net/__init__.py", False),
        (COMPILING_SETUP, "README.md", False),
        (COMPILING_SETUP, "net/kernel.cu", True),
        (COMPILING_SETUP, "helper.py", True),
        (COMPILING_SETUP, "setup.py", True),
        (SETUP, "net/kernel.cu", False),  # the code compiles it as it runs
    ],
)
def test_only_what_its_build_compiles_or_declares_outdates_an_editable_package(setup, edited, is_stale):
    write(["helper.py", "README.md", "net/__init__.py", "net/kernel.cu"])
    write({"setup.py": setup})
    package = locked(editable=True)
    assert local_package.is_archive_of(local_package.pack(package), package)
    write({edited: Path(edited).read_text() + "\n# edited"})
    assert local_package.is_unchanged(package) is not is_stale


def test_a_package_that_loads_its_library_by_path_is_a_copy():
    write({"requirements.txt": "-e .", "setup.py": COMPILING_SETUP, "net/a.cpp": "", "net/__init__.py": ""})
    assert "not-editable" not in [finding.cause for finding in plan().findings]
    write({"net/__init__.py": "torch.ops.load_library(here / 'a.so')"})
    assert "not-editable" in [finding.cause for finding in plan().findings]


def test_changed_sources_are_refused():
    write({"p/a.cu": "one"})
    package = locked("p")
    assert packed(package) == {"a.cu": b"one"}
    write({"p/a.cu": "two"})
    with pytest.raises(InputError, match="not what was locked"):
        local_package.pack(package)
    shutil.rmtree("p")
    with pytest.raises(InputError, match="missing"):
        local_package.pack(package)


def test_a_data_set_is_not_taken_for_sources():
    write({"setup.py": SETUP})
    with Path("weights.pt").open("wb") as stream:
        stream.truncate(local_package.MAX_BYTES + 1)
    assert list(packed(locked())) == ["setup.py"]
    track("--intent-to-add", ".")
    assert list(packed(locked(editable=True))) == ["setup.py"]
    with pytest.raises(InputError) as caught:
        locked()
    assert caught.value.finding.evidence[0].startswith("weights.pt")


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize("odd_line", [b"[z-A]*.txt", b"data\\", "data/".encode("utf-16"), b"caf\xe9"])
def test_a_gitignore_means_what_it_means_to_git(odd_line, in_git):
    write(["a.py", "old.py", "src/keep_old.py", ".hidden/b.py", "build/c.py", "env/conda-meta/d.py"])
    write({".gitignore": b"*old.py\n" + odd_line + b"\n", "src/.gitignore": "!keep_old.py"})
    if in_git:
        track("a.py")
    assert list(local_tree.walk(Path(), ".py")) == ["a.py", "src/keep_old.py"]


def test_a_downloaded_repository_cannot_make_git_run_a_program():
    write(["a.py"])
    track("a.py")
    git("config", "core.fsmonitor", "touch ran; false")
    assert list(local_tree.walk(Path())) == ["a.py"] and not Path("ran").exists()


def test_a_package_s_own_data_is_installed_as_it_is():
    address = "https://data.example/set.zip?split=train"
    write({"setup.py": SETUP, "net/__init__.py": "", "net/configs/env.yaml": f"url: {address}"})
    track(".")
    assert packed(locked())["net/configs/env.yaml"] == f"url: {address}".encode()


def test_a_subpackage_that_git_ignores_is_named():
    write({"setup.py": SETUP, ".gitignore": "data/", "net/__init__.py": "", "net/data/__init__.py": ""})
    track("setup.py", ".gitignore", "net/__init__.py")
    assert PackageSources(Path()).untracked == ["net/data/__init__.py"]
