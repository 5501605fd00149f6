"""Find the addresses of locked Python packages on this machine's indexes."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from uv import find_uv_bin

from envbuilder.core.toml import tomllib
from envbuilder.model.lock import Lock, PythonPackage
from envbuilder.sources.download import (
    STALL_SECONDS,
    Downloader,
    certificate_bundle,
    file_name,
    network_error,
    transfer_error,
)
from envbuilder.sources.index import find_file, find_link
from envbuilder.sources.logins import with_login, with_project_logins
from envbuilder.sources.sources import Sources, vendor_index


def locate(
    packages: Sequence[PythonPackage], lock: Lock, sources: Sources, downloader: Downloader
) -> dict[str, str]:
    """Return the URL of each package's file, by file name. Packages from git have none."""
    vendor = lock.python.index or lock.project.index
    indexes = [*sources.indexes_with(vendor), *filter(None, [sources.index])]
    downloader.sources += indexes
    urls: dict[str, str] = {}
    pending, failure = [package for package in packages if not package.origin], ""
    while pending and not failure:  # uv takes one version of a package at a time
        batch = {package.name: package for package in pending}
        found, failure = _ask_uv(list(batch.values()), lock, sources, vendor)
        urls |= found
        pending = [package for package in pending if package != batch[package.name]]

    if any(package.origin and package.origin.index for package in packages):
        sources = with_project_logins(sources, lock.inputs)
    for package in packages:
        origin = package.origin
        if origin and origin.url:
            source = vendor_index(origin.url)
            downloader.sources.append(source)
            urls[package.file] = source.bare_url
        elif origin and origin.index:
            page = with_login(vendor_index(origin.index), sources)
            url = find_link(downloader, page, package.name, package.file)
            if not url:
                raise transfer_error(package.file, "source-lacks-file", f"{page} does not list it")
            urls[package.file] = url
        elif not origin and package.file not in urls:
            # uv names a release's files on one index only, and takes a refusal for a missing package.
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

    Only uv knows its default index. It is told that the packages need nothing, so it reads no file.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    environment |= sources.proxies | {
        "SSL_CERT_FILE": str(certificate_bundle(sources)),
        "UV_DEFAULT_INDEX": sources.index.url if sources.index else "",
        "UV_INDEX": " ".join(index.url for index in sources.indexes_with(vendor)),
        "UV_INSECURE_HOST": " ".join(sources.trusted_hosts),
        "UV_HTTP_TIMEOUT": os.environ.get("UV_HTTP_TIMEOUT", str(STALL_SECONDS)),
    }
    releases = (f'{{name = "{package.name}", version = "{package.version}"}}' for package in packages)
    command = [
        *(find_uv_bin(), "pip", "compile", "-", "--no-deps", "--universal", "--format", "pylock.toml"),
        *("--config-file", "uv.toml", "--cache-dir", "cache", "--color", "never"),
        *("--python", sys.executable, "--python-version", str(lock.stack.python)),
        *("--index-strategy", "unsafe-best-match"),
    ]
    with TemporaryDirectory(prefix="envbuilder-") as folder:
        Path(folder, "uv.toml").write_text(f"dependency-metadata = [{', '.join(releases)}]")
        pins = "".join(f"{package.name}=={package.version}\n" for package in packages)
        result = subprocess.run(
            command, cwd=folder, env=environment, input=pins, capture_output=True, text=True
        )
    if result.returncode:
        return {}, re.sub(r"(?m)^warning:.*\n", "", result.stderr)
    urls = [
        file.get("url") or Path(folder, file["path"]).resolve().as_uri()
        for entry in tomllib.loads(result.stdout).get("packages", ())
        for file in (*entry.get("wheels", ()), *filter(None, [entry.get("sdist")]))
    ]
    return {file_name(url): url for url in urls}, ""
