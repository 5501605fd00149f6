"""Read a host from nvidia-smi's output: any form, whole or in part, alone or inside other text.

The first section reads the driver and joins the results. The other two read the GPUs from each form.
No pattern here can backtrack far, so the time is linear in the length of the text.
"""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

from msgspec.structs import replace

from envbuilder.compat.gpu_names import products_named
from envbuilder.compat.hardware import Sm
from envbuilder.compat.versions import Version
from envbuilder.core.findings import Finding
from envbuilder.core.text import strip_escapes
from envbuilder.host import driver_faults as faults
from envbuilder.host.identify import identify, pci_id_from
from envbuilder.model.host import Device, Host

_DRIVER_NUMBER = r"[1-9][0-9]{2}\.[0-9]{1,3}(?:\.[0-9]{1,3})?(?![0-9])"


_MARKUP = re.compile(r"[\u200b\ufeff]|\*\*|\\(?=[|_])")
_ODD_SPACES = re.compile(r"[\v\f\xa0\u2000-\u200a\u202f\u3000]")
_PASTED_AS = {"\r\n": "\n", "\r": "\n", "&nbsp;": " ", "&lt;": "<", "&gt;": ">", "│": "|"}
_PADDING = re.compile(r"  +")
_RULES = re.compile(r"----+|====+")

_BANNER = re.compile(rf"NVIDIA-SMI ({_DRIVER_NUMBER})")
_DRIVER_FIELD = r"(?i:(?<!guest )(?<!host )driver version)"  # a vGPU host also lists its guests'
_DRIVER = re.compile(
    rf"(?:{_DRIVER_FIELD}|KMD [Vv]ersion|<driver_version|<kmd_version)\s?[:>]\s?({_DRIVER_NUMBER})"
)
_MODULE = re.compile(rf"NVRM version:[^\n]{{0,60}}? ({_DRIVER_NUMBER})")
_CUDA = re.compile(r"(?:CUDA (?:UMD )?Version\s?:\s?|<cuda(?:_umd)?_version>)([0-9]{1,2}\.[0-9])\b")
_NO_CUDA = re.compile(r"(?:CUDA (?:UMD )?Version\s?:\s?|<cuda(?:_umd)?_version>)(?:N/A|Not Found|ERR!)")
_TOOL_OUTPUT = re.compile(r"NVIDIA-SMI|NVSMI LOG|Attached GPUs|<cuda")
_WINDOWS = re.compile(r"WDDM|MCDM|[ >]TCC\b|Driver-Model")
_FAILURES = (
    ("Driver/library version mismatch", faults.MISMATCH),
    ("t communicate with the NVIDIA driver", faults.NOT_LOADED),
    ("NVML: Driver Not Loaded", faults.NOT_LOADED),
    ("NVML: Insufficient Permissions", faults.NO_PERMISSION),
    ("GPU access blocked by the operating system", faults.NO_PERMISSION),
    ("files are readable by current user", faults.NO_PERMISSION),
    ("Unable to determine the device handle", faults.GPU_LOST),
    ("Failed to initialize NVML", faults.FAILED),
    ("No devices were found", faults.NO_DEVICES),
)


def parse_report(text: str) -> Host | None:
    """Return the host that the text describes, or None. If it has several reports, the first one counts."""
    return next(iter(parse_reports(text)), None)


def parse_reports(text: str) -> list[Host]:
    """Return the first host in the text, and a second one if a report with another driver follows."""
    text = _tidy(text)
    # Each kind of statement is checked separately, because under WSL the banner and the driver differ.
    second = min(
        filter(None, (_change_of_driver(text, kind) for kind in (_BANNER, _DRIVER, _MODULE))), default=0
    )
    parts = [text[:second], text[second:]] if second else [text]
    return [faults.rate_findings(host) for part in parts for host in _read_hosts(part)]


def _change_of_driver(text: str, statement: re.Pattern[str]) -> int | None:
    """Return the offset at which the text first states a different driver version, if it does."""
    found = statement.finditer(text)
    first = next(found, None)
    return next((match.start() for match in found if first and Version(match[1]) != Version(first[1])), None)


