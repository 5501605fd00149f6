import pytest

from tests.recipes.trials import build_and_smoke


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "check", "result"),
    [
        ("faster-whisper", "ctranslate2", "numbers match"),
        ("onnxruntime", "onnxruntime", "numbers match"),
        ("numba", "numba", "compiled a kernel for SM 8.0"),
        ("llama-cpp-python==0.2.56", "llama_cpp", "numbers match"),
    ],
)
def test_a_package_with_no_framework_builds_and_passes_its_check(envbuilder, package, check, result):
    stages = build_and_smoke(envbuilder, package, "A100", "570.86")
    assert stages["libraries"]["status"] == stages["framework"]["status"] == "pass"
    assert stages["framework"]["summary"].startswith(check) and stages["framework"]["summary"].endswith(
        result
    )
