"""Say what a build downloads, and fetch the files of a rendered folder that only this machine can supply."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from envbuilder.core.progress import Progress
from envbuilder.environment.install.supply import Supply, downloads_of
from envbuilder.environment.render.builds import builds_of
from envbuilder.environment.render.context import Context
from envbuilder.environment.render.layers import conda_layers, python_layers
from envbuilder.model.lock import Lock, PythonLayer
from envbuilder.sources import store
from envbuilder.sources.download import Downloader, certificate_bundle, transfer_error
from envbuilder.sources.index import find_file
from envbuilder.sources.local_package import pack
from envbuilder.sources.sources import Source, Sources, vendor_index


def describe_downloads(lock: Lock, sources: Sources) -> str:
    """Return a line that says how many packages a build downloads, and from which hosts."""
    if all(store.has_package(package.sha256) for package in downloads_of(lock).values()):
        return "The store has every package"

    def hosts(*candidates: Source | None, default: str = "") -> str:
        names = (urlsplit(s.bare_url).netloc or s.bare_url if s else default for s in candidates)
        return " or ".join(dict.fromkeys(names))

    layers = (lock.python, lock.project, lock.local.tools)
    wheels = {p.file: p.origin for layer in layers for p in (*layer.packages, *layer.build_requirements)}
    addresses = (origin.url or origin.index for origin in wheels.values() if origin)
    elsewhere = [vendor_index(address) for address in addresses if address]
    indexes = (*sources.indexes_with(lock.python.index or lock.project.index), sources.index)
    groups = (
        (len({lock.installer, *lock.conda}), "conda", hosts(sources.conda)),
        (len(lock.debian), "Debian", hosts(sources.debian, default="the base image's mirror")),
        (len(wheels), "Python", hosts(*indexes, *elsewhere, default="the default index")),
    )
    parts = (f"{n} {kind} package{'s' * (n > 1)} from {origin}" for n, kind, origin in groups if n)
    return f"To download, unless cached: {'; '.join(parts)}"


def host_files(lock: Lock, sources: Sources, progress: Progress) -> Context:
    """Return the user's certificates, local packages, and packages from sources that a build must not see.

    The classic builder has no secrets, and it records build arguments in the image's history.
    """
    downloader = Downloader(sources)
    context: Context = {"common/certificates.pem": certificate_bundle(sources)}

    def add(step: str, url: str, sha256: str) -> None:
        progress.detail(f"Fetching {url.rpartition('/')[2]}")
        path = downloader.fetch(url, sha256)
        context[f"{step}/files/{path.name}"] = path

    for step, packages in conda_layers(lock).items() if sources.conda.host_only else ():
        for package in (lock.installer, *packages):
            add(step, f"{sources.conda.url}/{package.path}", package.sha256)
    if sources.debian and sources.debian.host_only:
        for deb in lock.debian:
            add("nvcc", f"{sources.debian.url}/{deb.path}", deb.sha256)
    for step, layer in python_layers(lock).items():
        for url, sha256 in _private_files(layer, sources, downloader):
            add(step, url, sha256)
        # A build would ask its indexes for every tool by name, so a step with a private tool gets no index.
        has_private_tool = any(tool.origin for tool in layer.build_requirements)
        if has_private_tool or (sources.index and sources.index.host_only):
            context[f"{step}/no-index"] = ""
        given = [p for p in (*layer.packages, *layer.build_requirements) if p.origin or has_private_tool]
        paths = Supply(lock, sources, progress).files(given)
        context |= {f"{step}/files/{p.file}": path for p, path in zip(given, paths, strict=True)}
    return context | local_sources(lock)


def local_sources(lock: Lock) -> Context:
    """Return the archive of each local package, for the step that builds it."""
    builds = builds_of(lock, "local") if lock.local.packages else []
    return {
        f"{build.folder}/source.tar": pack(package)
        for build, package in zip(builds, lock.local.packages, strict=True)
    }


def _private_files(layer: PythonLayer, sources: Sources, downloader: Downloader) -> Iterable[tuple[str, str]]:
    """Yield the URL and hash of each file on a private index; of all files if the default is private."""
    extras = sources.indexes_with(layer.index)
    private_default = sources.index if sources.index and sources.index.host_only else None
    indexes: list[Source] = (
        [private_default, *extras] if private_default else [s for s in extras if s.host_only]
    )
    for package in (p for p in (*layer.packages, *layer.build_requirements) if not p.origin):
        found = (find_file(downloader, index, package.name, package.file) for index in indexes)
        if url := next(filter(None, found), None):
            yield url, package.sha256
        elif private_default:
            raise transfer_error(package.file, "source-lacks-file", f"{private_default} does not list it")