def _tidy(text: str) -> str:
    """Undo what terminals, Markdown, HTML and notebooks do to pasted text."""
    for written, meant in _PASTED_AS.items():
        text = text.replace(written, meant)
    text = strip_escapes(_PADDING.sub(" ", _ODD_SPACES.sub(" ", text)))
    return _RULES.sub("---", _MARKUP.sub("", text))


def _read_hosts(text: str) -> list[Host]:
    rows, csv_drivers = _read_csv(text)
    text = _PADDING.sub(" ", text.replace("\t", " "))
    # Richest form first: the others only add what it lacks.
    gpus = _merge([rows, _read_xml(text), _read_query(text), _read_list(text), _read_table(text)])
    banner = _BANNER.search(text)
    stated = (banner and _DRIVER.search(text, banner.end(), banner.end() + 80)) or _DRIVER.search(text)
    # Under WSL the banner's version is that of the Linux tool, and the driver's that of Windows.
    under_wsl = bool(banner and stated and banner[1] != stated[1] and stated[1].count(".") == 1)
    written = stated or _MODULE.search(text) or banner
    drivers = list(dict.fromkeys([*([written[1]] if written else []), *csv_drivers]))
    failure = _read_failure(text, working=bool(gpus and (banner or csv_drivers)))
    if not (gpus or drivers or failure):
        return []
    # People also write "CUDA Version" for their toolkit, so it only counts beside the tool's driver field.
    cuda = stated and _TOOL_OUTPUT.search(text) and _CUDA.search(text, stated.end(), stated.end() + 120)
    if stated and not failure and _NO_CUDA.search(text, stated.end(), stated.end() + 120):
        failure = faults.NO_CUDA
    host = Host(
        driver_cuda=Version(cuda[1]) if cuda else None,
        gpus=gpus,
        windows_driver=under_wsl or bool(_WINDOWS.search(text)),
        findings=(failure,) if failure else (),
    )
    return [identify(replace(host, driver=Version(driver))) for driver in drivers[:2]] or [identify(host)]


def _read_failure(text: str, *, working: bool) -> Finding | None:
    """Return the driver fault that the text shows. Beside a working report, only a lost GPU counts."""
    for words, fault in _FAILURES:
        at = text.find(words)
        if at >= 0 and (fault is faults.GPU_LOST or not working):
            before = text[max(at - 60, 0) : at].rpartition("\n")[2]
            return faults.with_evidence(fault, (before + text[at : at + 120].partition("\n")[0]).strip())
    return None


def _merge(forms: list[list[Device]]) -> tuple[Device, ...]:
    """Return the longest list of GPUs, with missing fields filled in from other lists of the same length."""
    best = max(forms, key=len)
    for form in forms:
        if form is not best and len(form) == len(best):
            best = [_fill(device, other) for device, other in zip(best, form, strict=True)]
    return tuple(best)


def _fill(device: Device, other: Device) -> Device:
    if not device.name.startswith(other.name.rstrip(".…")):
        return device
    gaps = [field for field in Device.__struct_fields__ if getattr(device, field) in (None, ())]
    return replace(device, **{field: getattr(other, field) for field in gaps})


# The table, `-q`, XML and `-L`. `_tidy` has collapsed runs of spaces, and line ends may be lost.

MAX_GPUS = 4096
_NAME_START = r"(?:NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID|Graphics Device|RTX|NVS|CMP|[A-Z]{1,2}[0-9]{1,4})"
_UUID = r"GPU-[0-9a-fA-F-]{8,36}"

_BUS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{1,2}:[0-9A-Fa-f]{1,2}[.:][0-9]"
_SIZE = r"([0-9]{1,7}) ?Mi?B"

