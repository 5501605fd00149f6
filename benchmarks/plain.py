"""The Dockerfiles that one would write without envbuilder, on a lock's base and from the same mirrors."""

import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from envbuilder.model.layout import reference
from envbuilder.model.lock import Base, Lock
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.settings import user_sources

# Its steps are named as envbuilder's are, so that `envbuilder clean` finds them in BuildKit's cache.
_STEP = "COPY {name}/ /opt/envbuilder/{name}/\nRUN sh /opt/envbuilder/{name}/install.sh\n"

_CONDA = """set -e
cd /tmp
export SSL_CERT_FILE=/certificates.pem CONDA_OVERRIDE_CUDA={cuda}
/usr/lib/apt/apt-helper -o Acquire::https::CaInfo=$SSL_CERT_FILE download-file {installer} m.tar.bz2
/usr/lib/apt/apt-helper cat-file /tmp/m.tar.bz2 | tar -x bin/micromamba
bin/micromamba create --yes --root-prefix /tmp/root --ssl-verify $SSL_CERT_FILE \\
    --prefix /opt/env --channel {channel} {specs}
rm -rf /tmp/*
"""


def pinned(lock: Lock, names: Iterable[str]) -> list[str]:
    versions = {package.name: package.version for package in lock.conda}
    return [f"{name}={versions[name]}" for name in names if name in versions]


def write_context(
    folder: Path, lock: Lock, base: Base, conda: Sequence[str], pip: Sequence[str] = ()
) -> None:
    sources = user_sources()
    steps = {
        "conda": _CONDA.format(
            cuda=lock.stack.cuda,
            installer=f"{sources.conda.url}/{lock.installer.path}",
            channel=sources.conda.url,
            specs=shlex.join(conda),
        )
    }
    if pip:
        options = ["--no-cache-dir", "--cert", "/certificates.pem"]
        options += ["--index-url", sources.index.url] if sources.index else []
        steps["pip"] = shlex.join(["/opt/env/bin/pip", "install", *options, *pip])
    for name, script in steps.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "install.sh").write_text(script)
    shutil.copy(certificate_bundle(sources), folder / "certificates.pem")
    start = f"FROM {reference(base)}\nCOPY certificates.pem /\n"
    (folder / "Dockerfile").write_text(start + "".join(_STEP.format(name=name) for name in steps))
