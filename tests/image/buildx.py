"""conda-forge's buildx, for machines whose docker command has none."""

from tests.binaries.test_real import from_conda


def docker_config(folder):
    """A folder for DOCKER_CONFIG."""
    plugins = folder / "docker" / "cli-plugins"
    plugins.mkdir(parents=True)
    (plugins / "docker-buildx").symlink_to(from_conda("buildx", "docker-buildx") / "bin/docker-buildx")
    return plugins.parent
