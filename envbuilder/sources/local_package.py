"""The source code of a local package: which files its build takes, their hash and their archive."""

import hashlib
import io
import os
import re
import shutil
import tarfile
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import translate
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from envbuilder.core.archives import add_bytes
from envbuilder.core.errors import InputError
from envbuilder.core.files import MAX_FILE_BYTES, text_encoding, write_atomically
from envbuilder.core.paths import LOCK_NAME, cache_folder, in_project
from envbuilder.core.text import without_credentials, without_password
from envbuilder.model.bundle import is_bundle
from envbuilder.model.lock import LocalPackage
from envbuilder.sources import local_tree

BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")

# The ways in which a build can reach a compiler: an extension, a hook, another program or another backend.
_MAY_COMPILE = re.compile(
    r"(?im)^[^#\n]*(ext.modules|cmdclass|setup\(\s*\*\*|subprocess|os\.system|\.hooks|\.build\]"
    r"|cmake|meson|maturin|skbuild|scikit.build|backend-path"
    r"|rust.extensions|cffi.modules|poetry\.build|^build *=)"
)
_COMPILER_INPUT = re.compile(
    r"(?i)\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inl|inc|ipp|tpp|tcc|cu|cuh|cl|hip|ptx|pyx|pxd|pxi|f|for|f90|f95|pyf"
    r"|rs|s|asm|i|proto|cmake|mk|in|tpl|jinja|a)$"
    r"|(^|/)(CMakeLists\.txt|Makefile|configure|meson\.(build|options)|meson_options\.txt|Cargo\.(toml|lock))$"
    r"|(^|/)(include|Eigen)/(.*/)?[^./]+$"  # C++ headers with no ending
)
_PYTHON = (".py", ".pyi", "/py.typed")
_DESCRIPTION = re.compile(r"(?i)(readme|licen[cs]e|copying|notice|authors|change|history|version)[^/]*")
# These backends put every file of a package's folder into the wheel; setuptools takes only what is declared.
_TAKES_WHOLE_PACKAGES = re.compile(r"hatchling|flit|poetry|pdm|uv_build|maturin|scikit.build|setuptools.scm")
_WORD = re.compile(r"[\w*?.+/-]+")


