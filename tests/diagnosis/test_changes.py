"""The search of a real index's wheels, and the changes that are proposed for a failure."""

import io
import random
import zipfile

import pytest
from msgspec.structs import replace

from envbuilder import api
from envbuilder.core.findings import Finding
from envbuilder.diagnosis.changes import propose_changes
from envbuilder.diagnosis.failure import Failure, failure_of_finding, read_failure
from envbuilder.diagnosis.releases import Releases, find_run
from envbuilder.diagnosis.wheel_names import WheelNames
from envbuilder.model.lock import Origin, PythonLayer
from envbuilder.workspace import Workspace
from tests.binaries.made import wheel
from tests.diagnosis.test_failure import SITE, traceback
from tests.fixtures.mirror import Mirror
from tests.smoke.folders import make_lock

OLD = "def fetch(): ...\nclass Client:\n    def __init__(self, proxies=None): ..."
NEW = "def stream(): ...\nclass Client:\n    def __init__(self, proxy=None): ..."


def in_pipes(error, code=""):
    return traceback(error, ("train.py", "go()"), (f"{SITE}/pipes_kit/core.py", code))


def lacks(name):
    return in_pipes(f"ImportError: cannot import name '{name}' from 'hub' ({SITE}/hub.py)")


@pytest.fixture
def index(monkeypatch, tmp_path):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    with Mirror() as mirror:
        monkeypatch.setenv("UV_DEFAULT_INDEX", mirror.url)
        for minor in range(40):
            mirror.publish("hub", f"0.{minor}.0", code=OLD if minor < 26 else NEW)
        yield mirror


def proposed(log, wheels, *, search=True, **fields):
    lock = replace(make_lock(wheels=wheels), **fields)
    releases = Releases.for_lock(lock, Workspace().sources) if search else None
    return propose_changes(read_failure(log, lock.package_names()), lock, releases)


def pairs(proposal):
    return [(change.kind, change.value) for change in proposal.changes]


def test_a_release_that_is_too_new_is_held_back_and_the_answer_is_kept(index):
    wheels = {"hub": "0.35.0", "pipes-kit": "1.2"}
    proposal = proposed(lacks("fetch"), wheels)
    assert pairs(proposal) == [("with", "hub<0.26"), ("with", "pipes-kit>1.2")]
    assert proposal.changes[0].because == "pipes-kit 1.2 uses hub.fetch, which hub 0.26 removed"
    assert not proposal.own_line and 0 < str(index.requests).count(".whl") < 16
    index.requests.clear()
    assert proposed(lacks("fetch"), wheels) == proposal and ".whl" not in str(index.requests)


def test_a_release_that_is_too_old_is_moved_on(index):
    assert pairs(proposed(lacks("stream"), {"hub": "0.3.0"})) == [("with", "hub>=0.26")]


def test_the_owner_of_a_class_is_found_among_the_callers_dependencies(index):
    index.publish("pipes_kit", "1.2", requires=["stranger", "hub"])
    log = in_pipes("TypeError: __init__() got an unexpected keyword argument 'proxies'", "Client(proxies=1)")
    assert pairs(proposed(log, {"hub": "0.30.0", "pipes-kit": "1.2"}))[0] == ("with", "hub<0.26")
    assert "stranger" not in str(index.requests)


def test_a_package_from_elsewhere_is_neither_looked_up_nor_moved(index):
    (package,) = make_lock(wheels={"hub": "0.35.0"}).python_packages
    private = PythonLayer(packages=(replace(package, origin=Origin(index="https://lab.example/simple")),))
    assert pairs(proposed(lacks("fetch"), {}, project=private)) == [] and index.requests == []


@pytest.mark.parametrize(
    ("listing", "words"),
    [
        ("hub 0.35.0", "pip install 'hub<0.26'"),
        ("", "not known to be public"),
        ("hub 0.35.0 /src/hub", "public"),
    ],
)
def test_diagnose_searches_only_for_a_listed_package(index, tmp_path, listing, words):
    (tmp_path / "log").write_text(f"{lacks('fetch')}\n{listing}\n")
    assert api.diagnose("log").command == "envbuilder diagnose --search LOG" and index.requests == []
    result = api.diagnose("log", search=True)
    assert words in f"{result.findings[0].fix} {result.notes}"
    assert (result.findings[0].confidence == "certain") == bool(index.requests) == ("pip" in words)


def test_an_index_that_refuses_is_a_note(index):
    index.fail("hub", then=403)
    proposal = proposed(lacks("fetch"), {"hub": "0.35.0"})
    assert "could not be read" in proposal.notes[0] and all(change.is_guess for change in proposal.changes)