_TABLE_ROW = re.compile(
    rf"(?P<index>[0-9](?<![^\s|].)[0-9]?)\.? (?P<name>(?:{_NAME_START}|ERR!|Unknown|Orin)[^|\n]{{0,48}}?)"
    rf"(?: (?:On|Off|WDDM|TCC|MCDM|N/A)\b| ?(?=[|\n]|\Z))[ |]{{0,3}}(?P<bus>{_BUS}(?= (?:On|Off|N/A)))?"
)
_TABLE_MEMORY = re.compile(rf"B ?/ ?{_SIZE}")
_TABLE_MIG = re.compile(r"\| ?(Enabled|Disabled)")

_QUERY_NAME = re.compile(
    rf"(?P<bus>GPU {_BUS}[\s>]{{1,4}})?Product Name ?: ?(?P<name>[^\n:]{{1,96}}?)"
    r"(?= ?(?:\n|\Z|(?:Product|Display|Persistence|GPU UUID|GPU 0000|MIG Mode|FB Memory|Device Id|Driver)))"
)
_QUERY_FIELDS = (
    re.compile(rf"GPU UUID ?: ?({_UUID})"),
    re.compile(r"Device Id ?: ?(\w{8,10})"),
    re.compile(r"MIG Mode[\s>]{1,4}Current ?: ?(Enabled|Disabled)"),
    re.compile(rf"FB Memory Usage[\s>]{{1,4}}Total ?: ?{_SIZE}"),
)

# Patterns and not an XML parser, because pasted XML is seldom whole.
_XML_NAME = re.compile(r"<product_name>\s{0,4}(?P<name>[^<>\n]{1,96})\s{0,4}</")
_XML_FIELDS = (
    re.compile(rf"<uuid>({_UUID})"),
    re.compile(r"<pci_device_id>(\w{8,10})"),
    re.compile(r"<current_mig>(Enabled|Disabled)"),
    re.compile(rf"<fb_memory_usage>[\s>]{{0,4}}<total>{_SIZE}"),
)

_LIST_ROW = re.compile(
    r"GPU (?P<index>[0-9]{1,2}): (?P<name>[^\n:]{1,96}?)"
    rf"(?: \((?P<id>UUID|S/N): (?P<uuid>{_UUID})?|(?= ?(?:\n|\Z|GPU [0-9]|Nvidia driver)))"
)
_LIST_INSTANCE = re.compile(r"\(UUID: (MIG-[\w/-]{8,60})\)")


def _blocks(
    start: re.Pattern[str], text: str, is_certain: Callable[[re.Match[str]], object]
) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each GPU's first line and the text up to the next GPU. A doubtful line must name a known GPU."""
    found = islice(start.finditer(text), MAX_GPUS)
    rows = [row for row in found if is_certain(row) or products_named(row["name"].strip())]
    for row, following in pairwise([*rows, None]):
        if row:
            yield row, text[row.end() : following.start() if following else None]