class BuildInputs:
    """Tells which of the files in `names` are read by the build of the package in `root`."""

    def __init__(self, root: Path, names: Collection[str]) -> None:
        self._root = root
        declarations = [name for name in (*BUILD_FILES, "MANIFEST.in") if name in names]
        self._text = "\n".join(map(self._read, declarations))
        self.may_compile = bool(_MAY_COMPILE.search(self._text))
        self._declarations = {*declarations, *self._imported_by_build(names)}
        text = re.sub(r"(?m)^\s*(#|(global-|recursive-)?exclude\b|prune\b).*", "", self._text)
        self._words = {
            word.removeprefix("./").rstrip("/").replace("**/", "*") for word in _WORD.findall(text)
        }
        self._packages = {name.rpartition("/")[0] for name in names if name.endswith("/__init__.py")}
        self._code_folders = {"src", *(package.partition("/")[0] for package in self._packages), *self._words}
        self._in_package = _any_of(word for word in self._words if "*" in word or "." in word)
        self._from_top = _any_of([*(word for word in self._words if "/" in word), *self._manifest(names)])

    def takes(self, name: str) -> bool:
        """Return whether the build reads the file, or puts it into the wheel."""
        top, is_nested, _ = name.partition("/")
        if self.shapes_build(name) or _COMPILER_INPUT.search(name) or self._from_top.match(name):
            return True
        if not is_nested:
            is_module = name.endswith(".py") and (name[:-3] in self._words or not self._packages)
            return is_module or name in self._words or bool(_DESCRIPTION.fullmatch(name))
        if name.endswith(_PYTHON):
            return top in self._code_folders or not self._packages
        path = PurePosixPath(name)
        inside = [str(path.relative_to(folder)) for folder in path.parents if str(folder) in self._packages]
        if inside and _TAKES_WHOLE_PACKAGES.search(self._text):
            return True
        is_named = path.name in self._words and top in self._words  # as in join("requirements", "run.txt")
        return is_named or any(map(self._in_package.match, inside))

    def is_in_package(self, name: str) -> bool:
        """Return whether the file lies in a folder that Python imports, or below one."""
        return any(str(folder) in self._packages for folder in PurePosixPath(name).parents)

    def ignored_packages(self) -> list[str]:
        """Return the `__init__.py` of each subpackage that is on disk and is not among the listed files."""
        found = (path for package in self._packages for path in (self._root / package).glob("*/__init__.py"))
        names = (str(path.relative_to(self._root)) for path in found if not path.parent.is_symlink())
        return [name for name in names if name.rpartition("/")[0] not in self._packages]

    def shapes_build(self, name: str) -> bool:
        """Return whether the file declares the package, or may be compiled by its build."""
        return name in self._declarations or (self.may_compile and bool(_COMPILER_INPUT.search(name)))

    def compiles(self, names: Iterable[str]) -> bool:
        """Return whether the build may compile any of these files."""
        return self.may_compile and any(name.endswith((".c", ".cc", ".cpp", ".cu", ".rs")) for name in names)

    def _imported_by_build(self, names: Collection[str]) -> list[str]:
        """Return the modules beside the build files that the build runs, and add their text to its own."""
        modules = {name[:-3]: name for name in names if name.endswith(".py") and name != "setup.py"}
        found: list[str] = []
        pattern = (
            r"""(?m)^\s*(?:from|import)\s+(\w+)|^\s*(?:build-backend|build|script|path)\s*=\s*["'](\w+)"""
        )
        while new := {modules.pop(w) for w in map("".join, re.findall(pattern, self._text)) if w in modules}:
            found += new
            self._text += "".join(f"\n{self._read(name)}" for name in sorted(new))
        return found

    def _manifest(self, names: Collection[str]) -> list[str]:
        """Return what MANIFEST.in includes, as patterns for whole paths."""
        patterns: list[str] = []
        for line in self._read("MANIFEST.in").splitlines() if "MANIFEST.in" in names else ():
            match line.split():
                case ["include", *listed]:
                    patterns += (pattern for pattern in listed if "/" in pattern)
                case ["recursive-include", folder, *listed]:
                    patterns += (f"{folder.rstrip('/')}/*{pattern}" for pattern in listed)
                case ["graft", folder]:
                    patterns.append(f"{folder.rstrip('/')}/*")
        return patterns

    def _read(self, name: str) -> str:
        with (self._root / name).open("rb") as stream:
            return stream.read(MAX_FILE_BYTES).decode(errors="replace")


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, sorted(patterns))) or "(?!)")


MAX_BYTES = 256 * 2**20
MAX_ENTRIES = 100_000

_SMALL_BYTES = 2**20
_MAX_LINK_DEPTH = 4

_OWN_FILES = re.compile(
    r"(^|/)(envbuilder\.(toml|lock|cdx\.json)|compose\.envbuilder\.yaml)$"
    r"|^(envbuilder-(hpc|kubernetes)/|(pylock\.toml|requirements-(locked|git)\.txt|compose\.yaml)$)"
)
# Files whose purpose is to hold a login. They are left out even if git tracks them.
_LOGIN_FILES = re.compile(
    r"(^|/)(\.(ssh|aws|kube|docker|gnupg|git)/|(\.env(rc|\..*)?|[._]netrc|\.(pypirc|npmrc|condarc)"
    r"|\.git-credentials|pip\.conf|uv\.toml|auth\.toml|id_(rsa|dsa|ecdsa|ed25519))$)"
)
# A build may read these, so they are kept, without the logins in their addresses.
_DEPENDENCY_FILES = re.compile(
    r"(?i)(^|/)((req|constraint|dep)[^.]*|[^/]*requirements[^/]*)\.(txt|in)$|(^|/)(env|conda)[^/]*\.ya?ml$"
    r"|(^|/)(pyproject\.toml|pixi\.toml|setup\.(py|cfg)|Pipfile|[^/]*\.lock|Dockerfile[^/]*|\.gitmodules|tox\.ini)$"
)
_INSTRUCTIONS = re.compile(r"[^/]*\.(txt|md|rst|sh)")  # an install command in one may hold a password
_ADDRESS = re.compile(r"""[A-Za-z][\w+]{0,20}://[^\s"'`<>()]+""")


