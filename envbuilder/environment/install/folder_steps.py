"""Run an image's install steps in a folder, with the packages linked from the store."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name, canonicalize_version

from envbuilder.core.files import file_sha256, write_atomically
from envbuilder.core.paths import project_root
from envbuilder.core.processes import streaming
from envbuilder.environment.install import compiled, links, ownership, unpack
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.install.supply import Supply, name_of, nvcc_key
from envbuilder.environment.render.builds import Build, builds_of, python_steps
from envbuilder.environment.render.context import write_files
from envbuilder.environment.render.dockerfile import (
    render_enter,
    render_steps,
    requirement_of,
    startup_files,
    variables_of,
)
from envbuilder.model import layout
from envbuilder.model.lock import LocalPackage, Lock, PythonPackage
from envbuilder.sources import store
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.local_package import pack
from envbuilder.sources.sources import Sources

# A recipe's script with this line promises to replace files and never to write into one. Any other
# script might write into a library that is shared with the store, as `strip` and `patchelf` do.
REPLACES_FILES = "# envbuilder: edits no file in place"

# Settings of the user's shell that would steer compilers and installers away from the environment.
_INTERFERING_VARIABLES = re.compile(
    r"(PYTHON|CONDA|MAMBA|UV_|PIP_|CUDA|VIRTUAL_ENV|LD_|LIBRARY_PATH|C(PLUS)?_INCLUDE_PATH|CPATH)"
)


class FolderInstall:
    """Making one fetches all that the lock needs, and `run` then writes the folder."""

    def __init__(
        self,
        lock: Lock,
        prefix: Path,
        sources: Sources,
        log: BuildLog,
        vacate: Callable[[Iterable[str]], None],
    ) -> None:
        """`vacate` is given files' names before they are written, and moves away what is in their place."""
        self._vacate = vacate
        self._lock, self._prefix, self._sources, self._log = lock, prefix, sources, log
        self._work = prefix / ownership.WORK
        self._site = f"lib/python{lock.stack.python.major}.{lock.stack.python.minor}/site-packages"
        self._own = {"ENVBUILDER_PREFIX": str(prefix), **variables_of(lock.stack, str(prefix))}
        self._link: links.Link = links.copy

        self._supply = Supply(lock, sources, log)
        builds = [build for step in python_steps(lock) for build in builds_of(lock, step)]
        unbuilt = [build for build in builds if not compiled.find_wheel(lock, build, prefix)]
        self._supply.files(list({p.sha256: p for build in unbuilt for p in _inputs(build)}.values()))
        wheels = [p for p in lock.python_packages if p.is_wheel]
        self._trees = self._supply.trees([*lock.conda, *wheels])
        self._used = {lock.installer.sha256, *self._trees}  # keys in the store

    def run(self) -> None:
        """Install everything, and leave the environment's own files in the work folder."""
        lock, prefix = self._lock, str(self._prefix)
        certificates = {"common/certificates.pem": certificate_bundle(self._sources)}
        write_files(render_steps(lock, prefix) | certificates, self._work)
        self._link = links.best_link(self._supply.micromamba, self._work)
        if self._link is links.hard_link:
            self._link = links.hard_link_if_large_binary
        elif self._link is links.copy:
            self._log.step(f"Copying: the store in {store.store_dir()} cannot share files with this folder")
        self._install_conda()
        if lock.debian:
            self._install_nvcc()
        for step in python_steps(lock):
            self._install_python(step)
        listing = ["sh", str(self._work / "common/list-modes.sh"), *ownership.top_level_names(self._prefix)]
        write_atomically(self._work / layout.MODES, subprocess.check_output(listing, cwd=prefix))
        if any(package.editable for package in lock.local.packages):
            ownership.note(self._prefix, [layout.PROJECT])
            write_atomically(self._work / layout.PROJECT, os.fsencode(project_root()))
        enter = render_enter(lock.stack, prefix, exported=self._own)
        write_atomically(self._work / layout.ENTER, enter, executable=True)
        store.note_user(self._prefix, self._used)

    def _install_conda(self) -> None:
        self._log.begin("conda")
        step = self._work / "conda"
        for folder in ("files", "unpacked"):
            (step / folder).mkdir()
        (step / "files/micromamba").symlink_to(self._supply.micromamba)
        self._note(["conda-meta/history", *(f"{self._site}/{name}" for name in startup_files())])
        for package in self._lock.conda:
            tree = self._trees[package.sha256]
            names = (name for name in (*tree.files, *tree.links) if not name.startswith("info/"))
            self._note(
                re.sub("^site-packages", self._site, re.sub("^python-scripts", "bin", n)) for n in names
            )
            links.link_tree(tree, unpack.DATA_LINKS, self._prefix, self._link)
            # micromamba makes hard links, so it is given the folder's own copies to link to.
            links.link_tree(tree, "", step / "unpacked" / unpack.conda_folder(package), self._link)
        # The store has checked these files already.
        variables = {"CONDA_CHANNEL": unpack.STORE_CHANNEL, "MAMBA_SAFETY_CHECKS": "disabled"}
        with ownership.noting_new_files(self._prefix, ownership.STANDARD):  # packages may bring scripts
            self._script("conda", variables=variables)
        shutil.rmtree(step / "unpacked")

    def _install_nvcc(self) -> None:
        def fill(tree: Path) -> None:
            with ExitStack() as stack:
                debs = stack.enter_context(store.draft_folder())
                for deb in self._lock.debian:
                    (debs / name_of(deb)).symlink_to(stack.enter_context(self._supply.borrowed(deb)))
                self._run([self._prefix / "bin/python", "-B", script, debs, tree])

        self._log.begin("nvcc")
        script = self._work / "nvcc/unpack_nvcc.py"
        tree = store.obtain_tree("unpacked", nvcc_key(self._lock), fill)
        self._place(tree, "", "debian-nvcc")

    def _install_python(self, step: str) -> None:
        self._log.begin(step)
        self._hook(step, "prepare.sh")
        # As uv does, a wheel is left out where conda has brought the same release.
        present = {_release(*info.stem.split("-")[:2]) for info in ownership.distributions(self._prefix)}
        packages = python_steps(self._lock)[step].packages
        wheels = [p for p in packages if p.is_wheel and _release(p.name, p.version) not in present]
        if wheels:
            self._install_wheels([self._trees[p.sha256] for p in wheels], [p.name for p in wheels])
            self._script(step, "drop_orphans")
        self._hook(step, "link_cuda.py")
        for build in builds_of(self._lock, step):
            self._install_build(step, build)
        self._hook(step, "finish.sh")

    def _install_wheels(self, trees: Sequence[store.Tree], requirements: Sequence[str]) -> None:
        """Let uv install the stubs, with their scripts and metadata, and link the modules."""
        site, stubs = self._prefix / self._site, self._work / "stubs" / os.urandom(4).hex()
        infos = [f"{self._site}/{(tree.root / unpack.INFO_NAME).read_text()}" for tree in trees]
        self._note(f"{info}/RECORD" for info in infos)
        for tree in trees:
            self._note(unpack.data_files(tree))
            links.link_tree(tree, f"{unpack.STUB}/", stubs, os.symlink)
        command: list[str | Path] = [
            self._prefix / "bin/uv",
            "pip",
            "install",
            "--no-config",
            "--no-deps",
            "--reinstall",
        ]
        command += ["--python", self._prefix / "bin/python", "--cache-dir", self._work / "uv"]
        self._run([*command, "--no-index", "--find-links", stubs, *requirements])
        for tree, info in zip(trees, infos, strict=True):
            self._place(tree, f"{unpack.MODULES}/", self._site)
            with (site / Path(info).name / "RECORD").open("ab") as record:
                record.write((tree.root / unpack.MODULES_RECORD).read_bytes())

    def _install_build(self, step: str, build: Build) -> None:
        made = compiled.find_wheel(self._lock, build, self._prefix)
        if made:
            self._log.step(f"Taking {build.title} from the store")
        else:
            made = self._build(step, build)
        self._place(made, compiled.BESIDE, ".")
        wheel = compiled.wheel_in(made)
        tree = store.obtain_tree("unpacked", file_sha256(wheel), partial(unpack.unpack_wheel, wheel))
        if isinstance(build.source, LocalPackage):  # by path, which is how `verify` knows it
            links.link_tree(tree, f"{unpack.STUB}/", self._work / build.folder / "stub", links.copy)
            self._install_wheels([tree], [str(self._work / build.folder / "stub" / wheel.name)])
        else:
            self._install_wheels([tree], [requirement_of(build.source)])

    def _build(self, step: str, build: Build) -> store.Tree:
        self._log.step(f"Building {build.title}")
        job, files, inputs = self._work / build.folder, self._work / step / "files", _inputs(build)
        files.mkdir(exist_ok=True)
        (self._work / step / "no-index").touch()
        for package, path in zip(inputs, self._supply.files(inputs), strict=True):
            (files / package.file).unlink(missing_ok=True)
            (files / package.file).symlink_to(path)
        if isinstance(build.source, LocalPackage):
            shutil.copyfile(pack(build.source), job / "source.tar")
        with self._guarded(step, "sdist-env.sh", ownership.STANDARD) as added:
            self._script(step, "build", job)
        beside = (name for name in added if "/__pycache__/" not in name)
        return compiled.keep_wheel(self._lock, build, self._prefix, job / "wheel", beside)

    def _hook(self, step: str, script: str) -> None:
        """Run the function of install-python.sh that is named after a script, if the step has that script."""
        if (self._work / step / script).exists():
            roots = ownership.STANDARD if script.endswith(".sh") else ownership.GENERATED
            with self._guarded(step, script, roots):
                self._script(step, Path(script).stem)

    @contextmanager
    def _guarded(self, step: str, script: str, roots: Sequence[str]) -> Iterator[set[str]]:
        """Note the files that the block adds, and keep the edits of a recipe's script from the store."""
        path = self._work / step / script
        with ExitStack() as stack:
            is_recipes = path.suffix == ".sh" and path.exists()
            may_edit = is_recipes and REPLACES_FILES not in path.read_text(encoding="utf-8").splitlines()
            if may_edit and self._link is not links.reflink:
                files = (self._prefix / name for name in ownership.our_files(self._prefix))
                stack.enter_context(links.unshared(files, self._work / "shared"))
            yield stack.enter_context(ownership.noting_new_files(self._prefix, roots))

    def _place(self, tree: store.Tree, part: str, folder: str) -> None:
        names = links.below((*tree.files, *tree.links), part)
        self._note(names if folder == "." else (f"{folder}/{name}" for name in names))
        links.link_tree(tree, part, self._prefix / folder, self._link)
        self._used.add(tree.root.parent.name)

    def _note(self, names: Iterable[str]) -> None:
        """Make room for files that are about to be written, and add them to the journal."""
        self._vacate(listed := list(names))
        ownership.note(self._prefix, listed)

    def _script(self, step: str, *arguments: str | Path, variables: Mapping[str, str] = {}) -> None:
        self._run(["sh", self._work / step / "install.sh", *arguments], variables)

    def _run(self, command: Sequence[str | Path], variables: Mapping[str, str] = {}) -> None:
        environment = {k: v for k, v in os.environ.items() if not _INTERFERING_VARIABLES.match(k)}
        environment |= self._sources.proxies | self._own | {"UV_SKIP_WHEEL_FILENAME_CHECK": "1", **variables}
        environment["PATH"] += f":{os.environ.get('PATH', os.defpath)}"
        # SIGKILL, or the step would go on writing to a folder that the next install takes for its own.
        with streaming(command, env=environment, stop=signal.SIGKILL) as process:
            for line in process.stdout or ():
                self._log.feed(line)
        if process.returncode:
            raise self._log.failure(f"The step ended with status {process.returncode}")


def _inputs(build: Build) -> list[PythonPackage]:
    """Return the downloads that a build reads."""
    return [*build.tools, *([build.source] if isinstance(build.source, PythonPackage) else [])]


def _release(name: str, version: str = "") -> tuple[str, str]:
    return canonicalize_name(name), canonicalize_version(version)
