"""Bring a lock's packages into the store. Nothing that is there already touches the network."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import file_sha256
from envbuilder.core.paths import shipped
from envbuilder.core.processes import in_parallel
from envbuilder.core.progress import Progress
from envbuilder.environment.install.unpack import unpack_conda, unpack_installer, unpack_wheel
from envbuilder.model.lock import CondaPackage, DebianPackage, Lock, PythonPackage
from envbuilder.sources import store
from envbuilder.sources.download import Downloader
from envbuilder.sources.git import git_archive
from envbuilder.sources.locate import locate
from envbuilder.sources.sources import Sources

Download = CondaPackage | DebianPackage | PythonPackage

_DOWNLOADS_AT_ONCE = 6


class Supply:
    """The packages of one lock, from the store or else from this machine's sources."""

    def __init__(self, lock: Lock, sources: Sources, progress: Progress) -> None:
        self._lock, self._sources, self._progress = lock, sources, progress
        self._urls: dict[str, str] = {}

    def files(self, packages: Sequence[Download]) -> list[Path]:
        """Return the packages' files as they were published. The store keeps them."""
        found = {package.sha256: store.stored_file(package.sha256) for package in packages}
        self._locate(package for package in packages if not found[package.sha256])

        def fetch(package: Download) -> Path:
            if path := found[package.sha256]:
                return path
            self._progress.detail(f"Fetching {name_of(package)}")
            if isinstance(package, PythonPackage) and package.origin and package.origin.git:
                return git_archive(package)
            return self._downloader.fetch(self._url(package), package.sha256)

        return in_parallel(fetch, packages, _DOWNLOADS_AT_ONCE)

    def trees(self, packages: Sequence[CondaPackage | PythonPackage]) -> dict[str, store.Tree]:
        """Return conda packages and wheels unpacked, by hash. Their archives are not kept as well."""
        trees = {p.sha256: tree for p in packages if (tree := store.find_tree("unpacked", p.sha256))}
        missing = [package for package in packages if package.sha256 not in trees]
        self._locate(package for package in missing if not store.stored_file(package.sha256))
        micromamba = self.micromamba

        def obtain(package: CondaPackage | PythonPackage) -> None:
            if isinstance(package, CondaPackage):
                trees[package.sha256] = self._obtain(package, partial(unpack_conda, package, micromamba))
            else:
                trees[package.sha256] = self._obtain(package, unpack_wheel)

        in_parallel(obtain, missing, _DOWNLOADS_AT_ONCE)
        return trees

    @cached_property
    def micromamba(self) -> Path:
        return self._obtain(self._lock.installer, unpack_installer).root / "micromamba"

    @contextmanager
    def borrowed(self, package: Download) -> Iterator[Path]:
        """Yield a package's file under its own name, without adding it to the store."""
        with store.draft_folder() as folder:
            path = folder / name_of(package)
            if kept := store.stored_file(package.sha256):
                path.symlink_to(kept)
            else:
                self._progress.detail(f"Fetching {path.name}")
                self._downloader.save(self._url(package), path, package.sha256)
            yield path

    def _obtain(self, package: Download, unpack: Callable[[Path, Path], None]) -> store.Tree:
        def fill(tree: Path) -> None:
            with self.borrowed(package) as archive:
                unpack(archive, tree)

        return store.obtain_tree("unpacked", package.sha256, fill)

    @cached_property
    def _downloader(self) -> Downloader:
        return Downloader(self._sources)

    def _locate(self, packages: Iterable[Download]) -> None:
        if wanted := [p for p in packages if isinstance(p, PythonPackage) and p.file not in self._urls]:
            self._urls |= locate(wanted, self._lock, self._sources, self._downloader)

    def _url(self, package: Download) -> str:
        if isinstance(package, PythonPackage):
            self._locate([package])
            return self._urls[package.file]
        if isinstance(package, CondaPackage):
            return f"{self._sources.conda.url}/{package.path}"
        if self._sources.debian is None:
            raise UnavailableError(
                f"nvcc {self._lock.stack.nvcc} comes from Debian, and no Debian mirror is set up here.",
                "Set ENVBUILDER_DEBIAN_MIRROR to the address of one: the folder that holds pool/.",
            )
        return f"{self._sources.debian.url}/{package.path}"


def nvcc_key(lock: Lock) -> str:
    """Return the key of the tree that is unpacked from the lock's Debian packages."""
    hashes = (file_sha256(shipped("dockerfiles") / "unpack_nvcc.py"), *(deb.sha256 for deb in lock.debian))
    return sha256("".join(hashes).encode()).hexdigest()


def downloads_of(lock: Lock) -> dict[str, Download]:
    """Return all that the lock downloads, by its name in a bundle."""
    layers = (lock.python, lock.project, lock.local.tools)
    wheels = (package for layer in layers for package in (*layer.packages, *layer.build_requirements))
    packages: tuple[Download, ...] = (lock.installer, *lock.conda, *lock.debian, *wheels)
    return {f"files/{p.sha256}/{name_of(p)}": p for p in {p.sha256: p for p in packages}.values()}


def name_of(package: Download) -> str:
    return package.path.rpartition("/")[2] if isinstance(package, DebianPackage) else package.file
