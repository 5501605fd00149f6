"""A project's private packages come from its index, and the public index never hears their names."""

import io
import json
import re
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest

from envbuilder import api
from envbuilder.core.errors import EnvbuilderError
from envbuilder.core.progress import SILENT
from envbuilder.environment.install.fetch import Fetcher
from envbuilder.environment.install.staging import files_from_host
from envbuilder.sources.uv import default_index
from envbuilder.workspace import Workspace
from tests.fixtures.mirror import Mirror, wheel

PROJECT = '[project]\nname = "p"\ndependencies = ["frame", "secret==1.0", "plain"]\n'
UV = PROJECT + '[[tool.uv.index]]\nname = "lab"\nurl = "URL"\n'
UV_TIED = UV + 'explicit = true\n[tool.uv.sources]\nsecret = {index = "lab"}\n'
POETRY = '[[tool.poetry.source]]\nname = "lab"\nurl = "URL"\n'
LIST = "frame\nsecret==1.0\nplain\n"
LOCKED = '[[package]]\nname = "secret"\nversion = "1.0"\n'
PIPFILE = (
    '[[source]]\nname = "main"\nurl = "PUBLIC"\n[[source]]\nname = "lab"\nurl = "URL"\n'
    '[packages]\nframe = "*"\nplain = "*"\nsecret = {version = "==1.0", index = "lab"}\n'
)
PIPFILE_LOCK = {
    "_meta": {"sources": [{"name": "main", "url": "PUBLIC"}, {"name": "lab", "url": "URL"}]},
    "default": {"frame": {}, "plain": {}, "secret": {"version": "==1.0", "index": "lab"}},
}
TIED = {
    "uv": {"pyproject.toml": UV_TIED},
    "poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\nframe = "*"\nplain = "*"\n'
        'secret = {version = "1.0", source = "lab"}\n' + POETRY + 'priority = "explicit"\n'
    },
    "older poetry": {
        "pyproject.toml": PROJECT + '[tool.poetry.dependencies]\nsecret = {source = "lab"}\n' + POETRY
    },
    "pdm": {
        "pyproject.toml": PROJECT
        + '[[tool.pdm.source]]\nname = "lab"\nurl = "URL"\ninclude_packages = ["sec*"]'
    },
    "pipenv": {"Pipfile": PIPFILE},
    "Pipfile beside a list": {"Pipfile": PIPFILE, "requirements.txt": LIST},
    "Pipfile.lock": {"Pipfile.lock": json.dumps(PIPFILE_LOCK)},
    "uv.lock": {"requirements.txt": LIST, "uv.lock": LOCKED + 'source = {registry = "URL"}'},
    "poetry.lock": {
        "requirements.txt": LIST,
        "poetry.lock": LOCKED + 'source = {type = "legacy", url = "URL"}',
    },
    "pixi": {"pixi.toml": '[pypi-dependencies]\nframe = "*"\nplain = "*"\nsecret = {index = "URL"}'},
    "Dockerfile's command beside a list": {
        "requirements.txt": LIST,
        "Dockerfile": "RUN pip install secret==1.0 -i URL && pip install other -i URL/unused",
    },
    "uv workspace above": {
        "pyproject.toml": PROJECT,
        "../pyproject.toml": UV_TIED.removeprefix(PROJECT) + '[tool.uv.workspace]\nmembers = ["proj*"]',
    },
    "readme": {"README.md": "```\npip install frame plain\npip install secret -i URL\n```"},
}
SEARCHED = {
    "uv index": {"pyproject.toml": UV},
    "uv.toml": {"requirements.txt": LIST, "uv.toml": '[[index]]\nurl = "URL"'},
    "Dockerfile": {"Dockerfile": "ENV PIP_EXTRA_INDEX_URL=URL\nRUN pip install frame plain secret"},
    "Dockerfile beside a list": {
        "requirements.txt": LIST,
        "Dockerfile": "RUN pip install -r requirements.txt --extra-index-url URL",
    },
    "Dockerfile's variable beside a package": {
        "pyproject.toml": PROJECT,
        "Dockerfile": "ENV PIP_EXTRA_INDEX_URL=URL\nRUN pip install .",
    },
    "extra index": {"requirements.txt": "--extra-index-url URL\n" + LIST},
    "public as the extra": {"requirements.txt": "-i URL\n--extra-index-url PUBLIC\n" + LIST},
    "readme's list": {
        "requirements.txt": LIST,
        "README.md": "`pip install -r requirements.txt --extra-index-url URL`",
    },
}


