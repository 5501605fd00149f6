# Failures that do not say why. Each row ranks the usual causes of its kind, and the log's facts decide among them.
sources:
  cudnn: NVlabs/planercnn issue 41; tensorflow/tensorflow issue 11040; dmlc/cxxnet issue 242
  cublas: cudamat/cudamat issue 1
  nvrtc: cupy/cupy issues 1057, 2100, 7560
  invalid: vllm-project/vllm issue 35608; Fictionarry/TalkingGaussian issue 14; PaddlePaddle/PaddleOCR issue 9929
  statuses: driver_types.h in the wheel nvidia-cuda-runtime 13.5.37; https://github.com/Jittor/jittor/issues/35
  darknet: pjreddie/darknet issues 499, 1569, 2139
  start: tensorflow/tensorflow issue 50717; google-deepmind/alphafold issue 1048
  import: Jittor/jittor issues 313, 514
  compile: Jittor/jittor issue 454; CEA-LIST/N2D2 issue 123

signatures:
  - name: cudnn-fails-otherwise
    source: cudnn
    match:
      - '\bcuDNN (?:error|failure|failed)\b'
      - 'cuDNN launch failure'
      - 'Failed to determine best cudnn convolution algorithm'
      - 'Check failed: .. GetConvolve\w*Algorithms'
      - '\bcuDNN (?:status|current) error'
      - '\bcudnn[a-z]\w+(?:\([^)]*\))? (?:failed|returned)'
    unless: [own-bug, cudnn-call-refused]
    says: A call to cuDNN failed.
    causes: {cudnn-mismatch: 28, arch-not-in-build: 24, out-of-memory: 24}
  - name: cublas-fails-otherwise
    source: cublas
    match: ['\bcuBLAS (?:error|failure)\b']
    unless: [own-bug]
    says: A call to cuBLAS failed.
    causes: {out-of-memory: 26, arch-not-in-build: 22, library-conflict: 20}
  - name: run-time-compile-failed
    source: nvrtc
    match: ['NVRTC_ERROR_COMPILATION', 'JitifyException']
    unless: [own-bug, own-kernel]
    says: NVRTC could not compile a kernel. If the kernel is the framework's own, the parts of CUDA do not fit each other.
    causes: {library-conflict: 28, library-missing: 22}
  - name: own-kernel
    source: nvrtc
    match: ['\b(?:RawKernel|RawModule|ElementwiseKernel)\b']
    needs: [run-time-compile-failed]
    note: A kernel that the program wrote itself does not compile, which points to its source.
  - name: cublas-refuses-call
    source: invalid
    match: ['CUBLAS_STATUS_(?:INVALID_VALUE|NOT_SUPPORTED|INTERNAL_ERROR)', '<cublas_error> (?:7|14|15)\b']
    unless: [own-bug]
    says: cuBLAS refused a call. Where the shapes are right, it is usually loaded beside the cuBLASLt of another release.
    causes: {library-conflict: 40, out-of-memory: 24, arch-not-in-build: 20}
  - name: error-check-aborts
    source: darknet
    match: ['check_error(?:\(cudaError_t\))?: Assertion']
    unless: [own-bug]
    says: The program stopped at a CUDA error; the line before this one names it.
    causes: {out-of-memory: 25, arch-not-in-build: 24}
  - name: cuda-will-not-start
    source: start
    match:
      - '\bcuda(?:GetDevice|GetDeviceCount|SetDevice|DriverGetVersion)(?:\([^)]*\))? (?:failed|returned)'
      - '\bCUDA (?:backend|runtime|driver)? (?:implicit)? (?:initialization (?:on \S+)? failed|failed to initiali[sz]e)'
      - '(?:failed|unable) to initiali[sz]e (?:the|backend)? \W?(?:CUDA|GPU)\b'
    unless: [own-bug, gpu-worked, machine-without-gpu, machine-without-driver]
    says: CUDA could not start.
    causes: {driver-too-old: 26, driver-library-mismatch: 22, container-runtime-missing: 20}
  - name: native-module-does-not-load
    source: import
    match: ['\b(?:Import|OS)Error: \S+\.(?:so|dll|pyd)[.\d]*:', '\bError loading \S+\.dll']
    needs: [framework-known]
    unless: [optional-extra-missing]
    says: A native library did not load.
    causes: {library-conflict: 30, library-missing: 28}
  - name: frameworks-source-does-not-compile
    source: compile
    match: ['Error happend during compilation', '(?:jittor|N2D2|DeepCL)\S+\.(?:h|hpp|cc|cpp):\d+:\d+: (?:error|错误)']
    unless: [own-bug, core-compiled]
    says: The framework's own source does not compile; the compiler's first error says why.
    causes: {compiler-unsupported: 28}
    tags: [compiling]
  - name: some-cuda-call-failed
    source: statuses
    match:
      - '\bCUDA (?:runtime|driver)? (?:error|failure)\b'
      - '\bcudaError[a-z]{4}'
      - '\bCUDA_ERROR_[a-z]'
      - 'THCudaCheck FAIL'
      - '\bCU(?:RAND|SOLVER|SPARSE|TENSOR)_STATUS_(?:[a-r]|[t-z])'
      - '\bNVRTC_ERROR_'
    unless: [own-bug, context-will-not-start]
    says: A call to CUDA failed.
    causes: {arch-not-in-build: 8, driver-too-old: 8, toolkit-lacks-arch: 8, out-of-memory: 8}
    note: A call to CUDA failed for a reason that the log does not show. Add the output of `nvidia-smi` and `pip list`, and run with CUDA_LAUNCH_BLOCKING=1.
    tags: [unexplained]
