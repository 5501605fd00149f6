sources:
  statuses: JuliaGPU/CUDA.jl (lib/cudnn/src/libcudnn.jl), for cuDNN 8 and 9; pytorch/pytorch issue 185512; Jittor's cudnn_conv_op.cc
  xla: tensorflow/tensorflow issues 24496, 24828; jax-ml/jax issues 15268, 15361, 16078; https://github.com/google/automl/issues/33; PaddlePaddle/Paddle issue 11420; torch/torch7 issue 1106
  torch: pytorch/pytorch pull requests 1586, 81881 and issue 17543; https://github.com/facebookresearch/Detectron/issues/574
  paddle: https://github.com/PaddlePaddle/Paddle/issues/26250; PaddlePaddle/PaddleDetection issue 3002
  headers: CEA-LIST/N2D2 issue 1; https://github.com/naibaf7/caffe/issues/19; jolibrain/deepdetect issue 197
  jittor: Jittor 1.3.11.0 (compile_extern.py)
  solver: google-deepmind/alphafold issues 11, 758; google-deepmind/ferminet issue 45; jax-ml/jax issues 4674, 21950
  cublas: https://github.com/albertwy/SWRM/issues/2
  kernels: dbolya/yolact issue 77; coqui-ai/TTS issue 1517
  symbols: pytorch/pytorch issue 3834; hannes-brt/cudnn-python-wrappers issue 6; tensorflow/tensorflow issue 722
  version: https://github.com/chainer/chainer/issues/1493
  stock: HsinYingLee/OPN issue 2; AlexeyAB/darknet issue 7205

