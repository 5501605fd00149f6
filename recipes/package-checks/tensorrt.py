"""TensorRT builds an engine of one layer for the GPU and runs it. With no GPU it only loads its libraries."""

import ctypes

VALUES = [-2.0, -1.0, 1.0, 2.0]


def run(trial):
    import tensorrt

    trial.loaded(tensorrt.__version__)
    trial.does_not_train()
    if not trial.on_gpu:
        trial.loaded_only("its libraries")
        return
    logger = tensorrt.Logger(tensorrt.Logger.WARNING)
    builder = tensorrt.Builder(logger)
    explicit_batch = tensorrt.__version__.startswith("8.")  # the only mode of later releases
    network = builder.create_network(int(explicit_batch))
    values = network.add_input("values", tensorrt.float32, (1, 1, 1, len(VALUES)))
    network.mark_output(network.add_activation(values, tensorrt.ActivationType.RELU).get_output(0))
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise RuntimeError("TensorRT could not build an engine for this GPU.")
    runtime = tensorrt.Runtime(logger)
    engine = runtime.deserialize_cuda_engine(plan)
    context = engine.create_execution_context()
    inputs, outputs = shared_floats(len(VALUES)), shared_floats(len(VALUES))
    inputs[:] = VALUES
    if not context.execute_v2([ctypes.addressof(inputs), ctypes.addressof(outputs)]):
        raise RuntimeError("TensorRT could not run its engine.")
    trial.ran_on("GPU 0", is_gpu=True)  # an engine has nowhere else to run
    trial.compare("The layer's outputs", list(outputs), [max(value, 0) for value in VALUES])


def shared_floats(count):
    """Return an array in pinned memory, which the GPU reads and writes at the same address."""
    address = ctypes.c_void_p()
    status = ctypes.CDLL("libcudart.so").cudaMallocHost(ctypes.byref(address), ctypes.c_size_t(4 * count))
    if status:
        raise RuntimeError(f"cudaMallocHost failed with status {status}.")
    return (ctypes.c_float * count).from_address(address.value)
