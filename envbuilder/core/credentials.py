"""Find the credentials in a URL: in its login, path, query and fragment.

For an address that will be saved, use `public_address`. For any text that will be shown, use `text.redact`.

A token that looks like ordinary words, a UUID, a commit or a checksum is not recognised, because public
addresses contain those. About one in ten random tokens whose letters have one case also passes for words.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MASK = "****"

# The prefixes that services give their tokens, so that secret scanners can find them.
TOKEN_PREFIX = r"hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|AKIA|ASIA|AIza|nvapi-|pypi-|eyJ"
SECRET_NAME = r"[\w-]{0,40}?(?:token|sig|key|auth|cred|pass|secret|hmac|jwt)[\w-]{0,40}"

_PORT = r"(?::[0-9]{1,5})?"
_HOST = re.compile(rf"(?:[^\s:/?#@\[\]]*|\[[0-9A-Fa-f:.]+\]){_PORT}")
# A host name that is certainly one. A short name such as `server` could be part of a password, or a git tag.
_FULL_HOST = (
    rf"(?:(?:[\w-]{{1,63}}\.){{1,9}}[A-Za-z]{{2,20}}|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}|localhost){_PORT}"
)

# Any parameter may be a token, so these patterns list the safe ones. The names choose a file or a revision on
# GitHub, GitLab, Bitbucket, Azure DevOps, cgit, Hugging Face and object stores (model-labelled).
_SELECTOR = re.compile(
    r"(?:ref|ref_type|refs?_name|at|sha|h|branch|tag|rev|revision|commit|job|path|prefix|file|files|file_?name"
    r"|name|package|version|version_?id|versionDescriptor\S{1,30}|api-version|generation|\$?format|type|alt"
    r"|arch|os|platform|python|cuda|export|usp|utm_\w+|viasf|use_mirror)=.*"
    r"|(?:raw|download|dl|inline)(?:=[a-z]*)?",
    re.IGNORECASE,
)
_SIMPLE_VALUE = re.compile(
    r"[\w.-]{1,20}=(?:true|false|yes|no|t|[0-9]{1,4}|v?[0-9]{1,4}(?:\.[0-9]{1,4}){1,3})", re.IGNORECASE
)
_PIP_OPTION = re.compile(r"(?:egg|subdirectory|md5|sha[0-9]+)=.*|[0-9a-f]{40}|L[0-9]{1,6}(?:-L[0-9]{1,6})?")

# In a path, a token often follows one of these folders. packagecloud uses `priv`.
_TOKEN_FOLDERS = ("priv", "token", "tokens", "auth", "key", "secret", "apikey", "api_key", "access_token")
# Public addresses contain commits (40 digits), SHA-256s (64) and UUIDs, so those are not taken for tokens.
_HEX_TOKEN = re.compile(r"(?!.{40}$|.{64}$)[0-9a-f]{32,}")
_BUILD_TAG = r"(?:cuda|cu|cudnn|rocm|torch|py|cp|cxx|gcc|x86|fp|v)[0-9]+"
# How rare each letter is in names (model-labelled). Random letters average 0.9, and few names pass 0.5.
_RARITY = dict.fromkeys("bfghy", 1) | dict.fromkeys("kvw", 2) | dict.fromkeys("jqxz", 3)


class _Parts(NamedTuple):
    """The parts of an address. Joining them gives the address again."""

    scheme: str  # with ://
    login: str  # with @
    host: str
    path: str
    query: str  # with ?
    ref: str  # pip's @REF after a git repository
    fragment: str  # with #


def public_address(address: str) -> str:
    """Return the address without its credentials, so that it can be saved in a lock or another file.

    The result differs from the address only if the address has credentials. Fetch from the original, and save
    the result. The user name of an SSH address stays, since it is no secret and the server needs it.
    """
    if not (parts := _split(address)):
        return address
    user = re.split("[:@]", parts.login)[0]
    login = f"{user}@" if user and parts.scheme.endswith("ssh://") else ""
    query = "&".join(pair for pair, is_secret in _parameters(parts.query) if not is_secret)
    fragment = "&".join(pair for pair, is_secret in _options(parts.fragment) if not is_secret)
    return "".join(
        parts._replace(
            login=login,
            host=_host_without_password(parts, ""),
            path=_public_path(parts),
            query=f"?{query}" if query else parts.query * (parts.query == "?"),
            fragment=f"#{fragment}" if fragment else "",
        )
    )


def masked_address(address: str) -> str:
    """Return the address with asterisks in place of each credential."""
    if not (parts := _split(address)):
        return address
    folders = parts.path.split("/")
    tokens = set(_token_indexes(parts.host, folders))
    path = "/".join(MASK if place in tokens else folder for place, folder in enumerate(folders))
    return "".join(
        parts._replace(
            login=parts.login and f"{MASK}@",
            host=_host_without_password(parts, f":{MASK}"),
            path=re.sub(r"(?<=://)[^/]*@", f"{MASK}@", path),
            query=parts.query[:1] + _masked_pairs(_parameters(parts.query)),
            fragment=parts.fragment[:1] + _masked_pairs(_options(parts.fragment)),
        )
    )


def without_login(address: str) -> str:
    """Return the address without `user:password@`. Other tokens stay, so do not save the result."""
    return "".join(parts._replace(login="")) if (parts := _split(address)) else address


def has_unreadable_login(address: str) -> bool:
    """Return whether other programs would take a piece of the login for the server's name or the path."""
    parts = _split(address)
    return bool(
        parts and (re.search("[/?#]", parts.login) or _host_without_password(parts, "") != parts.host)
    )


