"""What a failed build shows and advises."""

from pathlib import Path

import pytest

from envbuilder.core.progress import SILENT
from envbuilder.environment.install.log import BuildLog
from envbuilder.model.lockfile import read_lock

STACK = read_lock(Path(__file__).parents[1] / "fixtures/jittor.lock").stack
WARNINGS = "".join(f"ops.cu({n}): warning #177-D: variable was never referenced\n" for n in range(900))
# What follows every failed build of an extension, and misleads a reader of the whole log.
AFTERMATH = (
    "ninja: build stopped: subcommand failed.\n"
    "No CUDA runtime is found, using CUDA_HOME='/opt/env/cuda'\n"
    "RuntimeError: Error compiling objects for extension\n"
)


@pytest.fixture
def failure_after(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))

    def fail(output):
        with BuildLog(STACK, SILENT) as log:
            log.begin("project")
            log.feed(output)
            return log.failure("The step ended with status 1").finding

    return fail


@pytest.mark.parametrize(
    ("error", "cause", "advice"),
    [
        (
            "forward.h:19:10: fatal error: glm/glm.hpp: No such file or directory",
            "library-missing",
            "glm/glm.hpp",
        ),
        ('a.cu(3): catastrophic error: cannot open source file "omp.h"', "library-missing", "omp.h"),
        ("/opt/env/bin/ld: cannot find -lopenblas: No such file", "library-missing", "libopenblas"),
        ("host_config.h:132:2: error: #error -- unsupported GNU version!", "compiler-unsupported", "--gcc"),
        ('ops.cu(71): error: identifier "TILE" is undefined', "build-failed", "first error"),
        ("#9 81.2   a.cpp:4:1: error: 'clamp3' was not declared", "build-failed", "first error"),
    ],
)
def test_the_first_error_is_shown_and_explained_whatever_follows(failure_after, error, cause, advice):
    later = "b.cu:1:10: fatal error: other.h: No such file or directory\n"
    finding = failure_after(f"{WARNINGS}{error}\n   19 | its source line\n{WARNINGS}{later}{AFTERMATH}")
    assert finding.evidence == (error, "   19 | its source line")
    assert finding.cause == cause and advice in finding.fix
    assert "other.h" not in finding.fix and "PyTorch" not in finding.fix


def test_an_error_that_a_finished_build_survived_is_not_blamed(failure_after):
    finding = failure_after(
        "probe.c:1:10: fatal error: omp.h: No such file or directory\n"
        "Successfully built first\nValueError: no\n"
    )
    assert "ValueError: no" in finding.evidence and "omp.h" not in finding.fix


def test_the_error_has_the_failure_of_the_build(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVBUILDER_CACHE_DIR", str(tmp_path))
    with BuildLog(STACK, SILENT) as log:
        log.feed(f"a.c:1:10: fatal error: sndfile.h: No such file or directory\n{WARNINGS}")
        error = log.failure("ERROR: Failed building wheel for Sound_Kit")
    assert (error.failure.building, error.failure.missing) == ("sound-kit", "sndfile.h")
    assert "--with-conda libsndfile" in error.finding.fix


def test_a_compiler_that_was_killed_is_out_of_memory(failure_after):
    finding = failure_after(f"g++: fatal error: Killed signal terminated program cc1plus\n{AFTERMATH}")
    assert finding.cause == "out-of-memory"


def test_a_wheel_without_gpu_code_is_named(failure_after):
    finding = failure_after(
        f"{WARNINGS}Successfully built ops\nops-1-py3-none-any.whl was built without GPU code.\n"
    )
    assert finding.cause == "cpu-only-build" and "ops-1" in finding.evidence[0]


def test_a_set_up_script_s_traceback_is_shown_and_explained(failure_after):
    finding = failure_after(
        "  No CUDA runtime is found, using CUDA_HOME='/opt/env/cuda'\n"
        '  Traceback (most recent call last):\n    File "setup.py", line 9, in <module>\n      read()\n'
        "  FileNotFoundError: [Errno 2] No such file or directory: 'VERSION'\n" + "  pip's own report\n" * 30
    )
    assert "FileNotFoundError" in finding.evidence[-1]
    assert finding.cause == "build-failed" and "GPU" not in finding.fix


def test_a_set_up_script_s_last_words_are_shown_in_place_of_pip_s_report(failure_after):
    report = "  error: subprocess-exited-with-error\n" + "  pip's own report\n" * 30
    finding = failure_after(f"  Could not find libcodec with pkg-config.\n{report}")
    assert finding.evidence[-1].strip() == "Could not find libcodec with pkg-config."
