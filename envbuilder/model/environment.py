"""The default base image, and how a Dockerfile names a base."""

from envbuilder.compat.versions import Version
from envbuilder.model.lock import Base

# Bookworm, because glibc 2.41 breaks nvcc up to 13.0.
SUITE = "bookworm"
DEFAULT_BASE = f"debian:{SUITE}-slim"
DEFAULT_GLIBC = Version("2.36")


def reference(base: Base) -> str:
    """What follows FROM. BuildKit takes no image ids, so a local base goes by its name."""
    return base.image if base.local else f"{base.image}@{base.digest}"
