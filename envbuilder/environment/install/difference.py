"""Decide whether one managed environment can be made from another, by removing and adding packages.

The result must equal an install from the store. That is certain if the two locks agree up to the project's
own packages, and if each package in which they differ is independent: no other step has seen its files.
"""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from envbuilder import __version__
from envbuilder.core.paths import shipped
from envbuilder.environment.install import compiled
from envbuilder.environment.install.managed_cache import is_finished
from envbuilder.environment.render.steps import WheelBuild, wheel_builds
from envbuilder.model.lock import LocalLayer, LocalPackage, Lock, PythonLayer, PythonPackage, lock_digest

# One of the project's packages: a wheel to install, or one to build first.
Part = PythonPackage | WheelBuild

# dockerfiles/link_cuda.py makes links to these files, and `drop_orphans` may remove the last one.
_SEEN_BY_SCRIPTS = re.compile(r"/site-packages/(nvidia/|[^/]+/lib/libnvrtc-|distutils-precedence\.pth)")


class Index(msgspec.Struct, frozen=True):
    """What a finished environment was made from."""

    base: str  # from `base_of`
    parts: dict[str, str | None]  # by key: the part's RECORD file, or None if the part is not independent


def base_of(lock: Lock) -> str:
    """Return a hash of all that is installed before the project's packages, and of the install scripts."""
    digest = sha256(lock_digest(replace(lock, base=None, project=PythonLayer(), local=LocalLayer())).encode())
    # The project's step links the CUDA libraries of the conda packages that the project adds.
    links_added = bool(lock.project.packages) and any(package.added for package in lock.conda)
    keys = [_key_of(lock, build) for build in wheel_builds(lock) if build.folder.startswith("framework/")]
    digest.update(repr((__version__, links_added, keys)).encode())
    for script in sorted(shipped("dockerfiles").glob("*.*")):
        digest.update(script.read_bytes())
    return digest.hexdigest()


def parts_of(lock: Lock) -> dict[str, Part]:
    """Return the project's packages in the order of their install, by a key that covers their files."""
    wheels: dict[str, Part] = {p.sha256: p for p in lock.project.packages if p.is_wheel}
    builds = (build for build in wheel_builds(lock) if not build.folder.startswith("framework/"))
    return wheels | {_key_of(lock, build): build for build in builds}


def _key_of(lock: Lock, build: WheelBuild) -> str:
    relocatable, _ = compiled.cache_keys(lock, build, Path("/"))
    # uv records the folder from which a local package was installed.
    return f"{relocatable} {build.folder}" if isinstance(build.package, LocalPackage) else relocatable


def relatives(prefix: Path) -> list[tuple[Path, Index]]:
    """Return the finished environments that have the same framework as this one, the newest first."""
    found = {}
    for path in prefix.parent.glob(f"{prefix.name.partition('-')[0]}-*.index"):
        with suppress(OSError, msgspec.DecodeError):
            index = msgspec.msgpack.decode(path.read_bytes(), type=Index)
            found[-path.stat().st_mtime_ns, path.with_suffix("")] = index
    return [(other, found[age, other]) for age, other in sorted(found) if is_finished(other)]


def nearest(prefix: Path, base: str, parts: Mapping[str, Part]) -> tuple[Path, Index] | None:
    """Return the environment that lacks the fewest of these parts, among those that can be given them."""
    candidates = (
        (other, index)
        for other, index in relatives(prefix)
        if index.base == base and all(record or key in parts for key, record in index.parts.items())
    )
    return min(candidates, key=lambda candidate: len(parts.keys() - candidate[1].parts.keys()), default=None)


def independent(records: Mapping[str, set[str]]) -> set[str]:
    """Return the records whose packages share no file and no name with another package of these."""
    owners = Counter(name for names in records.values() for name in names)
    distributions = {record: distributions_in(names) for record, names in records.items()}
    owners.update(name for names in distributions.values() for name in names)
    return {
        record
        for record, names in records.items()
        if record.endswith("/RECORD")
        and all(owners[name] == 1 for name in (*names, *distributions[record]))
        and not any(map(_SEEN_BY_SCRIPTS.search, names))
    }


def distributions_in(names: set[str]) -> set[str]:
    """Return `/NAME`, which no file is called, for each Python package that has metadata in the files."""
    found = (re.search(r"site-packages/([^/-]+)[^/]*\.\w+-info(/|$)", n) for n in names if "-info" in n)
    return {"/" + re.sub(r"[_.]+", "-", match[1]).lower() for match in found if match}
