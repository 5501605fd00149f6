import pytest

from envbuilder.core.errors import InputError
from envbuilder.project.model import MAX_BUILD_FILE_LENGTH, MAX_ENTRIES, MAX_INCLUDE_DEPTH, MAX_LINES

HALF = [f"p{number}" for number in range(MAX_ENTRIES // 2 + 1)]
LINES = "\n".join(HALF * 2)
CHAIN = {f"{number}.txt": f"-r {number + 1}.txt" for number in range(MAX_INCLUDE_DEPTH + 1)}

CASES = {
    "requirements": ({"requirements.txt": LINES}, "5,000 dependencies"),
    "included": ({"requirements.txt": "\n".join(["-r a.txt", *HALF]), "a.txt": "\n".join(HALF)}, "5,000"),
    "conda": ({"environment.yml": f"dependencies: {HALF * 2}"}, "5,000"),
    "conda's pip": ({"environment.yml": f"dependencies: [pip: {HALF * 2}]"}, "5,000"),
    "pyproject": ({"pyproject.toml": f"project.dependencies = {HALF * 2}"}, "5,000"),
    "setup": ({"setup.py": f"setup(install_requires={HALF * 2})"}, "5,000"),
    "lines": ({"requirements.txt": "torch" + "\n" * (MAX_LINES + 1)}, "200,000 lines"),
    "line": ({"requirements.txt": "a" * 5000}, "too long"),
    "includes": ({"requirements.txt": "-r 0.txt", **CHAIN}, "32 deep"),
    "size": ({"setup.py": "#" * (MAX_BUILD_FILE_LENGTH + 1)}, "512 KiB"),
    "dotted key": ({"pyproject.toml": "a" + ".a" * 50_000 + " = 1"}, "32 levels"),
    "quoted key": ({"pyproject.toml": "a" + '."+"' * 100_000 + " = 1"}, "32 levels"),
    "arrays": ({"pyproject.toml": "a = " + "[" * 32 + "]" * 32}, "32 levels"),
    "recursion": ({"pyproject.toml": "a = " + "[" * 50_000}, "32 levels"),
    "long alias": ({"environment.yml": f"dependencies: [&a {'a' * 10_000}{', *a' * 1000}]"}, "8 MiB"),
}


@pytest.mark.parametrize(("files", "words"), CASES.values(), ids=CASES)
def test_a_project_past_a_limit_is_refused(plan, files, words):
    with pytest.raises(InputError, match=words):
        plan(files)


def test_an_anchor_is_not_defined_twice(plan):
    with pytest.raises(InputError, match="duplicate anchor"):
        plan({"environment.yml": "dependencies: [&a torch, &a numpy]"})
