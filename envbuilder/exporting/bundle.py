"""Write a bundle: one file with a lock and all its packages, for a machine with no network."""

import os
import shlex
import tarfile
from pathlib import Path

import msgspec

from envbuilder.core.archives import add_bytes, add_file
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import check_writable, file_sha256, write_error
from envbuilder.core.findings import Finding
from envbuilder.core.progress import Progress
from envbuilder.engine import base_image
from envbuilder.engine.client import engine_errors
from envbuilder.engine.emulation import runs_containers_for
from envbuilder.environment.install import compiled
from envbuilder.environment.install.fetch import Fetcher, downloads_of
from envbuilder.environment.render.steps import wheel_builds
from envbuilder.exporting.options import Export, ExportOptions, chosen_lock
from envbuilder.model import bundle as parts
from envbuilder.model.lock import LocalPackage, Lock
from envbuilder.model.lockfile import format_lock
from envbuilder.sources import local_package, store

BUNDLE = "envbuilder-bundle.tar"


def export_bundle(options: ExportOptions) -> tuple[Path, Export]:
    """Write the bundle into the folder `out`, or as `out` if that ends in .tar. Return its path too."""
    lock, out, progress = chosen_lock(options), options.out, options.workspace.progress
    path = out if out.suffix == ".tar" and not out.is_dir() else out / BUNDLE
    _check_output_path(path, progress)
    with store.in_use(), store.draft_folder() as draft:
        (draft / parts.LOCK).write_text(format_lock(lock), encoding="utf-8")
        files = {parts.LOCK: draft / parts.LOCK}
        for package in lock.local.packages:
            files[parts.sources_name(package)] = _local_archive(package)
        lacks_base = _save_base(lock, draft / parts.BASE, options)
        files |= {} if lacks_base else {parts.BASE: draft / parts.BASE}
        wheels, unbuilt = _compiled_wheels(lock, options.prefix)
        hashes = {name: file_sha256(file) for name, file in (files | wheels).items()}

        downloads = downloads_of(lock)
        progress.step(f"Gathering {len(downloads)} packages")
        paths = Fetcher(lock, options.workspace).files(list(downloads.values()))
        hashes |= {name: package.sha256 for name, package in downloads.items()}
        _write(path, files | wheels | dict(zip(downloads, paths, strict=True)), hashes, progress)
    command = f"envbuilder build --bundle {shlex.quote(path.name)}"
    return path, Export(
        files={},
        next_steps=[f"{command} --prefix DIR" if lacks_base else f"{command}    # or with --prefix DIR"],
        findings=tuple(filter(None, (lacks_base, unbuilt))),
    )


def _local_archive(package: LocalPackage) -> Path:
    """Return the archive of a local package, which the other machine will compare with the lock's hash."""
    archive = local_package.pack(package)
    if not local_package.is_archive_of(archive, package):
        raise InputError(
            f"The lock's hash of {package.path} includes private files, which must not go into a bundle.",
            "Run `envbuilder lock`, and export again.",
            cause="sources-changed",
        )
    return archive


def _check_output_path(path: Path, progress: Progress) -> None:
    """Raise if the bundle would overwrite anything but an earlier bundle. Call this before the slow work."""
    if path.parent.exists() and not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder.", "Give --out a folder, or NAME.tar.")
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or not parts.is_bundle(path):
        raise InputError(
            f"Will not overwrite {path}: it is not a bundle.",
            "Move it away, or choose another place with --out.",
        )
    check_writable(path)
    progress.step(f"Replacing the earlier bundle {path}, once the new one is complete")


def _save_base(lock: Lock, path: Path, options: ExportOptions) -> Finding | None:
    """Save the lock's base image. If that is not possible, return a warning."""

    def without(reason: str) -> Finding:
        return Finding(
            "base-unavailable",
            f"The bundle has no base image, because {reason}.",
            "On the other machine, install with --prefix, or name one of its images with --base. To include "
            f"a base image, run `envbuilder build` and export again, with an {lock.platform.title} engine.",
            severity="warning",
        )

    if lock.base is None:
        return without("the lock names none")
    if options.prefix:
        return without("it is made from a folder install")
    try:
        client = options.workspace.engine
    except UnavailableError:
        return without("no engine answers")
    with engine_errors():
        if not runs_containers_for(client, lock.platform):
            return without("the engine runs on another kind of processor")
        base_image.save(client, lock.base, path, options.workspace.progress, lock.platform)
    return None


def _compiled_wheels(lock: Lock, prefix: Path | None) -> tuple[dict[str, Path], Finding | None]:
    """Return the wheels that were built here, for images and for folders, and a note that names the rest."""
    wheels, unbuilt = {}, []
    for build in wheel_builds(lock):
        found = (compiled.find_wheel(lock, build, place) for place in (None, prefix or Path()))
        # Skip a build that also wrote files into its environment. It works only in that folder.
        trees = [tree for tree in found if tree and len(tree.files) + len(tree.links) == 1]
        for tree in trees:
            wheel = compiled.wheel_in(tree)
            wheels[f"compiled/{tree.key}/{wheel.name}"] = wheel
        unbuilt += [] if trees else [build.title]
    note = Finding(
        "compiled-at-build-time",
        "The other machine has to compile some packages. The bundle has their source code and build tools.",
        "To put their wheels into the bundle, run `envbuilder build` before the export.",
        tuple(unbuilt),
        "note",
    )
    return wheels, note if unbuilt else None


def _write(path: Path, files: dict[str, Path], hashes: dict[str, str], progress: Progress) -> None:
    """Write the bundle to a temporary file and rename it, so that a failure leaves no partial bundle."""
    entries = {name: parts.Entry(file.stat().st_size, hashes[name]) for name, file in files.items()}
    manifest = msgspec.json.format(msgspec.json.encode(parts.Manifest(parts.FORMAT, entries)))
    progress.step(f"Writing {path} ({sum(entry.size for entry in entries.values()) / 1e6:,.0f} MB)")
    draft = path.with_name(f".envbuilder-{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with tarfile.open(draft, "x") as archive:
                add_bytes(archive, parts.MANIFEST, manifest)
                for name, file in files.items():
                    add_file(archive, name, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from None
