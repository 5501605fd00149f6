"""What an install is given and what it returns, and the check of GPU code that every install ends with."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from envbuilder.core.files import write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder
from envbuilder.environment.install.gpu_code import judge_gpu_code
from envbuilder.environment.kinds import Environment
from envbuilder.environment.render.steps import wheel_builds
from envbuilder.model.lock import lock_digest
from envbuilder.workspace import Workspace


class Destination(msgspec.Struct, frozen=True, kw_only=True):
    """Where to install a lock: into the folder `prefix`, or else into an image with the other options."""

    prefix: Path | None = None  # an absolute path with no symbolic links
    tag: str | None = None  # a second name for the image
    network: str | None = None
    no_cache: bool = False
    is_offline: bool = False  # do not pull the image that the lock says was pushed
    base_archive: Path | None = None  # the lock's base image, from a bundle


class Installation(msgspec.Struct, frozen=True):
    environment: Environment
    is_new: bool  # False if the lock was installed there already
    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


def check_gpu_code(
    environment: Environment, workspace: Workspace, *, is_new: bool, no_cache: bool = False
) -> tuple[Finding, ...]:
    """Return the errors and warnings about code that would not run on the GPUs that the lock is for.

    The scan takes seconds, so the warnings of a scan that passed are saved and repeated. Downloaded packages
    are the same in every install of a lock. A compiled wheel may differ, so a new install of it is scanned.
    """
    lock, compiles = environment.lock, bool(wheel_builds(environment.lock))
    subject = f"{lock_digest(lock)} {environment.name if compiles else ''} {lock.targets}"
    key = sha256(os.fsencode(subject)).hexdigest()
    saved = cache_folder("built") / f"{key}.checked"
    if no_cache or (is_new and compiles):
        saved.unlink(missing_ok=True)
    with suppress(OSError, msgspec.DecodeError):
        warnings = msgspec.json.decode(saved.read_bytes(), type=tuple[Finding, ...])
        workspace.progress.warn(warnings)
        return warnings

    workspace.progress.step("Checking the environment's GPU code")
    findings, has_passed = judge_gpu_code(lock, environment.scan(workspace))
    if has_passed:
        write_atomically(saved, msgspec.json.encode(findings))
    if all(finding.severity != "error" for finding in findings):
        workspace.progress.warn(findings)
    return findings
