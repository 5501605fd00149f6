"""The Dockerfiles that one would write without envbuilder, on a lock's base and from the same mirrors."""

import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from benchmarks.measure import run
from benchmarks.subject import Subject, image_bytes
from envbuilder.model.lock import Lock
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.settings import user_sources

# Each keeps its default: pip compiles bytecode, and uv does not.
_INSTALLERS = {
    "pip": "pip install --no-cache-dir --cert /certificates.pem",
    "uv": "SSL_CERT_FILE=/certificates.pem /uv pip install --no-cache --python /opt/env/bin/python",
}

_CONDA = """set -e
cd /tmp
export SSL_CERT_FILE=/certificates.pem CONDA_OVERRIDE_CUDA={cuda}
/usr/lib/apt/apt-helper -o Acquire::https::CaInfo=$SSL_CERT_FILE download-file {installer} m.tar.bz2
/usr/lib/apt/apt-helper cat-file /tmp/m.tar.bz2 | tar -x bin/micromamba
bin/micromamba create --yes --root-prefix /tmp/root --ssl-verify $SSL_CERT_FILE \\
    --prefix /opt/env --channel {channel} {specs}
rm -rf /tmp/*
"""


class Figures(NamedTuple):
    build_seconds: float
    import_seconds: float  # in a new container
    image_bytes: int


def pinned(lock: Lock, names: Iterable[str]) -> list[str]:
    versions = {package.name: package.version for package in lock.conda}
    return [f"{name}={versions[name]}" for name in names if name in versions]


def wheel_pins(lock: Lock) -> list[str]:
    return [f"{package.name}=={package.version}" for package in lock.python_packages]


def dockerfile_figures(subject: Subject, installer: str) -> Figures:
    """Build the subject's conda packages and wheels with pip or uv, once, and import the framework."""
    if installer not in subject.dockerfile_figures:
        lock, context = subject.lock, subject.folder / installer
        write_context(context, subject, pinned(lock, [package.name for package in lock.conda]), installer)
        with subject.removing_images():
            seconds, image = build_plain(context)
            imported = run(("docker", "run", "--rm", image, *subject.importing))
            subject.dockerfile_figures[installer] = Figures(seconds, imported.seconds, image_bytes(image))
    figures: Figures = subject.dockerfile_figures[installer]
    return figures


def write_context(folder: Path, subject: Subject, conda: Sequence[str], installer: str | None = None) -> None:
    """Write a Dockerfile with one step for the conda packages and, with an installer, one for the wheels."""
    sources, lock = user_sources(), subject.lock
    install_conda = _CONDA.format(
        cuda=lock.stack.cuda,
        installer=f"{sources.conda.url}/{lock.installer.path}",
        channel=sources.conda.url,
        specs=shlex.join(conda),
    )
    (files := folder / "files").mkdir(parents=True)
    (files / "conda.sh").write_text(install_conda)
    shutil.copy(certificate_bundle(sources), files / "certificates.pem")
    lines = [f"FROM {subject.base}", "ENV PATH=/opt/env/bin:$PATH", "COPY files/ /", "RUN sh /conda.sh"]
    if installer == "uv":
        shutil.copy(find_uv_bin(), files / "uv")
    if installer:
        index = ["--index-url", sources.index.url] if sources.index else []
        lines.append(f"RUN {_INSTALLERS[installer]} {shlex.join([*index, *wheel_pins(lock)])}")
    (folder / "Dockerfile").write_text("\n".join([*lines, ""]))


def build_plain(context: Path) -> tuple[float, str]:
    """Build the folder's Dockerfile, and return the seconds that this took and the image's name."""
    name = f"envbuilder-benchmark/plain:{os.urandom(6).hex()}"
    proxies = [f"--build-arg={key}={address}" for key, address in user_sources().proxies.items()]
    done = run(("docker", "build", "--no-cache", "--network", "host", *proxies, "--tag", name, context))
    return done.seconds, name
