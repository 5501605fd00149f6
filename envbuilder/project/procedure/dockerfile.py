"""Split a Dockerfile into its instructions, and read its base image and its index settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from envbuilder.compat.packages import conda_table
from envbuilder.project.frameworks import cuda_in
from envbuilder.project.model import Dependency, Located, Location, NamedIndex, Project, read_build_file
from envbuilder.project.readers.requirements import index_of_option, join_continued_lines

_MAX_INSTRUCTION_LENGTH = 20_000
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_ASSIGNMENT = re.compile(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""")
_INDEX_SETTING = re.compile(
    r"""\b(?:PIP_|UV_|global\.)((?i:(?:extra.)?index.url|default.index|index|find.links))"""
    r"""[= ]+["']?(https?://[^\s"']+)"""
)


def is_dockerfile(path: Path) -> bool:
    return bool({"dockerfile", "containerfile"}.intersection(re.split("[._-]", path.name.lower())))


def best_dockerfile(folder: Path) -> Path | None:
    def rank(path: Path) -> tuple[object, ...]:
        name = path.name.lower()
        return "cpu" not in name, "gpu" in name or "cuda" in name, path.parent == folder, -len(name), name

    paths = (*folder.glob("*"), *folder.glob("[Dd]ocker*/*"))
    return max((path for path in paths if is_dockerfile(path) and path.is_file()), key=rank, default=None)


def instructions(path: Path, variables: dict[str, str]) -> Iterator[tuple[str, Location]]:
    """Yield each instruction's keyword and arguments. The defaults of ARG and ENV go into `variables`."""

    def value_of(use: re.Match[str]) -> str:
        return variables.get(use[1] or use[2]) or use[3] or use[0]

    numbered = enumerate(map(str.strip, read_build_file(path).split("\n")), 1)
    in_script = False
    for line in join_continued_lines(path, (pair for pair in numbered if pair[1][:1] not in ("", "#"))):
        filled = _VARIABLE.sub(value_of, line.text[:_MAX_INSTRUCTION_LENGTH])[:_MAX_INSTRUCTION_LENGTH]
        keyword, arguments = re.findall(r"(\S*)\s*(?:--\S+\s+)*(.*)", filled)[0]
        if keyword.upper() in ("ARG", "ENV"):
            pairs = _ASSIGNMENT.findall(arguments) or re.findall(r"^(\w+)\s+(.*)", arguments)
            variables |= {name: value.strip("\"'")[:200] for name, value in pairs}
        if in_script and not keyword.isupper():  # the lines of a here-document
            keyword, arguments = "RUN", filled
        else:
            in_script = keyword.upper() == "RUN" and bool(re.search(r"(?<!<)<<(?!<)", arguments))
        if wrapped := re.fullmatch(r"""(?:/bin/)?(?:ba)?sh -\w*c (["'])(.*)\1""", arguments):
            arguments = wrapped[2]
        yield keyword.upper(), Location(path, line.line, arguments)


def index_settings(origin: Location) -> Iterator[NamedIndex]:
    """Yield the indexes that a line sets through pip's or uv's variables, or through `pip config`."""
    for name, address in _INDEX_SETTING.findall(origin.text):
        yield index_of_option("--" + name.lower().replace("_", "-"), address, replace(origin, text=address))


def read_base_image(project: Project, origin: Location) -> list[Dependency]:
    """Record the CUDA and Python of the image that FROM names, and return the framework that it contains."""
    image, _, tag = "".join(origin.text.split()[:1]).rpartition(":")
    if cuda := cuda_in(f"cuda{tag}" if image.endswith("/cuda") else tag):
        project.cuda_hints.append(Located(cuda, origin))
    if image.rpartition("/")[2] == "python" and (python := re.match(r"3\.[0-9]+", tag)):
        project.python_hints.append(Located(python[0], origin))
    if not (package := conda_table().base_images.names.get("/".join(image.split("/")[-2:]))):
        return []
    version = re.match(r"[0-9]+(\.[0-9]+)+", tag)
    if image.startswith("nvcr.io/"):  # NVIDIA's images are numbered by month, not by the framework's release
        version = None
        project.notes.leave_out(
            f"This base image is not reproduced. It has NVIDIA's own build of {package}, and other packages.",
            "Choose a release with --framework, and add each other package that the code needs with --with.",
            origin,
        )
    return [Dependency(Requirement(package + (f"=={version[0]}.*" if version else "")), origin)]
