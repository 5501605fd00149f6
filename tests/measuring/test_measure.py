"""`measure` against an index on loopback."""

import json
import random
import re
import threading
from contextlib import suppress
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from packaging.version import Version

from envbuilder import api
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.measuring.release import Index, measure_releases
from envbuilder.planning.recipes import load_recipe
from envbuilder.sources.settings import user_sources
from envbuilder.sources.sources import Source, Sources
from tests.binaries.made import fatbin, library, wheel, write_files
from tests.fixtures.progress import progress_with

LINUX = "manylinux_2_28_x86_64"
RECIPE = """
format: 1
name: net
summary: A framework
packages: [net]
companions: [net-vision]
pip: ["net=={version}"]
measured_pip: {"<2": ["numpy<2"]}
builds: [{version: 0.1, python: 3.8, evidence: documented, source: its manual}]
"""


def release(name, version, tags, files=None, needs=""):
    metadata = {f"{name}-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\n{needs}"}
    return dict.fromkeys(
        (f"{name}-{version}-{tag}.whl" for tag in tags), wheel({**(files or {}), **metadata})
    )


def net(version, cuda="'12.4'", extra=None):
    core = library(*[fatbin("5.0 6.0 7.0 8.0", "8.0")] * 20, fatbin("3.5 5.0 6.0 7.0 8.0"))
    files = {"net/libcore.so": core, "net/version.py": f"cuda = {cuda}", **(extra or {})}
    tags = [f"cp3{minor}-cp3{minor}-{LINUX}" for minor in (6, 9, 10, 11)]
    tags += [f"cp313-cp313t-{LINUX}", "cp312-cp312-win_amd64", "cp312-cp312-manylinux_2_28_aarch64"]
    return release("net", version, tags, files, "Requires-Dist: nvidia-cudnn-cu12==9.1.0.70")


