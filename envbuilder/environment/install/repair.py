"""Drop the store's entries for packages whose files are damaged in a way that their times do not show."""

from collections.abc import Collection
from pathlib import Path

from packaging.utils import canonicalize_name

from envbuilder.core.files import file_sha256
from envbuilder.environment.install import compiled
from envbuilder.environment.render.builds import builds_of, python_steps
from envbuilder.model.lock import LocalPackage, Lock
from envbuilder.sources import store


def discard_stored(lock: Lock, prefix: Path, names: Collection[str]) -> None:
    """Have the next install fetch these packages again, or unpack them from their compiled wheels."""
    wanted = set(map(canonicalize_name, names))
    packages = (*lock.conda, *lock.python.packages, *lock.project.packages)
    keys = [package.sha256 for package in packages if canonicalize_name(package.name) in wanted]
    for build in (build for step in python_steps(lock) for build in builds_of(lock, step)):
        is_wanted = isinstance(build.source, LocalPackage) or canonicalize_name(build.source.name) in wanted
        if is_wanted and (made := compiled.find_wheel(lock, build, prefix)):
            keys.append(file_sha256(compiled.wheel_in(made)))
    for key in keys:
        store.discard_tree("unpacked", key)
