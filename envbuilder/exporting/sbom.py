"""Export the lock as a CycloneDX 1.6 bill of materials. The same lock always gives the same bytes."""

import uuid
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from packageurl import PackageURL

from envbuilder import __version__
from envbuilder.environment.render.dockerfile import title_of
from envbuilder.exporting.files import as_json
from envbuilder.exporting.options import Export, ExportOptions, chosen_lock
from envbuilder.model.lock import CondaPackage, DebianPackage, Lock, PythonPackage, lock_digest

Component = dict[str, Any]

_ROOT = "environment"


def export_sbom(options: ExportOptions) -> Export:
    return Export(files={"envbuilder.cdx.json": as_json(bill_of_materials(chosen_lock(options)))})


def bill_of_materials(lock: Lock) -> dict[str, Any]:
    digest, stack = lock_digest(lock), lock.stack
    components = {component["bom-ref"]: component for component in _build_tools(lock)}
    installed = {component["bom-ref"]: component for component in _installed(lock)}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.UUID(digest[:32], version=4).urn,
        "version": 1,
        "metadata": {
            "lifecycles": [{"phase": "pre-build"}],
            "tools": {"components": [{"type": "application", "name": "envbuilder", "version": __version__}]},
            "component": {
                "type": "application",
                "bom-ref": _ROOT,
                "name": stack.framework,
                "version": stack.version,
                "description": title_of(stack),
                "properties": [{"name": "envbuilder:lock:sha256", "value": digest}],
            },
        },
        "components": list((components | installed).values()),
        "dependencies": [{"ref": _ROOT, "dependsOn": list(installed)}],
        # A lock names the base image, but not the packages in it.
        "compositions": [{"aggregate": "incomplete", "assemblies": [_ROOT]}],
    }


def _installed(lock: Lock) -> Iterator[Component]:
    if lock.base:
        base = {"type": "container", "bom-ref": "base", "name": lock.base.image}
        yield base | _hashed(lock.base.digest.removeprefix("sha256:"))
    yield from map(_conda, lock.conda)
    yield from map(_debian, lock.debian)
    yield from map(_python, lock.python_packages)
    for local in lock.local.packages:
        # The digest covers a folder by envbuilder's own rule, so other tools could not check it as a `hash`.
        digest = {"name": "envbuilder:folder:sha256", "value": local.sha256}
        yield {
            "type": "library",
            "bom-ref": f"local:{local.path}",
            "name": local.path,
            "properties": [digest],
        }


def _build_tools(lock: Lock) -> Iterator[Component]:
    layers = (lock.python, lock.project, lock.local)
    tools = [_python(package) for layer in layers for package in layer.build_requirements]
    return (component | {"scope": "excluded"} for component in (_conda(lock.installer), *tools))


def _conda(package: CondaPackage) -> Component:
    kind = "tar.bz2" if package.file.endswith(".tar.bz2") else "conda"
    qualifiers = {
        "build": package.file.removesuffix(f".{kind}").rpartition("-")[2],
        "channel": "conda-forge",
        "subdir": package.path.partition("/")[0],
        "type": kind,
    }
    return _component(PackageURL("conda", None, package.name, package.version, qualifiers), package.sha256)


def _debian(package: DebianPackage) -> Component:
    name, _, rest = PurePosixPath(package.path).stem.partition("_")
    version, _, arch = rest.partition("_")
    return _component(PackageURL("deb", "debian", name, version, {"arch": arch}), package.sha256)


def _python(package: PythonPackage) -> Component:
    purl = PackageURL("pypi", None, package.name, package.version, {"file_name": package.file})
    return _component(purl, package.sha256)


def _component(purl: PackageURL, sha256: str) -> Component:
    text = purl.to_string()
    named = {"type": "library", "bom-ref": text, "name": purl.name, "version": purl.version or ""}
    return named | {"purl": text} | _hashed(sha256)


def _hashed(sha256: str) -> Component:
    return {"hashes": [{"alg": "SHA-256", "content": sha256}]}
