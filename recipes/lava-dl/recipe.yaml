format: 1
name: lava-dl
summary: Lava-DL on PyTorch, with nvcc and ninja for the extensions that it compiles on first use
packages: [lava-dl]
module: lava.lib.dl
limit: Lava-DL ends at PyTorch 2.3, which holds no code for GPUs before SM 3.7 or after Hopper.

gcc: 12
nvcc: true
libraries: [cudart, cublas, cudnn]
# PyTorch's extension loader imports what setuptools 70 removed.
pip: ["lava-dl=={version}", "setuptools<70"]

# With a GPU, PyTorch compiles for the GPUs that it sees. Without one it has to be told.
cpu_env: &archs
  TORCH_CUDA_ARCH_LIST: "{archs}"
build_env: *archs

patches:
  # A compile that is killed must not leave its lock behind.
  - {package: torch, file: envbuilder_build_lock.py, copy: build_lock.py}
  - package: torch
    file: torch/utils/cpp_extension.py
    old: from .file_baton import
    new: from envbuilder_build_lock import
  # Lava-DL compiles for SM 8.0 on every later GPU too, with no PTX, and Hopper cannot run that.
  - package: lava-dl
    file: lava/lib/dl/slayer/jitconfig.py
    old: TORCH_CUDA_ARCH_LIST = '8.0'
    new: TORCH_CUDA_ARCH_LIST = None

default: {version: 0.6.0}
tested:
  - {version: 0.4.0, reached: cpu}
  - {version: 0.6.0, cuda: 12.1, reached: cpu}

evidence: measured
builds:
  - version: 0.4.0
    python: [3.8, 3.9, 3.10]
    cuda: 11.7
    cudnn: 8.5.0
    code: &kepler-to-ampere {sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6]}
    pip: [torch==1.13.1, torchvision==0.14.1]
    source: torch-1.13.1-cp310-cp310-manylinux1_x86_64.whl
  - version: 0.5.0
    python: [3.8, 3.9, 3.10]
    cuda: 11.7
    cudnn: 8.5.0
    code: *kepler-to-ampere
    pip: [torch==2.0.0, torchvision==0.15.1]  # it rules out 2.0.1
    source: torch-2.0.0-cp311-cp311-manylinux1_x86_64.whl
  - version: 0.5.0
    python: [3.8, 3.9, 3.10]
    cuda: 11.8
    code: {sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]}
    index: https://download.pytorch.org/whl/cu118
    pip: [torch==2.0.0+cu118, torchvision==0.15.1]
    evidence: documented
    source: pytorch/builder (manywheel/build_cuda.sh), release 2.0
  - version: 0.6.0
    python: 3.10
    cuda: 12.1
    cudnn: 8.9.2
    code: {sass: [5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]}
    pip: [torch==2.3.1, torchvision==0.18.1]
    source: torch-2.3.1-cp312-cp312-manylinux1_x86_64.whl

# The first upload to PyPI of each version.
released: {0.4.0: 2023-07-25, 0.5.0: 2023-11-15, 0.6.0: 2024-08-08}