def _first(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[1] if match else ""


def _is_enabled(state: str) -> bool | None:
    return {"Enabled": True, "Disabled": False}.get(state)


def _read_table(text: str) -> list[Device]:
    devices: dict[tuple[str, str], Device] = {}  # a table may be pasted twice
    for row, rest in _blocks(_TABLE_ROW, text, lambda row: row["bus"]):
        cells = rest[:240].partition("---")[0]
        memory = _first(_TABLE_MEMORY, cells)
        if row["bus"] or memory or text.endswith(("|", "| "), 0, row.start()):
            device = Device(
                name=row["name"].strip(),
                index=int(row["index"]),
                memory_mib=int(memory) if memory else None,
                mig=_is_enabled(_first(_TABLE_MIG, cells)),
            )
            devices.setdefault((row["index"], device.name), device)
    return list(devices.values())


def _read_query(text: str) -> list[Device]:
    return _read_sections(_blocks(_QUERY_NAME, text, lambda row: row["bus"]), _QUERY_FIELDS)


def _read_xml(text: str) -> list[Device]:
    is_report = "<nvidia_smi_log" in text or "<gpu id" in text
    return _read_sections(_blocks(_XML_NAME, text, lambda _: is_report), _XML_FIELDS)


def _read_sections(
    sections: Iterator[tuple[re.Match[str], str]], fields: tuple[re.Pattern[str], ...]
) -> list[Device]:
    uuid, pci_id, mig, memory = fields
    return [
        Device(
            name=row["name"].strip(),
            index=index,
            uuid=_first(uuid, section) or None,
            pci_id=pci_id_from(_first(pci_id, section)),
            mig=_is_enabled(_first(mig, section)),
            memory_mib=max(map(int, memory.findall(section)), default=None),  # MIG instances list theirs too
        )
        for index, (row, section) in enumerate(sections)
    ]


def _read_list(text: str) -> list[Device]:
    devices: dict[tuple[str, str], Device] = {}
    for row, rest in _blocks(_LIST_ROW, text, lambda row: row["id"]):
        instances = tuple(_LIST_INSTANCE.findall(rest))
        device = Device(
            name=row["name"].strip(),
            index=int(row["index"]),
            uuid=row["uuid"],
            mig=True if instances else None,
            mig_instances=instances,
        )
        devices.setdefault((row["index"], device.name), device)
    return list(devices.values())


# The output of `--query-gpu`, with or without its header and units.

_MAX_LINE = 100_000
_MAX_ROWS_TRIED = 20_000
_DELIMITERS = "\t;,"
_ALIASES = {"gpu_name": "name", "gpu_uuid": "uuid", "kmd_version": "driver_version"}
_CSV_SHAPES = {
    "name": re.compile(rf"{_NAME_START}.{{0,90}}"),
    "driver_version": re.compile(_DRIVER_NUMBER),
    "compute_cap": re.compile(r"[1-9][0-9]?\.[0-9]"),
    "uuid": re.compile(_UUID),
    "pci.device_id": re.compile(r"0x[0-9A-Fa-f]{4}10[Dd][Ee]"),
    "memory.total": re.compile(r"[0-9]{1,7}(?: ?MiB)?"),
    "index": re.compile(r"[0-9]{1,3}"),
    "mig.mode.current": re.compile(r"Enabled|Disabled"),
}
_GPU_ONLY_FIELDS = ("driver_version", "compute_cap", "uuid", "pci.device_id")
_FIELD = r"[a-z][\w.]{1,80}(?: \[[^\]\n]{1,8}\])?"
_ONE_COLUMN = re.compile(rf"name|gpu_name|driver_version|compute_cap|{_NAME_START}|[0-9]{{1,3}}\.")
# A header that lost its line end. The last group is optional so that a failure never backtracks.
_FLAT_HEADER = re.compile(rf"(?<!\S)(?P<fields>(?:{_FIELD}, ){{1,400}}{_FIELD})(?P<values> (?=[A-Z0-9]))?")
_ROW_STARTS = {
    "name": re.compile(r" (?=NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID)"),
    "timestamp": re.compile(r" (?=[0-9]{4}/)"),
}
_LAST_WORD = re.compile(r" (?=\S*$)")


def _read_csv(text: str) -> tuple[list[Device], list[str]]:
    """Return the GPUs, and the distinct driver versions."""
    devices: dict[object, Device] = {}
    drivers: dict[str, None] = {}
    for number, row in enumerate(islice(_rows(text), MAX_GPUS)):
        if "driver_version" in row:
            drivers[row["driver_version"]] = None
        if "name" in row or "compute_cap" in row:
            device = _device(row, number)
            devices.setdefault((device.index, device.name), device)  # `--loop` repeats its rows
    return list(devices.values()), list(drivers)


def _device(row: dict[str, str], number: int) -> Device:
    return Device(
        name=row.get("name", "NVIDIA GPU"),
        compute_capability=Sm(row["compute_cap"]) if "compute_cap" in row else None,
        index=int(row.get("index", number)),
        uuid=row.get("uuid"),
        pci_id=pci_id_from(row.get("pci.device_id", "")),
        memory_mib=int(row["memory.total"].rstrip(" MiB")) if "memory.total" in row else None,
        mig=_is_enabled(row.get("mig.mode.current", "")),
    )


def _rows(text: str) -> Iterator[dict[str, str]]:
    """Yield each row's well-formed cells, by field."""
    lines = (line.lstrip("> ") for line in text.split("\n") if len(line) < _MAX_LINE)
    likely = (line for line in lines if "," in line or ";" in line or "\t" in line or _ONE_COLUMN.match(line))
    header: list[str] = []
    for line in islice(likely, _MAX_ROWS_TRIED):
        for cells in _unflatten(line) or [_cells(line)]:
            if fields := _as_header(cells):
                header = fields
            elif row := _row_under_header(header, cells) or _row_without_header(cells):
                yield row


def _cells(line: str) -> list[str]:
    delimiter = max(_DELIMITERS, key=line.count)
    cells = next(csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip(" \t`") for cell in cells]


def _as_header(cells: list[str]) -> list[str]:
    names = [cell.partition(" [")[0].lower().replace(" ", "_") for cell in cells]
    fields = [_ALIASES.get(name, name) for name in names]
    return fields if {"name", "driver_version", "compute_cap"}.intersection(fields) else []


def _row_under_header(header: list[str], cells: list[str]) -> dict[str, str]:
    if len(cells) < len(header) - 1:
        return {}
    named = dict(zip(header, cells, strict=False))
    row = {
        field: named[field] for field, shape in _CSV_SHAPES.items() if shape.fullmatch(named.get(field, ""))
    }
    if "name" in named:  # a GPU with a strange name is still a GPU
        row["name"] = named["name"] or "NVIDIA GPU"
    # Other programs' tables have a `name` column too.
    certain = any(field in row for field in _GPU_ONLY_FIELDS)
    return row if certain or _is_known(row.get("name", "")) else {}


def _is_known(name: str) -> bool:
    return bool(_CSV_SHAPES["name"].fullmatch(name) and products_named(name))


def _row_without_header(cells: list[str]) -> dict[str, str]:
    """Read a row that has no header. It must have a GPU's full name, and one matching cell for a field."""
    row = {}
    for field in _GPU_ONLY_FIELDS:
        found = {cell for cell in cells if _CSV_SHAPES[field].fullmatch(cell) and not cell.endswith(".00")}
        if len(found) == 1:  # x.00 is left out, being a power limit without its unit
            row[field] = found.pop()
    named = [cell for cell in cells if " " in cell and _CSV_SHAPES["name"].fullmatch(cell)]
    names = [cell for cell in named if len(row) > 1 or products_named(cell)]
    if len(set(names)) != 1 or any(cell.count(" ") > 1 and cell not in names for cell in cells[:8]):
        return {}
    row["name"] = names[0]
    sizes = [cell for cell in cells if cell.endswith("MiB") and _CSV_SHAPES["memory.total"].fullmatch(cell)]
    if len(sizes) == 1 and any(p.may_have(int(sizes[0].rstrip(" MiB"))) for p in products_named(names[0])):
        row["memory.total"] = sizes[0]
    return row


def _unflatten(line: str) -> list[list[str]]:
    """Split a table that lost its line ends into its header and rows. Return nothing for any other line."""
    runs = _FLAT_HEADER.finditer(line)
    flat = next((run for run in runs if run["values"] and _as_header(run["fields"].split(", "))), None)
    if flat is None:
        return []
    header = flat["fields"].split(", ")
    row_start = _ROW_STARTS.get(_ALIASES.get(header[0], header[0]), _LAST_WORD)
    rows: list[list[str]] = [header, []]
    cells = line[flat.end() :].split(", ")
    for position, cell in enumerate(cells, 1):
        if len(rows[-1]) < len(header) - 1:
            rows[-1].append(cell.strip())
        elif position == len(cells):
            rows[-1].append(cell.strip() if "name" in header[-1] else cell.split(" ")[0])
        else:
            last, *first = row_start.split(cell[:200], maxsplit=1)
            rows[-1].append(last)
            rows.append(first)
    return rows
