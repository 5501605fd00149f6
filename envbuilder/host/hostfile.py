"""Host files: the output of `envbuilder detect --json`, or of nvidia-smi."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from envbuilder.compat.other_gpus import unsupported, vendor_of_report
from envbuilder.core.documents import check_limits, convert
from envbuilder.core.errors import InputError
from envbuilder.core.files import files_under, read_text
from envbuilder.core.findings import Finding
from envbuilder.host.driver_faults import rate_findings
from envbuilder.host.identify import identify
from envbuilder.model.host import Host

NEWEST_SCHEMA = 1

_FIX = "Save the output of `envbuilder detect --json` or of `nvidia-smi -q` on that machine."
_INCOMPLETE = Finding(
    "report-incomplete",
    "The report names a driver and ends before any GPU, so it seems to be cut short.",
    "Save nvidia-smi's whole output, or name the GPU with --gpu and --driver.",
)
# Host files that earlier releases saved have these names for two causes.
RENAMED_CAUSES = {"driver-missing": "driver-not-loaded", "gpu-lost": "gpu-fault"}
_JSON_START = re.compile(r'\s*\{\s*["}]')


def host_files(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Yield the files named and those under the folders named, each with its name in messages."""
    for path in paths:
        if not path.is_dir():
            yield path, "standard input" if str(path) == "-" else path.name
            continue
        if not (files := list(files_under(path))):
            raise InputError(f"The folder {path} has no host files.", _FIX)
        yield from ((file, str(file.relative_to(path))) for file in files)


def read_host_file(path: Path) -> Host:
    text = read_text(path, "host file")
    origin = "Standard input" if str(path) == "-" else f"The host file {path}"
    unfenced = text.strip().strip("`").removeprefix("json")
    return _from_json(unfenced, origin) if _JSON_START.match(unfenced) else _from_report(text, origin)


def _from_report(text: str, origin: str) -> Host:
    from envbuilder.host.smi import parse_reports

    hosts = parse_reports(text)
    if not hosts and (vendor := vendor_of_report(text)):
        raise InputError.from_finding(unsupported(vendor, f"{origin} describes"))
    if not hosts:
        raise InputError(f"{origin} names no NVIDIA driver or GPU.", _FIX)
    if len(hosts) > 1:
        raise InputError(
            f"{origin} contains reports from two drivers, {hosts[0].driver} and {hosts[1].driver}.",
            "Keep each machine's report in a file of its own; --host repeats, and takes a folder.",
        )
    if hosts[0].driver and not (hosts[0].gpus or hosts[0].findings):
        return rate_findings(replace(hosts[0], findings=(_INCOMPLETE,)))
    return hosts[0]


def _from_json(text: str, origin: str) -> Host:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON: {error}.", _FIX) from None
    check_limits(data, origin)
    schema = data.get("schema")
    if type(schema) is not int or schema < 1:
        raise InputError(f"{origin} has no schema version.", _FIX)
    if schema > NEWEST_SCHEMA:
        raise InputError(
            f"{origin} has schema {schema}; this envbuilder reads up to {NEWEST_SCHEMA}.",
            f"Upgrade envbuilder to the release that wrote {origin}, or a later one.",
        )
    if "gpus" not in data:
        raise InputError(f"{origin} has no `gpus`, so it does not describe a host.", _FIX)
    host = convert(data, Host, origin, _FIX)
    numbered = (replace(gpu, index=at) if gpu.index is None else gpu for at, gpu in enumerate(host.gpus))
    findings = (replace(each, cause=RENAMED_CAUSES.get(each.cause, each.cause)) for each in host.findings)
    return rate_findings(identify(replace(host, gpus=tuple(numbered), findings=tuple(findings))))
