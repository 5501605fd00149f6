"""The lock's Python packages for other installers: as pylock.toml (PEP 751), and as hashed requirements."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import tomlkit
from msgspec.structs import replace

from envbuilder.core.credentials import public_address
from envbuilder.core.findings import Finding
from envbuilder.core.text import without_credentials
from envbuilder.environment.render.dockerfile import title_of
from envbuilder.exporting.model import Export, ExportOptions
from envbuilder.exporting.select import chosen_lock
from envbuilder.model.lock import Lock, Origin, PythonPackage
from envbuilder.project.readers.lists import EXPORT_MARK
from envbuilder.sources.download import Downloader, transfer_error
from envbuilder.sources.index import default_index, find_file
from envbuilder.sources.locate import locate
from envbuilder.sources.settings import user_sources
from envbuilder.sources.sources import Source, unmirrored, vendor_index

PYLOCK, REQUIREMENTS, GIT_REQUIREMENTS = "pylock.toml", "requirements-locked.txt", "requirements-git.txt"


def export_pylock(options: ExportOptions) -> Export:
    """PEP 751 wants each file's address, so the user's indexes are asked for them."""
    lock, sources = chosen_lock(options), user_sources()
    downloader, own = Downloader(sources), (*sources.extra_indexes, sources.index or default_index())

    private = _private_urls(lock)

    def entry(package: PythonPackage) -> dict[str, Any]:
        if url := private.get(package.file):
            return _file_entry(package, url)
        vendor = _vendor_of(package, lock)
        return _pylock_entry(package, downloader, (*([vendor_index(vendor)] if vendor else []), *own))

    with ThreadPoolExecutor(8) as pool:
        packages = list(pool.map(entry, _packages(lock)))
    document = {
        "lock-version": "1.0",
        "created-by": "envbuilder",
        "requires-python": f"=={lock.stack.python}.*",
        "environments": [f"sys_platform == 'linux' and platform_machine == '{lock.machine}'"],
        "packages": packages,
    }
    return Export(
        files={PYLOCK: f"{EXPORT_MARK}{title_of(lock.stack)}\n{tomlkit.dumps(document)}".encode()},
        next_steps=[f"uv pip install --requirement {options.shell_path(PYLOCK)}"],
        findings=_left_out(lock),
    )


def export_requirements(options: ExportOptions) -> Export:
    lock = chosen_lock(options)
    packages, private = _packages(lock), _private_urls(lock)
    # pip would ask every index for a name, so a private package is given by its file's address.
    packages = [replace(p, origin=Origin(url=private[p.file])) if p.file in private else p for p in packages]
    vendors = sorted({vendor for package in packages if (vendor := _vendor_of(package, lock))})
    head = [f"{EXPORT_MARK}{title_of(lock.stack)}, for Linux on {lock.machine}"]
    lines = {REQUIREMENTS: head + [_index_option(vendor) for vendor in vendors], GIT_REQUIREMENTS: list(head)}
    for package in packages:
        # pip takes no file in which some lines have hashes and others, such as git's, cannot.
        lines[GIT_REQUIREMENTS if package.origin and package.origin.git else REQUIREMENTS].append(
            _line(package)
        )
    files = {
        name: "\n".join([*text, ""]).encode()
        for name, text in lines.items()
        if text != head or name == REQUIREMENTS
    }
    return Export(
        files=files,
        next_steps=[f"pip install --no-deps --requirement {options.shell_path(name)}" for name in files],
        findings=_left_out(lock),
    )


def _packages(lock: Lock) -> list[PythonPackage]:
    return sorted(lock.python_packages, key=lambda package: package.name)


def _private_urls(lock: Lock) -> dict[str, str]:
    """Return the address of each file that comes from an index of the project's own, by file name."""
    vendors = (None, lock.python.index, lock.project.index)
    if not (packages := [p for p in _packages(lock) if p.origin and p.origin.index not in vendors]):
        return {}
    sources = user_sources()
    urls = locate(packages, lock, sources, Downloader(sources))
    return {file: without_credentials(unmirrored(url)) for file, url in urls.items()}


def _vendor_of(package: PythonPackage, lock: Lock) -> str | None:
    if package.origin:
        return package.origin.index
    return lock.python.index if package in lock.python.packages else lock.project.index


def _index_option(address: str) -> str:
    address = public_address(address)
    return f"--find-links {address}" if address.endswith(".html") else f"--extra-index-url {address}"


def _line(package: PythonPackage) -> str:
    origin = package.origin or Origin()
    folder = f"#subdirectory={quote(origin.subdirectory)}" if origin.subdirectory else ""
    if origin.git:
        return f"{package.name} @ git+{_unspaced(origin.git)}@{origin.commit}{folder}"
    pin = f" @ {_unspaced(origin.url)}{folder}" if origin.url else f"=={package.version}"
    return f"{package.name}{pin} --hash=sha256:{package.sha256}"


def _unspaced(address: str) -> str:
    return quote(public_address(address), safe="%/:=&?~+!$,@[]")  # a space would let it add options


def _pylock_entry(
    package: PythonPackage, downloader: Downloader, indexes: tuple[Source, ...]
) -> dict[str, Any]:
    origin, hashes = package.origin or Origin(), {"sha256": package.sha256}
    folder = {"subdirectory": origin.subdirectory} if origin.subdirectory else {}
    if origin.git:
        return {
            "name": package.name,
            "vcs": {"type": "git", "url": public_address(origin.git), "commit-id": origin.commit, **folder},
        }
    entry = {"name": package.name, "version": package.version}
    if origin.url:
        return {**entry, "archive": {"url": public_address(origin.url), "hashes": hashes, **folder}}
    found = (find_file(downloader, index, package.name, package.file) for index in indexes)
    if not (url := next(filter(None, found), None)):
        raise transfer_error(package.file, "source-lacks-file", "None of your indexes lists it.")
    return _file_entry(package, url)


def _file_entry(package: PythonPackage, url: str) -> dict[str, Any]:
    entry = {"name": package.name, "version": package.version}
    file = {"name": package.file, "url": public_address(url), "hashes": {"sha256": package.sha256}}
    return {**entry, "wheels": [file]} if package.is_wheel else {**entry, "sdist": file}


def _left_out(lock: Lock) -> tuple[Finding, ...]:
    parts = [f"{len(lock.conda)} conda packages, with Python {lock.stack.python} itself"]
    parts += [f"the local package in {package.path}" for package in lock.local.packages]
    parts += [f"the recipe's {name}" for name in lock.stack.files if name.endswith(".sh")]
    parts += [f"the variables {', '.join(lock.stack.env)}"] if lock.stack.env else []
    message = "The file holds only Python packages. It leaves out:"
    fix = "For the whole environment, use the lock itself, or an image."
    return (Finding("not-reproduced", message, fix, tuple(parts), "warning"),)
