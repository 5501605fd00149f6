"""Lay out from the store what an image's steps would download, first fetching what the store lacks."""

from collections.abc import Collection, Sequence
from pathlib import Path

from envbuilder.core.progress import Progress
from envbuilder.environment.install import links, unpack
from envbuilder.environment.install.compiled import stored_wheel
from envbuilder.environment.install.supply import Download, Supply, name_of, nvcc_key
from envbuilder.environment.render.builds import builds_of, python_steps
from envbuilder.environment.render.layers import conda_layers, python_layers
from envbuilder.model.lock import CondaPackage, Lock, PythonLayer, PythonPackage
from envbuilder.sources import store
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.sources import Sources


class Stock:
    """A folder for each step, of links into the store. The steps' scripts know it as `$stored`."""

    def __init__(self, lock: Lock, sources: Sources, progress: Progress, *, compiled: bool) -> None:
        """`compiled` lets the steps take the wheels that were built before."""
        self._lock, self._sources, self._compiled = lock, sources, compiled
        self._supply = Supply(lock, sources, progress)
        self._link: links.Link = links.copy

    def lay_out(self, steps: Collection[str], root: Path) -> None:
        certificates = certificate_bundle(self._sources)
        conda, python = conda_layers(self._lock), python_layers(self._lock)
        root.mkdir()
        self._link = links.best_link(certificates, root)
        for step in steps:
            (root / step / "files").mkdir(parents=True)
            self._link(str(certificates), str(root / step / "certificates.pem"))
            if step in conda:
                self._link(str(self._supply.micromamba), str(root / step / "files/micromamba"))
                self._add(conda[step], root / step)
            elif step in python:
                self._add_python(step, python[step], root / step)
            elif tree := store.find_tree("unpacked", nvcc_key(self._lock)):
                links.link_tree(tree, "", root / step / "unpacked", self._link)
            else:  # with no Debian mirror set up here, the step asks that of the base
                debs = [d for d in self._lock.debian if self._sources.debian or store.stored_file(d.sha256)]
                self._add(debs, root / step)

    def _add_python(self, step: str, layer: PythonLayer, folder: Path) -> None:
        packages = [package for package in layer.packages if package.is_wheel]
        for build in builds_of(self._lock, step) if step in python_steps(self._lock) else ():
            if self._compiled and (wheel := stored_wheel(self._lock, build)):
                place = folder / "built" / Path(build.folder).name
                place.mkdir(parents=True)
                self._link(str(wheel), str(place / wheel.name))
            else:
                packages += [
                    *build.tools,
                    *([build.source] if isinstance(build.source, PythonPackage) else []),
                ]
        self._add(list({package.file: package for package in packages}.values()), folder)
        (folder / "no-index").touch()

    def _add(self, packages: Sequence[Download], folder: Path) -> None:
        """Add each package's archive. A folder install keeps none, so what it unpacked serves instead."""
        archives = []
        for package in packages:
            tree = None if store.has_file(package.sha256) else store.find_tree("unpacked", package.sha256)
            if tree is None:
                archives.append(package)
            elif isinstance(package, CondaPackage):
                links.link_tree(tree, "", folder / "unpacked" / unpack.conda_folder(package), self._link)
            else:
                unpack.repack_wheel(tree, folder / "files" / name_of(package))
        for package, path in zip(archives, self._supply.files(archives), strict=True):
            self._link(str(path), str(folder / "files" / name_of(package)))
