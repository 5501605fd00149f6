# Which missing libraries matter, and which compiled modules need not load. Each `pattern` is searched for.
sources:
  measured: Read from the wheels of the recipes' frameworks, and from NVIDIA's.
  cupy: cupy/cupy (cupy/_environment.py) loads cuDNN, NCCL and cuTENSOR only on request.
  torchao: pytorch/ao (torchao/__init__.py) skips its kernels beside a PyTorch that they do not fit.

# By a needed library's name. Another major of one of these cannot stand in for it.
cuda_libraries:
  - {pattern: '^lib(cudart|cublas|cublasLt|cudnn|cufft|curand|cusolver|cusparse|nvrtc|nvJitLink|nccl)\.so', source: measured}

# By the module's path. NVIDIA's own libraries find each other, and their plug-ins need what most never install.
optional_modules:
  - {pattern: '-packages/nvidia/', source: measured}
  - {pattern: '/cupy[^/]*/(.*/)?_?(cudnn|nccl|cutensor|cusparselt)\.', source: cupy}
  - {pattern: '-packages/torchao/', source: torchao}