def _split(address: str) -> _Parts | None:
    scheme, separator, rest = address.partition("://")
    if not separator or scheme.endswith("file"):
        return None
    login = rest[: _login_length(rest)]
    ((host, path, query, fragment),) = re.findall(r"(?s)\A([^/?#]*)([^?#]*)([^#]*)(.*)", rest[len(login) :])
    ref = ""
    if scheme.startswith("git"):
        path, at, name = path.partition("@")
        if at:  # a query may follow the reference, too
            path += at + name if query else ""
            ref = "" if query else at + name
        elif "@" in query:
            query, at, name = query.rpartition("@")
            ref = at + name
    return _Parts(scheme + separator, login, host, path, query, ref, fragment)


def _login_length(rest: str) -> int:
    """Return the length of the login at the start, even if its password contains /, ?, # or @."""
    authority = re.split("[/?#]", rest, maxsplit=1)[0]
    usual = authority.rfind("@") + 1
    host = authority[usual:]
    if ":" not in authority and re.fullmatch(_FULL_HOST, host):
        return usual
    later = [found.start() + 1 for found in re.finditer(rf"@{_FULL_HOST}(?=/)|@[\w-]+:[0-9]+(?=/|$)", rest)]
    if later and later[-1] > usual:
        return later[-1]
    is_scp_path = usual and re.fullmatch(_FULL_HOST, host.partition(":")[0])  # git@example.org:lab
    return rest.rfind("@") + 1 if _is_cut_login(host) and not is_scp_path else usual


def _is_cut_login(host: str) -> bool:
    """Return whether the text after the colon is not a port, and so is the start of a password."""
    return not _HOST.fullmatch(host) and bool(re.fullmatch(r"[^:\[]*:(?![0-9]+[,;'\")\]]|\$\{|[{<]).+", host))


def _host_without_password(parts: _Parts, in_place_of_password: str) -> str:
    """Return the host. If the address was cut before its @, the host is really a login: hide its password."""
    host = parts.host
    return host.partition(":")[0] + in_place_of_password if _is_cut_login(host) and not parts.login else host


def _parameters(query: str) -> Iterator[tuple[str, bool]]:
    """Yield each parameter, and whether it may be a credential."""
    pairs = query[1:].split("&")
    for pair in filter(None, pairs):
        is_shared_file = pair.startswith("id=") and "export=download" in pairs  # Google Drive's public link
        is_simple = _SIMPLE_VALUE.fullmatch(pair) and not re.match(f"(?i){SECRET_NAME}=", pair)
        is_selector = _SELECTOR.fullmatch(pair) and not re.search("[;?@]", pair)
        yield pair, not (is_shared_file or is_simple or is_selector) or _has_token_prefix(pair.split("=")[-1])


