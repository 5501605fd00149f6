"""Execute the install steps in a folder. An image runs the same scripts, but a folder links its packages."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name, canonicalize_version

from envbuilder.core.confined import build_variables, confined
from envbuilder.core.confined_start import NOT_CONFINED
from envbuilder.core.files import file_sha256, write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_dir, project_root
from envbuilder.core.processes import streaming
from envbuilder.core.progress import Progress
from envbuilder.environment.install import compiled, links, ownership, unpack
from envbuilder.environment.install.fetch import Fetcher, file_name_of, nvcc_key
from envbuilder.environment.install.log import BuildLog
from envbuilder.environment.render.dockerfile import (
    render_enter,
    render_steps,
    requirement_of,
    startup_files,
    variables_of,
)
from envbuilder.environment.render.output_folder import write_files
from envbuilder.environment.render.steps import (
    CondaStep,
    NvccStep,
    PythonStep,
    Step,
    WheelBuild,
    install_steps,
    wheel_builds,
)
from envbuilder.model import layout
from envbuilder.model.lock import CondaPackage, LocalPackage, Lock, PythonPackage
from envbuilder.sources import store
from envbuilder.sources.download import certificate_bundle
from envbuilder.sources.local_package import pack
from envbuilder.workspace import Workspace

# A recipe's script with this line promises to replace files instead of writing into them. Any other script
# might write into a library that is a hard link to the store, as `strip` and `patchelf` do.
REPLACES_FILES = "# envbuilder: edits no file in place"

# Variables of the user's shell that would point compilers and installers outside the environment.
_INTERFERING_VARIABLES = re.compile(
    r"(PYTHON|CONDA|MAMBA|UV_|PIP_|CUDA|VIRTUAL_ENV|LD_|LIBRARY_PATH|C(PLUS)?_INCLUDE_PATH|CPATH)"
)


class FolderInstaller:
    """Installs a lock into a folder. Call `download` and then `run`, inside a `with` block on `log`."""

    def __init__(
        self,
        lock: Lock,
        prefix: Path,
        workspace: Workspace,
        make_room_for: Callable[[Iterable[str]], None],
        progress: Progress | None = None,
    ) -> None:
        """`make_room_for` is called with the names of files before they are written."""
        self.log = BuildLog(lock.stack, progress or workspace.progress)
        self.records: dict[str, str] = {}  # the RECORD of each installed wheel, by `key_of` its package
        self.compiled_files: set[str] = set()  # these may contain the folder's path
        self.with_extra_files: set[str] = set()  # the builds that installed more than their RECORD lists
        self._lock, self._prefix, self._make_room_for = lock, prefix, make_room_for
        self._fetcher = Fetcher(lock, workspace, self.log)
        self._work, self._site = prefix / ownership.WORK, ownership.site_packages(lock)
        self._variables = {"ENVBUILDER_PREFIX": str(prefix), **variables_of(lock.stack, str(prefix))}
        self._link: links.Link = links.copy
        self._warn = workspace.progress.warn

    @staticmethod
    def key_of(part: PythonPackage | WheelBuild) -> str:
        return part.folder if isinstance(part, WheelBuild) else part.sha256

    def download(self, *, check_local_packages: bool) -> None:
        """Bring every package into the store. The folder is not changed yet."""
        lock = self._lock
        for package in lock.local.packages if check_local_packages else ():
            pack(package)  # raises if the source code has changed since it was locked
        self.log.step(self._fetcher.describe())
        self._download([*lock.conda, *(p for p in lock.python_packages if p.is_wheel)], wheel_builds(lock))

    def _download(
        self, packages: Sequence[CondaPackage | PythonPackage], builds: Iterable[WheelBuild]
    ) -> None:
        unbuilt = (build for build in builds if not compiled.find_wheel(self._lock, build, self._prefix))
        self._fetcher.files(list({p.sha256: p for build in unbuilt for p in build.downloads}.values()))
        self._trees = self._fetcher.trees(packages)
        self._used_keys = {
            p.sha256 for p in (self._lock.installer, *self._lock.conda, *self._lock.python_packages)
        }

    def run(self) -> None:
        """Execute the steps. The files of the environment's `envbuilder` folder stay in the work folder."""
        steps = self._write_steps()
        self._link = self._choose_link()
        self.log.expect(steps)
        for step in steps:
            self.log.begin(step.name)
            if isinstance(step, CondaStep):
                self._install_conda(step)
            elif isinstance(step, NvccStep):
                self._install_nvcc(step)
            else:
                self._install_python(step)
        self._write_own_files()
        store.record_use(self._prefix, self._used_keys)

    def _write_steps(self) -> list[Step]:
        steps = install_steps(self._lock)
        certificates = {"common/certificates.pem": certificate_bundle(self._fetcher.sources)}
        write_files(render_steps(self._lock, steps, str(self._prefix)) | certificates, self._work)
        return steps

    def _choose_link(self) -> links.Link:
        link = links.best_link(self._fetcher.micromamba, self._work)
        if link is links.copy:
            self.log.step(f"Copying all files, because this folder cannot link to {store.store_dir()}")
        return links.hard_link_if_large_binary if link is links.hard_link else link

    def _write_own_files(self) -> None:
        lock, prefix = self._lock, str(self._prefix)
        listing = ["sh", str(self._work / "common/list-modes.sh"), *ownership.top_level_names(self._prefix)]
        write_atomically(self._work / layout.MODES, subprocess.check_output(listing, cwd=prefix))
        if any(package.editable for package in lock.local.packages):
            ownership.add_to_journal(self._prefix, [layout.PROJECT])
            write_atomically(self._work / layout.PROJECT, os.fsencode(project_root()))
        enter = render_enter(lock.stack, prefix, exported=self._variables)
        write_atomically(self._work / layout.ENTER, enter, executable=True)

    def _install_conda(self, step: CondaStep) -> None:
        folder = self._work / step.name
        for name in ("files", "unpacked"):
            (folder / name).mkdir()
        (folder / "files/micromamba").symlink_to(self._fetcher.micromamba)
        self._claim(["conda-meta/history", *(f"{self._site}/{name}" for name in startup_files())])
        for package in step.packages:
            tree = self._trees[package.sha256]
            names = (name for name in (*tree.files, *tree.links) if not name.startswith("info/"))
            self._claim(
                re.sub("^site-packages", self._site, re.sub("^python-scripts", "bin", n)) for n in names
            )
            links.link_tree(tree, unpack.DATA_LINKS, self._prefix, self._link)
            self._offer_to_micromamba(tree, folder / "unpacked" / unpack.conda_folder(package))
        with self._journaling(ownership.STANDARD):  # a package may run a script
            # micromamba need not check the files, because the store has checked them.
            variables = {"CONDA_CHANNEL": unpack.STORE_CHANNEL, "MAMBA_SAFETY_CHECKS": "disabled"}
            # A hard link cannot cross from one mount to another, so the store and the folder share one.
            self._run_step(["sh", folder / "install.sh"], cache_dir(), variables)
        shutil.rmtree(folder / "unpacked")

    def _offer_to_micromamba(self, tree: store.Tree, place: Path) -> None:
        # micromamba makes hard links to every file, so it must link to this folder's own copies.
        links.link_tree(tree, "", place, self._link)

    def _install_nvcc(self, step: NvccStep) -> None:
        def fill(tree: Path) -> None:
            with store.draft_folder() as debs, ExitStack() as files:
                for deb in step.packages:
                    (debs / file_name_of(deb)).symlink_to(
                        files.enter_context(self._fetcher.temporary_file(deb))
                    )
                script = self._work / "nvcc/unpack_nvcc.py"
                self._run_step([self._prefix / "bin/python", "-B", script, debs, tree], tree)

        self._link_tree(store.obtain_tree("unpacked", nvcc_key(self._lock), fill), "", "debian-nvcc")

    def _install_python(self, step: PythonStep) -> None:
        for action in step.actions:
            if isinstance(action, WheelBuild):
                self._install_build(step, action)
            elif action == "install_wheels":
                # As uv does in an image, skip a wheel if conda has installed the same release.
                present = {
                    _release(*info.stem.split("-")[:2]) for info in ownership.distributions(self._prefix)
                }
                if wheels := [p for p in step.wheels if _release(p.name, p.version) not in present]:
                    self._install_downloaded(wheels)
            else:
                roots = ownership.STANDARD if action in ("prepare", "finish") else ownership.GENERATED
                with self._unshared_for(self._work / step.name / f"{action}.sh"), self._journaling(roots):
                    command = ("sh", str(self._work / step.name / "install.sh"), action)
                    if not self._run_step(command, self._prefix) and action in ("prepare", "finish"):
                        self._warn_of_no_confinement(f"the recipe's {action}.sh")

    def _install_downloaded(self, wheels: Sequence[PythonPackage]) -> None:
        self._install_wheels({p.sha256: self._trees[p.sha256] for p in wheels}, [p.name for p in wheels])

    def _install_wheels(self, by_key: Mapping[str, store.Tree], requirements: Sequence[str]) -> None:
        """Let uv install each wheel's stub, and then link the wheel's modules. unpack.py explains stubs."""
        stubs, trees = self._work / "stubs" / os.urandom(4).hex(), list(by_key.values())
        records = [f"{self._site}/{unpack.record_of(tree)}" for tree in trees]
        self._claim(records)
        for tree in trees:
            self._claim(unpack.data_files(tree))
            links.link_tree(tree, f"{unpack.STUB}/", stubs, os.symlink)
        options = ["--no-config", "--no-deps", "--reinstall", "--no-index", f"--find-links={stubs}"]
        options += ["--break-system-packages"]  # a managed environment refuses all other installs
        options += [f"--python={self._prefix}/bin/python", f"--cache-dir={self._work}/uv"]
        self._run_step([self._prefix / "bin/uv", "pip", "install", *options, *requirements], self._prefix)
        for tree, record in zip(trees, records, strict=True):
            self._link_tree(tree, f"{store.MODULES}/", self._site)
            # uv records when each stub was written, so two installs would differ.
            (path := self._prefix / record).with_name("uv_cache.json").unlink(missing_ok=True)
            rows = re.sub(rb"(?m)^.*/uv_cache\.json,.*\n", b"", path.read_bytes())
            path.write_bytes(rows + (tree.root / unpack.MODULES_RECORD).read_bytes())
        self.records.update(zip(by_key, records, strict=True))

    def _install_build(self, step: PythonStep, build: WheelBuild) -> None:
        if result := compiled.find_wheel(self._lock, build, self._prefix):
            self.log.step(f"Taking {build.title} from the store")
        else:
            name = "" if isinstance(build.package, LocalPackage) else build.package.name
            with self.log.building(name, build.title):
                result = self._build_wheel(step, build)
        self._link_tree(result, compiled.EXTRA_FILES, ".")
        wheel = compiled.wheel_in(result)
        tree = store.obtain_tree("unpacked", file_sha256(wheel), partial(unpack.unpack_wheel, wheel))
        if isinstance(build.package, LocalPackage):  # `verify` recognises it by the path that uv records
            links.link_tree(tree, f"{unpack.STUB}/", self._work / build.folder / "stub", links.copy)
            self._install_wheels({build.folder: tree}, [str(self._work / build.folder / "stub" / wheel.name)])
        else:
            self._install_wheels({build.folder: tree}, [requirement_of(build.package)])
        self.compiled_files |= ownership.files_of(
            (self._prefix / self.records[build.folder]).parent, self._prefix
        )
        if extra_files := links.names_below((*result.files, *result.links), compiled.EXTRA_FILES):
            self.compiled_files.update(extra_files)
            self.with_extra_files.add(build.folder)

    def _build_wheel(self, step: PythonStep, build: WheelBuild) -> store.Tree:
        folder, job = self._work / step.name, self._work / build.folder
        (folder / "files").mkdir(exist_ok=True)
        (folder / "no-index").touch()
        for package, path in zip(build.downloads, self._fetcher.files(build.downloads), strict=True):
            (folder / "files" / package.file).unlink(missing_ok=True)
            (folder / "files" / package.file).symlink_to(path)
        if isinstance(build.package, LocalPackage):
            shutil.copyfile(pack(build.package), job / "source.tar")
        script, roots = folder / "sdist-env.sh", self._writable_in_build(folder)
        writable = [folder, *filter(Path.is_dir, (self._prefix / root for root in roots))]
        command = ["sh", str(folder / "install.sh"), "build", str(job)]
        with (
            self._unshared_for(script),
            ownership.journaling_new_files(self._prefix, ownership.STANDARD) as added,
        ):
            if not self._run_confined(command, writable, build_variables()):
                self._warn_of_no_confinement(f"the build of {build.title}")
        extra_files = [name for name in added if "/__pycache__/" not in name]
        return compiled.store_wheel(self._lock, build, self._prefix, job / "wheel", extra_files)

    def _writable_in_build(self, step_folder: Path) -> Sequence[str]:
        """Return the folders of the environment that a build may write into."""
        return ownership.STANDARD

    def _journaling(self, roots: Sequence[str]) -> AbstractContextManager[object]:
        return ownership.journaling_new_files(self._prefix, roots)

    def _unshared_for(self, script: Path) -> AbstractContextManager[None]:
        """Protect the store from a recipe's script during the block."""
        may_edit = script.exists() and REPLACES_FILES not in script.read_text("utf-8").splitlines()
        if not may_edit or self._link is links.reflink:
            return nullcontext()
        return links.unshared((self._prefix / name for name in self._installed()), self._work / "shared")

    def _installed(self) -> Iterable[str]:
        return ownership.installed_files(self._prefix)

    def _link_tree(self, tree: store.Tree, part: str, folder: str) -> None:
        names = links.names_below((*tree.files, *tree.links), part)
        self._claim(names if folder == "." else (f"{folder}/{name}" for name in names))
        links.link_tree(tree, part, self._prefix / folder, self._link)
        self._used_keys.add(tree.key)

    def _claim(self, names: Iterable[str]) -> None:
        """Make room for files that are about to be written, and add them to the journal."""
        self._make_room_for(listed := list(names))
        ownership.add_to_journal(self._prefix, listed)

    def _run_step(
        self, command: Sequence[str | Path], writable: Path, variables: Mapping[str, str] | None = None
    ) -> bool:
        """Run an installer or a recipe's script. Return False if an attempt to confine it failed."""
        inherited = {**os.environ, **self._fetcher.sources.proxies}  # a recipe's script may download
        return self._run(command, _without_interfering(inherited) | self._own_variables(variables))

    def _run_confined(
        self,
        command: Sequence[str | Path],
        writable: Sequence[Path],
        inherited: Mapping[str, str],
        variables: Mapping[str, str] | None = None,
    ) -> bool:
        """Run a command that can write only to `writable`. Return False if the system refused that."""
        readable, own = [self._prefix, store.store_dir()], self._own_variables(variables)
        with confined(command, writable=writable, readable=readable, variables=own) as limited:
            return self._run(limited, _without_interfering(inherited))

    def _own_variables(self, more: Mapping[str, str] | None) -> dict[str, str]:
        variables = {**self._variables, **(more or {})}
        variables["UV_SKIP_WHEEL_FILENAME_CHECK"] = "1"  # install-python.sh says why
        variables["PATH"] += f":{os.environ.get('PATH', os.defpath)}"
        return variables

    def _run(self, command: Sequence[str | Path], variables: Mapping[str, str]) -> bool:
        was_refused = False
        # An interrupted step gets SIGKILL, so that it cannot go on writing while the next install starts.
        with streaming(command, env=variables, stop=signal.SIGKILL) as process:
            for line in process.stdout or ():
                if line.startswith(NOT_CONFINED):
                    was_refused = True
                else:
                    self.log.feed(line)
        if process.returncode:
            raise self.log.failure(f"The step ended with status {process.returncode}")
        return not was_refused

    def _warn_of_no_confinement(self, subject: str) -> None:
        message = f"This system has no namespaces for you, so {subject} could read and write your files."
        fix = "For a project that you do not trust, use `envbuilder build`, which installs in a container."
        self._warn([Finding("not-confined", message, fix, severity="warning")])


