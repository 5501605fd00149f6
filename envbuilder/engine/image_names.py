"""Check the name of a container image. This needs no engine."""

import re

from envbuilder.core.errors import InputError

DIGEST = r"sha256:[0-9a-f]{64}"

# [HOST[:PORT]/]PATH[:TAG], after `regexp.go` of distribution/reference. An image's id has this form too.
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_NAME = rf"(?:[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?/)?{_PART}(?:/{_PART})*(?::\w[\w.-]{{0,127}})?"
_MAX_LENGTH = 255


def is_image_name(name: str, *, with_digest: bool = True) -> bool:
    """Return whether an engine would accept the name. With `with_digest`, it may end in `@DIGEST`."""
    plain = re.sub(rf"@{DIGEST}\Z", "", name) if with_digest else name
    return len(plain) <= _MAX_LENGTH and bool(re.fullmatch(_NAME, plain, re.ASCII))


def check_name(name: str, option: str, *, with_digest: bool = False) -> None:
    """Raise an InputError unless the value of this option is a valid name for an image."""
    if not is_image_name(name, with_digest=with_digest):
        raise InputError(
            f"{option} {name!r} is not the name of an image.",
            f"Write [HOST/]PATH[:TAG]{'[@sha256:DIGEST]' * with_digest}, with the path in lower case.",
        )
