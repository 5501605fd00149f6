"""How an environment is laid out: its paths and variables, its images' labels, and its default base image."""

from envbuilder.compat.versions import Version
from envbuilder.model.lock import Base

IMAGE_PREFIX = "/opt/env"

# These paths are relative to the prefix, both in an image and in a folder install.
ENTER = "envbuilder/enter"  # `enter COMMAND...` sets the variables and runs the command
LOCK = "envbuilder/envbuilder.lock"
MODES = "envbuilder/modes"  # the links and programs that were installed, for `verify`
PROJECT = "envbuilder/project"  # in a folder install with editable packages: the path of its project
RECIPE = "envbuilder/recipe"
CUDA_HOME = "cuda"  # bin/nvcc, include/ and lib64/, as NVIDIA's own installer lays them out
GPU_LIBRARIES = "gpu-libs"  # a link to that lib64/; some frameworks warn of a library path with `cuda` in it

# `enter` reads `cpu` or `gpu` from this variable, and otherwise looks for the driver's device file.
DEVICE_VARIABLE = "ENVBUILDER_DEVICE"

# Names the project's folder, in which an editable package finds its working copy.
PROJECT_VARIABLE = "ENVBUILDER_PROJECT"

REPOSITORY = "envbuilder"  # images are tagged envbuilder/FRAMEWORK:VERSION-HASH
KIND_LABEL = "envbuilder.kind"  # `environment`, `stack` or `base`; containers inherit it
FRAMEWORK_LABEL = "envbuilder.framework"
LOCK_LABEL = "envbuilder.lock"  # the lock's digest
HOME_KIND = "home"  # the kind of a volume that holds a user's home folder and JIT cache
UID_LABEL = "envbuilder.uid"  # the user to whom a home volume or a container belongs
USER_LABEL = "envbuilder.user"  # on a container: that user's name
PROJECT_LABEL = "envbuilder.project"  # on a container: the project's folder


# The default base is Debian bookworm, because glibc 2.41 breaks nvcc up to 13.0.
SUITE = "bookworm"
# Not nvidia/cuda, whose tags get deleted and whose driver checks change between rebuilds.
DEFAULT_BASE = f"debian:{SUITE}-slim"
DEFAULT_GLIBC = Version("2.36")


def reference(base: Base) -> str:
    """Return the base as FROM names it. BuildKit accepts no image id, so a local base has only its name."""
    return base.image if base.local else f"{base.image}@{base.digest}"
