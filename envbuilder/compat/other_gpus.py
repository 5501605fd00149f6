"""Recognise the GPUs of other vendors than NVIDIA, to say plainly that they are not supported."""

import re
from functools import cache

from msgspec import Struct

from envbuilder.compat import TABLES
from envbuilder.core.documents import load_table
from envbuilder.core.findings import Finding

UNSUPPORTED = "gpu-unsupported"


class _Vendor(Struct, frozen=True, forbid_unknown_fields=True):
    vendor: str
    names: str
    reports: str
    source: str
    pci_vendor: str | None = None


@cache
def _vendors() -> tuple[_Vendor, ...]:
    return load_table(TABLES / "other_gpus.yaml", tuple[_Vendor, ...])


def vendor_of_name(name: str) -> str | None:
    """Return the vendor of a GPU that NVIDIA's table lacks, if its name shows another vendor."""
    words = re.sub(r"[_-]", " ", name)
    if re.search(r"(?i)nvidia|geforce|quadro|tesla|[gr]tx", words):
        return None
    return next((row.vendor for row in _vendors() if re.search(rf"(?i)\b(?:{row.names})\b", words)), None)


def vendor_of_report(text: str) -> str | None:
    return next((row.vendor for row in _vendors() if re.search(row.reports, text)), None)


def vendor_of_pci_ids(ids: set[str]) -> str | None:
    return next((row.vendor for row in _vendors() if row.pci_vendor in ids), None)


def unsupported(vendor: str, subject: str) -> Finding:
    """Return the finding for a GPU of this vendor. `subject` starts a sentence, as "This machine has"."""
    return Finding(
        UNSUPPORTED,
        f"{subject} an {vendor} GPU, which is not supported. envbuilder works only with NVIDIA GPUs.",
        f"Use {vendor}'s own instructions for it. To plan for an NVIDIA machine, pass --gpu and --driver.",
    )
