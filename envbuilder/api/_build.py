"""`build` installs a lock as an image or a folder. `render` writes a folder for `docker build`."""

from typing import TYPE_CHECKING

from envbuilder.api._lock import lock_result
from envbuilder.api._plan import PlanResult, answer_result
from envbuilder.api._result import StrPath
from envbuilder.core.paths import user_path
from envbuilder.core.progress import SILENT, Progress
from envbuilder.environment.install.build import build_and_save, lock_mode_for
from envbuilder.environment.install.installation import Destination
from envbuilder.model.request import parse_request
from envbuilder.planning.refusal import Refusal
from envbuilder.resolve.mode import LockMode
from envbuilder.resolve.update import obtain_lock
from envbuilder.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from envbuilder.api._options import PlanOptions


class BuildResult(PlanResult, frozen=True, kw_only=True):
    image: str | None = None
    prefix: str | None = None
    reused: bool = False  # the environment existed already, so nothing was installed


class RenderResult(PlanResult, frozen=True, kw_only=True):
    dockerfile: str | None = None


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
    With `bundle`, the lock and all its packages come from that file, and the network is not used.
    """
    folder, workspace = None if prefix is None else user_path(prefix).resolve(), Workspace(progress)
    destination = Destination(prefix=folder, tag=tag, network=network, no_cache=no_cache)
    mode = lock_mode_for(destination, LockMode(locked, upgrade, base, bootstrap_base))
    request = parse_request(options, "build()")
    if bundle is not None:
        from envbuilder.exporting.bundle import build_bundle  # late, because it imports requests

        update, built = build_bundle(user_path(bundle), request, mode, destination, workspace)
    elif isinstance(answer := obtain_lock(request, mode, workspace), Refusal):
        return answer_result(BuildResult, answer)
    else:
        update, built = answer, build_and_save(answer, destination, workspace)
    where, findings = (
        {"prefix" if folder else "image": built.environment.name},
        built.findings + update.warnings,
    )
    return lock_result(BuildResult, update, ok=built.ok, reused=not built.is_new, findings=findings, **where)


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
    from envbuilder.environment.install.staging import write_rendered_folder  # late: it imports requests

    mode, workspace = LockMode(locked, upgrade, base, bootstrap_base), Workspace(progress)
    update = obtain_lock(parse_request(options, "render()"), mode, workspace)
    if isinstance(update, Refusal):
        return answer_result(RenderResult, update)
    workspace.save_lock(update.lock)
    write_rendered_folder(update.lock, user_path(out), workspace)
    return lock_result(RenderResult, update, dockerfile=str(user_path(out) / "Dockerfile"))