def test_an_old_sdist_gets_the_tools_of_its_day_then_conda_s_build_then_a_release_with_a_wheel(index):
    log = "Failed to build `hub==0.1.5`\n" + traceback("KeyError: 1", (f"{SITE}/setuptools/dist.py", "x"))
    (kind, tools), same, newer, *_ = pairs(proposed(log, {"hub": "0.1.5"}, as_of="2021-05-01"))
    assert (kind, newer) == ("build-with", ("with", "hub==0.2.0")) and "setuptools<66" in tools.split()
    assert same == ("with-conda", "hub ==0.1.5")


def test_a_library_that_pkg_config_lacks_is_added(index):
    log = "Package libavformat was not found in the pkg-config search path.\nFailed to build `hub==0.1.5`"
    assert pairs(proposed(log, {"hub": "0.1.5"}))[0] == ("with-conda", "ffmpeg <8")


@pytest.mark.parametrize(
    ("error", "first"),
    [
        ("ModuleNotFoundError: No module named 'cv2'", ("with", "opencv-python")),
        ("ModuleNotFoundError: No module named 'stranger'", None),
        ("ImportError: run `pip install stranger`", None),
        ("ImportError: Training requires `accelerate>=0.21`", ("with", "accelerate>=0.21")),
        ("ImportError: libGL.so.1: cannot open shared object file", ("with-conda", "libgl")),
        ("AttributeError: module 'collections' has no attribute 'Mapping'", ("python", "3.9")),
        (
            "UnpicklingError: WeightsUnpickler error: Unsupported global",
            ("env", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1"),
        ),
        ("ModuleNotFoundError: No module named 'Cython'\nFailed to build `kit==1`", ("build-with", "cython")),
    ],
)
def test_changes_from_the_tables(error, first):
    assert next(iter(pairs(proposed(in_pipes(error), {}, search=False))), None) == first


def test_the_projects_own_bug_gets_its_line_and_no_change():
    proposal = proposed(traceback("KeyError: 'lr'", ("train.py", "c['lr']")), {"hub": "1.0"}, search=False)
    assert (proposal.changes, proposal.own_line, proposal.why) == ((), "train.py:7", "KeyError: 'lr'")


def test_a_pin_without_code_for_the_gpu_is_moved_on():
    finding = Finding("arch-not-in-build", "libops.so has no code.", "", (f"{SITE}/hub/libops.so",))
    proposal = propose_changes(failure_of_finding(finding), make_lock(wheels={"hub": "0.4"}))
    assert pairs(proposal) == [("with", "hub>0.4")]


FILES = {
    "kit/__init__.py": "from .core import *\nif TYPE_CHECKING:\n    from .lazy import Late\n"
    "def f():\n    local = 1",
    "kit/core.py": "class Base:\n    def __init__(self, depth): self.size = 1\nclass Net(Base): ...\n"
    "class Args:\n    seed: int = 0\ndef load(path, mode='r'): ...",
    "kit/fast.cpython-310-x86_64-linux-gnu.so": "",
}


@pytest.mark.parametrize(
    ("kind", "holder", "missing", "answer"),
    [
        ("module", "", "kit.fast", True),
        ("module", "", "kit.cor", False),
        ("name", "kit", "Net", True),
        ("name", "kit", "Late", True),
        ("name", "kit", "fast", True),
        ("name", "kit", "local", False),
        ("attribute", "Net", "size", True),
        ("attribute", "Net", "width", False),
        ("attribute", "Other", "size", None),
        ("argument", "Net.__init__", "depth", True),
        ("argument", "Args.__init__", "seed", True),
        ("argument", "load", "fast", False),
        ("required-argument", "load", "path", False),
        ("required-argument", "load", "mode", True),
    ],
)
def test_what_a_wheel_has(kind, holder, missing, answer):
    names = WheelNames(zipfile.ZipFile(io.BytesIO(wheel(FILES))))
    assert names.has(Failure(message="", kind=kind, holder=holder, missing=missing)) is answer


def test_a_run_of_releases_is_found_in_few_reads():
    chance = random.Random(0)
    for _ in range(500):
        count = chance.randrange(1, 300)
        first = chance.randrange(count)
        last, read = min(first + count // 7 + chance.randrange(count), count - 1), []

        def has(index, first=first, last=last, read=read):
            read.append(index)
            return first <= index <= last

        assert find_run(count, chance.randrange(count), has) == (first, last)
        assert len(read) <= 40
