sources:
  tensorflow: tensorflow/tensorflow (stream_executor/cuda/cuda_diagnostics.cc, cuda_gpu_executor.cc); its dso_loader.cc
  cpu: tensorflow/tensorflow issue 37689; https://github.com/nanoporetech/medaka/issues/214
  nvml: NVIDIA/nvidia-settings (src/nvml.h); https://github.com/oddmario/NVIDIA-Ubuntu-Driver-Guide/issues/4; void-linux/void-packages issue 14377
  jittor: Jittor 1.3.11.0 (jittor_utils/install_cuda.py, src/misc/cuda_flags.cc)
  wsl: https://github.com/microsoft/WSL/issues/9962
  torch: pytorch/pytorch issues 3989, 4546
  errors: cuda.h, driver_types.h and libcudart.so.13 in the wheel nvidia-cuda-runtime 13.5.37; Jittor/jittor issues 177, 399; Jittor/JittorLLMs issue 11
  readme: NVIDIA's README for the Linux driver; messages of the kernel module
  paddle: PaddlePaddle/Paddle (python/paddle/utils/install_check.py); PaddlePaddle/PaddleClas issue 1725; PaddlePaddle/PaddleOCR issue 9637
  init: PaddlePaddle/PaddleOCR issue 6153; https://github.com/jhj0517/Whisper-WebUI/issues/293; owensgroup/GpuBTree issue 19
  vendors: The vendors' product names, the heading of rocm-smi, and the messages of PyTorch's HIP and MPS backends and of tensorflow-metal
  hidden: tensorflow/tensorflow issue 41855

