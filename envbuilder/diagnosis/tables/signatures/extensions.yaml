# How compiled packages fail to load. Which package it is comes from the traceback, and its fix from compat's table.
sources:
  loader: facebookresearch/detectron2 at 02b5c4e2 (INSTALL.md); pytorch/pytorch issue 73047; https://github.com/Dao-AILab/flash-attention/issues/784
  checks: facebookresearch/xformers at ca6d2aa0 (_cpp_lib.py); rusty1s/pytorch_scatter at 648dda3 (__init__.py); deepspeedai/DeepSpeed (op_builder/builder.py)
  cpu: open-mmlab/mmcv at a8073c74b (pytorch_device_registry.hpp); rusty1s/pytorch_scatter (csrc); facebookresearch/detectron2 (INSTALL.md); state-spaces/mamba at e9594ce
  bitsandbytes: bitsandbytes-foundation/bitsandbytes at 95f9af30 (cextension.py)
  parts: open-mmlab/mmcv issue 660; pyg-team/pytorch_geometric issues 1170, 8365; the prefix of the names in Python's C API
  tcnn: NVlabs/tiny-cuda-nn at 6ee3546 (bindings/torch)
  torchcodec: TorchCodec's error at import (_internally_replaced_utils.py)
  faiss: facebookresearch/faiss at 02dbb4e42 (python/loader.py)
  onnxruntime: https://github.com/microsoft/onnxruntime/issues/25609
  vllm: vllm-project/vllm (docs/usage/troubleshooting.md, and its checks of bfloat16 and of the cache's size)
  pip: pip's report of conflicts after an install, and of a failed build
  builder: pytorch/pytorch (torch/utils/cpp_extension.py); the checks of nvcc in state-spaces/mamba's setup.py at e9594ce

signatures:
  - name: extension-of-other-release
    source: loader
    match:
      - 'undefined symbol: _Z\w{0,5}?\d(?:c10|at|torch|caffe2|tensorflow|tsl|absl)'
      - 'undefined symbol: (?:aoti_)?torch_|undefined symbol: THP'
      - 'operator torch\w+::\w+ does not exist'
      - 'Couldn.t load custom C\+\+ ops'
      - 'No such operator torch\w+::'
    masks: true
    says: A compiled package needs a symbol that the installed framework lacks, so it was built for another release.
    causes: {extension-abi-mismatch: 88}
  - name: extension-needs-frameworks-library
    source: parts
    match: ['\blib(?:torch(?:_cpu|_python|_cuda_\w+)?|c10|caffe2(?:_gpu)?|tensorflow_framework)\.so[.\d]*\W* cannot open shared object']
    masks: true
    says: A compiled package needs a library of the framework. It was built for another release, or is imported before the framework.
    causes: {extension-abi-mismatch: 80}
  - name: extension-of-other-python
    source: parts
    match: ['undefined symbol: _?Py[a-z]+_\w+', 'Python version mismatch: module was compiled for']
    masks: true
    says: A compiled module was built for another Python.
    causes: {extension-abi-mismatch: 85}
    fix: Delete the module's `build` folder and its `.so` files, and install it again with this Python.
  - name: extension-dll-does-not-load
    source: loader
    match: ['DLL load failed while importing (?:_ext|\w+_cuda)\b']
    masks: true
    says: Windows cannot load a compiled package, as happens when it was built for another framework release or CUDA.
    causes: {extension-abi-mismatch: 75}
  - name: extension-checks-its-build
    source: checks
    match:
      - 'xFormers (?:can.t load C\+\+/CUDA extensions|was built for a different)'
      - 'were compiled with different CUDA (?:major)? versions'
      - 'DeepSpeed ops were compiled and installed with a different version'
      - '\bMMCV==\S+ is used but incompatible'
    says: A compiled package says that it was built for another framework, CUDA or Python than the installed one.
    causes: {extension-abi-mismatch: 90}
  - name: pip-names-the-tie
    source: pip
    match: ['\b(?:torch(?:vision|audio|text)|xformers|vllm) \d\S+ (?:requires|has requirement) torch==<needed>\S* but you(?:.ll)? have torch <found>']
    says: A compiled package is made for torch {needed}, and {found} is installed.
    causes: {extension-abi-mismatch: 70}
  - name: minor-mismatch-accepted
    source: checks
    match: ['since the APIs are compatible, accepting this combination']
    note: CUDA releases of one major version work together; a warning about their minor versions is harmless.
  - name: extension-without-cuda
    source: cpu
    match:
      - 'Error: (?:\w+ is)? Not compiled with (?:GPU|CUDA) support'
      - 'implementation for device cuda\S* not found'
      - 'Could not run .torch\w+::\w+. with arguments from the .CUDA. backend'
      - 'xFormers wasn.t buil[dt] with CUDA support'
      - 'CUDA extension (?:is)? not installed'
    masks: true
    says: A compiled package was built without its GPU code, as happens where the build finds no nvcc or no GPU.
    causes: {cpu-only-build: 92}
  - name: extension-not-built
    source: cpu
    match:
      - 'No module named .(?:\w+\._(?:ext|C)|\w+_cuda)\b'
      - 'cannot import name ._C. from'
      - 'NameError: name ._(?:C|ext). is not defined'
      - '_OpNamespace. .\w+. object has no attribute'
      - 'causal_conv1d_\w+ is not available'
      - 'Could not find module ._\w+_cpu. in'
    says: The compiled part of a package is missing. It was not built, or the package is imported from its source folder.
    causes: {extension-abi-mismatch: 58, cpu-only-build: 45}
  - name: framework-lacks-cuda-libraries
    source: loader
    match: ['\blib(?:torch|c10)_cuda\.so\W* cannot open shared object']
    masks: true
    says: A package that was built for the GPU is loaded beside a framework that is built for the CPU.
    causes: {extension-abi-mismatch: 66, cpu-only-build: 62}
    fix: Install the framework's CUDA build, and then the package for that same release and CUDA.
  - name: bitsandbytes-lacks-binary
    source: bitsandbytes
    match: ['libbitsandbytes_cuda\d+\w*\.\w+\W* (?:not found|cannot open)', 'CUDA binary not found at', 'Could not find the bitsandbytes CUDA binary', 'Required library version not found: libbitsandbytes']
    says: This bitsandbytes has no library for the framework's CUDA.
    causes: {extension-abi-mismatch: 78}
    fix: Run `pip install --upgrade bitsandbytes`, and unset BNB_CUDA_VERSION unless that CUDA's libraries are on LD_LIBRARY_PATH.
  - name: bitsandbytes-on-cpu
    source: bitsandbytes
    match: ['bitsandbytes was compiled without GPU support', 'libbitsandbytes_cpu\.so: undefined symbol', 'CUDA Setup failed despite GPU being available']
    masks: true
    says: bitsandbytes did not load its CUDA library.
    causes: {cpu-only-build: 62, library-missing: 60}
    fix: Run `pip install --upgrade bitsandbytes` beside a CUDA build of PyTorch. An old release needs the folder of libcudart.so on LD_LIBRARY_PATH; `python -m bitsandbytes` shows what it finds.
  - name: tcnn-of-other-gpu
    source: tcnn
    match: ['Could not find compatible tinycudann extension for compute capability <name>']
    says: tiny-cuda-nn was compiled for a newer GPU than this one, or its module does not load.
    causes: {arch-not-in-build: 80}
  - name: tcnn-sees-no-gpu
    source: tcnn
    match: ['Unknown compute capability\. (?:Specify the target|Ensure PyTorch with CUDA)']
    says: tiny-cuda-nn asks PyTorch for the GPU, and PyTorch sees none.
    causes: {cpu-only-build: 55, gpu-unavailable: 45}
    fix: Install a CUDA build of PyTorch. To compile with no GPU, as in an image build, set TCNN_CUDA_ARCHITECTURES, as 86 for SM 8.6.
  - name: ffmpeg-missing
    source: torchcodec
    match: ['Could not load libtorchcodec', '\blibav(?:util|codec|format|filter|device)\.so[.\d]*: cannot open shared']
    unless: [extension-of-other-release, library-not-found]
    says: FFmpeg's shared libraries did not load, or TorchCodec is not the release for this PyTorch.
    causes: {library-missing: 62, extension-abi-mismatch: 45}
    fix: Install them with `conda install -c conda-forge 'ffmpeg<8'` or `sudo apt install ffmpeg`; on Windows, put a "full-shared" build on PATH.
  - name: faiss-without-gpu
    source: faiss
    match: ['module .faiss\S* has no attribute .(?:StandardGpuResources|Gpu\w+|index_cpu_to_\w+)']
    says: The CPU package of Faiss is installed.
    causes: {cpu-only-build: 90}
    fix: Run `pip uninstall faiss-cpu faiss`, then `conda install -c conda-forge faiss-gpu` or `pip install faiss-gpu`.
  - name: faiss-probes
    source: faiss
    match: ['Could not load library with \S+ support due to: ModuleNotFoundError\S+ module named \S+', 'Failed to load GPU Faiss: name \S+ is not defined']
    masks: true
    note: Faiss tries its optional builds in turn; those lines are harmless unless you need its GPU indexes.
  - name: onnxruntime-lacks-libraries
    source: onnxruntime
    match: ['Failed to create CUDAExecutionProvider', 'Failed to load library \S*onnxruntime_providers_cuda']
    says: ONNX Runtime could not load the CUDA and cuDNN libraries that it was built for.
    causes: {library-missing: 80}
    fix: >-
      Run `pip install 'onnxruntime-gpu[cuda,cudnn]'`. pip's libraries are not on the loader's path, so call
      `onnxruntime.preload_dlls()` first (1.21 and later), or add site-packages/nvidia/*/lib, cudnn's among them, to LD_LIBRARY_PATH.
  - name: gpu-lacks-bfloat16
    source: vllm
    match: ['Bfloat16 is only supported on GPUs with compute capability', 'Feature .\.bf16. requires \.target sm_80', '(?:Device|GPU) does(?: not|n.t) support (?:bfloat16|bf16)']
    masks: true
    says: bfloat16 needs a GPU of SM 8.0 or newer.
    causes: {arch-not-in-build: 85}
    fix: Use float16, as with `--dtype half`.
  - name: gpu-too-old-for-flash-attention
    source: loader
    match: ['only supports (?:Ampere|Turing|Hopper|Volta) GPUs or newer']
    says: The package has no kernels for a GPU as old as this one.
    causes: {arch-not-in-build: 90}
    fix: Turn FlashAttention off, as with `attn_implementation="sdpa"`, or use a newer GPU.
  - name: pip-is-building
    source: pip
    match: ['get_requires_for_build_wheel|pip-build-env|Getting requirements to build|setup\.py egg_info|metadata-generation-failed|\bbuild backend returned']
  - name: build-cannot-import-framework
    source: pip
    match: ['No module named .torch\W']
    needs: [pip-is-building]
    says: The package's setup.py imports PyTorch, which pip's isolated build does not have.
    causes: {package-conflict: 85}
    fix: Install PyTorch, setuptools, wheel, packaging and ninja first, then the package with `pip install --no-build-isolation`.
  - name: builder-knows-no-gpu
    source: builder
    match: ['arch_list\[-1\] \+= .\+PTX. IndexError', '_get_cuda_arch_flags ... IndexError: list index out of range']
    masks: true
    says: The extension's builder sees no GPU, as in an image build, and so has no architecture to compile for.
    causes: {gpu-unavailable: 85}
    fix: Name the architectures, as in `export TORCH_CUDA_ARCH_LIST='8.0;8.6'`, or compile where the GPU is visible.
  - name: nvcc-too-old-for-package
    source: builder
    match: ['is only supported on CUDA <needed> and above']
    says: The nvcc on PATH is older than CUDA {needed}, which this package needs.
    causes: {library-conflict: 72}
    fix: Install the toolkit of the framework's CUDA, and point PATH and CUDA_HOME at it; `nvcc -V` must show {needed} or newer.
  - name: no-room-for-cache
    source: vllm
    match: ['No available memory for the cache blocks', 'less than desired GPU memory utilization', 'larger than the (?:maximum number of tokens that can be stored in|available) KV cache']
    says: The GPU has no room for the model's cache.
    causes: {out-of-memory: 88}
    fix: Stop other processes on the GPU, lower `--max-model-len`, and set `--gpu-memory-utilization` to the share that is really free.
