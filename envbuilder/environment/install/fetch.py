"""Download a lock's packages into the store. A package that is already there needs no network."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from envbuilder.compat.packages import wheel_table
from envbuilder.core.amounts import counted
from envbuilder.core.errors import UnavailableError
from envbuilder.core.files import file_sha256
from envbuilder.core.paths import shipped
from envbuilder.core.processes import in_parallel
from envbuilder.core.progress import Progress
from envbuilder.core.transfers import Transfers
from envbuilder.environment.install.unpack import unpack_conda, unpack_installer, unpack_wheel
from envbuilder.model.lock import CondaPackage, DebianPackage, Lock, PythonPackage
from envbuilder.model.migrations import searched_vendor
from envbuilder.sources import store
from envbuilder.sources.git import git_archive
from envbuilder.sources.index import locate
from envbuilder.sources.sources import Source, mirrored, vendor_index
from envbuilder.workspace import Workspace

Download = CondaPackage | DebianPackage | PythonPackage

_DOWNLOADS_AT_ONCE = 6


class Fetcher:
    """Returns the packages of one lock from the store, and first downloads those that the store lacks."""

    def __init__(self, lock: Lock, workspace: Workspace, progress: Progress | None = None) -> None:
        self.lock, self._workspace, self.sources = lock, workspace, workspace.sources
        self._progress = progress or workspace.progress
        self._urls: dict[str, str] = {}

    def describe(self) -> str:
        """Return a line that says how many packages the store lacks, and which hosts they come from."""
        lock, sources = self.lock, self.sources
        packages = [one for one in downloads_of(lock).values() if not store.has_package(one.sha256)]
        if not packages:
            return "The store has every package"

        def hosts(*candidates: Source | None, default: str = "") -> str:
            names = (urlsplit(s.bare_url).netloc or s.bare_url if s else default for s in candidates)
            return " or ".join(dict.fromkeys(names))

        origins = [package.origin for package in packages if isinstance(package, PythonPackage)]
        addresses = [address for o in origins if o and (address := o.url or o.index)]
        file_hosts = wheel_table().file_hosts.names
        # A mirror of an index may well serve the files too.
        addresses += [
            host for index, host in file_hosts.items() for a in addresses if mirrored(a).startswith(index)
        ]
        others = map(vendor_index, addresses)
        indexes = (*sources.indexes_with(searched_vendor(lock)), sources.index, *others)
        debian = hosts(sources.debian, default="the base image's mirror")
        groups = (
            (sum(isinstance(one, CondaPackage) for one in packages), "conda", hosts(sources.conda)),
            (sum(isinstance(one, DebianPackage) for one in packages), "Debian", debian),
            (len(origins), "Python", hosts(*indexes, default="the default index")),
        )
        parts = (f"{counted(n, f'{kind} package')} from {host}" for n, kind, host in groups if n)
        return f"To download: {'; '.join(parts)}"

    def files(self, packages: Sequence[Download]) -> list[Path]:
        """Return the packages' files as they were published. The store keeps them."""
        found = {package.sha256: store.stored_file(package.sha256) for package in packages}
        transfers = self._prepare([package for package in packages if not found[package.sha256]])

        def fetch(package: Download) -> Path:
            if path := found[package.sha256]:
                return path
            with transfers.watching(file_name_of(package)) as watch:
                if isinstance(package, PythonPackage) and package.origin and package.origin.git:
                    return git_archive(package)
                with _advice_for(package):
                    return self._workspace.downloader.fetch(self._url(package), package.sha256, watch)

        return in_parallel(fetch, packages, _DOWNLOADS_AT_ONCE)

    def trees(self, packages: Sequence[CondaPackage | PythonPackage]) -> dict[str, store.Tree]:
        """Return the unpacked conda packages and wheels, by hash. The store does not keep their archives."""
        trees = {p.sha256: tree for p in packages if (tree := store.find_tree("unpacked", p.sha256))}
        missing = [package for package in packages if package.sha256 not in trees]
        transfers = self._prepare([package for package in missing if not store.stored_file(package.sha256)])

        def obtain(package: CondaPackage | PythonPackage) -> None:
            if isinstance(package, CondaPackage):
                unpack: Callable[[Path, Path], None] = partial(unpack_conda, package, self.micromamba)
            else:
                unpack = unpack_wheel
            trees[package.sha256] = self._obtain(package, unpack, transfers)

        # The largest start first, so that the others fill the time that those take.
        missing.sort(key=lambda p: (p.name != self.lock.framework_package, p.name not in wheel_table().large))
        in_parallel(obtain, missing, _DOWNLOADS_AT_ONCE)
        return trees

    @cached_property
    def micromamba(self) -> Path:
        return self._obtain(self.lock.installer, unpack_installer).root / "micromamba"

    @contextmanager
    def temporary_file(self, package: Download, transfers: Transfers | None = None) -> Iterator[Path]:
        """Yield a temporary file with the package's own file name. It is not added to the store."""
        with store.draft_folder() as folder:
            path = folder / file_name_of(package)
            if kept := store.stored_file(package.sha256):
                path.symlink_to(kept)
            else:
                transfers = transfers or Transfers(self._progress)
                with _advice_for(package), transfers.watching(path.name) as watch:
                    self._workspace.downloader.save(self._url(package), path, package.sha256, watch)
            yield path

    def _obtain(
        self, package: Download, unpack: Callable[[Path, Path], None], transfers: Transfers | None = None
    ) -> store.Tree:
        def fill(tree: Path) -> None:
            with self.temporary_file(package, transfers) as archive:
                if not (transfers and transfers.is_busy):
                    self._progress.detail(f"Unpacking {archive.name}")
                unpack(archive, tree)

        return store.obtain_tree("unpacked", package.sha256, fill)

    def _prepare(self, packages: Sequence[Download]) -> Transfers:
        """Look up the addresses of the packages that are about to be downloaded, and return their tally."""
        if packages:
            self._progress.detail(f"Looking up {counted(len(packages), 'file')}")
        self._locate(packages)
        return Transfers(self._progress, len(packages))

    def _locate(self, packages: Iterable[Download]) -> None:
        if wanted := [p for p in packages if isinstance(p, PythonPackage) and p.file not in self._urls]:
            self._urls |= locate(wanted, self.lock, self.sources, self._workspace.downloader)

    def _url(self, package: Download) -> str:
        if isinstance(package, PythonPackage):
            self._locate([package])
            return self._urls[package.file]
        if isinstance(package, CondaPackage):
            return f"{self.sources.conda.url}/{package.path}"
        if self.sources.debian is None:
            raise UnavailableError(
                f"nvcc {self.lock.stack.nvcc} comes from Debian, and no Debian mirror is set up here.",
                "Set ENVBUILDER_DEBIAN_MIRROR to a Debian mirror's address: the folder that contains pool/.",
            )
        return f"{self.sources.debian.url}/{package.path}"


