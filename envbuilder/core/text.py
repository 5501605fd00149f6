"""Remove terminal escape sequences and credentials from text, before it is shown or saved."""

import re

from envbuilder.core.credentials import MASK, SECRET_NAME, masked_address, public_address, without_login

# Colours and cursor moves (CSI), titles and links (OSC), and character sets.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,32}[ -/]?[@-~]|\][^\x07\x1b\n]{0,256}(?:\x07|\x1b\\)|\([0-B])")
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+]{0,20}://\S*")
_PUNCTUATION = "\"'`)]>,.;:"
# In a requirement, extras and a marker may follow an address with no space between.
_AFTER_ADDRESS = re.compile(
    r"(?:\[[\w,.-]{0,200}\])?(?:;(?:\(*(?:python|sys|os|platform|implementation)_.*)?)?$"
)
# Credentials outside a whole address: a parameter, a proxy with no scheme, and the path that urllib3 quotes.
_SECRET_VALUE = re.compile(rf"([?&]{SECRET_NAME}=)[^&#\s]+", re.IGNORECASE)
_PROXY_LOGIN = re.compile(r"(?<![^\s'\"=])[\w.%-]{1,64}:(?!//)\S{1,256}(?=@[\w.-]{1,253}:[0-9]{2,5}\b)")
_REQUEST_PATH = re.compile(r"(?<=with url: )/\S+")


def strip_escapes(text: str) -> str:
    """Return the text without colour codes and other terminal escape sequences."""
    return _ESCAPE.sub("", text)


def redact(text: str) -> str:
    """Return the text with the credentials of every address replaced by asterisks.

    Use it for all text that is shown or logged. Call it before you shorten the text.
    """

    def masked(found: re.Match[str]) -> str:
        address = found[0].rstrip(_PUNCTUATION)
        return masked_address(address) + found[0][len(address) :]

    text = _REQUEST_PATH.sub(f"/{MASK}", _ADDRESS.sub(masked, text))
    return _PROXY_LOGIN.sub(MASK, _SECRET_VALUE.sub(rf"\1{MASK}", text))


def without_credentials(text: str) -> str:
    """Return an address or a requirement without its credentials. Use it for all text that is saved.

    The result differs from the text only if the text has credentials. `ssh://user@host` stays.
    """

    def public(found: re.Match[str]) -> str:
        address = _AFTER_ADDRESS.sub("", found[0])
        return public_address(address) + found[0][len(address) :]

    return _ADDRESS.sub(public, text)


def without_password(text: str) -> str:
    """Return the text without the logins that include a password. `ssh://user@host` stays as it is."""
    return _ADDRESS.sub(lambda found: _without_password(found[0]), text)


def _without_password(address: str) -> str:
    bare = without_login(address)
    return bare if address.count(":") > bare.count(":") else address
