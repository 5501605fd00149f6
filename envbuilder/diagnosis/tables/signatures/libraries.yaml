sources:
  loader: Messages of the dynamic loaders, as quoted in cupy/cupy issues 2243, 8226 and Jittor/jittor issue 225; jolibrain/deepdetect issue 272
  tensorflow: tensorflow/tensorflow issues 34287, 45200, 56927, 58681, 61330; https://github.com/hearbenchmark/hear-eval-kit/issues/247; tensorflow/models issue 9847
  paddle: PaddlePaddle/Paddle issues 34428, 50195; its issue 35570 and python/paddle/utils/install_check.py; PaddlePaddle/PaddleSpeech issue 3559
  jax: jax-ml/jax (jax_plugins/cuda/__init__.py); its issues 20519, 22416; https://github.com/michael-0brien/cryojax/issues/559; magenta/mt3 issue 145; sokrypton/ColabFold issue 532; soumith/cudnn.torch issue 383; Theano/Theano issue 6003; microsoft/onnxruntime issue 21501
  cupy: CuPy's warning at import; https://github.com/kijai/ComfyUI-GIMM-VFI/issues/17; https://github.com/ucbdrive/hd3/issues/3; cupy/cupy issue 9723; CuPy 14.2.0 (_environment.py, cuda/compiler.py)
  windows: https://github.com/Softcatala/whisper-ctranslate2/issues/41; https://github.com/AlexeyAB/darknet/issues/8551
  segfault: PaddlePaddle/Paddle issues 11997, 14035, 38266, 42564
  wsl: https://github.com/microsoft/WSL/issues/8587
  abort: zhixuhao/unet issue 240; PaddlePaddle/PaddleOCR issue 9241

