"""`build` and `render`: from a lock to an environment, or to a folder that `docker build` takes."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from envbuilder.api._lock import lock_result
from envbuilder.api._plan import PlanResult, answer_result
from envbuilder.api._result import StrPath
from envbuilder.core.errors import IncompatibleError, InputError
from envbuilder.core.files import check_writable, write_atomically
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder, lock_path, user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.find import remember
from envbuilder.environment.kinds import Folder, Image
from envbuilder.model.lock import Lock, lock_digest, pushed_image
from envbuilder.model.request import parse_request
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.update import LockMode, LockUpdate, bundled_lock, obtain_lock
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions


class BuildResult(PlanResult, frozen=True, kw_only=True):
    image: str | None = None
    prefix: str | None = None
    reused: bool = False  # it was built already


class RenderResult(PlanResult, frozen=True, kw_only=True):
    dockerfile: str | None = None


class _ImageOptions(NamedTuple):
    network: str | None
    no_cache: bool
    tag: str | None
    is_offline: bool = False
    base_archive: Path | None = None  # the lock's base, from a bundle


def build(
    *,
    prefix: StrPath | None = None,
    bundle: StrPath | None = None,
    network: str | None = None,
    no_cache: bool = False,
    tag: str | None = None,
    locked: bool = False,
    upgrade: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    progress: Progress = SILENT,
    **options: "Unpack[PlanOptions]",
) -> BuildResult:
    """Lock, build an image or install into the folder `prefix`, and check its GPU code against the target.

    An existing lock is replaced last, so that `run` and `smoke` keep their environment if the build fails.
    With `bundle`, the lock and all that it needs come from that file, and the network is not used.
    """
    folder = None if prefix is None else user_path(prefix).resolve()
    mode = LockMode(locked, upgrade, base, bootstrap_base, needs_base=True)
    if folder:
        from envbuilder.environment.install.folder import check_prefix, host_glibc

        if network or no_cache or tag is not None or mode.names_base:
            raise InputError("--prefix builds no image.", "Drop the options that are about one.")
        check_prefix(folder)
        mode = LockMode(locked, upgrade, folder_glibc=host_glibc())
    elif tag is not None:
        from envbuilder.engine.image_names import check_name

        check_name(tag, "--tag")
    request, how = parse_request(options, "build()"), _ImageOptions(network, no_cache, tag)
    workspace = Workspace(progress)
    if bundle is None:
        update = obtain_lock(request, mode, workspace)
        if isinstance(update, Refusal):
            return answer_result(BuildResult, update)
        return _build(update, folder, how, workspace)
    from envbuilder.exporting.bundle_import import open_bundle

    with open_bundle(user_path(bundle)) as opened:
        update = bundled_lock(opened.lock, request, mode, workspace)
        with opened.taken_in(update.lock, folder, progress) as base_archive:
            is_its_base = update.lock.base == opened.lock.base
            how = how._replace(is_offline=True, base_archive=base_archive if is_its_base else None)
            return _build(update, folder, how, workspace)


def _build(update: LockUpdate, folder: Path | None, how: _ImageOptions, workspace: Workspace) -> BuildResult:
    lock, progress = update.lock, workspace.progress
    if update.previous is None:
        workspace.save_lock(update.lock)
    elif lock != update.previous:
        check_writable(lock_path())
        progress.step(f"{lock_path()} stays as it is until this is built and checked")
    environment: Image | Folder
    if folder:
        environment = Folder(folder, lock)
        is_new, findings = _install_folder(environment, progress)
    else:
        environment, is_new = _build_image(lock, how, progress)
        findings = _check_gpu_code(environment, progress)
    ok = all(finding.severity != "error" for finding in findings)
    if ok and how.tag and isinstance(environment, Image):
        environment = _tagged(environment, how.tag)
    remember(environment)
    if ok and update.previous:
        workspace.save_lock(update.lock)
    where = {"image": environment.name} if isinstance(environment, Image) else {"prefix": str(folder)}
    return lock_result(
        BuildResult, update, ok=ok, reused=not is_new, findings=findings + update.warnings, **where
    )


def render(
    out: StrPath,
    *,
    locked: bool = False,
    upgrade: bool = False,
    base: str | None = None,
    bootstrap_base: bool = False,
    progress: Progress = SILENT,
    **options: "Unpack[PlanOptions]",
) -> RenderResult:
    """Lock, then write into `out` a folder that plain `docker build` can build."""
    from envbuilder.environment.install.prefetch import host_files
    from envbuilder.environment.render.dockerfile import render_image
    from envbuilder.environment.render.output_folder import write_folder
    from envbuilder.sources.settings import user_sources

    mode, workspace = LockMode(locked, upgrade, base, bootstrap_base), Workspace(progress)
    update = obtain_lock(parse_request(options, "render()"), mode, workspace)
    if isinstance(update, Refusal):
        return answer_result(RenderResult, update)
    workspace.save_lock(update.lock)
    sources = user_sources()
    write_folder(
        render_image(update.lock, sources) | host_files(update.lock, sources, progress), user_path(out)
    )
    return lock_result(RenderResult, update, dockerfile=str(user_path(out) / "Dockerfile"))


def _install_folder(folder: Folder, progress: Progress) -> tuple[bool, tuple[Finding, ...]]:
    """Return whether the lock had to be installed, what was set aside, and what its check found."""
    from envbuilder.environment.install.folder import holds, install_folder

    findings: list[Finding] = []

    def passes() -> bool:
        findings.extend(_check_gpu_code(folder, progress))
        return all(finding.severity != "error" for finding in findings)

    is_new, set_aside = install_folder(folder.lock, folder.prefix, progress, passes=passes)
    if not is_new:
        passes()
    elif not holds(folder.prefix, folder.lock):
        first, *others = (finding for finding in findings if finding.severity == "error")
        raise IncompatibleError(
            first.message,
            f"{first.fix}\n{folder.prefix} keeps its old environment.",
            cause=first.cause,
            evidence=[*first.evidence, *(finding.message for finding in others)],
        )
    return is_new, (*findings, *set_aside)


def _build_image(lock: Lock, how: _ImageOptions, progress: Progress) -> tuple[Image, bool]:
    """Return the lock's image, and whether it had to be built."""
    from envbuilder.engine.base_image import from_archive
    from envbuilder.engine.client import connect, engine_errors
    from envbuilder.engine.emulation import check_engine
    from envbuilder.environment.install.image import build_image, is_built, tag_for

    client, tag = connect(), tag_for(lock)
    with engine_errors():
        check_engine(client, lock.platform)
        if not how.no_cache and is_built(client, tag):
            return Image(tag, lock), False
        if not (how.no_cache or how.is_offline) and (pushed := pushed_image(lock)):
            from envbuilder.api._push import take_pushed

            if take_pushed(client, lock, pushed, tag, progress):
                return Image(tag, lock), True
        with (
            from_archive(client, lock.base, how.base_archive, progress)
            if lock.base and how.base_archive
            else nullcontext(lock.base)
        ) as base:
            build_image(client, lock, tag, progress, network=how.network, cache=not how.no_cache, on=base)
    return Image(tag, lock), True