def vision(version, needs, tags=(f"py3-none-{LINUX}",)):
    files = {"vision/_C.so": library(fatbin("6.0 7.0 8.0", "8.0"))}
    return release("net_vision", version, tags, files, f"Requires-Dist: net{needs}")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.strip("/").rpartition("/")[2]
        headers, status = {}, 200
        if name in server.files:
            body = server.files[name]
            if server.ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
                first, last = int(span[1]), int(span[2] or len(body) - 1)
                headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
                status, body = 206, body[first : last + 1]
                server.starts.append((name, first))
        else:
            offered = [file for file in server.files if file.startswith(f"{name.replace('-', '_')}-")]
            links = (
                f'<a href="../../{file}#sha256=0" {"data-yanked" * (file in server.yanked)}>'
                for file in offered
            )
            body = "".join(links).encode()
            if server.uploaded and "json" in self.headers["Accept"]:
                times = {file: server.uploaded_later.get(file, server.uploaded) for file in offered}
                files = [{"filename": file, "upload-time": time} for file, time in times.items()]
                body = json.dumps({"files": files}).encode()
        self.send_response(server.status or status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        if status == 206 and len(body) > 1 and server.breaks:
            server.breaks, body = server.breaks - 1, body[: len(body) // 2]
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = net("1.10.0") | net("2.0.0") | vision("0.9", "==1.9.0") | vision("1.1", ">=1.10")
        server.files |= vision("1.0", " (==1.10.0)", [f"cp39-cp39-{LINUX}", f"cp310-cp310-{LINUX}"])
        vars(server).update(ranges=True, yanked=(), starts=[], breaks=0, status=None, uploaded=None)
        server.uploaded_later = {}
        server.url = f"http://127.0.0.1:{server.server_port}/simple"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    return write_files(tmp_path / "net", {"recipe.yaml": RECIPE})


@pytest.fixture
def row(server, folder):
    def run(version):
        recipe, index = (
            load_recipe(folder),
            Index(Sources(conda=Source(server.url), index=Source(server.url))),
        )
        (found,) = measure_releases(recipe, [version], folder, index, progress_with(step=len))
        return found

    return run


@pytest.mark.parametrize("quirk", [{}, {"ranges": False}, {"breaks": 2}], ids=str)
def test_a_release_is_read_from_its_wheels(server, row, quirk):
    vars(server).update(quirk)
    found = row("1.10")
    assert list(map(str, (*found.version, *found.cuda, *found.cudnn))) == ["1.10.0", "12.4", "9.1.0"]
    assert list(map(str, found.python)) == ["3.9", "3.10"]  # as far as the companion has wheels
    # 3.5 is a stray, and the companion lacks 5.0.
    assert str(found.code) == "machine code for SM 6.0, 7.0, 8.0 and PTX for SM 8.0"
    assert found.pip == ("net-vision==1.0", "numpy<2")


def test_wheels_for_any_python_take_the_versions_of_the_recipe(server, folder, row):
    files = {"net/libcore.so": library(fatbin("7.0 8.0", "8.0")), "net/version.py": "cuda = '12.4'"}
    server.files |= release("net", "3.0.0", [f"py3-none-{LINUX}"], files)
    with pytest.raises(InputError, match="for any Python"):
        row("3.0.0")
    (folder / "recipe.yaml").write_text(f"{RECIPE}python: [3.10, 3.12]\n")
    assert list(map(str, row("3.0.0").python)) == ["3.10", "3.12"]


def test_without_an_exact_companion_one_whose_range_fits_is_taken(row):
    found = row("2.0.0")
    assert (found.pip, list(map(str, found.python))) == (("net-vision==1.1",), ["3.9", "3.10", "3.11"])


def test_a_companion_that_came_with_a_later_release_is_passed_over(server, row):
    later = net("3.0.0") | vision("1.2", ">=2")
    server.files |= later
    server.uploaded = "2026-01-01T00:00:00Z"
    server.uploaded_later = dict.fromkeys(later, "2026-06-01T00:00:00Z")
    assert (row("2.0.0").pip, row("3.0.0").pip) == (("net-vision==1.1",), ("net-vision==1.2",))


def test_yanked_companions_are_passed_over(server, row):
    server.yanked = [name for name in server.files if "-1.1-" in name]
    with pytest.raises(InputError, match=r"no net-vision that goes with net 2\.0\.0"):
        row("2.0.0")


def test_members_without_code_are_skipped(server, row):
    server.files |= net("3.0.0", extra={"net/weights.bin": random.Random(0).randbytes(2**22)})
    row("3.0.0")
    starts = [start for name, start in server.starts if name.startswith("net-3.0.0")]
    assert starts[-1] > 2**22  # it asked again after the big member, instead of reading through


@pytest.mark.parametrize(
    ("version", "cuda", "message"),
    [
        ("2.0.1", None, "no wheel of net 2.0.1"),
        ("latest", None, "not a release's version"),
        ("3.0.0", "None", "names no CUDA release"),
        ("3.0.0", "'99.1'", "not in envbuilder's tables"),
    ],
)
def test_what_cannot_be_measured_is_refused(server, row, version, cuda, message):
    server.files |= net("3.0.0", cuda)
    with pytest.raises(InputError, match=message):
        row(version)


@pytest.mark.parametrize("fault", [{"status": 403}, {"breaks": 99}], ids=str)
def test_a_network_failure_is_an_error_that_hides_the_password(server, row, fault):
    vars(server).update(fault, url=server.url.replace("//", "//me:secret@"))
    with pytest.raises(UnavailableError, match="Cannot fetch") as error:
        row("2.0.0")
    assert "secret" not in str(error.value.finding)


def test_the_command_updates_the_recipe(envbuilder, server, folder):
    def run(*versions):
        return envbuilder(
            "measure", "net", *versions, "--recipes", folder, env={"UV_DEFAULT_INDEX": server.url}
        )

    assert run("2.0.0", "1.10.0", "2.0").returncode == 0
    versions = [str(*build.version) for build in load_recipe(folder).builds]
    assert versions == ["0.1", "1.10.0", "2.0.0"]
    before = (folder / "builds.yaml").read_text()
    assert run("1.10.0", "7.0").returncode == 2
    assert (folder / "builds.yaml").read_text() == before


@pytest.fixture
def add(server, folder, monkeypatch):
    """Measures through the API, and returns the recipe as it then is."""
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.url)

    def run(version):
        api.measure("net", [version], recipes=[folder])
        return load_recipe(folder)

    return run


def test_the_release_date_is_written_where_the_index_gives_one(server, add):
    assert add("1.10.0").released == {}
    server.uploaded = "2023-03-15T23:59:01.203127Z"
    assert list(add("2.0.0").released.values()) == [date(2023, 3, 15)]
    assert list(add("1.10.0").released.values()) == [date(2023, 3, 15)] * 2


VARIANTS = """
variants:
  - {versions: ">=2", wheels: [net-cuda11], companions: [], cuda: 11.8, conda: ["cudatoolkit={cuda}"]}
  - {versions: ">=2", wheels: [net-cuda12], companions: [], cuda: [12.1, 12.6, 12.9], cudnn: [9.1.0, 9.5.1]}
"""


def plugin(major, version, cuda):
    files = {"plugin/libcore.so": library(fatbin("7.0 8.0")), "plugin/version.py": f"cuda = '{cuda}'"}
    return release(f"net_cuda{major}", version, [f"cp311-cp311-{LINUX}"], files)


def test_each_variant_that_is_published_gets_a_row_with_the_toolkits_that_can_serve_it(server, folder, add):
    (folder / "recipe.yaml").write_text(RECIPE + VARIANTS)
    server.files |= plugin(11, "2.0.0", "11.8") | plugin(12, "2.0.0", "12.4") | plugin(12, "3.0.0", "12.9")
    add("2.0.0"), add("2.0.0")
    rows = [(str(*row.version), *map(str, row.cuda), *row.conda) for row in add("3.0.0").builds[1:]]
    assert rows == [("2.0.0", "11.8", "cudatoolkit={cuda}"), ("2.0.0", "12.6", "12.9"), ("3.0.0", "12.9")]


def test_a_wheel_newer_than_the_variants_toolkits_gets_its_own(server, folder, add):
    (folder / "recipe.yaml").write_text(RECIPE + VARIANTS.replace(", 12.6, 12.9", ""))
    server.files |= plugin(12, "2.0.0", "12.4")
    assert list(map(str, add("2.0.0").builds[-1].cuda)) == ["12.4"]


@pytest.mark.parametrize(
    ("version", "message"),
    [("1.10.0", "None of the `variants`"), ("4.0.0", "net-cuda11 or net-cuda12 4.0.0")],
)
def test_a_release_that_no_variant_has_is_refused(folder, add, version, message):
    (folder / "recipe.yaml").write_text(RECIPE + VARIANTS)
    with pytest.raises(InputError, match=message):
        add(version)


def test_a_real_wheel_is_read_in_place_on_this_machines_index():
    index = Index(user_sources())
    (real,) = [w for w in index.releases("torchvision")[Version("0.22.0")] if "cp311" in w.name]
    assert "torch==2.7.0" in map(str, index.requirements(real))
