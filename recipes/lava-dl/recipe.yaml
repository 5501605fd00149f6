format: 1
name: lava-dl
summary: Lava-DL on PyTorch, with nvcc and ninja for the extensions that it compiles on first use
packages: [lava-dl]
module: lava.lib.dl
limit: Lava-DL's PyTorch holds no code for GPUs before SM 3.7 or after SM 12.0, and only 0.6.0 serves Blackwell.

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
  - {version: 0.6.0, cuda: 12.8, reached: compiled}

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
  # Its main branch has moved on to PyTorch 2.9 (lava-nc/lava-dl, commit 3430700), but has had no release since.
  - version: 0.6.0
    python: 3.10
    cuda: 12.8
    cudnn: 9.10.2
    code: {sass: [7.0, 7.5, 8.0, 8.6, 9.0, 10.0, 12.0]}
    caveat: is patched for PyTorch 2.9, which it does not declare, and has been compiled but not run on a GPU
    sdists: ["lava-dl=={version}"]  # so that its own limit on PyTorch is not read
    pip:
      - torch==2.9.1
      - torchvision==0.24.1
      - torchaudio==2.9.1  # later releases name no PyTorch, so a project that adds it would get one of those
      - lava-nc==0.10.0
      - h5py>=3.7,<4
      - matplotlib>=3.5.2,<4
      - ninja>=1.10.2.3,<2
      - numpy>=1.24.4,<2
      - opencv-python-headless>=4.8.1.78,<5
      - pillow>=10.0.1,<11
      - pytest>=7.2,<8
      - scipy>=1.8.1,<2
      - unittest2>=1.1,<2
    patches:
      - {package: lava-dl, file: &metadata lava_dl-0.6.0.dist-info/METADATA, old: "2.3.1,<2.4.0", new: "2.3.1,<2.10"}
      - {package: lava-dl, file: *metadata, old: "0.18.0,<0.19.0", new: "0.18.0,<0.25"}
    source: torch-2.9.1-cp314-cp314-manylinux_2_28_x86_64.whl

# The first upload to PyPI of each version.
released: {0.4.0: 2023-07-25, 0.5.0: 2023-11-15, 0.6.0: 2024-08-08}