@pytest.fixture
def lab(world):
    """The private index. A stranger has published its names on the public one."""
    for name in ("secret", "inner", "plain"):
        world.publish(name, "1.0")
        world.publish(name, "9.0")
    with Mirror() as index:
        index.address = index.url
        yield index


def write(world, lab, files):
    for name, text in files.items():
        (world.project / name).write_text(
            re.sub(r"\bURL", lab.url, text).replace("PUBLIC", default_index().url)
        )


def origins(world):
    packages = (*world.locked.python.packages, *world.locked.project.packages)
    return {p.name: p.origin and (p.origin.index or p.origin.url) for p in packages}


def leaked(world):
    return [path for path in world.index.requests if "secret" in path or "inner" in path]


def download(world):
    Fetcher(world.locked, Workspace()).files(world.locked.project.packages)


@pytest.mark.parametrize("kind", [*TIED, *SEARCHED])
def test_a_private_package_comes_from_its_index_alone(world, lab, kind):
    lab.publish("secret", "1.0", code="OURS = True")
    write(world, lab, (TIED | SEARCHED)[kind])
    assert world.lock()["secret"] == "1.0"
    assert origins(world) == {"frame": None, "plain": None, "secret": lab.address}
    download(world)
    assert not leaked(world)


@pytest.mark.parametrize("kind", TIED)
def test_a_tied_package_that_its_index_lacks_fails(world, lab, kind):
    write(world, lab, TIED[kind])
    with pytest.raises(EnvbuilderError) as failure:
        world.lock()
    assert f"secret only from {lab.address}" in failure.value.finding.fix
    assert not leaked(world)


@pytest.mark.parametrize("line", ["--extra-index-url URL", "-i URL", "-f URL"])
def test_an_index_that_refuses_is_not_replaced(world, lab, line):
    lab.login = "me:hunter2"
    write(world, lab, {"requirements.txt": f"{line}\n{LIST}"})
    with pytest.raises(EnvbuilderError) as failure:
        world.lock()
    assert failure.value.finding.cause == "source-forbidden"
    assert not leaked(world)


def test_a_tie_holds_for_an_indirect_dependency_and_adds_nothing(world, lab):
    lab.publish("secret", "1.0", ["inner"])
    lab.publish("inner", "0.5")
    write(world, lab, {"pyproject.toml": UV_TIED + 'inner = {index = "lab"}\nunused = {index = "lab"}'})
    assert world.lock() == {"frame": "3.0", "secret": "1.0", "inner": "0.5", "plain": "9.0"}
    assert not leaked(world)


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "-i URL\n" + LIST},
        {"pyproject.toml": UV + "default = true"},
        {"pyproject.toml": PROJECT + POETRY},
    ],
)
def test_a_private_default_index_replaces_the_public_one(world, lab, files):
    for name, version in (("frame", "3.0"), ("plain", "1.0")):
        lab.publish(name, version)
    write(world, lab, files)
    with pytest.raises(EnvbuilderError):
        world.lock()
    lab.publish("secret", "1.0")
    world.lock()
    assert set(origins(world).values()) == {lab.address}
    assert all(path.startswith("/conda-forge/") for path in world.index.requests)


@pytest.mark.parametrize("place", ["URL/links.html", "wheels"])
def test_find_links_serves_direct_and_indirect_packages(world, lab, place):
    (world.project / "wheels").mkdir()
    lab.files["/links.html"] = b""
    for file, data in (wheel("secret", "1.0", ["inner"]), wheel("inner", "0.5")):
        (world.project / "wheels" / file).write_bytes(data)
        lab.files[f"/{file}"] = data
        lab.files["/links.html"] += f'<a href="{file}">{file}</a>'.encode()
    write(world, lab, {"requirements.txt": f"-f {place}\n{LIST}"})
    assert world.lock()["inner"] == "0.5"
    assert origins(world)["inner"] in (
        f"{lab.url}/links.html",
        "file:project/wheels/inner-0.5-py3-none-any.whl",
    )
    download(world)
    assert not leaked(world)


