"""Find the user's Docker login for one registry. No other registry's credential helper is run."""

import warnings
from typing import Any

from docker.auth import load_config, resolve_repository_name
from docker.errors import DockerException
from msgspec import Struct

from envbuilder.engine.address import root_cause


class Login(Struct, frozen=True):
    credentials: dict[str, Any]  # empty for an anonymous request
    broken_helper: str | None = None  # the program that should have given them, if it failed
    helper_error: str = ""


def login_for(image: str) -> Login:
    """Return the login for an image's registry. If its helper fails, a public image can still be pulled."""
    config, (registry, _) = load_config(), resolve_repository_name(image)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the SDK warns of a missing helper, and then raises too
            return Login(config.resolve_authconfig(registry) or {})
    except (DockerException, OSError, ValueError, LookupError, TypeError) as error:
        output = getattr(reason := root_cause(error), "output", None)  # a helper prints its error
        said = output.decode(errors="replace").strip() if isinstance(output, bytes) else ""
        return Login({}, f"docker-credential-{config.get_credential_store(registry)}", said or str(reason))
