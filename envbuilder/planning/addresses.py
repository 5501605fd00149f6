"""Parse the address of a git repository or a package file, as pip, uv and Poetry write it."""

import re
from urllib.parse import parse_qsl, unquote

from envbuilder.core.credentials import has_unreadable_login, public_address
from envbuilder.planning.constraints import DirectSource

ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

_GIT = re.compile(r"git\+|git://|git@")
_PARTS = re.compile(r"((?:https?|ssh|git|file)://[^/\s]*/|[\w.-]+@[\w.-]+:)([^@\s]+)(?:@([^\s-]\S*))?")
_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?")


def parse_address(address: str) -> DirectSource | None:
    """Return the package at the address, or None for a kind that cannot be locked, such as Mercurial.

    Raise ValueError, with a clause that says why, if the address is malformed.
    """
    if has_unreadable_login(address):
        raise ValueError(
            "the login or the port in this address cannot be read; put the login in ~/.netrc or in git's "
            "credential helper, or write the password's /, ? and # as %2F, %3F and %23"
        )
    url, _, fragment = address.partition("#")
    options = dict(parse_qsl(fragment.replace("#", "&")))
    is_git, ref = bool(_GIT.match(url)), None
    if not url.isprintable():
        raise ValueError("this address contains a control character")
    if is_git:
        # GitHub closed git:// in 2022, and serves the same repositories over https.
        url = re.sub(r"^git://(?=github\.com/)", "https://", url.removeprefix("git+"))
        if not (parts := _PARTS.fullmatch(url)):
            raise ValueError("this is not the address of a git repository")
        url, ref = parts[1] + parts[2], parts[3] and unquote(parts[3])
    elif not re.match("https?://[^/]|file:", url):
        return None
    subdirectory = options.get("subdirectory", "").removeprefix("./").strip("/")
    if ".." in subdirectory.split("/") or not (subdirectory + (ref or "")).isprintable():
        raise ValueError("this names no branch or folder of the repository")
    if not re.fullmatch("[0-9a-f]{64}", sha256 := options.get("sha256", "0" * 64).lower()):
        raise ValueError("what follows #sha256= is not a SHA-256")
    egg, bare = re.match(rf"({_NAME.pattern})(?:\[(.*)\])?", options.get("egg", "")), public_address(url)
    return DirectSource(
        url=bare,
        is_git=is_git,
        ref=ref,
        subdirectory=None if subdirectory in ("", ".") else subdirectory,
        sha256=sha256 if "sha256" in options else None,
        name=egg and egg[1],
        extras=tuple(re.findall(r"[\w.-]+", egg[3] or "")) if egg else (),
        # A cloned project must not read the user's variables, so ${TOKEN} is never expanded.
        login_url=url if url != bare and "${" not in url else None,
    )


def likely_name(source: DirectSource) -> str:
    """Guess the package's name from its address. The real name is known only after a download."""
    path = re.sub(r"(\.git)?/*$|/(-/)?archive/.*|\?.*", "", source.url)
    last = re.sub(r"-v?[0-9].*|\.(zip|tar\.\w+|tgz)$", "", re.split("[/:]", source.subdirectory or path)[-1])
    return source.name or (last if _NAME.fullmatch(last) else "unnamed")