def _tagged(image: Image, name: str) -> Image:
    from envbuilder.engine.client import connect, engine_errors
    from envbuilder.engine.registry import tag_image

    with engine_errors():
        tag_image(connect(), image.name, name)
    return Image(name if ":" in name.rpartition("/")[2] else f"{name}:latest", image.lock)


def _check_gpu_code(environment: Image | Folder, progress: Progress) -> tuple[Finding, ...]:
    """Return what would not run on the planned GPUs. A lock that has passed once is not scanned again."""
    passed = cache_folder("built") / f"{lock_digest(environment.lock)}.checked"
    if passed.exists():
        return ()
    from envbuilder.binaries.check import check_scan

    progress.step("Checking its GPU code")
    stack = environment.lock.stack
    # Nothing is promised of a stack without CUDA: OpenCL's kernels, for one, are compiled by the driver.
    inspection = check_scan(environment.scan(Workspace(progress)), archs=stack.archs if stack.cuda else ())
    if inspection.runs is not False:
        write_atomically(passed, "")
        progress.warn(warnings := tuple(f for f in inspection.findings if f.severity != "error"))
        return warnings
    errors = {finding.cause for finding in inspection.findings if finding.severity == "error"}
    request = environment.lock.request
    waived = {*(request.allow if request else ()), *(["arch-not-in-build"] if stack.archs_assumed else [])}
    if errors and errors <= waived:
        progress.warn(warnings := tuple(replace(f, severity="warning") for f in inspection.findings))
        return warnings
    return inspection.findings
