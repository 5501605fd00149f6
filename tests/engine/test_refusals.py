"""What engines and NVIDIA's toolkit say when they will not pass a GPU, in releases that no test can start.

Sources: moby/moby `daemon/devices.go` and `daemon/cdi.go`; NVIDIA/nvidia-container-toolkit
`internal/modifier/cdi.go`, and its issues 450 and 1537.
"""

import pytest

from envbuilder.diagnosis.gpu_refusals import explained_gpu_refusals
from envbuilder.engine.detect import GpuRefusedError
from envbuilder.engine.gpus import NoGpuSupportError, gpu_refused, is_about_gpus

RUNC = "failed to create task for container: failed to create shim task: OCI runtime create failed: "
NO_HOOK = 'could not select device driver "" with capabilities: [[gpu]]'
NO_SPEC = "CDI device injection failed: unresolvable CDI devices nvidia.com/gpu=all"
# The runtime of toolkit 1.18 says this whatever kept it from asking the driver.
NO_REASON = f"{RUNC}failed to inject CDI devices: unresolvable CDI devices runtime.nvidia.com/gpu=all"
MISMATCH = f"{RUNC}nvidia-container-cli: initialization error: nvml error: driver/library version mismatch"
NOT_LOADED = (
    f"{RUNC}failed to create the automatic CDI modifier: failed to initialize NVML: Driver Not Loaded"
)
STALE_SPEC = (
    "crun: cannot stat `/lib64/libcuda.so.550.54.14`: No such file or directory: "
    "OCI runtime attempted to invoke a command that was not found"
)


@pytest.mark.parametrize(
    ("refusals", "cause", "set_up"),
    [
        ([NO_HOOK], "container-runtime-missing", False),
        ([NO_SPEC, NO_HOOK], "container-runtime-missing", False),
        (
            ["failed to discover GPU vendor from CDI: no known GPU vendor found"],
            "container-runtime-missing",
            False,
        ),
        ([NO_REASON, NO_HOOK], "container-runtime-missing", True),
        ([NO_REASON, MISMATCH], "driver-library-mismatch", True),
        ([NOT_LOADED, NO_HOOK], "driver-not-loaded", True),
        ([STALE_SPEC], "driver-library-mismatch", True),
    ],
)
def test_the_most_telling_refusal_gives_the_cause(refusals, cause, set_up):
    assert all(map(is_about_gpus, refusals))
    with pytest.raises(GpuRefusedError) as raised, explained_gpu_refusals():
        raise gpu_refused(refusals)
    error = raised.value
    assert (error.finding.cause, error.finding.evidence) == (cause, tuple(refusals))
    assert isinstance(error, NoGpuSupportError) != set_up
