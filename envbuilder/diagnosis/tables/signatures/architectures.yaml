sources:
  errors: cuda.h, driver_types.h and libcudart.so.13 in the wheel nvidia-cuda-runtime 13.5.37; old numbers from https://github.com/eclipse-omr/omr/pull/5058; ethereum-mining/ethminer issue 422
  paddle: https://github.com/PaddlePaddle/PaddleDetection/issues/8523
  nvcc: https://github.com/lava-nc/lava-dl/issues/20
  nvrtc: https://github.com/cupy/cupy/issues/9475
  torch: pytorch/pytorch (torch/cuda/__init__.py); https://github.com/pytorch/pytorch/issues/16712; https://github.com/lshqqytiger/ZLUDA/issues/108; spacemeshos/gpu-post issue 15
  tensorflow: tensorflow/tensorflow issues 44750, 46653, 62320, 97387; openxla/xla issue 47982; jax-ml/jax issue 14438
  jittor: Jittor 1.3.11.0 (compiler.py)
  cudnn: JuliaGPU/CUDA.jl (lib/cudnn/src/libcudnn.jl)
  cutt: https://github.com/Jittor/jittor/issues/631
  old: https://github.com/xiaoiker/GCN-NAS/issues/18; https://github.com/datapink/robosat.pink/issues/3; tensorflow/tensorflow issue 45299
  first: NVIDIA/DIGITS issue 925; clab/dynet issue 1218; kuangliu/pytorch-cifar issue 88
  features: Model-labelled, from the checks of Triton, vLLM and PyTorch's attention.
  intrinsics: ashawkey/torch-ngp issue 22; ashawkey/nerf2mesh issue 1; CoffeeBeforeArch/cuda_programming issue 11

