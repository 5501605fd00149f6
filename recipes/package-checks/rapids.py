"""RAPIDS loads its libraries. On a GPU, cuDF sums groups, or else RMM copies a buffer there and back."""

from importlib import import_module
from importlib.util import find_spec

LIBRARIES = ("librmm", "libkvikio", "libcudf", "libraft", "libcuvs", "libcuml", "libcugraph")


def run(trial):
    trial.does_not_train()
    loaded = [import_module(name) for name in LIBRARIES if find_spec(name)]
    for package in loaded:
        if hasattr(package, "load_library"):
            package.load_library()
    if loaded and not trial.on_gpu:
        trial.loaded(loaded[0].__version__)
        trial.loaded_only(", ".join(package.__name__ for package in loaded))
        return
    import rmm

    trial.loaded(rmm.__version__)
    if not trial.on_gpu:  # Old releases keep their libraries inside their Python packages.
        trial.loaded_only("rmm")
        return
    if find_spec("cudf"):
        frame = import_module("cudf").DataFrame({"key": [0, 1, 0, 1], "value": [1.0, 2.0, 3.0, 4.0]})
        sums = frame.groupby("key", sort=True)["value"].sum()
        trial.compare("The sums of the groups", sums.to_arrow().to_pylist(), [4.0, 6.0])
    else:
        copy = rmm.DeviceBuffer.to_device(bytes(range(64))).tobytes()
        trial.compare("A copy through the GPU", list(copy), list(range(64)))
    trial.ran_on("GPU 0", is_gpu=True)  # RAPIDS has nowhere else to compute
