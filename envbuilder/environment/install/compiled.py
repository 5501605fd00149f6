"""Keep compiled wheels in the store, so that the next folder or image with the same toolchain reuses them."""

import json
import os
import platform
import re
import shutil
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from envbuilder.core.stable_yaml import without_defaults
from envbuilder.environment.render.steps import WheelBuild, patches_of
from envbuilder.model.lock import DebianPackage, Lock, Package, PythonPackage
from envbuilder.model.stack import SMOKE_SCRIPT
from envbuilder.sources import store

# The folders of a stored build: its wheel, and the files that the build wrote directly into the environment.
WHEEL = "wheel/"
EXTRA_FILES = "prefix/"

_BOUND_MARK = "bound"  # build_wheel.py writes this file beside a wheel that works only at its own prefix
_COMPILER_SETTINGS = re.compile(r"\w*FLAGS|CMAKE_\w+|\w*CUDA_ARCH\w*|CC|CXX")


def cache_keys(lock: Lock, build: WheelBuild, prefix: Path | None) -> tuple[str, str]:
    """Return the store's keys for a build's wheel: that of a relocatable wheel, then that for this prefix.

    A key is the hash of everything that affects the wheel. `prefix` is the folder, or None for an image.
    """
    stack, package = lock.stack, build.package
    origin = package.origin if isinstance(package, PythonPackage) else None
    scripts = {name: text for name, text in stack.files.items() if name != SMOKE_SCRIPT}
    inputs: list[Package | DebianPackage] = [*lock.conda, *lock.debian, *build.tools, *build.against]
    outside_lock = {}
    if prefix:  # a folder's builds see the user's variables, and use the host's compiler if the lock has none
        outside_lock = {k: v for k, v in os.environ.items() if _COMPILER_SETTINGS.fullmatch(k)}
        outside_lock |= {} if stack.gcc else {"host": platform.libc_ver()[1]}
    elif not stack.gcc and lock.base:
        outside_lock = {"base": lock.base.digest}

    # A patch may change a header. The framework's own builds come before the patches.
    if not build.folder.startswith("framework/") and (patches := patches_of(lock)):
        scripts["patches"] = json.dumps(without_defaults(patches))

    def key(**more: str) -> str:
        facts = [
            [package.sha256, origin and origin.subdirectory, lock.machine, list(map(str, stack.archs))],
            sorted(one.sha256 for one in inputs),
            [stack.env, stack.build_env, build.variables, scripts, outside_lock | more],
        ]
        return sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    return key(), key(prefix=str(prefix))


def find_wheel(lock: Lock, build: WheelBuild, prefix: Path | None) -> store.Tree | None:
    """Return the stored result of this build for the folder `prefix`, or for an image if that is None."""
    trees = (store.find_tree("compiled", key) for key in cache_keys(lock, build, prefix))
    return next(filter(None, trees), None)


def store_wheel(
    lock: Lock, build: WheelBuild, prefix: Path | None, output: Path, extra_files: Sequence[str] = ()
) -> store.Tree:
    """Store the wheel that is in the folder `output`, with the files that its build wrote into the prefix."""

    def fill(tree: Path) -> None:
        (tree / WHEEL).mkdir()
        for wheel in output.glob("*.whl"):
            shutil.copyfile(wheel, tree / WHEEL / wheel.name)
        for name in extra_files:
            (tree / EXTRA_FILES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"{prefix}/{name}", tree / EXTRA_FILES / name, follow_symlinks=False)

    relocatable, bound = cache_keys(lock, build, prefix)
    is_bound = extra_files or (output / _BOUND_MARK).exists()
    return store.obtain_tree("compiled", bound if is_bound else relocatable, fill)


def store_bundled_wheel(key: str, folder: Path) -> None:
    """Move a temporary folder of the store, which contains a wheel from a bundle, to its key."""
    store.obtain_tree("compiled", key, lambda tree: folder.rename(tree / WHEEL))


def wheel_in(tree: store.Tree) -> Path:
    return tree.root / next(name for name in tree.files if name.startswith(WHEEL))


def is_reusable_in_image(lock: Lock, build: WheelBuild) -> bool:
    """Return whether the wheel is the build's only result. A recipe's sdist-env.sh may install more files."""
    return not (build.folder.startswith("framework/") and "sdist-env.sh" in lock.stack.files)
