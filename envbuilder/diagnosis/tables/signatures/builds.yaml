sources:
  torch: https://github.com/facebookresearch/detectron2/issues/460; pytorch/pytorch issue 122924; tensorflow/tensorflow issues 12388, 38990; apache/mxnet issues 1694, 17678; PaddlePaddle/Paddle issue 46377
  jax: JAX 0.10.2 (jax/_src/xla_bridge.py); https://github.com/JeffSHF/ColabDock/issues/28; https://github.com/hollowstrawberry/kohya-colab/issues/133; google-deepmind/clrs issue 98; jax-ml/jax issues 17624, 20722
  paddle: PaddlePaddle/Paddle (python/paddle/device/__init__.py, paddle/fluid/pybind/place.cc); PaddlePaddle/ERNIE issue 69
  jittor: https://github.com/Jittor/jittor/issues/218
  tensorflow: tensorflow/tensorflow issues 23773, 38090, 61360, 64536; its issues 13793, 38990
  n2d2: CEA-LIST/N2D2 (its CMakeLists.txt and Registrar.hpp)
  names: PaddlePaddle/PaddleOCR issues 11832, 16093; tensorflow/tensorflow issues 22472, 35113; Naozumi520/g2pW-Cantonese issue 1
  guess: ggml-org/llama.cpp issue 13059

