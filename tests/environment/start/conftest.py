from tests.fixtures.containers import (  # noqa: F401 (pytest finds the fixtures by these names)
    cache,
    either_kind,
    engine,
    image,
    lock,
    machine,
    managed,
    managed_lock,
    on_engine,
    spawn,
    stranger,
    toolkit,
)
