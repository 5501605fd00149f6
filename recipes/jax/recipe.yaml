format: 1
name: jax
summary: JAX, with its CUDA plugin and the ptxas that XLA compiles with
packages: [jax, jaxlib]
module: jax
limit: JAX's wheels on PyPI hold no code for GPUs before Maxwell.

compiles_at_run_time: true
libraries: [cudart, cublas, cudnn, cufft, cusolver, cusparse]
# JAX's extra takes the newest of each NVIDIA wheel. The last two lines hold them to one toolkit and one cuDNN.
pip:
  - jax[cuda{cuda_major}]=={version}
  - cuda-toolkit[cublas,cudart,cufft,cupti,cusolver,cusparse,nvcc,nvjitlink,nvrtc]=={cuda}.*
  - nvidia-cudnn-cu{cuda_major}=={cudnn}.*
cpu_env:
  JAX_PLATFORMS: cpu

# A plugin runs with any later toolkit of its major, and refuses older libraries when it starts.
variants:
  # These have no extra for CUDA 11.
  - versions: "<0.4.26"
    wheels: [jax-cuda11-pjrt, jax-cuda11-plugin]
    cuda: 11.8
    cudnn: 8.9.6
    pip: ["jaxlib=={version}", "jax-cuda11-plugin=={version}", nvidia-nccl-cu11]
  - {versions: "<0.4.29", wheels: &cuda-12 [jax-cuda12-pjrt, jax-cuda12-plugin], cuda: 12.3, cudnn: 8.9.7}
  - {versions: ">=0.4.29,<0.6", wheels: *cuda-12, cuda: 12.6, cudnn: 9.5.1}
  - versions: ">=0.6"
    wheels: *cuda-12
    cuda: 12.9
    cudnn: &old-and-new [9.10.2, 9.28.1]  # the first is the last for Maxwell, Pascal and Volta
  - versions: ">=0.7.2"
    wheels: [jax-cuda13-pjrt, jax-cuda13-plugin]
    cuda: [13.0, 13.2]
    cudnn: 9.28.1
    pip: &compiler ["cuda-toolkit[crt,nvvm]"]  # ptxas and libdevice must be of one release
measured_pip:
  "<0.4.26": ["numpy<2", "scipy<1.13"]  # they predate both, and set no upper bound

known_faults:
  - versions: [0.6, 0.12]
    cuda: [12.8, 13.0]
    sm: [10.0, 11.0]
    severity: warning
    effect: may silently corrupt data when a cuBLAS kernel runs beside one on another stream
    fix: Use a build for CUDA 13.2 or later, which needs driver 580.
    source: The start-up check of jax-cuda13-pjrt 0.12.1 (jax_plugins/xla_cuda13/__init__.py)

default: {version: 0.12.1, cuda: 12.9, cudnn: 9.10.2}
tested:
  - {version: 0.12.1, cuda: 12.9, reached: cpu}

# XLA makes machine code with its own ptxas, so any driver of the toolkit's major will do.
evidence: measured
source: The wheels of jax-cuda12-pjrt and jax-cuda13-pjrt
builds:
  - version: 0.4.30
    python: [3.9, 3.10, 3.11, 3.12]
    cuda: 12.6
    cudnn: 9.5.1
    code: &maxwell-to-hopper {sass: [5.0, 6.0, 7.0, 8.0, 9.0], ptx: [9.0]}
  - version: [0.4.31, 0.4.33, 0.4.34, 0.4.35, 0.4.36, 0.4.37, 0.4.38, 0.5.0, 0.5.1, 0.5.2, 0.5.3]
    inferred: [0.4.37, 0.5.2]
    python: [3.10, 3.11, 3.12]
    cuda: 12.6
    cudnn: 9.5.1
    code: *maxwell-to-hopper
  - version: [0.6.0, 0.6.2]
    python: [3.10, 3.11, 3.12, 3.13]
    cuda: 12.9
    cudnn: 9.10.2
    code: &maxwell-to-blackwell {sass: [5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0], ptx: [12.0]}
  - version: 0.6.1
    python: [3.10, 3.11, 3.12, 3.13]
    cuda: 12.8  # its plugin requires a cuBLAS before 12.9
    cudnn: 9.10.2
    code: *maxwell-to-blackwell
  - version: [0.7.0, 0.7.1]
    python: [3.11, 3.12, 3.13]
    cuda: 12.9
    cudnn: 9.10.2
    code: *maxwell-to-blackwell
  - version: &from-0-7 [0.7.2, 0.8.0, 0.8.1, 0.8.2, 0.8.3, 0.9.0, 0.9.1, 0.9.2, 0.10.0, 0.10.1, 0.10.2]
    python: [3.11, 3.12, 3.13, 3.14]
    cuda: 12.9
    cudnn: *old-and-new
    code: *maxwell-to-blackwell
  - version: [0.11.0, 0.11.1, 0.11.2, 0.12.0, 0.12.1]
    python: [3.12, 3.13, 3.14]
    cuda: 12.9
    cudnn: *old-and-new
    code: *maxwell-to-blackwell

  - version: *from-0-7
    inferred: [0.8.1, 0.8.2, 0.8.3, 0.9.0, 0.9.1, 0.9.2, 0.10.0, 0.10.1]
    python: [3.11, 3.12, 3.13, 3.14]
    cuda: [13.0, 13.2]
    cudnn: 9.28.1
    code: &turing-to-blackwell {sass: [7.5, 8.0, 9.0, 10.0, 12.0], ptx: [12.0]}
    pip: *compiler
  - version: [0.11.0, 0.11.1, 0.11.2]
    inferred: [0.11.0, 0.11.1, 0.11.2]
    python: [3.12, 3.13, 3.14]
    cuda: [13.0, 13.2]
    cudnn: 9.28.1
    code: *turing-to-blackwell
    pip: *compiler
  # The plugin of 0.12.1 is built against this toolkit.
  - version: [0.12.0, 0.12.1]
    inferred: [0.12.0]
    python: [3.12, 3.13, 3.14]
    cuda: 13.4
    cudnn: 9.28.1
    code: *turing-to-blackwell
    pip: *compiler

# The first upload to PyPI of each version.
released: {
  0.4.30: 2024-06-18, 0.4.31: 2024-07-30, 0.4.33: 2024-09-16, 0.4.34: 2024-10-04, 0.4.35: 2024-10-22,
  0.4.36: 2024-12-05, 0.4.37: 2024-12-10, 0.4.38: 2024-12-17, 0.5.0: 2025-01-17, 0.5.1: 2025-02-24,
  0.5.2: 2025-03-05, 0.5.3: 2025-03-19, 0.6.0: 2025-04-17, 0.6.1: 2025-05-21, 0.6.2: 2025-06-17,
  0.7.0: 2025-07-22, 0.7.1: 2025-08-20, 0.7.2: 2025-09-16, 0.8.0: 2025-10-15, 0.8.1: 2025-11-18,
  0.8.2: 2025-12-18, 0.8.3: 2026-01-29, 0.9.0: 2026-01-20, 0.9.1: 2026-03-02, 0.9.2: 2026-03-18,
  0.10.0: 2026-04-16, 0.10.1: 2026-05-20, 0.10.2: 2026-06-17, 0.11.0: 2026-07-16, 0.11.1: 2026-08-17,
  0.11.2: 2026-09-17, 0.12.0: 2026-10-19, 0.12.1: 2026-11-18,
}