class PackageSources:
    """The files of the package in `root` that may leave its folder.

    They are the files that git tracks. For a package that is not in git, they are those that its build takes.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        tracked = local_tree.tracked_files(root)
        present = local_tree.unignored_files(root)
        self.is_in_git = any(name in tracked for name in BUILD_FILES)
        if not shutil.which("git") and any(os.path.lexists(root / name) for name in (".git", ".gitignore")):
            raise InputError(
                f"Only git can tell which files in {root} are private, and git is not installed.",
                "Install git, as with `sudo apt install git`.",
            )
        try:
            files = list(self._files(tracked if self.is_in_git else present, root))
            others = list(_shareable(root, set(present) - set(tracked))) if self.is_in_git else []
            others = [name for name in others if local_tree.is_file_inside(root, name)]
            self.inputs = BuildInputs(root, {*files, *others})
        except OSError as error:
            raise _unreadable(error) from None
        # The hidden files at the top configure tools such as git, editors and CI.
        self.names = local_tree.in_order(
            name for name in files if (self.is_in_git and not name.startswith(".")) or self.inputs.takes(name)
        )
        # These are the files that the build would take, and that git does not track or ignores.
        self.untracked = local_tree.in_order(
            (*filter(self.inputs.takes, others), *self.inputs.ignored_packages())
        )

    def digest(self, *, editable: bool) -> str:
        """Return the SHA-256 that the lock records. Every checkout of the same sources gives the same one."""
        return _hash(self._read(filter(self.inputs.shapes_build, self.names) if editable else self.names))

    def contents(self, *, editable: bool) -> dict[str, bytes]:
        """Return the files to give to a build. An editable package reads its data from the working copy."""
        return self._read(
            name
            for name in self.names
            if not editable or self.inputs.takes(name) or (self.root / name).stat().st_size <= _SMALL_BYTES
        )

    def _files(self, names: Collection[str], folder: Path, depth: int = 0) -> Iterator[str]:
        """Yield the regular files among `names`. A link counts only if its target would count."""
        for name in _shareable(folder, names):
            path = folder / name
            if not path.is_symlink():
                yield from [name] if path.is_file() else []
            elif os.path.exists(path) and depth < _MAX_LINK_DEPTH:  # noqa: PTH110 (a loop must not raise)
                target = path.resolve()
                if target.is_file():
                    is_source = target.name in self._files_beside(target.parent)
                    yield from [name] if is_source and not _LOGIN_FILES.search(str(target)) else []
                elif not path.parent.resolve().is_relative_to(target):
                    inner = self._files(self._files_beside(target), target, depth + 1)
                    yield from (f"{name}/{one}" for one in inner)

    def _files_beside(self, folder: Path) -> list[str]:
        """Return the files that count in a folder that a link leads to. Outside the repository none does."""
        top = local_tree.ask_git(self.root, "rev-parse", "--show-toplevel") if self.is_in_git else None
        if not folder.is_relative_to(Path(top.removesuffix("\n") if top else self.root).resolve()):
            return []
        if self.is_in_git:
            return local_tree.tracked_files(folder)
        paths = (self.root.resolve() / name for name in local_tree.unignored_files(self.root))
        return [str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)]

    def _read(self, names: Iterable[str]) -> dict[str, bytes]:
        contents = _read(self.root, names)
        for name in contents:
            if self.inputs.is_in_package(name) and "requirements" not in Path(name).name:
                continue  # The file is the package's data, which must be installed as it is.
            if _DEPENDENCY_FILES.search(name):
                contents[name] = _with_addresses_cleaned(contents[name], without_credentials)
            elif _INSTRUCTIONS.fullmatch(name):
                contents[name] = _with_addresses_cleaned(contents[name], without_password)
        return contents


def is_unchanged(package: LocalPackage) -> bool:
    """Return whether the package's folder still has the source code that was locked."""
    root = in_project(package.path)
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises on a long name)
        return False
    is_same = PackageSources(root).digest(editable=package.editable) == package.sha256
    return is_same or (not package.editable and _digest_in_release_0_1(root) == package.sha256)


