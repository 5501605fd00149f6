format: 1
name: pytorch
summary: PyTorch, with torchvision, torchaudio and the compiler that torch.compile needs
packages: [torch]
companions: [torchvision, torchaudio]
module: torch
limit: No PyTorch wheel holds code for GPUs before SM 3.5, or for those newer than its release.

preferred_python: 3.11  # torch.compile refuses 3.12 before 2.4
gcc: 12
pip: ["torch=={version}", numpy, setuptools]
measured_pip:
  # These releases were built against NumPy 1 and do not say so (pytorch/pytorch issue 107302). Some of them
  # import what setuptools 70 removed.
  "<2.3": [&numpy-1 "numpy<2", &old-setuptools "setuptools<70"]
  "<1.4": ["pillow<7"]  # torchvision before 0.5 imports PILLOW_VERSION
variants:
  # The floor is that of the cuDNN that is linked in. No torchaudio is this old, and this torchvision is yanked.
  - {versions: "<1.1", min_driver: 384.111, companions: [], pip: [torchvision==0.2.2.post3]}
  - {versions: ">=1.1,<1.2", min_driver: 384.111, companions: [torchvision]}
  - {versions: ">=1.2,<2"}
  - versions: ">=2,<2.1"
    preferred_python: 3.10  # its torch.compile refuses 3.11
    pip: [&ptxas-11 nvidia-cuda-nvcc-cu11]
    env: &triton-on-cuda-11 {TRITON_PTXAS_PATH: "{prefix}/cuda/bin/ptxas"}  # finish.sh puts it there
  - {versions: ">=2.1"}
env:
  CC: "{prefix}/bin/gcc"
  CXX: "{prefix}/bin/g++"
  TRITON_LIBCUDA_PATH: "{prefix}/cuda/link-only"  # Triton links -lcuda, and WSL2 has no libcuda.so
build_env:
  TORCH_CUDA_ARCH_LIST: "{archs}"  # extensions are built without a GPU to ask
  FORCE_CUDA: 1  # or many of them leave their CUDA parts out for the same reason
patches:
  # Triton 2.1 insists on a libcuda.so in ldconfig's list, which WSL2 lacks (pytorch/pytorch issue 119054).
  # Later ones take TRITON_LIBCUDA_PATH, so it is taught that. Triton 2.0 leaves the search to the linker.
  - package: triton
    versions: ==2.1.*
    file: triton/common/build.py
    old: |
      def libcuda_dirs():
    new: |
      def libcuda_dirs():
          if "TRITON_LIBCUDA_PATH" in os.environ:
              return [os.environ["TRITON_LIBCUDA_PATH"]]

# Triton brings the ptxas of CUDA 12, whose code a driver before 525 refuses. That of 11.8 does not know sm_90a, which
# Triton asks for on Hopper.
old_driver_env:
  - name: TRITON_PTXAS_PATH
    driver_before: 525
    breaks_from_sm: 9.0
    effect: fails in torch.compile and in Triton's kernels
    source: pytorch/pytorch issue 119054; Triton 3.0.0 and 3.3.1, compiling with ptxas 11.8

known_faults:
  - versions: [1.7, 2.0]
    cuda: [11.0, 11.7]
    sm: [8.9, 8.9]
    severity: warning
    cause: toolkit-lacks-arch
    effect: fails in torch.fft and torch.stft, with CUFFT_INTERNAL_ERROR
    fix: If the project needs that, use PyTorch 2.0.1 or later, with CUDA 11.8 or later.
    source: pytorch/pytorch issues 88038 and 89556
  - versions: [1.7, 1.12]
    cuda: [11.0, 11.7]
    sm: [8.9, 8.9]
    severity: warning
    cause: toolkit-lacks-arch
    effect: fails in operators that NVRTC compiles, such as prod and TorchScript's fused ones
    fix: If the project needs that, use PyTorch 2.0.1 or later, with CUDA 11.8 or later.
    source: pytorch/pytorch issue 87595
  - versions: [2.7, 2.9]
    sm: [10.3, 10.3]
    severity: warning
    minor: true
    effect: &old-ptxas has a Triton whose ptxas does not know this GPU, so Triton's kernels and torch.compile may fail
    fix: &new-ptxas If the project needs them, use PyTorch 2.10 or later, or set TRITON_PTXAS_PATH to a ptxas of CUDA 12.9 or later.
    source: &ptxas-12-8 the ptxas in the wheels of Triton 3.4.0 to 3.6.0; triton-lang/triton issue 8539
  - {versions: [2.7, 2.9], sm: [12.1, 12.1], severity: warning, minor: true, effect: *old-ptxas, fix: *new-ptxas, source: *ptxas-12-8}

