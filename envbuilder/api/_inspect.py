"""`inspect`: the GPU code in a file, a folder or an image, and whether it runs on the target."""

import os
import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from envbuilder.api._result import Result, StrPath, plain_result
from envbuilder.binaries.check import DAMAGED, check_scan
from envbuilder.binaries.scan import scan_path
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import user_path
from envbuilder.engine.image_names import is_image_name
from envbuilder.model.request import parse_request
from envbuilder.resolve.targets import resolve_targets
from envbuilder.workspace import Workspace

_FILE_NAME = re.compile(r"[^:]*\.(so(\.[0-9.]+)?|whl|zip|o|a|fatbin)")


class LibraryInfo(Result, frozen=True):
    path: str
    sass: tuple[str, ...]
    ptx: tuple[str, ...]
    fatbins: tuple[dict[str, Any], ...]  # groups of fatbins with the same code, each with its `count`


class InspectResult(Result, frozen=True):
    ok: bool  # no file is damaged, and nothing shows that the target cannot run the code
    libraries: tuple[LibraryInfo, ...]
    cuda: str | None
    cudnn: str | None
    cpu_only: bool
    runs: bool | None  # None if there is no target GPU
    targets: tuple[str, ...]  # each GPU with its driver
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]


def inspect(
    path: StrPath | None = None,
    *,
    gpu: Sequence[str] | None = None,
    driver: str | None = None,
    host: StrPath | Sequence[StrPath] | None = None,
    devices: str | None = None,
    machine: str | None = None,
) -> InspectResult:
    """List the GPU code in a library, wheel, environment or image, and say whether it runs on the target.

    With no `path`, the project's environment is inspected.
    """
    named = {"gpu": gpu, "driver": driver, "host": host, "devices": devices, "machine": machine}
    targets = resolve_targets(parse_request(named, "inspect()"))
    inspection = check_scan(_scan_project() if path is None else _scan(os.fspath(path)), targets)
    fields = asdict(inspection) | {
        "ok": inspection.runs is not False and all(found.cause != DAMAGED for found in inspection.findings),
        "targets": list(dict.fromkeys(f"{gpu} with driver {t.driver}" for t in targets for gpu in t.gpus)),
        "libraries": [
            {"path": lib.path, "sass": lib.code.sass, "ptx": lib.code.ptx, "fatbins": lib.fatbins}
            for lib in inspection.libraries
        ],
    }
    return plain_result(InspectResult, fields)


def _scan_project() -> dict[str, Any]:
    from envbuilder.environment.find import choose_environment  # a file is inspected without this

    return choose_environment(None, workspace := Workspace()).scan(workspace)


def _scan(subject: str) -> dict[str, Any]:
    """Scan a path or, where nothing on disk has that name, an image."""
    if not subject:
        raise InputError("The path is empty.", "Name a library, wheel, environment or image.")
    if os.path.lexists(subject) or not is_image_name(subject) or _FILE_NAME.fullmatch(subject):
        return scan_path(user_path(subject))
    from envbuilder.environment.scan_image import scan_image  # imports the Docker SDK

    try:
        return scan_image(Workspace().engine, subject)
    except UnavailableError as error:
        if ":" in subject:  # a tag or a digest, so surely an image
            raise
        raise InputError(
            f"There is no file or folder named {subject}, and no image of that name could be read.",
            f"Check the path. For an image: {error.finding.fix}",
            evidence=[error.finding.message],
        ) from None