signatures:
  - name: library-not-found
    source: loader
    match:
      - '\b<library>\W*: cannot open shared object file'
      - '(?:Could not|Cannot|Unable to|Failed to|Couldn''t|Error) (?:load|loading|locate|find|open) (?:CUDA|shared|dynamic|any of)? (?:library|module|DSO)? \W*(?:\S*[/\\])?<library>'
      - '\b<library>[\W\d]* (?:is missing|needed by \S+ not found)'
      - 'Library not loaded: \S*<library>'
      - '找不到 <library>'
      - '\b<library>[\W\d]* (?:is|was|=>|->)? (?:not found|cannot be found|could not be (?:found|loaded))'
      - '(?:Failure finding|Can not find library|No such file(?: or directory)?)\W* (?:\S*[/\\])?<library>'
      - '\b<library>\W*: (?:No such file|无法打开共享(?:对象|目标)文件|file too short|image not found)'
    says: '{library} is not installed, or is not on the library path.'
    causes: {library-missing: 88}
  - name: dependency-not-configured
    source: paddle
    match: ['third-party dynamic library \(<library>']
    says: '{library} is not installed, or is not on the library path.'
    causes: {library-missing: 89}
  - name: component-not-found
    source: jax
    match:
      - 'Unable to load cu\w+\. Is it installed'
      - 'The cu\w+ library was not found'
      - 'Cannot load cudnn shared library'
      - 'libcu\w+\.so\.\*\S* not found in the system path'
      - 'Cannot load symbol cu\w+'
      - 'SUBLIBRARY_LOADING_FAILED'
      - '<cudnn_error> 1008\b'
      - 'Unable to load CUDA\.'
      - '\b(?:cu\w+|nccl) library could not be loaded'
      - '\blibNVVM cannot be found'
      - 'cudadevrt is not found'
      - 'libcudart functions unavailable'
      - '\blibcudnn \(R\d\) not found'
      - 'GpuArrayException: Error loading library'
      - 'cuDNN/MIOpen library not found'
      - 'undefined symbol: cudnnCreate\b'
      - '\[Recommend\] copy cudnn into'
      - '\bcudaGet\w+ symbol not found'
      - 'Failed to load CUDA runtime library'
      - 'LoadLibrary failed with error 126 ... providers_cuda'
    says: The framework could not load one of CUDA's libraries.
    causes: {library-missing: 75, library-conflict: 50}
  - name: nccl-not-installed
    source: paddle
    match: ['You may need to install \W*nccl']
    unless: [self-test-passed]
    says: NCCL is not installed. Only a run on several GPUs needs it.
    causes: {library-missing: 58}
  - name: driver-library-not-found
    source: loader
    match: ['\b(?:libcuda\.so[.\d]*|nvcuda\.dll)\W*(?::)? (?:cannot open shared object file|not found|cannot found|file too short)', '(?:Could not|Cannot|Unable to|Failed to) (?:load|find|open) \W*(?:libcuda\.so|nvcuda\.dll)']
    says: The driver's own library, libcuda, cannot be loaded.
    causes: {library-missing: 55, driver-not-loaded: 50, container-runtime-missing: 48}
    fix: libcuda comes with the driver, never with a toolkit or wheel. Install the driver; in a container, start it with `--gpus all`; under WSL2, put /usr/lib/wsl/lib on the library path.
  - name: driver-link-missing
    source: wsl
    match:
      - 'Could not load library \S+ Error: libcuda\.so: cannot open shared object file'
      - '\blibcuda\.so: cannot open shared object file'
      - '\blibcuda\.so cannot found'
      - 'cannot find -lcuda\b'
    masks: true
    unless: [optional-driver-probe]
    says: The name libcuda.so is missing. It is only a link to the driver's libcuda.so.1, which WSL2 and containers often lack.
    causes: {library-missing: 80}
    fix: >-
      Find the driver's library with `ldconfig -p | grep libcuda.so.1`, and link it in that folder: `sudo ln -s libcuda.so.1 libcuda.so`.
      Under WSL2, `export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH` is enough. For a linker, put the toolkit's `lib64/stubs` on LIBRARY_PATH.
  - name: dependency-of-library-missing
    source: loader
    match: ['Could not load library \S+ Error: <library>: cannot open shared object file']
    masks: true
    says: '{library} is not installed, or is not on the library path.'
    causes: {library-missing: 89}
  - name: tensorrt-missing
    source: loader
    match: ['(?:ImportError|OSError|shared libraries): libnvinfer\w*\.so\.<needed>: cannot open shared object file']
    masks: true
    says: The libraries of TensorRT {needed} are not installed, or are not on the library path.
    causes: {library-missing: 85}
    fix: Install TensorRT {needed} (`pip install 'tensorrt=={needed}.*'`), and add the folder of its libraries to LD_LIBRARY_PATH.
  - name: optional-runtime-probe
    source: tensorflow
    match: ['Could not (?:load dynamic|dlopen) library \W*(?:lib)?cudart\S* dlerror: \S+ (?:cannot open shared object file|not found)']
    masks: true
    unless: [own-bug, gpu-worked]
    says: The framework found no CUDA runtime, which matters only if it is meant to use a GPU.
    causes: {library-missing: 48}
  - name: optional-driver-probe
    source: tensorflow
    match: ['Could not (?:load dynamic|dlopen) library \W*(?:libcuda\.so|nvcuda\.dll)\S* dlerror: \S+ (?:cannot open shared object file|not found)']
    masks: true
    unless: [own-bug]
    says: The framework found no driver library, which matters only if it is meant to use a GPU.
    causes: {driver-not-loaded: 40, container-runtime-missing: 34}
  - name: optional-profiler-probe
    source: tensorflow
    match: ['Could not (?:load dynamic|dlopen) library \W*(?:lib)?cupti\S* dlerror: \S+ (?:cannot open shared object file|not found)']
    masks: true
    note: CUPTI is missing, which only the profiler needs.
  - name: gpu-libraries-skipped
    source: tensorflow
    match: ['Cannot dlopen some GPU libraries', 'Could not (?:load dynamic|dlopen) library \W*(?:lib)?cu(?:blas|dnn|fft|rand|solver|sparse)']
    says: The framework could not load the CUDA libraries that it was built for, so it runs on the CPU.
    causes: {library-missing: 86}
  - name: libdevice-not-found
    source: tensorflow
    match:
      - "Can't find libdevice directory"
      - 'libdevice not found at'
      - 'libdevice is required by this HLO module'
      - 'No PTX compilation provider is available'
      - "Couldn't find a suitable version of ptxas"
      - 'libdevice\S*\.bc\W* not found'
    says: XLA cannot find libdevice or ptxas, which come with nvcc.
    causes: {library-missing: 78}
    fix: Install nvcc for the same CUDA (the package cuda-nvcc), and set XLA_FLAGS=--xla_gpu_cuda_data_dir=FOLDER to the folder that holds `nvvm`.
  - name: ptxas-not-found
    source: tensorflow
    match:
      - "Couldn't invoke ptxas"
      - 'Failed to launch ptxas'
      - '\bptxas(?:\.exe)? not found'
      - 'Couldn''t get ptxas\S* version'
      - 'Cannot find ptxas'
    unless: [driver-compiles-instead]
    says: XLA cannot run ptxas, which comes with nvcc.
    causes: {library-missing: 62}
  - name: driver-compiles-instead
    source: tensorflow
    match: ['Relying on driver to perform ptx compilation']
    note: Without a fitting ptxas, XLA lets the driver compile its PTX. That is slower, but it is not a fault.
  - name: nvrtc-builtins-missing
    source: cupy
    match:
      - 'failed to (?:load builtins|open (?:lib)?nvrtc-builtins)'
      - 'NVRTC_ERROR_BUILTIN_OPERATION_FAILURE'
      - 'NVRTC_ERROR[\w ]* \(7\)'
    says: NVRTC cannot load its builtins library, which must be of exactly its version.
    causes: {library-missing: 80}
  - name: zlib-missing
    source: windows
    match: ['Could not locate zlibwapi\.dll']
    says: cuDNN 8 on Windows needs zlibwapi.dll, which does not come with it.
    causes: {library-missing: 95}
    fix: Put a 64-bit zlibwapi.dll into a folder on PATH.
  - name: windows-process-aborted
    source: abort
    match: ['\b0xC0000409\b', '-1073740791\b']
    needs: [framework-known]
    unless: [own-bug]
    says: The process aborted, as cuDNN makes it do on Windows when one of its DLLs, or zlibwapi.dll, is missing.
    causes: {library-missing: 45, cudnn-mismatch: 28}
    fix: Run it in a terminal, where cuDNN names the DLL, and put that on PATH.
    tags: [failure]
  - name: dll-not-found
    source: windows
    match:
      - '\[WinError 126\]'
      - 'Could not find module \S+ \(or one of its dependencies\)'
      - 'DLL load failed'
    needs: [framework-known]
    says: Windows could not find a DLL that the framework depends on.
    causes: {library-missing: 70}
    fix: Install the CUDA and cuDNN that it was built for, with their `bin` folders on PATH, and the Visual C++ redistributable.
  - name: toolkit-not-detected
    source: cupy
    match: ['CUDA path could not be detected', 'RuntimeError: CUDA is not found']
    unless: [own-bug, gpu-worked]
    says: The framework cannot find the CUDA toolkit.
    causes: {library-missing: 50}
    fix: Install the toolkit, and set CUDA_PATH to it.
  - name: core-will-not-import
    source: paddle
    match:
      - 'Can not import \w+ core while this file exists'
      - 'Failed to load the native TensorFlow runtime'
      - 'Failed to import CuPy'
    says: The framework's native library did not load; the last line of the traceback says why.
    causes: {library-missing: 40, library-conflict: 30}
  - name: crash-in-loading-cudnn
    source: segfault
    match: ['Get(?:CUDNN|Cublas)DsoHandle', 'dynload::\w*cudnn']
    needs: [failure]
    says: The program crashed while it loaded cuDNN or cuBLAS, as it does when they are missing or of another version.
    causes: {library-missing: 52, cudnn-mismatch: 45}
  - name: crash-without-stack
    source: segfault
    match: ['No stack trace in paddle', 'SIGSEGV \(@0x0\)']
    needs: [paddle]
    unless: [own-bug]
    says: The program crashed on a null pointer, as it does when cuDNN or the driver lacks a function that it calls.
    causes: {cudnn-mismatch: 36, library-missing: 35}
  - name: crash-before-cudnn-answers
    source: segfault
    match: ['Runtime API Version: [\d.]+ (?:-+ C\+\+ Traceback|Segmentation fault|FatalError|段错误)']
    says: The program crashed at the point where it loads cuDNN.
    causes: {library-missing: 50}
