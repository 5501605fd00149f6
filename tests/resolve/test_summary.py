"""What a change of the lock prints."""

from envbuilder import api
from tests.fixtures.progress import progress_with


def test_the_conda_packages_that_one_brings_along_share_a_line(world):
    libraries = [f"library{number}" for number in range(8)]
    for name in libraries:
        world.publish_conda(name, "1.0")
    world.publish_conda("player", "2.0", depends=libraries)
    world.require("frame")
    api.init(**world.options())
    shown = []
    progress = progress_with(
        outcome=lambda line, mark: shown.append((line.strip(), mark)), table=shown.append
    )
    api.add("frame", progress=progress)  # `init` has shown the plan
    api.add("player>=2", conda=True, progress=progress)
    api.remove("player", progress=progress)
    assert shown == [
        ("+ player (conda) 2.0", "+"),
        ("+ 8 other conda packages, which `envbuilder list` shows", "+"),
        ("- player (conda) 2.0", "-"),
        ("- 8 other conda packages", "-"),
    ]
