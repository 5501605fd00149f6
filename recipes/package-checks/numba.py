"""Numba compiles a kernel and runs it. With no GPU it only compiles it."""

COUNT = 32


def run(trial):
    import numba
    import numpy
    from numba import cuda

    def square(values):
        values[cuda.threadIdx.x] **= 2

    trial.loaded(numba.__version__)
    trial.does_not_train()
    if not trial.on_gpu:
        arch = (trial.archs or ("7.5",))[-1]
        cuda.compile_ptx(square, (numba.float32[:],), cc=tuple(map(int, arch.split("."))))
        trial.compiled_only(f"a kernel for SM {arch}")
        return
    values = cuda.to_device(numpy.arange(COUNT, dtype="float32"))
    cuda.jit(square)[1, COUNT](values)
    trial.ran_on("GPU 0", is_gpu=True)  # a kernel has nowhere else to run
    trial.compare("The squares", values.copy_to_host().tolist(), [number**2 for number in range(COUNT)])
