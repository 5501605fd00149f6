from tests.fixtures.containers import (  # noqa: F401 (pytest finds the fixtures by these names)
    cache,
    engine,
    image,
    lock,
    machine,
    on_engine,
    spawn,
    stranger,
    toolkit,
)
