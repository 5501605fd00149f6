"""Export the lock's Python packages for pip and uv: as pylock.toml (PEP 751), or as hashed requirements."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

import tomlkit
from msgspec.structs import replace
from packaging.pylock import Pylock, PylockValidationError
from packaging.utils import InvalidSdistFilename, canonicalize_name, parse_sdist_filename
from packaging.version import Version as PackageVersion

from envbuilder.core.credentials import public_address
from envbuilder.core.errors import IncompatibleError
from envbuilder.core.findings import Finding
from envbuilder.core.text import without_credentials
from envbuilder.environment.render.dockerfile import title_of
from envbuilder.environment.render.steps import patches_of
from envbuilder.exporting.options import Export, ExportOptions, chosen_lock
from envbuilder.model.lock import Lock, Origin, PythonPackage
from envbuilder.model.migrations import searched_vendor
from envbuilder.project.readers.lists import EXPORT_MARK
from envbuilder.sources.index import locate, package_url
from envbuilder.sources.sources import Source, unmirrored
from envbuilder.workspace import Workspace

PYLOCK, REQUIREMENTS, GIT_REQUIREMENTS = "pylock.toml", "requirements-locked.txt", "requirements-git.txt"


def export_pylock(options: ExportOptions) -> Export:
    """Return pylock.toml. The format needs each file's address, so the user's indexes are asked."""
    lock, workspace = chosen_lock(options), options.workspace
    on_indexes = [p for p in _packages(lock) if not p.origin or p.origin.index]
    urls = _shareable_urls(on_indexes, lock, workspace)
    document = {
        "lock-version": "1.0",
        "created-by": "envbuilder",
        "requires-python": f"=={lock.stack.python}.*",
        "environments": [f"sys_platform == 'linux' and platform_machine == '{lock.machine}'"],
        "packages": [_pylock_entry(package, urls) for package in _packages(lock)],
    }
    try:
        Pylock.from_dict(document)
    except PylockValidationError as error:
        raise IncompatibleError(
            f"This lock cannot be written as a valid pylock.toml: {error}.", "Export `requirements` instead."
        ) from None
    return Export(
        files={PYLOCK: f"{EXPORT_MARK}{title_of(lock.stack)}\n{tomlkit.dumps(document)}".encode()},
        next_steps=[f"uv pip install --requirement {options.shell_path(PYLOCK)}"],
        findings=_left_out(lock),
    )


def export_requirements(options: ExportOptions) -> Export:
    lock = chosen_lock(options)
    packages, private = _packages(lock), _private_urls(lock, options.workspace)
    # pip would ask every index for a name, so a private package is given by its file's address.
    packages = [replace(p, origin=Origin(url=private[p.file])) if p.file in private else p for p in packages]
    head = [f"{EXPORT_MARK}{title_of(lock.stack)}, for Linux on {lock.machine}"]
    lines = {REQUIREMENTS: head + _vendor_options(packages, lock), GIT_REQUIREMENTS: list(head)}
    for package in packages:
        # A git requirement cannot have a hash, and pip refuses a file in which only some lines have one.
        name = GIT_REQUIREMENTS if package.origin and package.origin.git else REQUIREMENTS
        lines[name].append(_line(package))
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


def _private_urls(lock: Lock, workspace: Workspace) -> dict[str, str]:
    """Return the address of each file that comes from an index of the project's own, by file name."""
    vendors = (None, lock.python.index, lock.project.index)
    packages = [p for p in _packages(lock) if p.origin and p.origin.index not in vendors]
    return _shareable_urls(packages, lock, workspace) if packages else {}


def _shareable_urls(packages: list[PythonPackage], lock: Lock, workspace: Workspace) -> dict[str, str]:
    urls = locate(packages, lock, workspace.sources, workspace.downloader)
    return {file: without_credentials(unmirrored(url)) for file, url in urls.items()}


def _vendor_options(packages: list[PythonPackage], lock: Lock) -> list[str]:
    """Return the options that lead to the vendor's packages. It has other files of many other packages."""
    if vendor := searched_vendor(lock):
        option = "--find-links" if vendor.endswith(".html") else "--extra-index-url"
        return [f"{option} {public_address(vendor)}"]
    pages = (
        index if index.endswith(".html") else package_url(Source(index.rstrip("/")), package.name)
        for package in packages
        if package.origin and (index := package.origin.index)
    )
    return [f"--find-links {public_address(page)}" for page in dict.fromkeys(pages)]


def _line(package: PythonPackage) -> str:
    origin = package.origin or Origin()
    folder = f"#subdirectory={quote(origin.subdirectory)}" if origin.subdirectory else ""
    if origin.git:
        return f"{package.name} @ git+{_unspaced(origin.git)}@{origin.commit}{folder}"
    pin = f" @ {_unspaced(origin.url)}{folder}" if origin.url else f"=={package.version}"
    return f"{package.name}{pin} --hash=sha256:{package.sha256}"


def _unspaced(address: str) -> str:
    return quote(public_address(address), safe="%/:=&?~+!$,@[]")  # text after a space would be an option


def _pylock_entry(package: PythonPackage, urls: dict[str, str]) -> dict[str, Any]:
    origin, hashes = package.origin or Origin(), {"sha256": package.sha256}
    folder = {"subdirectory": origin.subdirectory} if origin.subdirectory else {}
    name = canonicalize_name(package.name)
    if origin.git:
        commit = {"type": "git", "url": public_address(origin.git), "commit-id": origin.commit}
        return {"name": name, "vcs": commit | folder}
    if origin.url:
        archive = {"url": public_address(origin.url), "hashes": hashes}
        return {"name": name, "version": package.version, "archive": archive | folder}
    return _file_entry(package, urls[package.file])


def _file_entry(package: PythonPackage, url: str) -> dict[str, Any]:
    """Return the entry for a file of an index. The format requires its name and version to match the file."""
    entry: dict[str, Any] = {"name": canonicalize_name(package.name), "version": package.version}
    file = {"url": public_address(url), "hashes": {"sha256": package.sha256}}
    if package.is_wheel:  # only the file's name may have a label such as +cu121
        return entry | {"version": package.file.split("-")[1], "wheels": [{"name": package.file, **file}]}
    with suppress(InvalidSdistFilename):
        if parse_sdist_filename(package.file) == (entry["name"], PackageVersion(package.version)):
            return entry | {"sdist": {"name": package.file, **file}}
    return entry | {"archive": file}  # an old sdist, such as a .tar.bz2


def _left_out(lock: Lock) -> tuple[Finding, ...]:
    parts = [f"{len(lock.conda)} conda packages, with Python {lock.stack.python} itself"]
    parts += [f"the local package in {package.path}" for package in lock.local.packages]
    parts += [f"the recipe's {name}" for name in lock.stack.files if name.endswith(".sh")]
    parts += dict.fromkeys(f"the recipe's patch of {patch.file}" for patch in patches_of(lock))
    parts += [f"the variables {', '.join(lock.stack.env)}"] if lock.stack.env else []
    message = "The exported file lists only Python packages. It leaves out:"
    fix = "For the whole environment, use the lock itself, or an image."
    return (Finding("not-reproduced", message, fix, tuple(parts), "warning"),)
