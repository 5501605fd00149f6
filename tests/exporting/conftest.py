import os
import sys

import pytest
from msgspec.structs import replace

from envbuilder.core.paths import cache_dir
from envbuilder.model import layout
from envbuilder.model.lockfile import LOCK_FILE, format_lock, read_lock
from tests.exporting.tools import run
from tests.fixtures.images import SMALL
from tests.standins.driver import SCRIPT, build_driver

TOOLS = ("apptainer", "docker-compose", "etcd", "kubernetes-client", "kubernetes-server")


def kept_install(name, options, tmp_path_factory):
    """Return a folder install of the small recipe with more packages. It is kept for the next run."""
    prefix = cache_dir() / "tests" / name
    if not (prefix / layout.LOCK).exists():
        scratch = tmp_path_factory.mktemp(name)
        env = {**os.environ, "ENVBUILDER_CACHE_DIR": str(scratch)}  # so that it is nobody's "last built"
        run(
            sys.executable,
            "-m",
            "envbuilder",
            "build",
            *SMALL,
            *options,
            "--prefix",
            prefix,
            cwd=scratch,
            env=env,
        )
    return prefix


@pytest.fixture(scope="session")
def launchers(tmp_path_factory):
    """A folder install with Open MPI, and JAX for the CPU."""
    options = ["--with=jax", "--with-conda=openmpi=5", "--with-conda=mpi4py"]
    return kept_install("launchers", options, tmp_path_factory)


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """Puts conda-forge's builds of the tools on PATH."""
    prefix = kept_install("cluster-tools", [f"--with-conda={name}" for name in TOOLS], tmp_path_factory)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def with_driver(tmp_path_factory):
    """Words to put before a command, so that it finds the stand-in driver where a real one is listed."""
    if os.getuid() != 0:
        pytest.skip("a private loader cache takes root")
    folder = build_driver(tmp_path_factory.mktemp("driver")).parent
    run("ldconfig", "-X", "-C", folder / "cache", folder)
    return [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind "$0" /etc/ld.so.cache && exec "$@"',
        folder / "cache",
    ]


@pytest.fixture(scope="session")
def plain_image(small_image, small_project, tmp_path_factory):
    """The small image, with a framework that believes the stand-in driver and no variable that is refused."""
    folder = tmp_path_factory.mktemp("image")
    lock = read_lock(small_project[0] / LOCK_FILE)
    stack = replace(lock.stack, version="1.0", files={"smoke.py": SCRIPT})
    (folder / "lock").write_text(format_lock(replace(lock, stack=stack)))
    steps = ['ENV SMALL_GREETING="it\'s plain"', f"COPY lock {layout.IMAGE_PREFIX}/{layout.LOCK}"]
    (folder / "Dockerfile").write_text("\n".join([f"FROM {small_image}", *steps]))
    image = run("docker", "build", "--quiet", folder).strip()
    yield image
    run("docker", "image", "rm", image)


@pytest.fixture(scope="session")
def hpc(tools, plain_image, tmp_path_factory):
    """A folder that holds the small image, exported for Apptainer."""
    folder = tmp_path_factory.mktemp("hpc")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("APPTAINER_NO_PRIVS", "1")  # root in a sandbox lacks some of root's capabilities
        run(sys.executable, "-m", "envbuilder", "export", "apptainer", "--image", plain_image, cwd=folder)
        yield folder / "envbuilder-hpc"