signatures:
  - name: built-without-cuda
    source: torch
    match:
      - '\b(?:compiled|built) without (?:CUDA|GPU)\b'
      - 'not linked with support for cuda devices'
      - 'Could not run ''\w+::[\w.]+'' with arguments from the ''CUDA'' backend'
      - 'without ATen_cuda library'
      - '\b(?:not|n''t) (?:been)? (?:compiled|built|linked) with (?:CUDA|GPU)\W*(?:[a-z]|\d{4}|$)'
      - 'has no attribute ''(?:_cuda_\w+|get_cuda_device_count|CUDAPlace)'''
      - 'ParallelEnv'' object has no attribute ''_device_id'
      - 'Cannot use (?:GPU|CUDA\w*) in CPU.only'
      - 'Please (?:re)?(?:compile|build) .. with (?:GPU|CUDA) (?:to|support|enabled)'
      - '(?:appears to be a GPU, but CUDA|\.cc:\d+: GPU) is not enabled'
      - 'with USE_CUDA=1 to enable GPU'
      - 'GPU (?:Tree Learner|support) was not enabled in this build'
    says: The framework or one of its extensions was built without CUDA.
    causes: {cpu-only-build: 92}
  - name: cpu-build-only-guessed
    source: guess
    match: ['one possible reason is that \S+ was compiled without GPU support']
    masks: true
    says: The program found no GPU, and guesses that it was built without CUDA.
    causes: {cpu-only-build: 55}
  - name: cpu-package-installed
    source: paddle
    match:
      - 'because you have installed CPU version'
      - 'you are using paddlepaddle cpu version'
      - 'PaddlePaddle is not compiled with CUDA'
      - 'CUDAPlace is not supported in CPU only version'
      - 'is_(?:compiled|built)_with_cuda\(\)\W* (?:returns|返回|is)? False'
      - 'use_gpu cannot be set as true while'
      - '\bWith CUDA: False'
      - 'is_cuda_build\W* False'
    says: The CPU package of the framework is installed.
    causes: {cpu-only-build: 92}
  - name: cpu-build-beside-gpu
    source: torch
    match:
      - 'CUDA used to build PyTorch: (?:None|Could not collect)'
      - '\b(?:py)?torch(?: version)? [=:-]* \d[\d.]*\+cpu'
      - '\bpytorch [\d.]+ (?:py[\d.]+_cpu|cpu_)'
      - '\bcpuonly \d'
      - 'works well on \d+ CPU'
      - 'torch\.version\.cuda\)? (?:is|:|=|returns)? None'
      - '\btorch(?:vision)? [=:-]* \d[\d.]*%2Bcpu'
      - '\btensorflow-(?:cpu|intel) [=:-]* \d'
      - '\btorch-[\d.]+ CPU\b'
      - '\b\d\.\d+\.\d\+cpu\b'
    needs: [gpu-wanted]
    unless: [cuda-available, own-bug]
    says: The machine has an NVIDIA GPU, but the framework's build is for the CPU.
    causes: {cpu-only-build: 82}
  - name: cpu-package-named
    source: names
    match:
      - '\b(?:paddlepaddle|onnxruntime|mxnet) (?:Version:|[=-]*) \d+\.\d'
      - '\binstall (?:-U|--upgrade)? (?:paddlepaddle|onnxruntime|mxnet|jax)[ \n,;]'
      - '\btensorflow [=-]* (?:1\.(?:\d|1[0-4])|2\.0)\.\d'
      - 'paddlepaddle ?(?:和|and) paddlepaddle-gpu'
    needs: [gpu-unused]
    unless: [own-bug, gpu-worked, self-test-passed]
    says: The package of this name is for the CPU alone. Installed beside the GPU package, it overwrites that one's files.
    causes: {cpu-only-build: 66}
    fix: Uninstall both the plain package and the GPU one, then install the GPU one alone.
  - name: gpu-option-turned-off
    source: names
    match: ['Namespace\( ... use_gpu=False', "'CUDAExecutionProvider' is not in available provider names"]
    needs: [gpu-wanted]
    unless: [own-bug]
    says: The GPU was asked for, and the program went on without it.
    causes: {cpu-only-build: 50}
    tags: [gpu-unused]
  - name: gpu-package-sees-no-gpu
    source: tensorflow
    match: ['\btensorflow(?:[-_]gpu)? (?:version)? [=:-]* v?2\.[1-9]', '\btensorflow\[and-cuda\]', 'physical_device:XLA_GPU']
    needs: [gpu-unused]
    unless: [own-bug, gpu-worked, cuda-available, windows, container]
    says: This release has GPU support, and leaves it off where a CUDA library of its exact version is missing.
    causes: {library-missing: 46}
  - name: plugin-not-installed
    source: jax
    match: ['a CUDA-enabled jaxlib is not installed']
    says: JAX is installed without its CUDA plugin. That is harmless if another framework does the work.
    causes: {cpu-only-build: 55}
  - name: jax-in-use
    source: jax
    match: ['\bimport jax\b', '\binstall .. \bjax', '\bjax\.(?:devices|numpy|default_backend)', '\bCpuDevice\b', '\bjax(?:lib)? [=:]* \d\.\d']
    needs: [plugin-not-installed]
    shifts: {cpu-only-build: 30}
  - name: no-gpu-backend
    source: jax
    match:
      - 'No GPU/TPU found, falling back to CPU'
      - "Unknown backend:? '?(?:gpu|cuda)"
      - "has no attribute 'GpuAllocatorConfig'"
      - "Backend 'cuda' is not in the list of known backends"
      - 'Could not find registered platform with name: \W*(?:cuda|gpu)'
      - 'no platforms that are instances of gpu'
      - 'does not provide the extra \W*cuda'
      - 'No matching distribution found for jaxlib\S*cuda'
      - 'cuda_plugin_extension is not found'
      - 'RuntimeError\W* Unknown backend'
    says: JAX has no GPU backend.
    causes: {cpu-only-build: 52, library-missing: 30}
  - name: found-no-nvcc
    source: jittor
    match:
      - 'Check failed: value==0 No CUDA found'
      - '\bNo CUDA found\.'
      - 'Op \w+ doesn''t have cpu version'
    says: The framework found no nvcc when it was imported, so it compiled itself for the CPU.
    causes: {library-missing: 66, cpu-only-build: 62}
    fix: Install a CUDA toolkit, and set `nvcc_path` to its nvcc.
  - name: framework-sees-no-gpu
    source: torch
    match:
      - 'cuda\.is_available(?:\(\))?\W* (?:is|returns?|returned|gives|prints|always|still|Out\[\d+\]|为|返回|输出)* :? \W*False'
      - '\bCUDA (?:is)? available\W* False'
      - 'Torch is not able to use GPU'
      - 'Num GPUs (?:Available)?\W* 0\b'
      - 'list_physical_devices\(\W*GPU\W*\)\)? (?:returns|:|=)? \[\]'
      - '\bdevices\(\)\)?\W* (?:returns|gives|shows|only)* \W*CpuDevice'
      - '\[CpuDevice\(id=0\)\]'
      - '\[PhysicalDevice\(name=''/physical_device:CPU:0'', device_type=''CPU''\)\]'
      - '(?:is_gpu_available|has_cuda)(?:\(\))?\W* (?:is|returns?|==)? (?:False|0\b)'
      - 'specified device \(GPU\) is not available'
      - 'but torch\.cuda\.is_available\(\) is False'
      - '\bCUDA (?:is)? (?:not available|unavailable)'
      - '\bIs CUDA available: No\b'
      - 'Device mapping: no known devices'
      - '\bGPU available: False'
      - '\bNo GPUs? (?:was|were|is)? (?:found|detected|available)'
    unless: [own-bug, gpu-worked, cuda-available, machine-without-gpu]
    needs: [gpu-wanted]
    says: The machine has an NVIDIA GPU, but the framework does not see it.
    causes: {cpu-only-build: 42, driver-too-old: 36, library-missing: 25, container-runtime-missing: 22}
    tags: [gpu-unused, failure]
  - name: only-cpu-to-assign
    source: tensorflow
    match:
      - 'assigned to /device:GPU:\d but available devices are'
      - 'Could not satisfy explicit device specification \W*/(?:device:)?GPU:0\W* because no devices'
    says: The program asks for a GPU, and the framework has none.
    causes: {cpu-only-build: 46, library-missing: 40, container-runtime-missing: 22}
    unless: [gpu-worked]
    tags: [gpu-unused, gpu-wanted]
  - name: no-gpu-build-for-windows
    source: tensorflow
    match: ['\b(?:tensorflow|tf)(?: version)? [=:-]* v?2\.(?:1[1-9]|2\d)']
    needs: [windows, gpu-wanted]
    unless: [wsl, container, own-bug, gpu-worked]
    says: TensorFlow after 2.10 has no GPU support on native Windows.
    causes: {cpu-only-build: 58}
    fix: Run it under WSL2, or install `tensorflow<2.11` with CUDA 11.2 and cuDNN 8.1.
  - name: cuda-cells-not-built
    source: n2d2
    match: ['Invalid \w+ key \W*\w+_CUDA']
    says: The model asks for CUDA layers, and this build has none; that happens when CMake finds no CUDA or no cuDNN.
    causes: {cpu-only-build: 85}
  - name: cmake-goes-on-without-cudnn
    source: n2d2
    match: ['CUDA found but CuDNN seems to be missing']
    says: CMake found no cuDNN, so the build will be for the CPU.
    causes: {library-missing: 70, cpu-only-build: 45}
