"""Tell which files a package's build takes, from its build files and without running them."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from pathlib import Path, PurePosixPath

from envbuilder.core.files import MAX_FILE_BYTES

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
