"""Open what earlier releases stored. Each function here runs only when such data is met.

tests/release holds recorded examples of that data. Nothing here may change its result, because users' files
and images carry the digests that these functions reproduce.
"""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import msgspec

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


def format_1_plan_digest(stack: Stack, spec: Mapping[str, Any], constraints: Mapping[str, Any]) -> str:
    """Return the digest that a format-1 lock recorded for a plan with this build and these constraints."""
    inputs = [
        without_defaults(stack),
        {key: spec[key] for key in FORMAT_1_BUILD_FIELDS},
        {key: constraints[key] for key in FORMAT_1_CONSTRAINTS},
    ]
    return sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()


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