signatures:
  - name: machine-without-driver
    source: tensorflow
    match: ['kernel driver does not appear to be running on this host', 'no NVIDIA GPU device is present', 'Could not find cuda drivers on your machine']
    note: The framework found no NVIDIA driver at its start. That is normal on a machine without a GPU, and some releases print it although they go on to use one.
    unless: [gpu-known, container]
    shifts: &no-gpu {library-missing: -30, driver-not-loaded: -30, gpu-unavailable: -30, container-runtime-missing: -30, driver-library-mismatch: -30, driver-too-old: -30}
  - name: machine-without-gpu
    source: cpu
    match:
      - "(?:don't|do not) have an? (?:NVIDIA)? GPU[.,]"
      - '\bCPU[ -]only (?:machine|node|server|laptop)'
      - '没有(?:独立)? (?:GPU|显卡)'
      - '\b(?:machine|laptop|node|computer|server|cluster|host|PC) \W*(?:without|with no|has no)\W* (?:an?|any)? (?:NVIDIA)? (?:GPU|card)'
    unless: [gpu-known]
    note: The machine has no GPU, so warnings about a missing driver or CUDA library are to be expected.
    shifts: *no-gpu
  - name: other-vendors-gpu
    source: vendors
    match:
      - '\bAMD (?:Radeon (?:RX|PRO|VII)|Instinct)\b'
      - 'ROCm System Management Interface'
      - '\bHIP (?:error|out of memory)'
      - '\bIntel\(R\) (?:Arc|Data Center GPU)\b'
      - '\b(?:MPS backend out of memory|for the MPS device|Metal device set to)'
    unless: [gpu-known]
    note: The log is from an AMD, Intel or Apple GPU. Those are not supported, and envbuilder's advice is only for NVIDIA GPUs.
    shifts: *no-gpu
  - name: advice-for-other-machines  # not a statement about this one
    source: torch
    match: ['\bif you are (?:running)? on a CPU[ -]only \w+', '\bif (?:you|your \w+) (?:do(?:es)?(?: not|n.t) have an?|ha(?:ve|s) no) (?:NVIDIA)? GPU[.,]']
    masks: true
  - name: driver-answers
    source: nvml
    match: ['NVIDIA-SMI [\d.]+ (?:Driver|KMD) Version']
    shifts: {driver-not-loaded: -12}
  - name: gpu-hidden
    source: jittor
    match: ['CUDA_VISIBLE_DEVICES\W* (?:=|is set to) (?:\W?-1|""|empty)', 'No device found, please unset']
    shifts: {gpu-unavailable: 30}
  - name: gpu-hidden-on-purpose
    source: hidden
    match: ['environ\[\WCUDA_VISIBLE_DEVICES\W\] = (?:\W-1|"")']
    needs: [tensorflow]
    shifts: {gpu-unavailable: -30}
    note: The program hides the GPU itself; TensorFlow then logs that it finds no device, and runs on the CPU.
  - name: gpu-blocked
    source: wsl
    match: ['GPU access blocked by the operating system']
    says: The operating system denies access to the GPU.
    causes: {gpu-unavailable: 55, container-runtime-missing: 45}
    fix: Under WSL2, update Windows and run `wsl --update`; in a container, check that it was given the GPU.
  - name: no-driver-found
    source: torch
    match: ['Found no NVIDIA driver on your system']
    says: The framework found no NVIDIA driver.
    causes: {driver-not-loaded: 58, container-runtime-missing: 45}
    unless: [machine-without-gpu]
  - name: no-device
    source: errors
    match:
      - 'no CUDA-capable device is detected'
      - 'CUDA_?ERROR_?NO_?DEVICE'
      - 'CUDA driver initialization failed'
      - 'no supported devices found for platform CUDA'
      - '<cuda_error> (?:38|100)\b'
      - 'No CUDA GPUs are available'
      - 'nvidia-smi No devices were found'
      - 'Cannot use GPU because there is no GPU detected'
      - 'cuda_flags\.cc:\d+\] No device found'
      - 'No visible GPU devices'
      - 'No GPU Device Found'
      - 'cuda_flags\.cc:\d+\] Check failed: count>0'
      - 'Flags'' object has no attribute ''cuda_archs'''
    says: CUDA sees no GPU.
    causes: {gpu-unavailable: 45, driver-not-loaded: 42, container-runtime-missing: 30, driver-library-mismatch: 25}
    unless: [own-bug]
  - name: device-busy
    source: errors
    match: ['device(?:s|\(s\))? (?:is/are|are|is) busy or unavailable', 'ERROR_?DEVICES?_?UNAVAILABLE']
    says: The GPU refuses a new context (error 46).
    causes: {gpu-unavailable: 65, out-of-memory: 35}
    fix: In exclusive mode (`nvidia-smi -q -d COMPUTE`) one process holds the whole GPU. End it, or choose another GPU.
  - name: gpu-lost
    source: readme
    match: ['GPU has fallen off the bus', 'GPU is lost', 'Unable to determine the device handle for GPU', 'uncorrectable ECC error encountered', 'RmInitAdapter failed']
    says: The driver has lost the GPU, or reports a fault in it.
    causes: {gpu-fault: 85}
  - name: legacy-gpu
    source: readme
    match: ['supported through the NVIDIA .. \d+\.xx Legacy drivers']
    says: The driver ignores this GPU, which only a legacy branch supports.
    causes: {driver-dropped-gpu: 95}
  - name: needs-open-modules
    source: readme
    match: ['requires use of the NVIDIA open kernel modules']
    says: This GPU works only with the open kernel modules, and the proprietary ones are loaded.
    causes: {driver-not-loaded: 95}
    fix: Install the `-open` variant of the driver package, and reboot.
  - name: unknown-error-at-start
    source: errors
    match:
      - 'CUDA(?: error:)? unknown error'
      - 'CUDA_?ERROR_?UNKNOWN'
      - '<cuda_error> (?:30|999)\b'
      - 'cudaGetDeviceCount ... unknown error'
    says: CUDA could not start, and gives no reason (error 999; 30 before CUDA 10.1).
    causes: {driver-not-loaded: 52, driver-library-mismatch: 35}
    fix: Reload the module with `sudo rmmod nvidia_uvm; sudo modprobe nvidia_uvm`, which is often needed after a suspend, or reboot.
  - name: module-not-loaded
    source: nvml
    match: ["couldn't communicate with the NVIDIA driver", '\bDriver_? (?:is)? Not_? Loaded', 'Module nvidia not found', 'could not insert \W*nvidia']
    says: The NVIDIA kernel module is not loaded.
    causes: {driver-not-loaded: 90}
  - name: gpu-build-sees-no-gpu
    source: paddle
    match: ['using GPU version Paddle\w*, but', 'Compiled with WITH_GPU, but no GPU found']
    unless: [own-bug]
    says: The framework is built for the GPU, but CUDA offers it none.
    causes: {driver-too-old: 40, gpu-unavailable: 38, container-runtime-missing: 36, driver-library-mismatch: 24}
  - name: driver-does-not-answer
    source: init
    match:
      - 'Can''t initialize NVML'
      - 'failed call to cuInit'
      - 'CUDA_ERROR_NOT_INITIALIZED'
      - 'Failed to initialize NVML'
      - '(?:CUDA error at|cudaGetDeviceCount) ... initialization error'
    unless: [own-bug, gpu-worked, cuda-available]
    says: The driver does not answer.
    causes: {driver-library-mismatch: 28, driver-not-loaded: 27, container-runtime-missing: 26, driver-too-old: 22}
  - name: told-to-ignore-it
    source: tensorflow
    match: ['Ignore above cudart dlerror if you do not have a GPU']
    unless: [gpu-wanted, gpu-libraries-skipped]
    note: The warning about cudart is harmless on a machine without a GPU.
    shifts: {library-missing: -30}
  - name: context-will-not-start
    source: init
    match: ['<cuda_error> (?:3\b|initialization error)', 'cudaErrorInitializationError']
    unless: [own-bug]
    note: CUDA could not initialise (error 3). Usually the process was forked after it used CUDA, so start workers with `spawn`. If a new process fails too, run `nvidia-smi`.
    says: CUDA could not initialise.
    causes: {driver-too-old: 12, driver-library-mismatch: 12, container-runtime-missing: 12}
    tags: [unexplained]