def pack(package: LocalPackage) -> Path:
    """Return a tar archive of the locked source code, from the package's folder or else from a bundle."""
    root = in_project(package.path)
    if not is_unchanged(package):
        if is_archive_of(_bundled(package), package):
            return _bundled(package)
        raise InputError(
            f"The source code in {root} is {'not what was locked' if root.is_dir() else 'missing'}.",
            "Restore it, or run `envbuilder lock`.",
            cause="sources-changed",
        )
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in PackageSources(root).contents(editable=package.editable).items():
            mode = 0o755 if data.startswith(b"#!") else 0o644
            add_bytes(archive, name, data, mode=mode, mtime=315532800)  # a wheel holds no date before 1980
    path = cache_folder("sources") / f"{hashlib.sha256(os.fsencode(root.resolve())).hexdigest()}.tar"
    write_atomically(path, buffer.getvalue())
    return path


def is_archive_of(path: Path, package: LocalPackage) -> bool:
    """Return whether `pack` could have written this archive for the package."""
    try:
        with tarfile.open(path, "r:") as archive, TemporaryDirectory() as scratch:
            members = {member.name: member for member in archive}
            for name, member in members.items():
                if not member.isreg() or member.issparse() or {"", ".."} & set(name.split("/")):
                    return False
            if sum(member.size for member in members.values()) > MAX_BYTES:
                return False
            streams = ((name, archive.extractfile(member)) for name, member in members.items())
            contents = {name: stream.read() for name, stream in streams if stream}
            if package.editable:
                for name in (name for name in contents if "/" not in name):
                    Path(scratch, name).write_bytes(contents[name])
                inputs = BuildInputs(Path(scratch), contents)
                contents = {name: data for name, data in contents.items() if inputs.shapes_build(name)}
    except (OSError, ValueError, tarfile.TarError):
        return False
    return _hash(contents) == package.sha256


def keep_bundled(archive: Path, package: LocalPackage) -> None:
    """Move the source code that a bundle brought into the cache, where `pack` finds them."""
    _bundled(package).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(archive, _bundled(package))


def _bundled(package: LocalPackage) -> Path:
    return cache_folder("sources") / f"bundled-{package.sha256}.tar"


def _shareable(root: Path, names: Iterable[str]) -> Iterator[str]:
    for name in local_tree.without_generated(root, names):
        if not (_OWN_FILES.search(name) or _LOGIN_FILES.search(name) or _is_bundle(root, name)):
            yield name


def _with_addresses_cleaned(data: bytes, clean: Callable[[str], str]) -> bytes:
    encoding = text_encoding(data)
    text = data.decode(encoding, errors="surrogateescape" if encoding.startswith("utf-8") else "replace")
    cleaned = _ADDRESS.sub(lambda found: clean(found[0]), text)
    return data if cleaned == text else cleaned.encode(encoding, errors="surrogateescape")


def _is_bundle(root: Path, name: str) -> bool:
    return name.endswith(".tar") and is_bundle(root / name)


def _digest_in_release_0_1(root: Path) -> str | None:
    """Return the hash that release 0.1 recorded, which covered every visible file outside .gitignore."""
    names = local_tree.without_generated(root, local_tree.files_by_gitignore(root))
    visible = (name for name in names if not local_tree.is_hidden(name) and Path(name).name != LOCK_NAME)
    files = (name for name in visible if local_tree.is_file_inside(root, name) and not _is_bundle(root, name))
    try:
        return _hash(_read(root, files))
    except InputError:  # that release would not have locked this folder
        return None


def _read(root: Path, names: Iterable[str]) -> dict[str, bytes]:
    try:
        sizes = {name: (root / name).stat().st_size for name in names}
        if len(sizes) > MAX_ENTRIES or sum(sizes.values()) > MAX_BYTES:
            largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
            raise InputError(
                f"The package in {root} holds more than {MAX_BYTES // 2**20} MiB or {MAX_ENTRIES:,} files.",
                "Take data and results out of git, and list them in .gitignore.",
                evidence=[f"{name}: {sizes[name]:,} bytes" for name in largest],
            )
        return {name: (root / name).read_bytes() for name in sizes}
    except OSError as error:
        raise _unreadable(error) from None


def _unreadable(error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename}: {error.strerror}.", "Make it readable, or remove it.")


def _hash(contents: dict[str, bytes]) -> str:
    lines = (hashlib.sha256(data).digest() + os.fsencode(name) + b"\0" for name, data in contents.items())
    return hashlib.sha256(b"".join(lines)).hexdigest()
