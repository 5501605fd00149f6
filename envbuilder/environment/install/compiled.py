"""Keep the wheels that were built here, for the next folder or image with the same toolchain."""

import os
import platform
import re
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from docker import DockerClient

from envbuilder.engine.lifetime import temporary_container
from envbuilder.environment.render.builds import Build, build_key, builds_of, python_steps
from envbuilder.environment.render.dockerfile import STEPS_FOLDER
from envbuilder.model.lock import Lock
from envbuilder.sources import store

# A compiled tree holds the wheel, and what its build put straight into the environment.
WHEEL = "wheel/"
BESIDE = "prefix/"

_BOUND_MARK = "bound"  # as build_wheel.py leaves it
_COMPILER_SETTINGS = re.compile(r"\w*FLAGS|CMAKE_\w+|\w*CUDA_ARCH\w*|CC|CXX")


def find_wheel(lock: Lock, build: Build, prefix: Path | None) -> store.Tree | None:
    """Return what this build made before. `prefix` is the folder that it is for, or None for an image."""
    trees = (store.find_tree("compiled", key) for key in keys_of(lock, build, prefix))
    return next(filter(None, trees), None)


def keys_of(lock: Lock, build: Build, prefix: Path | None) -> list[str]:
    """Return the keys that this build's wheel may have: one that serves anywhere, then a bound one."""
    return [_key(lock, build, prefix, is_bound=is_bound) for is_bound in (False, True)]


def keep_wheel(
    lock: Lock, build: Build, prefix: Path | None, output: Path, beside: Iterable[str] = ()
) -> store.Tree:
    """Store the wheel in the folder `output`, and the files `beside` that its build wrote to the prefix."""
    names = sorted(beside)

    def fill(tree: Path) -> None:
        (tree / WHEEL).mkdir()
        for wheel in output.glob("*.whl"):
            shutil.copyfile(wheel, tree / WHEEL / wheel.name)
        for name in names:
            (tree / BESIDE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"{prefix}/{name}", tree / BESIDE / name, follow_symlinks=False)

    is_bound = bool(names) or (output / _BOUND_MARK).exists()
    return store.obtain_tree("compiled", _key(lock, build, prefix, is_bound=is_bound), fill)


def keep_under(key: str, folder: Path) -> None:
    """Move a folder of the store's drafts, with a wheel that was built elsewhere, into the store."""
    store.obtain_tree("compiled", key, lambda tree: folder.rename(tree / WHEEL))


def wheel_in(tree: store.Tree) -> Path:
    return tree.root / next(name for name in tree.files if name.startswith(WHEEL))


def _key(lock: Lock, build: Build, prefix: Path | None, *, is_bound: bool) -> str:
    """Return the key. A wheel that is bound to its environment's path serves that path alone."""
    circumstances = {"prefix": str(prefix)} if is_bound else {}
    if prefix:  # a folder's builds see the user's variables, and the host's compiler if the lock has none
        circumstances |= {k: v for k, v in os.environ.items() if _COMPILER_SETTINGS.fullmatch(k)}
        circumstances |= {} if lock.stack.gcc else {"host": platform.libc_ver()[1]}
    elif not lock.stack.gcc and lock.base:
        circumstances["base"] = lock.base.digest
    return build_key(lock, build, circumstances)


def stored_wheel(lock: Lock, build: Build) -> Path | None:
    """Return the wheel that was compiled before, if an image can take it in place of this build."""
    made = find_wheel(lock, build, None) if build in _builds(lock) else None
    return wheel_in(made) if made else None


def keep_wheels_of(client: DockerClient, image: str, lock: Lock) -> None:
    """Take into the store the wheels that an image's build has"""
    builds = [build for build in _builds(lock) if not find_wheel(lock, build, None)]
    if not builds:
        return
    with temporary_container(client, {"Image": image, "Entrypoint": ["never-started"]}) as container:
        for build in builds:
            with store.draft_folder() as draft:
                chunks, _ = client.api.get_archive(container, f"{STEPS_FOLDER}/{build.folder}/wheel")
                with (draft / "wheel.tar").open("wb") as output:
                    output.writelines(chunks)
                _extract_files(draft / "wheel.tar", draft)
                if any(draft.glob("*.whl")):
                    keep_wheel(lock, build, None, draft)


def _builds(lock: Lock) -> list[Build]:
    """Return the builds whose wheel is all that they make. A recipe's script may install more beside it."""
    steps = [s for s in python_steps(lock) if s != "framework" or "sdist-env.sh" not in lock.stack.files]
    return [build for step in steps for build in builds_of(lock, step)]


def _extract_files(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as members:
        for member in members:
            if member.isfile() and (content := members.extractfile(member)):
                with (folder / Path(member.name).name).open("wb") as output:
                    shutil.copyfileobj(content, output)