def _options(fragment: str) -> Iterator[tuple[str, bool]]:
    """Yield each part of a fragment, and whether it may be a credential. Options of pip are not."""
    return ((pair, not _PIP_OPTION.fullmatch(pair)) for pair in re.split("[&#]", fragment) if pair)


def _masked_pairs(pairs: Iterator[tuple[str, bool]]) -> str:
    def masked(pair: str) -> str:
        name = re.match(r"[A-Za-z][A-Za-z_-]{0,30}=(?=[^=])", pair)  # base64 ends in =, too
        return (name[0] if name else "") + MASK

    return "&".join(masked(pair) if is_secret else pair for pair, is_secret in pairs)


def _public_path(parts: _Parts) -> str:
    folders = parts.path.split("/")
    for place in sorted(_token_indexes(parts.host, folders), reverse=True):
        if place == 1 and _is_service(parts.host, "cloudsmith"):
            folders[place] = "basic"  # the same repository, for a login with a password
        else:
            is_announced = folders[place - 1] in ("t", *_TOKEN_FOLDERS)
            del folders[place - is_announced : place + 1]
    return re.sub(r"(?<=://)[^/]*@", "", "/".join(folders))  # a proxy's path may contain a whole address


def _token_indexes(host: str, folders: Sequence[str]) -> Iterator[int]:
    """Yield the index of each piece of a path that is a token. The first piece is the empty one before /."""
    for place, folder in enumerate(folders[1:], 1):
        before, is_last = folders[place - 1], place == len(folders) - 1
        if not folder or (is_last and "." in folder):
            continue
        if before == "t":  # conda's form. Archives also file a package under its first letter.
            is_token = place == 2 or not re.fullmatch(r"[tT][\w.+-]{0,29}", folder)
        elif before == "s" and re.fullmatch(r"(?![sS][a-z]+[0-9]*$)[A-Za-z0-9]{15,32}", folder):
            is_token = True  # a share link, as on Nextcloud and Dropbox
        elif before in _TOKEN_FOLDERS and not is_last:
            is_token = len(folder) >= 6 and not re.fullmatch(r"[a-z_-]+[0-9]?|v?[0-9.]+", folder)
        else:
            is_token = not is_last and (
                _is_first_token(host, folder) if place == 1 else _is_random(folder, 20)
            )
        if is_token or _has_token_prefix(folder) or re.search(rf"(?i)(?:^|[~;&]){SECRET_NAME}=", folder):
            yield place


def _is_first_token(host: str, folder: str) -> bool:
    """Return whether a path's first folder is a token, as Cloudsmith and Gemfury use on any domain."""
    if _is_service(host, "cloudsmith") and host.startswith("dl."):
        return folder not in ("public", "basic")
    if _is_service(host, "fury") and len(folder) >= 16 and not folder.islower():
        return True
    return _is_random(folder, 16) or bool(_HEX_TOKEN.fullmatch(folder))


def _is_service(host: str, name: str) -> bool:
    return host.lower().split(".")[-2:-1] == [name]


def _has_token_prefix(text: str) -> bool:
    return bool(re.fullmatch(rf"(?:{TOKEN_PREFIX})(?=.*[A-Z])[\w.-]*[A-Za-z0-9]{{16}}[\w.-]*", text))


def _is_random(text: str, shortest: int) -> bool:
    """Return whether the text has a long run of letters and digits that does not divide into words."""
    # Checksums and commits have one case too. They are hexadecimal, or in base 32 longer than 48 characters.
    if re.fullmatch(r"(?i:(?!(?:sha|md)?[0-9a-f]+$))(?:[a-z0-9]{20,48}|[A-Z0-9]{20,48})", text):
        letters = re.sub(rf"{_BUILD_TAG}|[0-9]", "", text.lower())
        return sum(_RARITY.get(letter, 0) for letter in letters) > len(letters) / 2 > 5
    for run in re.findall(rf"[A-Za-z0-9]{{{shortest},}}", text):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", run)
        readable = sum(len(word) for word in words if re.fullmatch(r"(?=.*[aeiouy])[A-Z]?[a-z]{3,}", word))
        if run not in (run.lower(), run.upper()) and len(run) < 3.5 * len(words) and readable < len(run) / 2:
            return True
    return False
