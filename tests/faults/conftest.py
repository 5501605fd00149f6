"""Mirrors that can fail, small disks, and a separate engine that runs only these tests' containers."""

import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack
from functools import partial

import pytest

from envbuilder.model.lockfile import read_lock
from envbuilder.sources.download import Downloader
from envbuilder.sources.settings import user_sources
from tests.engines import dockerd
from tests.faults.disk import mounted
from tests.faults.user import User
from tests.fixtures.downloads import with_buildx
from tests.fixtures.images import SMALL
from tests.fixtures.mirror import Mirror


@pytest.fixture
def hollow_mirror():
    """Makes mirrors whose conda packages can be locked but not installed, and so cost no download."""
    names = ("python-3.11.0-0_cpython.conda", "pip-25-0.conda", "uv-1-0.conda", "micromamba-2.0-0.tar.bz2")
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            _mirror({f"linux-64/{name}": name.encode() * 100 for name in names}, **options)
        )


@pytest.fixture(scope="package")
def certificate(tmp_path_factory):
    """The certificate of an untrusted authority, and one that it signed for a server on loopback."""
    folder = tmp_path_factory.mktemp("certificate")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    script = f"""
        {new} -subj /CN=authority -addext keyUsage=keyCertSign -keyout authority.key -out authority.pem
        {new} -subj /CN=mirror -CA authority.pem -CAkey authority.key -keyout mirror.key -out mirror.crt \\
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
        cat mirror.key mirror.crt >mirror.pem
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    return folder / "authority.pem", folder / "mirror.pem"


def _mirror(conda_files, **options):
    """Returns a mirror that is both a conda channel and a Python index."""
    mirror = Mirror(**options)
    mirror.publish_conda(conda_files)
    for name in ("alpha", "beta"):
        mirror.publish(name, "1.0")
    return mirror


@pytest.fixture(scope="package")
def real_lock(tmp_path_factory):
    """A lock with a base image that is on the machine's engine, and with real conda packages."""
    if not shutil.which("dockerd"):
        pytest.skip("there is no container engine")
    folder = tmp_path_factory.mktemp("real")
    command = [sys.executable, "-m", "envbuilder", "lock", *SMALL, "--bootstrap-base"]
    subprocess.run(command, cwd=folder, check=True)
    return read_lock(folder / "envbuilder.lock")


@pytest.fixture(scope="package")
def real_mirror(real_lock):
    """Makes mirrors that serve a working Python."""
    sources, packages = user_sources(), (real_lock.installer, *real_lock.conda)
    fetch = Downloader(sources).fetch
    files = {p.path: fetch(f"{sources.conda.url}/{p.path}", p.sha256).read_bytes() for p in packages}
    return partial(_mirror, files)


@pytest.fixture(scope="package")
def lasting_mirror(real_mirror):
    """One mirror for all tests of this package. It also listens in each engine's own network."""
    with real_mirror() as mirror:
        yield mirror


@pytest.fixture
def mirror(lasting_mirror):
    yield lasting_mirror
    lasting_mirror.recover()
    lasting_mirror.hang_up()
    lasting_mirror.requests.clear()


@pytest.fixture
def private_mirror(real_mirror):
    """A mirror that requires a password."""
    with real_mirror(login=f"me:{uuid.uuid4().hex}") as mirror:
        yield mirror


@pytest.fixture(scope="package")
def engine_disk(tmp_path_factory):
    with mounted(tmp_path_factory.mktemp("engine")) as disk:
        yield disk


@pytest.fixture(scope="package", params=["classic", "buildkit"])
def engine(request, real_lock, lasting_mirror, engine_disk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    builder = with_buildx(folder) if request.param == "buildkit" else {"DOCKER_BUILDKIT": "0"}
    with dockerd(**{"data-root": str(engine_disk.folder / request.param)}) as engine:
        engine.variables |= builder
        engine.copy_image(real_lock.base.image)
        lasting_mirror.serve(engine.listen(lasting_mirror.port))
        yield engine


@pytest.fixture
def new_user(tmp_path):
    with ExitStack() as stack:

        def make(mirror, engine=None):
            user = User(tmp_path / uuid.uuid4().hex[:4], mirror, engine)
            stack.callback(user.stop)
            return user

        yield make


@pytest.fixture
def user(new_user, mirror, engine):
    yield new_user(mirror, engine)
    for container in engine.containers():
        engine.client.api.remove_container(container, force=True)
    # The next test would reuse the unfinished layers of a --no-cache build instead of the finished ones.
    engine.client.api.prune_images()


@pytest.fixture
def builder(user):
    """A user who has a lock and its image, with `alpha`."""
    user.succeeds("build", *user.recipe())
    return user


@pytest.fixture
def fresh():
    """Makes a recipe script that is in no cached layer, so that the framework's step has to run."""
    return lambda script="": {"prepare.sh": f"# {uuid.uuid4().hex}\n{script}\n"}


@pytest.fixture
def gated(fresh, mirror):
    """Makes a recipe script that downloads /gate, which a test can stall, and then runs `script`."""
    mirror.files["/gate"] = b"open"
    wait = f"import urllib.request as r; r.urlopen('{mirror.url}/gate').read(4)"
    return lambda script="": fresh(f'python -c "{wait}"; {script}')


@pytest.fixture
def small_disk():
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(mounted(folder))
