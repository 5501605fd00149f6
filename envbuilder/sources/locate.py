"""Find the addresses of locked Python packages on this machine's indexes."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from envbuilder.core.paths import in_project
from envbuilder.core.toml import tomllib
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.sources.download import (
    Downloader,
    file_name,
    network_error,
    transfer_error,
)
from envbuilder.sources.index import find_file, find_link
from envbuilder.sources.logins import with_login, with_project_logins
from envbuilder.sources.sources import Sources, vendor_index
from envbuilder.sources.uv import file_url, index_settings, run_uv


def locate(
    packages: Sequence[PythonPackage], lock: Lock, sources: Sources, downloader: Downloader
) -> dict[str, str]:
    """Return the URL of each package's file, by file name. Packages from git have none."""
    vendor = lock.python.index or lock.project.index
    indexes = [*sources.indexes_with(vendor), *filter(None, [sources.index])]
    for index in indexes:
        downloader.add_login(index)
    urls: dict[str, str] = {}
    pending, failure = [package for package in packages if not package.origin], ""
    while pending and not failure:  # uv takes one version of a package at a time
        batch = {package.name: package for package in pending}
        found, failure = _ask_uv(list(batch.values()), lock, sources, vendor)
        urls |= found
        pending = [package for package in pending if package != batch[package.name]]

    if any(package.origin and package.origin.index for package in packages):
        sources = with_project_logins(sources, map(in_project, lock.inputs))
    for package in packages:
        origin = package.origin
        if origin and origin.url:
            source = vendor_index(origin.url)
            downloader.add_login(source)
            urls[package.file] = source.bare_url
        elif origin and origin.index:
            page = with_login(vendor_index(origin.index), sources)
            url = find_link(downloader, page, package.name, package.file)
            if not url:
                raise transfer_error(package.file, "source-lacks-file", f"{page} does not list it")
            urls[package.file] = url
        elif not origin and package.file not in urls:
            # uv lists a release's files from one index only, and reports a refused login as a missing
            # package.
            listed = (find_file(downloader, index, package.name, package.file) for index in indexes)
            if url := next(filter(None, listed), None):
                urls[package.file] = url
            elif failure and "No solution found" not in failure:
                raise network_error("the addresses of the Python packages", failure)
            elif failure and not sources.index:
                raise transfer_error("the locked Python packages", "source-lacks-file", failure)
            else:
                raise transfer_error(package.file, "source-lacks-file", "None of your indexes lists it")
    return urls


def _ask_uv(
    packages: Sequence[PythonPackage], lock: Lock, sources: Sources, vendor: str | None
) -> tuple[dict[str, str], str]:
    """Return the URLs of all files of these releases, and uv's output if it failed.

    uv is told that the packages have no requirements, so it reads only the indexes' pages.
    """
    sources = replace(sources, extra_indexes=sources.indexes_with(vendor))
    releases = ", ".join(f'{{name = "{p.name}", version = "{p.version}"}}' for p in packages)
    arguments = ["pins.txt", "--no-deps", "--universal", "--format", "pylock.toml", "--cache-dir", "cache"]
    with TemporaryDirectory(prefix="envbuilder-") as scratch:
        folder = Path(scratch)
        (folder / "uv.toml").write_text(f"dependency-metadata = [{releases}]\n{index_settings(sources)}")
        (folder / "pins.txt").write_text("".join(f"{p.name}=={p.version}\n" for p in packages))
        arguments += ["--python-version", str(lock.stack.python)]
        result = run_uv("pip compile", arguments, sources, folder=folder)
    if result.returncode:
        return {}, re.sub(r"(?m)^warning:.*\n", "", result.stderr)
    urls = [
        file_url(file, folder)
        for entry in tomllib.loads(result.stdout).get("packages", ())
        for file in (*entry.get("wheels", ()), *filter(None, [entry.get("sdist")]))
    ]
    return {file_name(url): url for url in urls}, ""
