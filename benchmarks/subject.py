"""What both sides of a comparison install, and the base image on which they install it."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docker.errors import APIError

from benchmarks.measure import ENVBUILDER, Run, run
from envbuilder.engine.client import connect
from envbuilder.engine.container_spec import home_key
from envbuilder.model import layout
from envbuilder.model.lock import Lock
from envbuilder.model.lockfile import read_lock

TARGET = ("--gpu", "A100", "--driver", "570.86")
# What a second project adds. OpenCV's wheel needs libGL and others from conda-forge.
SECOND_PROJECT = ("--with", "opencv-python", "--with", "pyyaml", "--with", "tqdm")

_LABEL = "envbuilder-benchmark"


@dataclass(frozen=True)
class Workload:
    options: tuple[str, ...]  # of `init`
    module: str  # the module whose import shows that the install works


PYTORCH = Workload(("--framework", "pytorch"), "torch")
# Checks the suites' own code in minutes. Its ratios mean nothing.
TRIAL = Workload(
    ("--framework", "small", "--recipes", str(Path(__file__).parents[1] / "tests/fixtures/recipes")), "docopt"
)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="envbuilder-bench-") as name:
        yield Path(name).resolve()


def disk_bytes(*folders: Path) -> int:
    """Return the disk space that the folders take. A hard link counts once; reflinks cannot be seen."""
    return 1024 * int(run(("du", "-skc", *folders)).output.split()[-2])


@dataclass(frozen=True)
class Project:
    """A project's folder, with a cache of its own or one that it shares with other projects."""

    folder: Path
    cache: Path

    @property
    def variables(self) -> dict[str, str]:
        return {"ENVBUILDER_CACHE_DIR": str(self.cache), "UV_CACHE_DIR": str(self.cache / "uv")}

    @property
    def lock(self) -> Lock:
        return read_lock(self.folder / "envbuilder.lock")

    def envbuilder(self, *arguments: str | Path, engine: bool = True) -> Run:
        self.folder.mkdir(parents=True, exist_ok=True)
        hidden = {} if engine else {"DOCKER_HOST": f"unix://{self.folder}/no-engine"}
        return run((ENVBUILDER, *arguments), folder=self.folder, variables=self.variables | hidden)


@dataclass
class Subject:
    """A workload, with what the suites share. Nothing is made before a suite asks for it."""

    workload: Workload
    folder: Path
    dockerfile_figures: dict[str, Any] = field(default_factory=dict)  # two suites need these slow baselines
    _cleanup: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> "Subject":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def options(self) -> tuple[str, ...]:
        return (*self.workload.options, *TARGET)

    @property
    def importing(self) -> tuple[str, ...]:
        return ("python", "-c", f"import {self.workload.module}")

    @cached_property
    def lock(self) -> Lock:
        """The lock that names the versions for the baselines. envbuilder's side always locks by itself."""
        run((ENVBUILDER, "lock", *self.options, "--bootstrap-base"), folder=self.folder)
        return read_lock(self.folder / "envbuilder.lock")

    @cached_property
    def base(self) -> str:
        """A new base image. No earlier layer is reused above it, and its label marks all that is built."""
        assert self.lock.base
        name = f"{_LABEL}/base:{self._mark}"
        (context := self.folder / "base").mkdir(exist_ok=True)
        labels = f"{_LABEL}={self._mark} {layout.KIND_LABEL}=benchmark"
        (context / "Dockerfile").write_text(f"FROM {layout.reference(self.lock.base)}\nLABEL {labels}\n")
        run(("docker", "build", "--tag", name, context))
        api = connect().api
        self._cleanup.callback(api.remove_image, name)
        home = f"envbuilder-home-{os.getuid()}-{home_key(self.lock.stack)}"
        if not api.volumes(filters={"name": home})["Volumes"]:
            self._cleanup.callback(run, ("docker", "volume", "rm", "--force", home))
        return name

    @cached_property
    def _mark(self) -> str:
        return os.urandom(6).hex()

    @contextmanager
    def removing_images(self) -> Iterator[None]:
        """After the block, remove the images that were built on `base`, and what BuildKit cached for them."""
        api, base = connect().api, self.base
        earlier = {record["ID"] for record in _build_cache()}
        try:
            yield
        finally:
            ours = {"label": f"{_LABEL}={self._mark}"}
            for container in api.containers(all=True, filters=ours):  # an interrupted build leaves one
                with suppress(APIError):  # the engine is removing it already
                    api.remove_container(container["Id"], force=True)
            marked = api.images(filters=ours)
            for image in sorted(marked, key=lambda image: image["Created"], reverse=True):
                for name in set(image["RepoTags"] or [image["Id"]]) - {base}:
                    api.remove_image(image["Id"] if name == "<none>:<none>" else name)
            # BuildKit keeps a record that has a child, so the newest go first.
            for record in sorted(_build_cache(), key=lambda record: record["CreatedAt"], reverse=True):
                if record["ID"] not in earlier:
                    api.prune_builds(filters={"id": record["ID"]}, all=True)  # type: ignore[arg-type]

    def build(self, project: Project, *options: str) -> tuple[float, str]:
        """Build the project's image, and return the seconds that this took and the image's name."""
        where = ("--base", self.base, "--network", "host")
        done = project.envbuilder("build", *self.options, *where, "--json", *options)
        return done.seconds, json.loads(done.output)["image"]


def _build_cache() -> list[dict[str, Any]]:
    """Return BuildKit's records. Without buildx, the classic builder is used, which has none."""
    if not run(("docker", "buildx", "version"), statuses=(0, 1, 125)).output:
        return []
    api = connect().api
    url = f"{api.base_url}/v{api.api_version}/system/df"
    usage = api.get(url, params={"type": "build-cache", "verbose": "1"}).json()
    return (usage.get("BuildCacheUsage") or {}).get("Items") or usage.get("BuildCache") or []


def image_bytes(image: str, without: str | None = None) -> int:
    """Return the size of the layers that the other image lacks. One that is made again has a new time."""
    api = connect().api
    shared = {(step["Created"], step["CreatedBy"]) for step in (api.history(without) if without else ())}
    return sum(s["Size"] for s in api.history(image) if (s["Created"], s["CreatedBy"]) not in shared)
