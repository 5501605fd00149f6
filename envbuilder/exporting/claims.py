"""Give a Kubernetes pod the project and the volumes of `[run]`, from the claims that --claim names."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from msgspec import Struct

from envbuilder.core.errors import InputError
from envbuilder.core.paths import project_root
from envbuilder.engine.container_spec import SPARE_WORKDIR
from envbuilder.environment.start.options import anchored_volume, parse_mount
from envbuilder.environment.start.own_code import OwnCode

OBJECT_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")

_CLAIM = re.compile(r"(?P<name>[^/:]+)(?:/(?P<folder>[^:]*))?(?::(?P<inside>/[^:]*))?(?P<read_only>:ro)?")


class Claimed(NamedTuple):
    """A folder of a PersistentVolumeClaim."""

    claim: str
    folder: PurePosixPath
    read_only: bool

    def __str__(self) -> str:
        return f"the claim {self.claim}{f', as {str(self.folder)!r}' if self.folder.parts else ''}"


class Storage(Struct, frozen=True):
    mounts: dict[str, Claimed]  # by the path in the pod
    unclaimed: tuple[str, ...]  # the volumes of [run] that no claim holds
    code: OwnCode

    @property
    def project(self) -> Claimed | None:
        return self.mounts.get(SPARE_WORKDIR)

    @property
    def variables(self) -> dict[str, str]:
        """The variables that make the project's own packages importable, as in `run`."""
        return self.code.mounted_variables(Path(SPARE_WORKDIR)) if self.project else {}

    @property
    def has_all_packages(self) -> bool:
        """Whether the pod has the code of every editable package."""
        return bool(self.project) and self.code.matches_project and not self.code.outside_volumes()

    def mount_in(self, pod: dict[str, Any]) -> None:
        """Add the mounts to a pod. A claim is one volume, however many of its folders are mounted."""
        container = pod["containers"][0]
        claims = dict.fromkeys(one.claim for one in self.mounts.values())
        names = {claim: f"claim-{number}" for number, claim in enumerate(claims, 1)}
        pod["volumes"] += [
            {"name": names[one], "persistentVolumeClaim": {"claimName": one}} for one in claims
        ]
        container["volumeMounts"] = [
            *(mount for mount in container["volumeMounts"] if mount["mountPath"] not in self.mounts),
            *(
                {"name": names[one.claim], "mountPath": path, "readOnly": one.read_only}
                | ({"subPath": str(one.folder)} if one.folder.parts else {})
                for path, one in self.mounts.items()
            ),
        ]
        # A command starts in the folder where it was typed, so that its relative paths work.
        if self.project:
            container["workingDir"] = str(Path(SPARE_WORKDIR, Path.cwd().relative_to(project_root())))


def plan_storage(claims: Sequence[str], volumes: Sequence[str], code: OwnCode) -> Storage:
    """Match each volume with the claim that has its path inside, or else with the project's own claim."""
    mounts: dict[str, Claimed] = {}
    for inside, claimed in map(_parse_claim, claims):
        if mounts.setdefault(inside, claimed) != claimed:
            raise InputError(f"Two claims are for {inside}.", "Give each its own path: --claim NAME:INSIDE.")
    root, project, unclaimed = project_root(), mounts.get(SPARE_WORKDIR), []
    for text in volumes:
        volume = parse_mount(anchored_volume(text), local=True, must_exist=False)
        if held := mounts.get(volume.target):
            mounts[volume.target] = held._replace(read_only=held.read_only or volume.read_only)
        elif project and Path(volume.source).is_relative_to(root):
            part = Path(volume.source).relative_to(root)
            target = str(Path(SPARE_WORKDIR, part)) if volume.target == volume.source else volume.target
            mounts[target] = Claimed(
                project.claim, project.folder / part, project.read_only or volume.read_only
            )
        else:
            unclaimed.append(text)
    return Storage(mounts, tuple(unclaimed), code)


def _parse_claim(option: str) -> tuple[str, Claimed]:
    """Parse --claim NAME[/FOLDER][:INSIDE][:ro] into the path in the pod, and what is mounted there."""
    if (match := _CLAIM.fullmatch(option)) and OBJECT_NAME.fullmatch(match["name"]):
        folder, inside = PurePosixPath(match["folder"] or ""), PurePosixPath(match["inside"] or SPARE_WORKDIR)
        if inside.name and not folder.is_absolute() and ".." not in (*folder.parts, *inside.parts):
            return str(inside), Claimed(match["name"], folder, bool(match["read_only"]))
    raise InputError(
        f"Cannot read --claim {option!r}.",
        "Write NAME or NAME/FOLDER for the project, and NAME:/data or NAME/FOLDER:/data:ro for other files. "
        "`kubectl get pvc` lists the names.",
    )
