"""Find the targets: the machines that a command is to plan or check for."""

from envbuilder.compat.hardware import Target
from envbuilder.core.paths import user_path
from envbuilder.core.system import IS_WINDOWS
from envbuilder.model.host import Host
from envbuilder.model.platform import parse_platform
from envbuilder.model.request import Request


def resolve_targets(request: Request) -> tuple[Target, ...]:
    """Return the machines that the request names or else the engine's own, if that has a GPU."""
    from envbuilder.host.targets import find_targets, host_targets, on_platform, parse_driver

    driver = None if request.driver is None else parse_driver(request.driver)
    if request.gpu or request.host:
        targets = find_targets(request.gpu, driver, list(map(user_path, request.host)), request.devices)
    else:
        targets = host_targets(engine_host(), driver, request.devices)
    if request.machine is None:
        return targets
    return tuple(on_platform(target, parse_platform(request.machine)) for target in targets)


def engine_host() -> Host:
    """Return the machine that will run the containers: this one, unless the engine is remote."""
    from envbuilder.engine.address import engine_address, is_remote

    if not IS_WINDOWS and is_remote(engine_address()):
        from envbuilder.resolve.remote_host import detect_remote

        return detect_remote()
    from envbuilder.host.detect import detect_host

    return detect_host()