@contextmanager
def _advice_for(package: Download) -> Iterator[None]:
    """Say where a Debian package has gone that the mirror lacks. Locking again would give the same file."""
    try:
        yield
    except UnavailableError as error:
        if isinstance(package, DebianPackage) and error.finding.cause == "source-lacks-file":
            fix = (
                "Set ENVBUILDER_DEBIAN_MIRROR to a mirror that has bookworm's non-free packages. "
                "After its support ends in June 2028, Debian moves that release to its archive."
            )
            error.finding = replace(error.finding, fix=fix)
        raise


def nvcc_key(lock: Lock) -> str:
    """Return the store's key for the nvcc that is unpacked from the lock's Debian packages."""
    hashes = (file_sha256(shipped("dockerfiles") / "unpack_nvcc.py"), *(deb.sha256 for deb in lock.debian))
    return sha256("".join(hashes).encode()).hexdigest()


def downloads_of(lock: Lock) -> dict[str, Download]:
    """Return every package that the lock downloads, by its path in a bundle and in the store."""
    layers = (lock.python, lock.project, lock.local.tools)
    wheels = (package for layer in layers for package in (*layer.packages, *layer.build_requirements))
    packages: tuple[Download, ...] = (lock.installer, *lock.conda, *lock.debian, *wheels)
    return {f"files/{p.sha256}/{file_name_of(p)}": p for p in {p.sha256: p for p in packages}.values()}


def file_name_of(package: Download) -> str:
    return package.path.rpartition("/")[2] if isinstance(package, DebianPackage) else package.file