class ManagedInstaller(FolderInstaller):
    """Installs a managed environment. Nobody edits one, so every file is a hard link and none is journaled.

    To add packages to the files of another environment, call `download_parts`, `prepare_parts` and
    `install_parts` in place of `download` and `run`.
    """

    def __init__(
        self, lock: Lock, prefix: Path, workspace: Workspace, progress: Progress | None = None
    ) -> None:
        super().__init__(lock, prefix, workspace, lambda _: None, progress)

    def record_of(self, part: PythonPackage | WheelBuild) -> str | None:
        """Return the RECORD that lists all files of a package that was installed here, if there is one."""
        return None if (key := self.key_of(part)) in self.with_extra_files else self.records.get(key)

    def download_parts(self, parts: Sequence[PythonPackage | WheelBuild]) -> None:
        builds = [part for part in parts if isinstance(part, WheelBuild)]
        for package in (build.package for build in builds if isinstance(build.package, LocalPackage)):
            pack(package)  # raises if the source code has changed since it was locked
        self._download([part for part in parts if isinstance(part, PythonPackage)], builds)

    def prepare_parts(self) -> links.Link:
        """Make the work folder, and return the function that links a file into the environment."""
        self._work.mkdir(parents=True)
        self._link = self._choose_link()
        return self._link

    def install_parts(self, parts: Sequence[PythonPackage | WheelBuild]) -> None:
        self.log.begin("project")
        if wheels := [part for part in parts if isinstance(part, PythonPackage)]:
            self._install_downloaded(wheels)
        for step in self._write_steps() if len(wheels) < len(parts) else ():
            if isinstance(step, PythonStep):
                for build in filter(parts.__contains__, step.builds):
                    self._install_build(step, build)
        store.record_use(self._prefix, self._used_keys)

    def _choose_link(self) -> links.Link:
        return links.best_link(self._fetcher.micromamba, self._work, (links.hard_link, links.reflink))

    def _write_own_files(self) -> None:
        enter = render_enter(self._lock.stack, str(self._prefix), exported=self._variables, is_managed=True)
        write_atomically(self._work / layout.ENTER, enter, executable=True)
        (self._work / ownership.JOURNAL).unlink(missing_ok=True)

    def _offer_to_micromamba(self, tree: store.Tree, place: Path) -> None:
        place.symlink_to(tree.root)

    def _run_step(
        self, command: Sequence[str | Path], writable: Path, variables: Mapping[str, str] | None = None
    ) -> bool:
        # `run` and `smoke` install a cloned lock unasked. The lock has scripts and variables, and the
        # folder's Python runs the .pth files of its wheels.
        inherited = build_variables() | self._fetcher.sources.proxies
        return self._run_confined(command, [writable], inherited, variables)

    def _writable_in_build(self, step_folder: Path) -> Sequence[str]:
        # A write into an installed file would reach every environment, so only a recipe may ask for that.
        return ownership.STANDARD if (step_folder / "sdist-env.sh").exists() else ()

    def _journaling(self, roots: Sequence[str]) -> AbstractContextManager[object]:
        return nullcontext()

    def _installed(self) -> Iterable[str]:
        return list(ownership.files_below(self._prefix, set(os.listdir(self._prefix)) - {ownership.WORK}))  # noqa: PTH208

    def _claim(self, names: Iterable[str]) -> None:
        pass


def _without_interfering(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not _INTERFERING_VARIABLES.match(name)}


def _release(name: str, version: str = "") -> tuple[str, str]:
    return canonicalize_name(name), canonicalize_version(version)
