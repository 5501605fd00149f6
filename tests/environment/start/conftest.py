from tests.engine.conftest import *  # noqa: F403 (the same fixtures, with an engine of its own)