signatures:
  - name: other-cudnn-loaded
    source: xla
    match:
      - 'Loaded runtime CuDNN library: ... but source was compiled with'
      - 'Found cuDNN version \d+, but JAX was built against'
      - 'Outdated cuDNN installation found'
      - 'libcudnn v\d with header v\d unmatched'
      - 'bindings are for CUDNN ... while the loaded CuDNN is'
    says: Another cuDNN was loaded than the framework was built with.
    causes: {cudnn-mismatch: 93}
  - name: bundled-cudnn-shadowed
    source: torch
    match: ['cuDNN version (?:incompatibility|mismatch)', 'cuDNN compiled \(\d+\) and runtime \(\d+\) versions mismatch']
    says: Another cuDNN was loaded than the one that the framework was built with.
    causes: {cudnn-mismatch: 90}
    fix: Take other copies of cuDNN off LD_LIBRARY_PATH, so that the framework's own is found.
  - name: cudnn-parts-differ
    source: statuses
    match: ['CUDNN_STATUS_(?:SUBLIBRARY_)?VERSION_MISMATCH', '<cudnn_error> (?:14|1002)\b']
    says: Parts of two cuDNN releases were loaded together.
    causes: {cudnn-mismatch: 85, library-conflict: 65}
  - name: cudnn-dropped-gpu
    source: torch
    match: ['is not compatible with devices with SM < 7\.5']
    says: cuDNN 9.11 and later do not run on GPUs below SM 7.5.
    causes: {cudnn-mismatch: 95}
    fix: Install cuDNN 9.10.2.21, the last release for them.
  - name: cudnn-needs-newer-driver
    source: statuses
    match: ['INCOMPATIBLE_CUDA_DRIVER', '<cudnn_error> 3005\b']
    says: This cuDNN needs a newer driver.
    causes: {driver-too-old: 90}
  - name: warns-of-older-cudnn
    source: paddle
    match: ['compiled with CUDNN [\d.]+, but CUDNN version in your machine is']
    says: The framework warns that the cuDNN it loaded is older than the one it was built with.
    causes: {cudnn-mismatch: 55, library-conflict: 45}
  - name: source-for-other-cudnn
    source: headers
    match:
      - '\b(?:cudnn[a-z]\w+|CUDNN_\w+)\W* (?:was not declared|is undefined|undeclared|has not been declared|does not name a type)'
      - 'undefined reference to \W*cudnn\w+(?:Algorithm|_v\d)\b'
      - 'identifier \W*cudnn\w+\W* is undefined'
      - 'incompatible with parameter of type \W*cudnn'
      - 'cannot convert .. to \W*cudnn'
      - 'too (?:few|many) arguments .. cudnn[a-z]'
      - '(?:use of undeclared identifier|unknown type name|no matching function for call to) \W*cudnn'
      - '\b(?:cudnn[a-z]\w+|CUDNN_\w+)\W* (?:在此作用域中尚未声明|未声明的标识符)'
      - 'error: expected (?:primary-expression|identifier) .. \bcudnn\w+_t\b'
    says: The source was written for another cuDNN than the installed headers.
    causes: {cudnn-mismatch: 85}
    fix: Build against the cuDNN major version that the project names, or use a newer release of the project.
    tags: [compiling]
  - name: wants-cudnn-8
    source: jittor
    match: ['file libcudnn_(?:ops|cnn)_(?:infer|train)\.so not found']
    masks: true
    says: The framework loads the parts of cuDNN 8 by name, and cuDNN 9 has none of them.
    causes: {cudnn-mismatch: 70, library-missing: 62}
    fix: Install cuDNN 8.9.
  - name: cudnn-will-not-start
    source: xla
    match:
      - 'Could not create cudnn handle'
      - 'CUDNN_STATUS_NOT_INITIALIZED'
      - '<cudnn_error> (?:1|1001)\b'
      - 'Failed to get convolution algorithm'
      - 'DNN library (?:initialization failed|is not found)'
      - 'Fail to find the dnn implementation'
      - 'Failed to initiali[sz]e cuDNN'
    unless: [own-bug]
    says: cuDNN could not start.
    causes: {out-of-memory: 45, library-missing: 40, cudnn-mismatch: 42, driver-too-old: 34}
  - name: xla-refuses-cudnn
    source: xla
    match: ['DNN library initialization failed']
    shifts: {cudnn-mismatch: 6}
  - name: cudnn-out-of-memory
    source: statuses
    match: ['CUDNN_STATUS_(?:INTERNAL_ERROR_\w+_ALLOCATION|ALLOC)_FAILED', '<cudnn_error> (?:2|4003)\b']
    unless: [own-bug]
    says: cuDNN could not allocate memory.
    causes: {out-of-memory: 72}
  - name: cudnn-internal-error
    source: statuses
    match:
      - 'CUDNN_STATUS_INTERNAL_ERROR'
      - '<cudnn_error> (?:4|4000)\b'
      - 'Unable to find a valid cuDNN algorithm'
      - 'No algorithm worked'
      - 'Check failed:? best_algo_idx'
    unless: [own-bug]
    says: cuDNN failed without giving a reason.
    causes: {out-of-memory: 45, cudnn-mismatch: 36, arch-not-in-build: 25}
  - name: no-cudnn-engine
    source: torch
    match: ['unable to find an engine to execute']
    says: cuDNN has no engine for this operation.
    causes: {cudnn-mismatch: 42, library-conflict: 40, out-of-memory: 30}
  - name: library-kernel-failed
    source: torch
    match:
      - 'CU(?:DNN|BLAS)_STATUS_(?:EXECUTION_FAILED|MAPPING_ERROR)'
      - '<cudnn_error> (?:8|500\d)\b'
      - 'Blas x?[SDH]?GEMM\w* launch failed'
      - 'CUFFT_INTERNAL_ERROR'
      - '<cublas_error> 1[13]\b'
      - 'CU(?:SOLVER|SPARSE)_STATUS_EXECUTION_FAILED'
      - 'CUFFT_EXEC_FAILED'
      - 'execution failed at \['
    unless: [own-bug]
    says: A kernel of a CUDA library failed. An earlier fault in the program can also cause that.
    causes: {out-of-memory: 36, arch-not-in-build: 33, cudnn-mismatch: 28}
  # PyTorch allocates the libraries' memory itself, and has a message of its own for a full GPU.
  - name: torchs-cublas-kernel-failed
    source: kernels
    match: ['cublas runtime error : the GPU program failed', 'CUDA error: CUBLAS_STATUS_EXECUTION_FAILED']
    masks: true
    unless: [own-bug]
    says: A kernel of cuBLAS failed. An earlier fault in the program can also cause that.
    causes: {arch-not-in-build: 38, library-conflict: 35, out-of-memory: 28}
  - name: torchs-cudnn-kernel-failed
    source: kernels
    match: ['RuntimeError: (?:cuDNN error:)? CUDNN_STATUS_(?:EXECUTION_FAILED|MAPPING_ERROR)']
    masks: true
    unless: [own-bug]
    says: A kernel of cuDNN failed. An earlier fault in the program can also cause that.
    causes: {arch-not-in-build: 38, out-of-memory: 30, cudnn-mismatch: 28}
  - name: cublas-will-not-start
    source: cublas
    match:
      - 'CU(?:BLAS|SOLVER|SPARSE|FFT)_(?:STATUS_)?(?:NOT_INITIALIZED|ALLOC_FAILED)'
      - 'failed to create cublas handle'
      - 'create cublas handle failed'
      - 'without BLAS support'
      - '<cublas_error> [13]\b'
      - 'CURAND_STATUS_(?:INITIALIZATION|ALLOCATION)_FAILED'
      - 'Blas (?:is not|support) .. (?:available|initiali[sz]ed)'
      - 'No BLAS support'
      - 'CUBLAS_STATUS_INTERNAL_ERROR when calling \W*cublasCreate'
      - 'Cannot create Cublas handle'
    unless: [own-bug]
    says: A CUDA library could not create its handle. An index out of range in an earlier kernel can also cause that.
    causes: {out-of-memory: 50, library-conflict: 30, driver-too-old: 25}
  - name: cudnn-call-refused
    source: paddle
    match: ['CUDNN_STATUS_(?:BAD_PARAM|NOT_SUPPORTED)\b']
    note: cuDNN refused a call's arguments. Usually a tensor's shape, type or layout is at fault, not the installation.
    shifts: {cudnn-mismatch: 12}
  - name: solver-will-not-start
    source: solver
    match: ['cu(?:Solver|Blas|Sparse) (?:internal error|has not been initialized)', 'CUSOLVER_STATUS_INTERNAL_ERROR']
    unless: [own-bug]
    says: A CUDA library could not start, because memory is short or because it does not match the framework.
    causes: {out-of-memory: 42, library-conflict: 38, library-missing: 36}
  - name: cudnn-lacks-function
    source: symbols
    match: ['undefined symbol: cudnn(?:Set|Get|Conv|Create[a-z]|RNN|Batch|Backend|Find)\w+']
    masks: true
    says: The cuDNN that was loaded lacks a function that the program was built to call.
    causes: {cudnn-mismatch: 89, library-conflict: 60}
  - name: cudnn-version-refused
    source: version
    match:
      - 'Unsupported cuDNN version'
      - 'requires cuDNN (?:version)? [v>=]* \d'
      - 'cuDNN (?:version)? [v<>=]* \d[\d.]* .. (?:is required|not supported|too old|too new|is incompatible)'
      - 'cuDNN .. (?:version)? (?:mismatch|unmatched|不匹配|不兼容|不一致)'
      - 'Mixed dnn version'
    unless: [own-bug]
    says: The program refuses this version of cuDNN.
    causes: {cudnn-mismatch: 58}
  - name: cudnn-refuses-stock-operator
    source: paddle
    match: ['CUDNN_STATUS_(?:BAD_PARAM|NOT_SUPPORTED)\b']
    needs: [checks-its-shapes]
    unless: [own-bug]
    says: cuDNN refused a call, as it does when it is older than the one that the framework was built with.
    causes: {cudnn-mismatch: 22}
  - name: checks-its-shapes  # before it calls cuDNN, so the model is seldom at fault
    source: stock
    match: ['\b(?:paddle|caffe|darknet|n2d2|jittor)', 'status == CUDNN_STATUS_SUCCESS', 'cuDNN status Error in']
