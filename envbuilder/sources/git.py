"""Packages from git: choose a commit, and pack its files into an archive that installs as an sdist.

Git is run with the user's own settings, so their credential helpers, proxies and `insteadOf` rules apply.
"""

import os
import posixpath
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

from envbuilder.core.credentials import public_address, without_login
from envbuilder.core.errors import InputError, UnavailableError
from envbuilder.core.files import file_sha256
from envbuilder.core.text import redact
from envbuilder.model.lock import Origin, PythonPackage
from envbuilder.sources.download import STALL_SECONDS, transfer_error
from envbuilder.sources.git_sdist import TreeFile, write_sdist
from envbuilder.sources.local_tree import REPOSITORY_VARIABLES, submodule_urls
from envbuilder.sources.store import store_dir

MAX_SUBMODULE_DEPTH = 8

_SUBMODULE_MODE = 0o160000


def git_archive(package: PythonPackage, login_url: str | None = None) -> Path:
    """Return the archive of a package that is locked by commit, fetching the commit if need be."""
    assert package.origin
    path = _cached(package.sha256)
    if not (path.is_file() and file_sha256(path) == package.sha256):
        found = pack_commit(package.origin, login_url).parent.name
        if found != package.sha256:
            reason = f"Expected SHA-256 {package.sha256}, got {found}"
            raise transfer_error(f"{package.origin.git} at {package.origin.commit}", "hash-mismatch", reason)
    return path


def pin_commit(url: str, ref: str | None, as_of: date | None, login_url: str | None = None) -> Origin:
    """Return the commit that a branch, a tag or a short hash names. Without `ref`, take the main branch.

    A branch is taken as it stood at the end of the day `as_of`, if it is that old.
    """
    with _scratch_repository(url, login_url) as git:
        git.run("clone", "--bare", "--filter=tree:0", "--", url, ".")
        commit = git.ask("rev-parse", "--verify", "--end-of-options", f"{ref or 'HEAD'}^{{commit}}")
        if ref and not commit and git.ask("fetch", "--", "origin", ref) is not None:  # a pull request, say
            commit = git.ask("rev-parse", "FETCH_HEAD^{commit}")
        if not commit:
            raise InputError(
                f"{redact(url)} has no branch, tag or commit named {ref or 'HEAD'}.",
                "Name one that it has, after an @ at the end of the address.",
            )
        if as_of and (not ref or git.ask("show-ref", "--verify", f"refs/heads/{ref}")):
            commit = (
                git.ask("rev-list", "-1", "--first-parent", f"--before={as_of}T23:59:59Z", commit) or commit
            )
        described = git.ask("describe", "--tags", "--long", "--abbrev=9", "--match=*[0-9]*", commit)
        return Origin(git=url, ref=ref, commit=commit, describe=described)


def pack_commit(origin: Origin, login_url: str | None = None) -> Path:
    """Fetch the commit with its submodules, and return its archive, in a folder named by its SHA-256."""
    assert origin.git and origin.commit
    (folder := store_dir() / "files").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        draft = Path(scratch) / "draft"
        write_sdist(draft, _tree(origin.git, origin.commit, login_url), origin)
        path = _cached(file_sha256(draft))
        path.parent.mkdir(exist_ok=True)
        return draft.replace(path)


def _cached(sha256: str) -> Path:
    return store_dir() / "files" / sha256 / "source.tar.gz"


class _Git:
    """Runs git in a scratch repository, for one remote."""

    def __init__(self, folder: str, url: str, settings: dict[str, str]) -> None:
        self._folder, self._url = folder, url
        inherited = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
        defaults = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": str(STALL_SECONDS)}
        self._environment = defaults | inherited | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"} | settings

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Return the command's output, or raise an error that quotes git."""
        result = self._call(arguments, stdin)
        if result.returncode:
            raise _fetch_error(self._url, result.stderr.decode(errors="replace"))
        return result.stdout

    def ask(self, *arguments: str) -> str | None:
        """Return the command's output, or None if it fails."""
        result = self._call(arguments, b"")
        return None if result.returncode else result.stdout.decode(errors="replace").strip()

    def _call(self, arguments: tuple[str, ...], stdin: bytes) -> "subprocess.CompletedProcess[bytes]":
        # The repository is named, because `safe.bareRepository` may forbid git to search for it.
        location = [] if arguments[0] in ("clone", "init") else ["--git-dir=."]
        command = ["git", *location, *arguments]
        try:
            return subprocess.run(
                command, cwd=self._folder, env=self._environment, input=stdin, capture_output=True
            )
        except FileNotFoundError:
            raise UnavailableError(
                f"Fetching {redact(self._url)} needs git.", "Install git, as with `sudo apt install git`."
            ) from None