default: {version: 2.7.1, cuda: 12.6}  # the newest on PyPI that serves every GPU from Maxwell to Hopper
tested:
  - {version: 1.0.0, reached: cpu}
  - {version: 1.4.0, cuda: 10.1, reached: cpu}
  - {version: 1.6.0, cuda: 10.2, reached: cpu}
  - {version: 1.9.1, cuda: 10.2, reached: cpu}
  - {version: 1.11.0, cuda: 10.2, reached: cpu}
  - {version: 1.12.1, cuda: 10.2, reached: cpu}
  - {version: 1.13.0, cuda: 11.7, reached: cpu}
  - {version: 2.0.0, cuda: 11.7, reached: cpu}
  - {version: 2.0.1, cuda: 11.7, reached: cpu}
  - {version: 2.1.2, cuda: 12.1, reached: built}
  - {version: 2.2.1, cuda: 12.1, reached: cpu}
  - {version: 2.3.1, cuda: 12.1, reached: cpu}
  - {version: 2.5.1, cuda: 12.4, reached: cpu}
  - {version: 2.7.1, cuda: 12.6, reached: cpu}
  - {version: 2.10.0, cuda: 12.8, reached: cpu}
  - {version: 2.16.0, cuda: 13.2, reached: cpu}
  - {version: 2.16.0, cuda: 13.2, machine: aarch64, reached: cpu}  # under qemu

# PyPI's builds are in builds.yaml. These are the other CUDA variants, on the vendor's own index. PTX is left
# out, because the documents have promised PTX that the wheels did not hold. The vendor's index is asked
# first, so a series is enough to find the companions that were built with each variant.
evidence: documented
source: >-
  pytorch/builder (manywheel/build_cuda.sh), pytorch/pytorch (.ci/manywheel/build_cuda.sh) and pytorch/test-infra
  (generate_binary_build_matrix.py), by release branch; Python versions as on PyPI

