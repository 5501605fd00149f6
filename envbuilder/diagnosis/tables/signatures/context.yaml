# Circumstances, harmless warnings and bugs in the user's own code. They name no cause, but change how other rows weigh.
sources:
  prose: What people write beside their logs, in the reports that the other tables cite.
  tensorflow: https://github.com/kr-colab/ReLERNN/issues/63; tensorflow/tensorflow issues 56927, 58681; google-deepmind/clrs issue 98
  torch: https://github.com/albertwy/SWRM/issues/2; pytorch/pytorch issue 73047
  jittor: Jittor 1.3.11.0 (compiler.py, src/executor.cc); Jittor/jittor issue 501; its issues 327, 501
  probes: Start-up lines of NCCL (NCCL_DEBUG=INFO), bitsandbytes and the kernel; https://github.com/pop-os/linux/issues/351
  deepcl: https://github.com/hughperkins/DeepCL/issues/24
  upgrade: https://github.com/pytorch/pytorch/issues/40671; https://github.com/oddmario/NVIDIA-Ubuntu-Driver-Guide/issues/4
  paddle: PaddlePaddle/Paddle (python/paddle/utils/install_check.py)
  arch: https://github.com/NVIDIA/TensorRT/issues/51; https://github.com/PaddlePaddle/Paddle/issues/17977
  cmake: CMake's closing line
  wheels: jax-ml/jax issues 21950, 23616; apirrone/Open_Duck_Playground issue 15

