# Regular expressions for the errors of an import that only lacks a GPU or its driver.
lacks_gpu:
  patterns:
    - 'lib(cuda|nvidia-ml|nvcuvid|nvoptix)\.so'
    - '(?i:no (nvidia driver|cuda gpus?|cuda-capable device|cuda devices?|gpus? (found|detected|available)))'
    - 'CUDA driver version is insufficient|cudaError(NoDevice|InsufficientDriver)|CUDA_ERROR_NO_DEVICE|cuInit'
    - 'NVML Shared Library Not Found|NVMLError_(LibraryNotFound|DriverNotLoaded)'
    - '0 active drivers'
    - 'Unable to initialize backend .(cuda|gpu).|Unknown backend:? .?(cuda|gpu)'
    - '(?i:(cuda|gpu) is not available|requires? (a |an nvidia )?(cuda.enabled )?gpu)'
    - 'assert .*cuda\.is_available\(\)'
  source: Model-labelled, from the messages of the CUDA runtime, NVML, PyTorch, Triton and JAX.

# Why an import that stopped may still work in a real run. envbuilder/probe/importer.py chooses the key.
reasons:
  arguments: It reads the command line, and smoke gives it no arguments.
  variable: It reads an environment variable, and smoke hides yours.
  file: It needs a file or another resource that is not there.
  write: It writes outside its temporary folder, which smoke does not allow.
  network: It uses the network, and smoke gives it none.
  gpu: It needs a GPU, and this test has none.
  exit: It ends the program while it is imported.
  entry-point: It imports an entry point, and smoke never runs one.
  path: The module is not on Python's path. It is a missing package, unless the script changes sys.path.
  call: A package refused a call, perhaps only because smoke gives the code no input.