@contextmanager
def _scratch_repository(url: str, login_url: str | None, *, is_submodule: bool = False) -> Iterator[_Git]:
    settings = {"GIT_PROTOCOL_FROM_USER": "0"} if is_submodule else {}  # as `git submodule` sets it
    if login_url:
        settings |= _login_settings(login_url)
    with TemporaryDirectory(prefix="envbuilder-") as folder:
        yield _Git(folder, url, settings)


def _login_settings(login_url: str) -> dict[str, str]:
    """Return variables that pass the address's login to git, so that it is in no file or command line."""
    parts = urlsplit(login_url)
    user, password = (
        unquote(part or "").partition("\n")[0].replace("\0", "") for part in (parts.username, parts.password)
    )
    entries = []
    if parts.username is not None:
        key = f"credential.{parts.scheme}://{parts.netloc.rpartition('@')[2]}.helper"
        # An empty entry disables the user's helpers, which would store the password. A bare name needs them.
        entries += [(key, "")] * bool(password) + [(key, "!printenv ENVBUILDER_GIT_LOGIN #")]
    private = without_login(login_url).partition("?")[0]
    if private != (public := public_address(private)):
        # Only the beginning is replaced, so that submodules beside the repository get the token too.
        folders = public.split("/")[3:]
        endings = ("/".join(folders[start:]) for start in range(len(folders) + 1))
        shared = next(ending for ending in endings if not ending or private.endswith(f"/{ending}"))
        private, public = private.removesuffix(shared), public.removesuffix(shared)
        entries.append((f"url.{private}.insteadOf", public))
    settings = {"ENVBUILDER_GIT_LOGIN": f"username={user}\npassword={password}"}
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(entries, first):
        settings |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return settings | {"GIT_CONFIG_COUNT": str(first + len(entries))}


def _tree(url: str, commit: str, login_url: str | None, depth: int = 0) -> Iterator[TreeFile]:
    """Yield the commit's files as git stores them, so that no setting or attribute changes a byte."""
    if depth > MAX_SUBMODULE_DEPTH:
        raise InputError(f"The submodules of {redact(url)} are nested too deeply.", "Check its .gitmodules.")
    with _scratch_repository(url, login_url, is_submodule=depth > 0) as git:
        git.run("init", "--bare", *(["--object-format=sha256"] if len(commit) > 40 else []))
        if git.ask("fetch", "--depth=1", "--", url, commit) is None:  # not every server serves a lone commit
            git.run("fetch", "--tags", "--", url, "+refs/heads/*:refs/heads/*")
        listing = git.run("ls-tree", "-r", "-z", commit).decode(errors="surrogateescape")
        rows = [
            (int(mode, 8), digest, name)
            for mode, digest, name in re.findall(r"([0-7]+) \w+ (\w+)\t([^\0]+)\0", listing)
        ]
        blobs = "".join(f"{digest}\n" for mode, digest, _ in rows if mode != _SUBMODULE_MODE)
        contents = BytesIO(git.run("cat-file", "--batch", stdin=blobs.encode()))
        submodules = submodule_urls(git.ask("config", "--null", "--list", f"--blob={commit}:.gitmodules"))
    for mode, digest, name in rows:
        if mode != _SUBMODULE_MODE:
            size = int(contents.readline().split()[2])
            yield TreeFile(name, mode, contents.read(size + 1)[:-1])
        elif address := submodules.get(name):
            for file in _tree(_beside(url, address), digest, login_url, depth + 1):
                yield file._replace(name=f"{name}/{file.name}")


def _beside(parent: str, address: str) -> str:
    """Return a submodule's address, which may be relative to its parent's."""
    if not address.startswith(("./", "../")):
        return address
    server, path = re.findall(r"^(\w+://[^/]*|[^/]*:|)(.*)", parent)[0]
    return str(server) + posixpath.normpath(f"{path}/{address}")


def _fetch_error(url: str, output: str) -> UnavailableError:
    if re.search(
        r"Authentication failed|could not read|Permission denied|not found|not appear to be", output
    ):
        return UnavailableError(
            f"Cannot fetch {redact(url)}: it does not exist, or git has no login for it.",
            "Make `git ls-remote ADDRESS` work without a prompt, through a credential helper or an SSH key.",
            cause="source-forbidden",
            evidence=redact(output).strip().splitlines()[-4:],
        )
    if "not a tree object" in output:
        return transfer_error(url, "source-lacks-file", "The repository no longer has the locked commit.")
    return transfer_error(url, "certificate-untrusted" if "certificate" in output else "network", output)