builds:
  - version: [1.5.0, 1.5.1]
    python: [3.7, 3.8]
    cuda: 10.1
    code: &kepler-to-turing {sass: [3.7, 5.0, 6.0, 7.0, 7.5]}
    index: https://download.pytorch.org/whl/cu101
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.6.*", *numpy-1, *old-setuptools]
    source: &previous pytorch/pytorch.github.io (previous-versions.md); GPUs as in PyPI's wheel of the release
  - version: [1.6.0]
    python: [3.7, 3.8]
    cuda: 10.1
    code: *kepler-to-turing
    index: https://download.pytorch.org/whl/cu101
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.7.*", *numpy-1, *old-setuptools]
    source: *previous
  - version: [1.7.0]
    python: [3.7, 3.8]
    cuda: 11.0
    code: &kepler-to-a100 {sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0]}
    index: https://download.pytorch.org/whl/cu110
    pip: &torch-1-7 ["torch=={version}+cu{cuda_digits}", "torchvision==0.8.*", "torchaudio==0.7.*", *numpy-1, *old-setuptools]
  - version: [1.7.1]
    python: [3.7, 3.8, 3.9]
    cuda: 9.2
    code: &kepler-to-volta {sass: [3.7, 5.0, 6.0, 7.0]}
    index: https://download.pytorch.org/whl/cu92
    pip: *torch-1-7
  - version: [1.7.1]
    python: [3.7, 3.8, 3.9]
    cuda: 10.1
    code: *kepler-to-turing
    index: https://download.pytorch.org/whl/cu101
    pip: *torch-1-7
  - version: [1.7.0]
    python: [3.7, 3.8]
    cuda: 10.1
    code: *kepler-to-turing
    index: https://download.pytorch.org/whl/cu101
    pip: *torch-1-7
  - version: [1.7.1]
    python: [3.7, 3.8, 3.9]
    cuda: 11.0
    code: *kepler-to-a100
    index: https://download.pytorch.org/whl/cu110
    pip: *torch-1-7
  - version: [1.8.0, 1.8.1]
    python: [3.7, 3.8, 3.9]
    cuda: 10.1
    code: *kepler-to-volta
    index: https://download.pytorch.org/whl/cu101
    pip: &torch-1-8 ["torch=={version}+cu{cuda_digits}", "torchvision==0.9.*", "torchaudio==0.8.*", *numpy-1, *old-setuptools]
  - version: [1.8.0, 1.8.1]
    python: [3.7, 3.8, 3.9]
    cuda: 11.1
    code: &kepler-to-ampere {sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6]}
    index: https://download.pytorch.org/whl/cu111
    pip: *torch-1-8
  - version: [1.9.0, 1.9.1]
    python: [3.7, 3.8, 3.9]
    cuda: 11.1
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu111
    pip: &torch-1-9 ["torch=={version}+cu{cuda_digits}", "torchvision==0.10.*", "torchaudio==0.9.*", *numpy-1, *old-setuptools]
  - version: [1.10.0, 1.10.1]
    python: [3.7, 3.8, 3.9]
    cuda: 11.1
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu111
    pip: &torch-1-10 ["torch=={version}+cu{cuda_digits}", "torchvision==0.11.*", "torchaudio==0.10.*", *numpy-1, *old-setuptools]
  - version: [1.10.0, 1.10.1]
    python: [3.7, 3.8, 3.9]
    cuda: 11.3
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu113
    pip: *torch-1-10
  - version: [1.10.2]
    python: [3.7, 3.8, 3.9]
    cuda: 11.3
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu113
    pip: *torch-1-10
    source: The uv.lock of CorentinJ/Real-Time-Voice-Cloning lists it. Its Pythons and GPU code are taken from 1.10.1.
  - version: [1.11.0]
    python: [3.7, 3.8, 3.9, 3.10]
    cuda: 11.3
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu113
    pip: &torch-1-11 ["torch=={version}+cu{cuda_digits}", "torchvision==0.12.*", "torchaudio==0.11.*", *numpy-1, *old-setuptools]
  - version: [1.11.0]
    python: [3.7, 3.8, 3.9, 3.10]
    cuda: 11.5
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu115
    pip: *torch-1-11
  - version: [1.12.0, 1.12.1]
    python: [3.7, 3.8, 3.9, 3.10]
    cuda: 11.3
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu113
    pip: &torch-1-12 ["torch=={version}+cu{cuda_digits}", "torchvision==0.13.*", "torchaudio==0.12.*", *numpy-1, *old-setuptools]
  - version: [1.12.0, 1.12.1]
    python: [3.7, 3.8, 3.9, 3.10]
    cuda: 11.6
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu116
    pip: *torch-1-12
  - version: [1.13.0, 1.13.1]
    python: [3.7, 3.8, 3.9, 3.10]
    cuda: 11.6
    code: *kepler-to-ampere
    index: https://download.pytorch.org/whl/cu116
    pip: &torch-1-13 ["torch=={version}+cu{cuda_digits}", "torchvision==0.14.*", "torchaudio==0.13.*", *numpy-1, *old-setuptools]
  - version: [2.0.0, 2.0.1]
    preferred_python: 3.10
    python: [3.8, 3.9, 3.10, 3.11]
    cuda: 11.8
    code: &kepler-to-hopper {sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]}
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.15.*", "torchaudio==2.0.*", *numpy-1, *old-setuptools, *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.1.0, 2.1.1, 2.1.2]
    python: [3.8, 3.9, 3.10, 3.11]
    cuda: 11.8
    code: *kepler-to-hopper
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.16.*", "torchaudio==2.1.*", *numpy-1, *old-setuptools, *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.2.0, 2.2.1, 2.2.2]
    python: [3.8, 3.9, 3.10, 3.11, 3.12]
    cuda: 11.8
    code: *kepler-to-hopper
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.17.*", "torchaudio==2.2.*", *numpy-1, *old-setuptools, *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.3.0, 2.3.1]
    python: [3.8, 3.9, 3.10, 3.11, 3.12]
    cuda: 11.8
    code: *kepler-to-hopper
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.18.*", "torchaudio==2.3.*", *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.4.0, 2.4.1]
    python: [3.8, 3.9, 3.10, 3.11, 3.12]
    cuda: 11.8
    cudnn: 9.1.0
    code: &maxwell-to-hopper {sass: [5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]}
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.19.*", "torchaudio==2.4.*", *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.4.0, 2.4.1]
    python: [3.8, 3.9, 3.10, 3.11, 3.12]
    cuda: 12.4
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu124
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.19.*", "torchaudio==2.4.*"]
  - version: [2.5.0, 2.5.1]
    python: [3.9, 3.10, 3.11, 3.12]
    cuda: 11.8
    cudnn: 9.1.0
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.20.*", "torchaudio==2.5.*", *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.5.0, 2.5.1]
    python: [3.9, 3.10, 3.11, 3.12]
    cuda: 12.1
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu121
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.20.*", "torchaudio==2.5.*"]
  - version: [2.6.0]
    python: [3.9, 3.10, 3.11, 3.12, 3.13]
    cuda: 11.8
    cudnn: 9.1.0
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.21.*", "torchaudio==2.6.*", *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.6.0]
    python: [3.9, 3.10, 3.11, 3.12, 3.13]
    cuda: 12.6
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.21.*", "torchaudio==2.6.*"]
  - version: [2.7.0, 2.7.1]
    python: [3.9, 3.10, 3.11, 3.12, 3.13]
    cuda: 11.8
    cudnn: 9.1.0
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu118
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.22.*", "torchaudio==2.7.*", *ptxas-11]
    env: *triton-on-cuda-11
  - version: [2.7.0, 2.7.1]
    python: [3.9, 3.10, 3.11, 3.12, 3.13]
    cuda: 12.8
    code: &turing-to-blackwell {sass: [7.5, 8.0, 8.6, 9.0, 10.0, 12.0]}
    index: https://download.pytorch.org/whl/cu128
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.22.*", "torchaudio==2.7.*"]
  - version: [2.8.0]
    python: [3.9, 3.10, 3.11, 3.12, 3.13]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: &torch-2-8 ["torch=={version}+cu{cuda_digits}", "torchvision==0.23.*", "torchaudio==2.8.*"]
  - version: [2.8.0]
    python: [3.9, 3.10, 3.11, 3.12, 3.13]
    cuda: 12.9
    code: &volta-to-blackwell {sass: [7.0, 7.5, 8.0, 8.6, 9.0, 10.0, 12.0]}
    index: https://download.pytorch.org/whl/cu129
    pip: *torch-2-8
  - version: [2.9.0, 2.9.1]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: &torch-2-9 ["torch=={version}+cu{cuda_digits}", "torchvision==0.24.*", "torchaudio==2.9.*"]
  - version: [2.9.0, 2.9.1]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 13.0
    code: *turing-to-blackwell
    index: https://download.pytorch.org/whl/cu130
    pip: *torch-2-9
  - version: [2.10.0]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: &torch-2-10 ["torch=={version}+cu{cuda_digits}", "torchvision==0.25.*", "torchaudio==2.10.*"]
  - version: [2.10.0]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 13.0
    code: *turing-to-blackwell
    index: https://download.pytorch.org/whl/cu130
    pip: *torch-2-10
  - version: [2.11.0]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: &torch-2-11 ["torch=={version}+cu{cuda_digits}", "torchvision==0.26.*", "torchaudio==2.11.0"]
  - version: [2.11.0]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.8
    code: *turing-to-blackwell
    index: https://download.pytorch.org/whl/cu128
    pip: *torch-2-11
  - version: [2.12.0, 2.12.1]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.27.*", "torchaudio==2.11.0"]
  - version: [2.12.0, 2.12.1]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 13.2
    code: *turing-to-blackwell
    index: https://download.pytorch.org/whl/cu132
    # The vendor has no torchaudio for CUDA 13.2 (pytorch/pytorch issue 193651). PyPI's 2.11.0 refuses this CUDA, and
    # its 2.11.1 links to functions that came with torch 2.13.
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.27.*"]
  - version: [2.13.0]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.28.*", "torchaudio==2.11.0"]
  - version: [2.13.0]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 13.2
    code: *turing-to-blackwell
    index: https://download.pytorch.org/whl/cu132
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.28.*", &audio-for-13-2 "torchaudio==2.11.1"]  # from PyPI
  - version: [2.14.0, 2.14.1]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 12.6
    cudnn: 9.10.2
    code: *maxwell-to-hopper
    index: https://download.pytorch.org/whl/cu126
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.29.*", "torchaudio==2.11.0"]
  - version: [2.14.0, 2.14.1]
    python: [3.10, 3.11, 3.12, 3.13, 3.14]
    cuda: 13.2
    code: *turing-to-blackwell
    index: https://download.pytorch.org/whl/cu132
    pip: ["torch=={version}+cu{cuda_digits}", "torchvision==0.29.*", *audio-for-13-2]
