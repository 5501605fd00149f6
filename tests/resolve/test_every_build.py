"""Lock every build that the recipes list, and find each locked file again.

The default index and the channel are real. A vendor's index is imitated from the default index's metadata,
so these tests show that envbuilder's own pins and routes work, and not what a vendor has published.
"""

import re
from contextlib import nullcontext
from urllib.parse import quote

import pytest
from packaging.utils import parse_wheel_filename

from envbuilder import api
from envbuilder.compat.hardware import Driver, Gpu, Target
from envbuilder.compat.versions import Version
from envbuilder.core.errors import UnsolvableError
from envbuilder.model.lockfile import LOCK_FILE, read_lock
from envbuilder.model.platform import PLATFORMS
from envbuilder.planning import planner
from envbuilder.planning.apply_rules import lowest_driver
from envbuilder.planning.builds import builds_of
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.plan import served_archs
from envbuilder.planning.recipes import load_recipes
from envbuilder.resolve.stubs import requirements_of
from envbuilder.sources.download import file_name
from envbuilder.sources.index import locate, package_page
from envbuilder.sources.uv import default_index
from envbuilder.workspace import Workspace
from tests.fixtures.mirror import wheel
from tests.fixtures.vendor import VendorIndex

pytestmark = pytest.mark.slow

BUILDS = [build for recipe in load_recipes().values() for build in builds_of(recipe, PLATFORMS)]

# A partial mirror of conda-forge may lack libcusolver-dev, libnpp-dev or cuda-nvtx-dev for these CUDAs.
MAY_BE_ABSENT = {("cuda", "12.0"), ("jittor", "12.0"), ("jittor", "12.1"), ("jittor", "12.2")}

# What a vendor builds for each CUDA, and the package on the default index that has the same releases.
VARIANTS = {
    "torch": "torch",
    "torchvision": "torchvision",
    "torchaudio": "torchaudio",
    "paddlepaddle-gpu": "paddlepaddle",
}
# The default index has a second, later file of each of these. PyTorch's index has only the first.
CUDA_11_LIBRARIES = {
    "nvidia-cublas-cu11": "11.11.3.6",
    "nvidia-cuda-runtime-cu11": "11.8.89",
    "nvidia-cufft-cu11": "10.9.0.58",
}


class Imitation(VendorIndex):
    """Lists a variant of each Linux wheel on the default index, with no hash, and makes it on request."""

    def __init__(self, address, workspace):
        super().__init__(address)
        self._label, self._originals = address.rpartition("/")[2], {}
        self._downloader, self._index = workspace.downloader, workspace.sources.index or default_index()
        self.pages.content, self.host.content = self._page, self._wheel
        for name, version in CUDA_11_LIBRARIES.items():
            self.publish(name, version, tag="py3-none-manylinux1_x86_64")

    def _page(self, path):
        if path not in self.pages.files and (name := path.strip("/")) in VARIANTS:
            urls = package_page(self._downloader, self._index, VARIANTS[name])
            files = (self._variant(name, url) for url in urls if re.search(r"linux\w*_x86_64\.whl$", url))
            links = (f'<a href="{self.host.url}/{quote(file)}">{file}</a>' for file in files if file)
            self.pages.files[path] = "".join(links).encode()
        return self.pages.files.get(path)

    def _variant(self, name, url):
        _, version, tags = file_name(url).split("-", 2)
        if (name, self._label) == ("torchaudio", "cu132"):  # pytorch/pytorch issue 193651
            if Version(version) > Version("2.2.0"):
                return None
        elif name.startswith("torch"):
            version += f"+{self._label}"
        file = f"{name.replace('-', '_')}-{version}-{tags}"
        self._originals[f"/{file}"] = url
        return file

    def _wheel(self, path):
        if path not in self.host.files and path in self._originals:
            name, version, _, _ = parse_wheel_filename(path[1:])
            # The original's CUDA libraries are those of another variant.
            needs = requirements_of(self._originals[path], self._downloader)
            needs = [line for line in needs if not line.startswith(("nvidia-", "cuda-"))]
            if (name, self._label) == ("torch", "cu118") and version.release >= (2, 2):
                needs += [f"{library}=={release}" for library, release in CUDA_11_LIBRARIES.items()]
            self.host.files[path] = wheel(name.replace("-", "_"), str(version), needs)[1]
        return self.host.files.get(path)


def title(build):
    parts = (build.recipe.name, build.version, build.cuda, build.cudnn, build.platform.machine)
    return "-".join(map(str, filter(None, parts))) + "-vendor" * bool(build.spec.index)


def target_for(build):
    """Returns a GPU and a driver that run the build."""
    for sm in reversed(served_archs(build)):
        driver = lowest_driver(build, gpus := (Gpu("", sm),))
        target = Target(Driver(driver), gpus, build.platform.machine)
        if any(planner.possible_plans(build.recipe, [target], Constraints())):
            return {"gpu": str(sm), "driver": str(driver)}
    return {}


@pytest.mark.parametrize("build", BUILDS, ids=title)
def test_the_build_locks_and_its_files_are_found(build, tmp_path, monkeypatch, no_engine, request):
    if (build.recipe.name, str(build.cuda)) in MAY_BE_ABSENT:
        request.applymarker(pytest.mark.xfail(raises=UnsolvableError, strict=False))
    monkeypatch.chdir(tmp_path)
    # No option chooses among builds that differ only in cuDNN, so the planner is shown just this one.
    monkeypatch.setattr(planner, "builds_of", lambda *_: [build])
    with Imitation(build.spec.index, Workspace()) if build.spec.index else nullcontext() as vendor:
        if vendor:
            monkeypatch.setenv("ENVBUILDER_MIRRORS", vendor.mirrors)
        result = api.lock(framework=build.recipe.name, machine=build.platform.machine, **target_for(build))
        assert result.ok, result.findings
        lock, workspace = read_lock(LOCK_FILE), Workspace()
        assert (lock.stack.version, lock.stack.cuda) == (str(build.version), build.cuda)
        assert lock.python.index == build.spec.index
        packages = (*lock.python.packages, *lock.python.build_requirements)
        urls = locate(packages, lock, workspace.sources, workspace.downloader)
        for package in packages if vendor else ():
            assert urls[package.file].startswith(vendor.host.url) == bool(package.origin), package
