"""Made-up projects in the shapes that research code takes, each planned for an old and a new GPU."""

import pytest

CONDA_WITH_EXTENSION = """
    name: splines
    channels: [pytorch, defaults]
    dependencies:
      - python=3.8
      - cudatoolkit=11.3
      - pytorch=1.11.0
      - pip:
          - third_party/fast-grid
"""
CONDA_EXPORT = """
    dependencies:
      - _libgcc_mutex=0.1=main
      - python=3.8.5=h7579374_1
      - pytorch=1.8.1=py3.8_cuda11.1_cudnn8.0.5_0
      - zlib=1.2.11=h7b6447c_3
"""
POETRY = """
    [tool.poetry.dependencies]
    python = "^3.9"
    torch = "2.0.1"
    spikes = { path = "../spikes", develop = true }
"""
PEP_621 = """
    [project]
    name = "folding"
    dependencies = ["jax[cuda12]==0.10.2", "tqdm"]
"""
FROM_GIT = "torch==1.10.1+cu111\ngit+https://example.org/lab/maze.git\n"
TWO_FRAMEWORKS = "tensorflow==2.5.0\njax==0.2.12\njaxlib==0.1.65\n"


@pytest.mark.parametrize(
    ("name", "text", "on_v100", "on_h100", "warnings"),
    [
        ("requirements.txt", "jittor\ntrimesh\n", "jittor", "jittor", {}),
        ("requirements.txt", FROM_GIT, "pytorch 1.10.1 with CUDA 11.1", None, {}),
        (
            "requirements.txt",
            TWO_FRAMEWORKS,
            "tensorflow 2.5.0",
            None,
            {"cpu-only-build": ["jax==0.2.12", "jaxlib==0.1.65"]},
        ),
        (
            "environment.yml",
            CONDA_WITH_EXTENSION,
            "pytorch 1.11.0 with CUDA 11.3",
            None,
            {"local-package-missing": ["third_party/fast-grid"], "not-reproduced": ["pytorch"]},
        ),
        (
            "environment.yml",
            CONDA_EXPORT,
            "pytorch 1.8.1 with CUDA 11.1",
            None,
            {"not-reproduced": ["_libgcc_mutex=0.1=main", "zlib=1.2.11=h7b6447c_3"]},
        ),
        (
            "pyproject.toml",
            POETRY,
            "pytorch 2.0.1",
            "pytorch 2.0.1 with CUDA 11.8",
            {"local-package-missing": ['spikes = { path = "../spikes", develop = true }']},
        ),
        ("pyproject.toml", PEP_621, "jax 0.10.2 with CUDA 12", "jax 0.10.2 with CUDA 12", {}),
    ],
    ids=["unpinned", "git", "two frameworks", "conda", "conda export", "poetry", "pep 621"],
)
def test_a_project_gets_its_build_or_the_nearest(plan, tmp_path, name, text, on_v100, on_h100, warnings):
    old, new = plan({name: text}), plan({}, gpu="H100", from_=tmp_path / name)
    assert str(old.build).startswith(on_v100)
    found = {}
    for finding in old.findings:
        if finding.severity == "warning":
            found.setdefault(finding.cause, []).extend(line.partition(": ")[2] for line in finding.evidence)
    assert found == warnings
    assert str(new.build).startswith(on_h100) if on_h100 else new.nearest_version
