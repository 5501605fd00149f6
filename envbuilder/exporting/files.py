"""Make the content of exported files: YAML, JSON, shell scripts and the probe. Users' text stays text."""

import json
import re
from dataclasses import replace
from typing import Any

import yaml

from envbuilder.core.archives import probe_archive
from envbuilder.core.errors import InputError
from envbuilder.environment.render.dockerfile import load_template, title_of
from envbuilder.exporting.options import ExportOptions
from envbuilder.model.lock import Lock
from envbuilder.model.stack import Stack
from envbuilder.smoke.configure import locked_config

# Go's parsers read `y`, `1e3` and `0o17` as other types, and PyYAML would not quote them.
_PLAIN = re.compile(r"[A-Za-z/][\w./-]+", re.ASCII)

ARCHIVE, CONFIG, ALL_REDUCE_CONFIG = "probe.pyz", "probe.json", "all-reduce.json"

_ALL_REDUCE_SECONDS = 900  # the nodes wait for one another for a third of this time


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        style = None if _PLAIN.fullmatch(_valid(text)) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(stack: Stack, *documents: object) -> bytes:
    body = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=2**30)
    return f"# {title_of(stack)}. Exported by envbuilder.\n{body}".encode()


def as_json(document: object) -> bytes:
    return f"{json.dumps(document, indent=2)}\n".encode()


def as_script(template: str, stack: Stack, **values: object) -> bytes:
    return _valid(load_template(f"exports/{template}.j2").render(title=title_of(stack), **values)).encode()


def _valid(text: str) -> str:
    """Return the text, or raise if it has bytes that are not UTF-8, as arguments and paths may."""
    if match := re.search(r"\S{0,40}[\ud800-\udfff]\S{0,40}", text):
        raise InputError(f"{match[0]!r} is not valid UTF-8.", "Use another name.")
    return text


def probe_files(lock: Lock, prefix: str, options: ExportOptions) -> dict[str, bytes]:
    """Return the probe and its settings. The device is never `auto`, since a missing GPU must not pass."""
    config = replace(locked_config(lock, prefix), device=options.device)
    across = replace(config, across_nodes=True, timeout=_ALL_REDUCE_SECONDS, idle_limit=_ALL_REDUCE_SECONDS)
    return {
        ARCHIVE: probe_archive(),
        CONFIG: replace(config, thorough=options.thorough).to_json().encode(),
        ALL_REDUCE_CONFIG: across.to_json().encode(),
    }