def test_a_private_sdist_gets_its_private_build_tool(world, lab):
    texts = {
        "pyproject.toml": '[build-system]\nrequires = ["inner"]\nbuild-backend = "inner"',
        "PKG-INFO": "Metadata-Version: 2.2\nName: secret\nVersion: 1.0\n",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in texts.items():
            member = tarfile.TarInfo(f"secret-1.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    lab.publish_file("secret", "secret-1.0.tar.gz", data.getvalue())
    lab.publish("inner", "0.5")
    write(world, lab, {"pyproject.toml": UV_TIED + 'inner = {index = "lab"}'})
    world.lock()
    assert [(p.name, p.origin.index) for p in world.locked.project.build_requirements] == [("inner", lab.url)]
    assert not leaked(world)


@pytest.mark.parametrize("way", ["variables", "netrc", "address"])
def test_a_login_is_used_and_never_saved(world, lab, monkeypatch, way):
    lab.login = "me:hunter2"
    lab.publish("secret", "1.0")
    if way == "variables":
        monkeypatch.setenv("UV_INDEX_LAB_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_LAB_PASSWORD", "hunter2")
    elif way == "netrc":
        Path("netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
        monkeypatch.setenv("NETRC", str(world.folder / "netrc"))
    else:
        lab.url = lab.url.replace("://", "://me:hunter2@")
    write(world, lab, TIED["uv"])
    world.lock()
    download(world)
    for kind in ("requirements", "pylock"):
        api.export(kind, out="out")
    for file in ("out/requirements-locked.txt", "out/pylock.toml"):
        assert f"{lab.address}/files/secret-1.0" in Path(file).read_text()
        assert "hunter2" not in Path(file).read_text()
    assert "hunter2" not in Path("envbuilder.lock").read_text() + str(world.result.findings)
    assert not leaked(world)


def test_a_project_cannot_take_the_login_of_the_user_s_index_by_its_name(world, lab, monkeypatch):
    lab.login = "me:hunter2"
    lab.publish("secret", "1.0")
    monkeypatch.setenv("UV_INDEX", f"lab={world.index.url}")
    monkeypatch.setenv("UV_INDEX_LAB_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_LAB_PASSWORD", "hunter2")
    write(world, lab, TIED["uv"])
    with pytest.raises(EnvbuilderError) as failure:
        world.lock()
    assert failure.value.finding.cause == "source-forbidden"


def test_an_image_build_is_given_a_private_tool_and_no_index(world, lab):
    lab.publish("inner", "0.5")
    (world.project / "ops").mkdir()
    package = '[project]\nname = "ops"\nversion = "1"\n[build-system]\nrequires = ["inner", "plain"]'
    write(
        world, lab, {"requirements.txt": "--extra-index-url URL\nframe\n./ops", "ops/pyproject.toml": package}
    )
    world.lock()
    tools = {f"local/files/{file}" for file in (wheel("inner", "0.5")[0], wheel("plain", "9.0")[0])}
    assert {"local/no-index", *tools} <= files_from_host(world.locked, Workspace()).keys()
    assert not leaked(world)


def test_the_index_is_named_before_it_is_asked(world, lab):
    said = []

    class Recorder(type(SILENT)):
        def step(self, text):
            said.append((text, len(lab.requests)))

    lab.publish("secret", "1.0")
    write(world, lab, TIED["uv"])
    world.lock(progress=Recorder())
    assert (f"Using the project's index {lab.url} for secret", 0) in said


def test_an_index_without_an_address_is_an_error(world, lab):
    write(world, lab, {"pyproject.toml": PROJECT + '[tool.uv.sources]\nsecret = {index = "lab"}'})
    with pytest.raises(EnvbuilderError, match="whose address the project does not give"):
        world.plan()


def test_a_file_that_the_project_s_hash_does_not_allow_is_refused(world, lab):
    world.require("frame", f"plain==1.0 --hash=sha256:{'0' * 64}")
    with pytest.raises(EnvbuilderError) as failure:
        world.lock()
    assert failure.value.finding.cause == "hash-mismatch"
    world.require("frame", f"plain==1.0 --hash=sha256:{sha256(wheel('plain', '1.0')[1]).hexdigest()}")
    assert world.lock()["plain"] == "1.0"


@pytest.mark.parametrize("line", ["./ops", "-e ops", "./ops-1.0-py3-none-any.whl"])
def test_a_listed_path_without_a_package_fails_the_lock(world, line):
    world.require("frame", line)
    with pytest.raises(EnvbuilderError) as failure:
        world.lock()
    assert failure.value.finding.evidence == (f"project/requirements.txt:2: {line}",)
    assert not Path("envbuilder.lock").exists()