signatures:
  - name: gpu-too-old-for-build
    source: torch
    match:
      - 'no longer supports this GPU because it is too old'
      - 'Ignoring (?:visible)? gpu device ... minimum required Cuda capability'
      - 'Mismatched GPU Architecture'
      - 'the CCs this version of PyTorch was built for'
      - 'requires CUDA_VERSION >= \d+ for optimal performance'
      - 'does not include kernels for this GPU'
      - 'but the current architecture is \d'
      - 'has no device code compatible with CUDA arch'
      - '(?:kernel|binary|library) .. (?:not|n''t) (?:built|compiled) for (?:this|the|your)? (?:GPU|device|sm_?\d)'
      - 'is for sm\d+-sm\d+, but was built for'
      - 'requires device with capability [<>]'
      - 'requires \d\.\d capability'
    says: The framework says that this GPU is outside the range that it was built for.
    causes: {arch-not-in-build: 90}
  - name: gpu-too-old-for-feature
    source: features
    match:
      - '(?:only supports?|only (?:supported|available) (?:on|for)|requires?) .. (?:compute|CUDA) capability (?:of)? (?:>=?|at least|\d\d?\.\d (?:or|and) (?:higher|above|newer|greater|later))'
      - 'not supported (?:for|on) (?:the current|this|your) GPU'
      - 'no kernel found to launch'
    needs: [failure]
    unless: [own-bug]
    says: A feature of the program needs a newer GPU than this one.
    causes: {arch-not-in-build: 70}
    fix: Turn off the feature that the message names, or use a newer GPU.
  - name: gpu-outside-listed-range
    source: torch
    match: ['Minimum and Maximum cuda capability supported by this version']
    unless: [gpu-covered]
    says: The framework says that this GPU is outside the range that it was built for.
    causes: {arch-not-in-build: 90}
  - name: gpu-not-in-listed-archs
    source: torch
    match: ['is not compatible with the current PyTorch installation']
    unless: [gpu-covered]
    says: The framework says that it was not built for this GPU. Its self-test can pass all the same.
    causes: {arch-not-in-build: 85}
  - name: warning-about-covered-gpu
    source: torch
    match: ['Minimum and Maximum cuda capability supported by this version', 'is not compatible with the current PyTorch installation']
    needs: [gpu-covered]
    note: "The warning about the GPU's capability is harmless here: machine code for an earlier GPU of the same major version runs on this one."
  - name: status-says-wrong-arch
    source: cudnn
    match: ['STATUS_(?:NOT_SUPPORTED_)?ARCH_MISMATCH', '<cudnn_error> (?:6|3007)\b', '<cublas_error> 8\b']
    says: A CUDA library does not support this GPU's architecture.
    causes: {arch-not-in-build: 62, cudnn-mismatch: 58}
  - name: runs-on-ptx
    source: tensorflow
    match: ['was not built with CUDA kernel binaries compatible with compute capability']
    note: The build has no machine code for this GPU, so the driver compiles its PTX. That can take half an hour at the first start; set CUDA_CACHE_MAXSIZE=4294967296 to keep the result.
    shifts: {arch-not-in-build: 35}
    masks: true
  - name: kernel-not-loaded
    source: tensorflow
    match: ['CUDA_ERROR_INVALID_HANDLE', 'device kernel image is invalid', 'CUDA_ERROR_INVALID_(?:IMAGE|SOURCE)', 'named symbol not found']
    says: The driver could not load a kernel.
    causes: {arch-not-in-build: 45, driver-too-old: 35}
    tags: [ptx-refused]
    unless: [own-bug]
  - name: first-kernel-fails
    source: first
    match: ['CURAND_STATUS_LAUNCH_FAILURE', 'curandGenerate\w* ... \b201\b', 'THCGeneral\.cpp line=\d+ error=11\b', 'invalid argument at \S+THCGeneral\.cpp']
    unless: [own-bug]
    says: One of the first kernels to run failed, as it does on a GPU that is newer than the build's CUDA.
    causes: {arch-not-in-build: 48, out-of-memory: 25}
  - name: intrinsic-needs-newer-gpu
    source: intrinsics
    match:
      - 'no instance of overloaded function "atomic\w+" matches'
      - 'identifier "(?:__(?:h[a-z2]+|dp4a|ldg|shfl\w*)|atomic\w+)" is undefined'
      - 'requires \.target sm_\d+ or higher'
    says: The source uses an instruction that the architecture it is compiled for does not have.
    causes: {arch-not-in-build: 50, toolkit-lacks-arch: 35}
    fix: Compile for the GPU's own architecture; if that is the one in use, the GPU is too old for this source.
    tags: [compiling]
  - name: kernel-changed-nothing
    source: intrinsics
    match: ['Result verification failed at element 0\b', '\b(?:outputs?|results?|elements?) .. (?:all|always) (?:zeros?|0)\b', '结果(?:全|都)(?:部)?(?:是|为) 0']
    unless: [own-bug, plain-exception]
    says: The results are zeros, as they are when an unchecked launch finds no code for the GPU.
    causes: {arch-not-in-build: 30, driver-too-old: 24}
    tags: [failure]
  - name: assembler-too-old
    source: tensorflow
    match:
      - 'ptxas does not support CC'
      - 'ptxas too old'
      - 'is not a recognized processor for this target'
      - 'Unsupported \.target ''sm_'
      - 'PTX (?:\.)?version [\d.]+ does not support (?:\.)?target'
      - 'SM [\d.x]+ requires CUDA'
      - 'Cannot find libdevice for (?:compute_)?\d'
      - 'Binary format for key=''0'', ident='''' is not recognize'
    says: The CUDA compiler in use is older than this GPU.
    causes: {toolkit-lacks-arch: 72}
  - name: extension-builder-lacks-arch
    source: torch
    match: ['Unknown CUDA arch \(<name>\)', 'Unknown CUDA Architecture Name <name>']
    says: The build scripts do not know the architecture {name}.
    causes: {toolkit-lacks-arch: 80, arch-not-in-build: 55}
    fix: Use a newer framework and toolkit, or set TORCH_CUDA_ARCH_LIST to an older architecture with `+PTX`.
    tags: [compiling]
  - name: below-compilers-range
    source: jittor
    match: ['CUDA arch\(\d+\)<\d+ is not supported']
    says: The GPU is older than any that this toolkit compiles for.
    causes: {toolkit-lacks-arch: 88}
  - name: no-kernel-image
    source: errors
    match:
      - 'no kernel image is available'
      - 'NoKernelImageForDevice'
      - 'NO_BINARY_FOR_GPU'
      - '<cuda_error> (?:48|209)\b'
      - 'no binary for GPU'
    says: The program has no code that runs on this GPU (error 209; 48 before CUDA 10.1).
    causes: {arch-not-in-build: 93}
  - name: invalid-device-function
    source: errors
    match:
      - 'invalid device function'
      - 'cudaErrorInvalidDeviceFunction'
      - '<cuda_error> (?:8|98)\b'
      - 'invalid device symbol'
      - 'cudaErrorInvalidSymbol'
    says: A kernel or its data has no code for this GPU (error 98; 8 before CUDA 10.1).
    causes: {arch-not-in-build: 80}
  - name: build-warns-of-gpu
    source: paddle
    match: ['is not compatible with Paddle installation with arch', '(?:compute capability|GPU architecture) in your current machine is \w+, which is not']
    says: The framework says that it was not built for this GPU. Its self-test can pass all the same.
    causes: {arch-not-in-build: 85}
  - name: nvcc-lacks-arch
    source: nvcc
    match:
      - '(?:Unsupported (?:gpu|CUDA) architecture|Unknown arch name) \W*(?:compute|sm)_<name>'
      - "Value '(?:sm|compute)_<name>' is not defined for option"
      - 'Unsupported CUDA gpu architecture: sm_<name>'
    says: The CUDA compiler that was run does not know the architecture {name}.
    causes: {toolkit-lacks-arch: 93}
    tags: [compiling]
  - name: nvrtc-lacks-arch
    source: nvrtc
    match: ['invalid value for -*gpu-architecture']
    says: NVRTC, which compiles kernels at run time, does not know this GPU.
    causes: {toolkit-lacks-arch: 93}
    tags: [compiling]
  - name: nvcc-given-no-known-arch
    source: nvcc
    match: ['Unsupported gpu (?:architecture|code)', 'is not defined for option \W*gpu-(?:architecture|name|code)']
    says: The CUDA compiler refuses the architecture that it was given.
    causes: {toolkit-lacks-arch: 70}
    tags: [compiling]
  - name: nvcc-failed-for-arch
    source: cutt
    match: ['Run cmd failed: \S*nvcc']
    says: nvcc failed; the lines before this one say why.
    causes: {toolkit-lacks-arch: 24, compiler-unsupported: 27}
    unless: [own-bug]
    tags: [compiling]
  - name: release-before-cuda-11
    source: old
    match:
      - '\btensorflow(?:[-_]gpu)? (?:version)? [=:-]* v?(?:1\.\d+|2\.[0-3])\b'
      - '\b(?:py)?torch (?:version)? [=:-]* v?(?:0\.\d|1\.[0-6])\b'
      - 'opened dynamic library (?:lib)?(?:cublas(?:64_|\.so\.)(?:9|10)|cudnn(?:64_|\.so\.)7)'
  - name: gpu-newer-than-release
    source: old
    match: ['\bRTX (?:[345]0[5-9]0|A\d000)', '\b[AH]100\b']
    needs: [release-before-cuda-11, failure]
    unless: [own-bug, plain-exception]
    says: This release of the framework was built for CUDA 10 or older, which does not know this GPU.
    causes: {arch-not-in-build: 48}