signatures:
  - name: container
    source: prose
    match:
      - '\broot@[0-9a-f]{12}:'
      - '\b(?:singularity|apptainer) (?:exec|run|shell)'
      - '容器'
      - 'running on this host \([0-9a-f]{12}\)'
      - '\b(?:docker(?:file)?|podman|nerdctl|kubernetes|k8s|containerd|enroot)\b'
      - '\b(?:in|inside|within|under|from|using|with) (?:a|an|the|my|our)? (?:\w+ )?(?:container|pod)\b'
      - '\bnvcr\.io/'
      - '\b(?:nvidia/cuda|pytorch/pytorch|tensorflow/tensorflow|paddlepaddle/paddle):\w'
    shifts: {container-runtime-missing: 25, shm-too-small: 20}
  - name: kubernetes
    source: prose
    match: ['\b(?:kubernetes|kubectl|kubelet|k8s|k3s|microk8s|daemonset|gpu-operator|runtimeClassName|CrashLoopBackOff)\b', '\bdevice[- ]plugin', '\bpods?\b', 'containerd task']
  - name: secure-boot
    source: probes
    match: ['Key was rejected by service', 'Required key not available', 'SecureBoot enabled']
  - name: onnxruntime
    source: prose
    match: ['\bonnxruntime', 'ExecutionProvider']
  - name: podman
    source: prose
    match: ['\b(?:podman|crun)\b']
  - name: slurm
    source: prose
    match: ['\b(?:slurm\w*|srun|sbatch)\b']
  - name: triton
    source: prose
    match: ['\btriton[./\\]', 'PTXASError|Triton PTX codegen', '\btorch[./]_inductor']
  - name: windows
    source: prose
    match:
      - '\b[c-h]:\\+(?:Users|Program|Windows|\w*conda|Python)'
      - '\bWDDM\b'
      - '\bwin(?:dows)? (?:7|10|11)\b'
      - '\bwin_amd64\b'
      - '64_\d+\.dll\b'
      - '\bnative Windows\b'
    tags: [windows-driver]
  - name: wsl
    source: prose
    match: ['\bWSL 2?\b']
    tags: [windows-driver]
  - name: jetson
    source: prose
    match: ['\b(?:jetson|jetpack|tegra)']
  - name: compiling
    source: prose
    match:
      - 'Building (?:CUDA|NVCC \(Device\)) object'
      - 'Error building extension'
      - 'CUDA compiler identification'
      - '\bnvcc\S* (?:-c|-o|-O\d|-gencode|-arch|-ccbin|-I\S)'
      - '\bnvcc\S* failed with exit'
      - '\b(?:build|compil\w+|make) (?:fail|error)'
      - '\bfail\w* to (?:build|compile)'
      - '编译(?:失败|报错|出错|错误)'
      - 'errors? detected in the compilation of'
      - '\.(?:h|cuh?)\(\d+\): error'
      - '\bmake(?:\[\d\])?: \*\*\*'
  - name: cuda-available
    source: torch
    match:
      - '\bCUDA (?:is)? available\W* True'
      - 'cuda\.is_available\(\)\W* (?:is|returns)? True'
      - '\bIs CUDA available: Yes\b'
    shifts: {driver-too-old: -35, driver-library-mismatch: -20}
  - name: gpu-listed
    source: tensorflow
    match: ['physical_device:GPU:\d', '\b(?:cuda|CudaDevice|GpuDevice)\(id=\d', '\bNum GPUs (?:Available)?\W* [1-9]', '\bGPU available: True']
    tags: [cuda-available]
  - name: core-compiled
    source: jittor
    match: ['\] CUDA enabled\.']
    shifts: {compiler-unsupported: -50, driver-too-old: -30}
  - name: gpu-ran
    source: tensorflow
    match: ['Created (?:TensorFlow)? device \(?/\S*GPU:\d', 'Result = PASS']
    shifts: {driver-too-old: -35, driver-not-loaded: -35}
    tags: [gpu-worked]
  - name: harmless-start-up-lines
    source: tensorflow
    match:
      - 'Unable to register cu\w+ factory'
      - 'TF-TRT Warning'
      - 'successful NUMA node read'
      - 'computation placer already registered'
      - 'binary (?:is optimized|was not compiled to use)'
      - "Unable to initialize backend '(?:tpu|rocm)"
      - 'is not a recognized feature for this target'
      - 'exceeds \d+% of (?:free)? system memory'
    note: The start-up lines about plugin factories, TensorRT, NUMA nodes, CPU instructions or other accelerators are harmless; working installations print them too.
  - name: minor-version-differs
    source: torch
    match: ['has a minor version mismatch with the version', 'which is older than the (?:ptxas|PTX compiler) (?:CUDA)? version']
    note: CUDA releases of one major version work together; a warning about their minor versions is harmless.
  - name: times-its-kernels
    source: deepcl
    match: ['choosing best instance', '\b(?:forward|backward|calcGradWeights) try kernel \d', 'Auto: kernel \d+ \d+ms']
    note: The program times several kernels and keeps the fastest; "cannot be used" is part of that. Then it trains, printing nothing until an epoch ends, which takes days on a large data set. Try a small subset first.
  - name: asynchronous-error
    source: jittor
    match: ['Async error was detected']
    note: The error was asynchronous, so the log does not show the operator that failed. To locate it, run again with `JT_SYNC=1 trace_py_var=3`.
  - name: optional-extra-missing
    source: tensorflow
    match: ['(?:lib)?nvinfer\w*\.(?:so|dll)\S* (?:cannot open shared object file|not found)', 'Failed to load image Python extension: \S+ (?:cannot open shared object file|undefined symbol: \w+)']
    masks: true
    unless: [tensorrt-missing]
    note: An optional part (TensorRT, or torchvision's image reader) did not load. That is harmless unless you use it.
  - name: harmless-probe
    source: probes
    match:
      - 'libnccl-[\w-]+\.so\W* (?:returned \d+ : \S+)? (?:cannot open shared object file|not found)'
      - 'Could not find:? libnccl-[\w-]+\.so'
      - 'libcudart\.so not found in any environmental path'
      - 'PCIe Bus Error'
      - 'mpicc not found, distribution disabled'
      - 'No ccache found'
      - 'fatal: not a git repository'
      - 'Failed to open libtpu\.so: \S+ cannot open shared object file'
      - 'Could not find TensorRT'
      - 'Cannot dlopen some TensorRT libraries'
      - 'SHMEM allocation limit is set to the default'
      - 'Plan failed with a cudnnException'
      - 'INFO: Could not find files for the given pattern'
      - 'built with CUDA-aware'
      - 'could not destroy cudnn handle: CUDNN_STATUS_BAD_PARAM'
      - 'KeyError: ... During handling of the above exception'
    masks: true
  - name: wsl-copies-for-links
    source: prose
    match: ['/usr/lib/wsl/lib/libcuda\.so\.1 is not a symbolic link']
    note: WSL2 holds copies of libcuda where ldconfig expects links. The warning is harmless.
  - name: cache-rebuilt
    source: jittor
    match: ['jit_utils updated, please rerun your command']
    note: The framework has rebuilt its own tools, and asks for the same command again. That is not a fault.
  - name: driver-works-outside
    source: prose
    match:
      - '\bnvidia-smi .. (?:on|in|from) the (?:host|node)'
      - '\b(?:works?|fine|visible|OK) .. (?:on|in) the (?:host|node)'
      - '\bhost\W* nvidia-smi'
      - '宿主机 .. (?:正常|可以)'
    shifts: {driver-not-loaded: -25, container-runtime-missing: 10}
  - name: system-just-updated
    source: upgrade
    match:
      - '\b(?:apt(?:-get)?|dnf|yum|pacman) (?:dist-|full-)?(?:upgrade|-Syu)'
      - 'unattended.upgrade'
      - '\b(?:after|since) .. (?:updat|upgrad)\w+ .. (?:driver|system|packages|ubuntu)'
      - '\b(?:driver|system|packages) (?:was|were|got)? (?:auto\w*)? (?:update|upgrade)d?\b'
      - '(?:更新|升级)了?(?:显卡)?(?:驱动|系统)'
      - '\bI (?:have)? (?:just)? (?:updated|upgraded) .. (?:nvidia|driver|system|ubuntu|kernel)'
      - '\bupgraded nvidia'
    shifts: {driver-library-mismatch: 22}
  - name: self-test-passed
    source: paddle
    match: ['works well on \d+ GPU']
    shifts: {driver-too-old: -20}
  - name: second-cuda-on-path
    source: prose
    match: ['LD_(?:LIBRARY_PATH|PRELOAD) [=:] \S*cuda']
    shifts: {library-conflict: 10}
  - name: cuda-comes-from-wheels
    source: wheels
    match: ['\bnvidia[-_]cu[\w-]+[-_]cu1\d', '\bjax\[cuda1\d(?:_pip)?\]', '\bjax[-_]cuda1\d[-_]plugin']
    shifts: {library-conflict: 8}
  - name: gpu-newer-than-many-builds
    source: arch
    match: ['\b[ABH][12]00\b', '\bRTX', '\b[2-5]0[6-9]0 (?:Ti|graphics|card|GPU|显卡)']
    shifts: {arch-not-in-build: 5}
  - name: cmake-went-on
    source: cmake
    match: ['-- Configuring done']
