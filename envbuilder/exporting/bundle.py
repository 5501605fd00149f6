"""Write a lock and all that it needs as one file, for a machine with no network."""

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
from envbuilder.environment.install import compiled
from envbuilder.environment.install.supply import Supply, downloads_of
from envbuilder.environment.render.builds import all_builds
from envbuilder.exporting.options import Export, ExportOptions, chosen_lock
from envbuilder.model import bundle as parts
from envbuilder.model.lock import LocalPackage, Lock
from envbuilder.model.lockfile import format_lock
from envbuilder.sources import local_package, store
from envbuilder.sources.settings import user_sources

BUNDLE = "envbuilder-bundle.tar"


def export_bundle(options: ExportOptions, progress: Progress) -> tuple[Path, Export]:
    """Write the bundle into the folder `out`, or as `out` if that ends in .tar. Return its path too."""
    lock, out = chosen_lock(options), options.out
    path = out if out.suffix == ".tar" and not out.is_dir() else out / BUNDLE
    _check_place(path, progress)
    with store.in_use(), store.draft_folder() as draft:
        (draft / parts.LOCK).write_text(format_lock(lock), encoding="utf-8")
        files = {parts.LOCK: draft / parts.LOCK}
        for package in lock.local.packages:
            files[parts.sources_name(package)] = _sources_of(package)
        lacks_base = _save_base(lock, draft / parts.BASE, options, progress)
        files |= {} if lacks_base else {parts.BASE: draft / parts.BASE}
        wheels, unbuilt = _compiled_wheels(lock, options.prefix)
        hashes = {name: file_sha256(file) for name, file in (files | wheels).items()}

        downloads = downloads_of(lock)
        progress.step(f"Gathering {len(downloads)} packages")
        paths = Supply(lock, user_sources(), progress).files(list(downloads.values()))
        hashes |= {name: package.sha256 for name, package in downloads.items()}
        _write(path, files | wheels | dict(zip(downloads, paths, strict=True)), hashes, progress)
    command = f"envbuilder build --bundle {shlex.quote(path.name)}"
    return path, Export(
        files={},
        next_steps=[f"{command} --prefix DIR" if lacks_base else f"{command}    # or with --prefix DIR"],
        findings=tuple(filter(None, (lacks_base, unbuilt))),
    )


def _sources_of(package: LocalPackage) -> Path:
    """Return the archive of a local package, which the other machine will compare with the lock's hash."""
    archive = local_package.pack(package)
    if not local_package.is_archive_of(archive, package):
        raise InputError(
            f"The lock's hash of {package.path} covers private files, which a bundle must not hold.",
            "Run `envbuilder lock`, and export again.",
            cause="sources-changed",
        )
    return archive


def _check_place(path: Path, progress: Progress) -> None:
    """Raise, before minutes of work, if the bundle would overwrite anything but an earlier bundle."""
    if path.parent.exists() and not path.parent.is_dir():
        raise InputError(f"{path.parent} is not a folder.", "Give --out a folder, or NAME.tar.")
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or not parts.is_bundle(path):
        raise InputError(
            f"{path} is yours: it is not a bundle.", "Move it away, or choose another place with --out."
        )
    check_writable(path)
    progress.step(f"Replacing the earlier bundle {path}, once the new one is whole")


def _save_base(lock: Lock, path: Path, options: ExportOptions, progress: Progress) -> Finding | None:
    """Save the lock's base image. Return a warning where there can be none."""
    from envbuilder.engine import base_image as base
    from envbuilder.engine.client import connect, engine_errors
    from envbuilder.engine.emulation import runs_containers_for

    def without(reason: str) -> Finding:
        return Finding(
            "base-unavailable",
            f"The bundle holds no base image, since {reason}.",
            "It installs with --prefix, or on a base that the other machine has, with --base. To include "
            f"one, run `envbuilder build` and export again, both with an {lock.platform.title} engine.",
            severity="warning",
        )

    if lock.base is None:
        return without("the lock names none")
    if options.prefix:
        return without("it is made from a folder install")
    try:
        client = connect()
    except UnavailableError:
        return without("no engine answers")
    with engine_errors():
        if not runs_containers_for(client, lock.platform):
            return without("the engine is on another processor")
        base.save(client, lock.base, path, progress, lock.platform)
    return None


def _compiled_wheels(lock: Lock, prefix: Path | None) -> tuple[dict[str, Path], Finding | None]:
    """Return the wheels that were built here, for images and for folders, and a note that names the rest."""
    wheels, unbuilt = {}, []
    for build in all_builds(lock):
        found = (compiled.find_wheel(lock, build, place) for place in (None, prefix or Path()))
        # What a build wrote beside its wheel belongs to one folder of this machine.
        trees = [tree for tree in found if tree and len(tree.files) + len(tree.links) == 1]
        for tree in trees:
            wheel = compiled.wheel_in(tree)
            wheels[f"compiled/{tree.root.parent.name}/{wheel.name}"] = wheel
        unbuilt += [] if trees else [build.title]
    note = Finding(
        "compiled-at-build-time",
        "The other machine builds these from their sources, which the bundle holds with their tools.",
        "What `envbuilder build` has compiled here before the export is carried as a wheel.",
        tuple(unbuilt),
        "note",
    )
    return wheels, note if unbuilt else None


def _write(path: Path, files: dict[str, Path], hashes: dict[str, str], progress: Progress) -> None:
    """Stream the files into a draft beside `path`, so that a failure leaves no half of a bundle."""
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
