"""Put packages into the build context of an image.

`build` gives the steps all their packages, from the store. `render` adds only the packages that plain
`docker build` could not download.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from envbuilder.environment.install import compiled, links, unpack
from envbuilder.environment.install.fetch import Download, Fetcher, file_name_of, nvcc_key
from envbuilder.environment.render.dockerfile import Context, render_image
from envbuilder.environment.render.output_folder import write_folder
from envbuilder.environment.render.steps import (
    CondaStep,
    NvccStep,
    PythonStep,
    Step,
    install_steps,
    wheel_builds,
)
from envbuilder.model.lock import CondaPackage, LocalPackage, Lock, PythonPackage
from envbuilder.model.migrations import searched_vendor
from envbuilder.sources import store
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.index import find_file
from envbuilder.sources.local_package import pack
from envbuilder.workspace import Workspace


def stage_packages(steps: Iterable[Step], root: Path, fetcher: Fetcher, *, reuse_wheels: bool) -> None:
    """Link each step's packages from the store into a folder below `root`, which its script calls `$stored`.

    With `reuse_wheels`, a wheel that was compiled earlier takes the place of its sdist and build tools.
    """
    lock, certificates = fetcher.lock, certificate_bundle(fetcher.sources)
    root.mkdir()
    link = links.best_link(certificates, root)

    def add_file(file: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        link(str(file), str(target))

    def add_packages(packages: Iterable[Download], folder: Path) -> None:
        """Add each package's archive. After a folder install, the store has only the unpacked package."""
        archives = []
        for package in {file_name_of(package): package for package in packages}.values():
            tree = None if store.has_file(package.sha256) else store.find_tree("unpacked", package.sha256)
            if tree is None:
                archives.append(package)
            elif isinstance(package, CondaPackage):
                links.link_tree(tree, "", folder / "unpacked" / unpack.conda_folder(package), link)
            else:
                unpack.repack_wheel(tree, folder / "files" / file_name_of(package))
        for package, file in zip(archives, fetcher.files(archives), strict=True):
            add_file(file, folder / "files" / file_name_of(package))

    for step in steps:
        folder = root / step.name
        (folder / "files").mkdir(parents=True)
        add_file(certificates, folder / "certificates.pem")
        if isinstance(step, CondaStep):
            add_file(fetcher.micromamba, folder / "files/micromamba")
            add_packages(step.packages, folder)
        elif isinstance(step, PythonStep):
            packages = step.wheels
            for build in step.builds:
                may_reuse = reuse_wheels and compiled.is_reusable_in_image(lock, build)
                if may_reuse and (tree := compiled.find_wheel(lock, build, None)):
                    wheel = compiled.wheel_in(tree)
                    add_file(wheel, folder / "built" / Path(build.folder).name / wheel.name)
                else:
                    packages += build.downloads
            add_packages(packages, folder)
            (folder / "no-index").touch()
        elif tree := store.find_tree("unpacked", nvcc_key(lock)):
            links.link_tree(tree, "", folder / "unpacked", link)
        else:  # if this machine has no Debian mirror, the step downloads from the base image's mirror
            add_packages(
                (p for p in step.packages if fetcher.sources.debian or store.stored_file(p.sha256)), folder
            )


def write_rendered_folder(lock: Lock, folder: Path, workspace: Workspace) -> None:
    """Write a folder that plain `docker build` can build."""
    files = files_from_host(lock, workspace)
    has_archives = any(Path(name).match("*/files/*") for name in files)
    write_folder(render_image(lock, workspace.sources, has_archives=has_archives) | files, folder)


def files_from_host(lock: Lock, workspace: Workspace) -> Context:
    """Return the user's certificates, the local packages, and the packages that a step cannot download.

    A step gets no credentials: the classic builder has no secrets, and saves build arguments in the image.
    """
    sources, fetcher = workspace.sources, Fetcher(lock, workspace)
    files: Context = {"common/certificates.pem": certificate_bundle(sources)}
    for step in install_steps(lock):
        packages: Sequence[Download]
        if isinstance(step, CondaStep):
            packages = (lock.installer, *step.packages) if sources.conda.host_only else ()
        elif isinstance(step, NvccStep):
            packages = step.packages if sources.debian and sources.debian.host_only else ()
        else:
            packages = everything = (*step.layer.packages, *step.layer.build_requirements)
            # uv would look up a private build tool's name on every index, so such a step gets no index.
            has_private_tool = any(tool.origin for tool in step.layer.build_requirements)
            if has_private_tool or (sources.index and sources.index.host_only):
                files[f"{step.name}/no-index"] = ""
            else:
                packages = [p for p in everything if p.origin or _is_on_private_index(p, lock, workspace)]
        names = [f"{step.name}/files/{file_name_of(package)}" for package in packages]
        files |= zip(names, fetcher.files(packages), strict=True)
    return files | local_archives(lock)


def local_archives(lock: Lock) -> Context:
    """Return the source code of each local package, as an archive in the folder of its build."""
    builds = wheel_builds(lock)
    return {f"{b.folder}/source.tar": pack(b.package) for b in builds if isinstance(b.package, LocalPackage)}


def _is_on_private_index(package: PythonPackage, lock: Lock, workspace: Workspace) -> bool:
    private = (index for index in workspace.sources.indexes_with(searched_vendor(lock)) if index.host_only)
    return any(find_file(workspace.downloader, index, package.name, package.file) for index in private)
