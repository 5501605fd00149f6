"""Open what earlier releases stored. Each function here runs only when such data is met.

tests/release holds recorded examples of that data. Nothing here may change its result, because users' files
and images carry the digests that these functions reproduce.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from envbuilder.core.stable_yaml import without_defaults
from envbuilder.model.lock import Lock
from envbuilder.model.stack import Stack

# Locks of format 1, and the images that were built from them.

_FORMAT_1_HEADER = "# Written by envbuilder. Commit it; change it with `envbuilder lock`.\n"
_FORMAT_1_KEYS = ("stack", "glibc", "base", "installer", "conda", "debian", "python", "project", "local")
FORMAT_1_BUILD_FIELDS = (
    *("python", "cuda", "cudnn", "gcc", "nvcc", "code", "hands_ptx_to_driver", "min_driver", "index"),
    *("evidence", "source", "conda", "pip", "sdists", "build_requires", "libraries", "prune", "env"),
    *("cpu_env", "build_env"),
)
FORMAT_1_CONSTRAINTS = (
    *("version", "python", "cuda", "cuda_hint", "nvcc", "pip", "constraints", "conda", "conda_or_pip"),
    "local",
)


def upgrade_format_1_lock(data: dict[str, Any]) -> dict[str, Any]:
    """Return the data of a format-1 lock in format 2. Its `request` was only the digest of the plan."""
    return {key: value for key, value in data.items() if key != "request"} | {"plan": data.get("request")}


def searched_vendor(lock: Lock) -> str | None:
    """Return the vendor's index that must be searched for packages with no origin, beside the user's.

    Only a lock of format 1 has one. Later locks give an origin to each package that comes from the vendor.
    """
    vendor = lock.python.index or lock.project.index
    return None if any(p.origin and p.origin.index == vendor for p in lock.python_packages) else vendor


def format_1_lock_matches(
    lock: Lock, stack: Stack, spec: Mapping[str, Any], asked: Mapping[str, Any], fill: Callable[[str], str]
) -> bool:
    """Return whether a format-1 lock is up to date for this build `spec` and these constraints.

    The lock's digest also changes with a recipe's wording. So a lock whose lists have exactly the packages
    that are asked for matches too. It records no dependencies, so it cannot match in that way if there are
    any.
    """
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    added_since = asked.keys() - {*FORMAT_1_CONSTRAINTS, "platform", "locked", "imported"}
    if any(asked[key] for key in added_since) or any(map(lock.package_names().isdisjoint, asked["imported"])):
        return False
    parts = [
        {key: spec[key] for key in FORMAT_1_BUILD_FIELDS},
        {key: asked[key] for key in FORMAT_1_CONSTRAINTS},
    ]
    if (
        lock.plan
        == sha256(msgspec.json.encode([without_defaults(stack), *parts], order="sorted")).hexdigest()
    ):
        return True
    if (
        lock.stack != stack
        or asked["conda"]
        or asked["conda_or_pip"]
        or asked["local"]
        or lock.local.packages
    ):
        return False
    if not set(map(fill, spec["conda"])) <= {package.name for package in lock.conda}:
        return False
    versions = {canonicalize_name(package.name): package.version for package in lock.python_packages}
    required = list(map(Requirement, (*map(fill, (*spec["pip"], *spec["sdists"])), *asked["pip"])))
    return {canonicalize_name(one.name) for one in required} == versions.keys() and all(
        not one.extras and one.specifier.contains(versions[name], prereleases=True)
        for one in (*required, *map(Requirement, asked["constraints"]))
        if (name := canonicalize_name(one.name)) in versions
    )


def format_1_digests(lock: Lock, text: str) -> list[str]:
    """Return the digests by which the first release may have labelled this lock's image or folder.

    That release hashed the lock's text as it wrote it, which differed between Python 3.10 and later versions.
    """
    import yaml

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        def represent_text(self, text: str) -> Any:
            return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    Dumper.add_representer(str, Dumper.represent_text)
    sections = {"python": {}, "project": {}, "local": {}} | without_defaults(lock)
    data = {"format": 1, "request": lock.plan} | {k: sections[k] for k in _FORMAT_1_KEYS if k in sections}
    rendered = yaml.dump(data, Dumper=Dumper, sort_keys=False, default_flow_style=None, width=2**16)
    return [sha256(form.encode()).hexdigest() for form in dict.fromkeys((text, _FORMAT_1_HEADER + rendered))]


# Locks from before recipes declared their patches.

# Each digest is of a shipped finish.sh of release 0.1, and of the script and patches that replace it.
_SCRIPTS_THAT_BECAME_PATCHES = (
    "bd38d672d8a09b7f",  # jittor
    "f669aad795f9e64a",  # lava-dl
    "9c0203c0842c3cfa",  # pytorch
)


def with_patching_script(stack: Stack, locked: Stack) -> Stack | None:
    """Return the stack with the lock's finish.sh in place of the patches that replaced it, or else None."""
    script = locked.files.get("finish.sh", "")
    both = json.dumps([script, stack.files.get("finish.sh"), without_defaults(stack.patches)])
    if sha256(both.encode()).hexdigest()[:16] not in _SCRIPTS_THAT_BECAME_PATCHES:
        return None
    return replace(stack, files=stack.files | {"finish.sh": script}, patches=())


# The cache and the folder installs of the first release.

FIRST_RELEASE_CACHE_FOLDERS = ("downloads",)  # only `clean` still looks for them


def first_release_journal(prefix: Path, lock: Lock | None) -> Iterator[str]:
    """Yield the journal that a folder of the first release lacks: the files that its install wrote.

    For a package, only its record is named. The record lists the package's other files.
    """
    from packaging.utils import canonicalize_name  # late, as it is slow to import

    yield from ("conda-meta/history", "gpu-libs")
    for root in (prefix / "cuda", prefix / "debian-nvcc"):
        for parent, folders, files in () if root.is_symlink() else os.walk(root):
            yield from (os.path.relpath(f"{parent}/{name}", prefix) for name in folders + files)
    for package in lock.conda if lock else ():
        yield "conda-meta/" + re.sub(r"\.(conda|tar\.bz2)$", ".json", package.file)
    locked = lock.package_names() if lock else ()
    for info in prefix.glob("lib/python3.*/site-packages/*.*-info"):
        is_local = any(b".envbuilder-installing" in url.read_bytes() for url in info.glob("direct_url.json"))
        if is_local or canonicalize_name(info.stem.partition("-")[0]) in locked:
            yield f"{info.relative_to(prefix)}/RECORD"


# Verifying an environment of the first release.


def first_release_inventory_arguments() -> tuple[str, ...]:
    """Return the further arguments of the probe's `inventory` for an environment that has no `modes` file.

    The first release built the project's packages under local/scratch/sources, and did not record which files
    are programs. So the probe looks for programs in bin.
    """
    return "/local/(builds|scratch/sources)/", "bin"
