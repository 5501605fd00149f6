sources:
  host-config: crt/host_config.h of the CUDA toolkit, as quoted in https://github.com/NVlabs/instant-ngp/issues/1562 and https://github.com/TencentARC/BrushEdit/issues/17
  headers: NVIDIA/nccl issues 102, 650, 1700; Jittor/jittor issue 438; nvidia-holoscan/holoscan-sdk issue 10; pytorch/gloo issue 86; signalkinetics/MITO_Codebase issue 3; Xpra-org/xpra issue 4281; Jittor/JNeRF issue 17; Fictionarry/ER-NeRF issue 71; ggml-org/whisper.cpp issue 2250; apache/mxnet issue 7129
  cmake: https://github.com/ComputationalRadiationPhysics/cuda_memtest/issues/45; pytorch/pytorch issue 23066; NVIDIA/cub issue 197
  torch: pytorch/pytorch (torch/utils/cpp_extension.py); lava-nc/lava-dl issue 14; NVlabs/stylegan3 issue 98; https://github.com/QWTforGithub/PUDM/issues/20; lava-nc/lava-dl issue 365
  jittor: Jittor 1.3.11.0 (compile_extern.py); Jittor/jittor issues 12, 432; its issues 255, 358; bamsumit/slayerPytorch issue 43
  generic: pytorch/extension-cpp issue 40; NVIDIA/apex issue 797; voletiv/mcvd-pytorch issue 12; NVlabs/stylegan3 issue 640
  runtime: lava-nc/lava-dl issue 82; Jittor/jittor issue 424

signatures:
  - name: nvcc-refuses-compiler
    source: host-config
    match:
      - 'unsupported (?:GNU|clang|Microsoft Visual Studio) version'
      - 'Host compiler targets unsupported OS'
      - 'STL1002: Unexpected compiler version'
      - 'version .. of the host compiler .. is not supported'
      - '#error\W* unsupported \S+ (?:version|configuration|compiler)'
      - 'cannot find a supported version of Microsoft Visual Studio'
      - 'gcc (?:versions later than \d|[\d.]+ and up) .. not supported'
    says: nvcc refuses this version of the host compiler.
    causes: {compiler-unsupported: 96}
    tags: [compiling]
  - name: builder-refuses-compiler
    source: torch
    match:
      - 'is (?:greater than the maximum|less than the minimum) required version by CUDA'
      - 'CUDA [\d.]+ is not compatible with .. GCC'
      - 'We need GCC \d+ or later'
      - 'too old version of GCC'
      - 'unrecognized command.?line option \W*-std=(?:c|gnu)\+\+'
      - 'Value ''c\+\+\d\d'' is not defined for option'
      - 'C\+\+\d\d (?:or later)? compatible compiler is required'
      - 'You need C\+\+\d\d to compile'
      - '\b(?:GCC|g\+\+) (?:version)? (?:>=|must be at least) [\d.]+ (?:is)? required'
      - 'CUDA [\d.]+ (?:does not|doesn.t) support (?:GCC|g\+\+)'
      - 'requires compiler and library support for the'
      - 'nvcc fatal : Unknown option \W*(?:extended-lambda|generate-dependencies-with-compile|threads)'
    says: The compiler is outside the range that this build supports.
    causes: {compiler-unsupported: 88}
    tags: [compiling]
  - name: compiler-differs-from-frameworks
    source: torch
    match: ['Your compiler .. (?:is not compatible with the compiler|may be ABI-incompatible)']
    needs: [failure]
    unless: [own-bug]
    says: The framework warns that this compiler does not fit the one that built it. The warning is often harmless.
    causes: {compiler-unsupported: 34}
  - name: nvcc-cannot-parse-headers
    source: headers
    match:
      - 'attribute "__malloc__" does not take arguments'
      - '/(?:bits/std_function\.h|tuple): .. error: (?:parameter packs not expanded|mismatched argument pack)'
      - 'identifier "(?:_Float\d+x?|__float128|__builtin_\w+|__is_\w+)" is undefined'
      - 'include/string\.h ... \W*memcpy\W* was not declared'
      - '''cudafe\+\+'' died with status'
      - '(?:intrin|math-vector|floatn(?:-common)?)\.h\(\d+\): error'
      - 'include/c\+\+/[\w./+-]+\(\d+\): error'
      - '/usr/include/(?:[\w-]+/)?(?:bits/\w+|std\w+|math|wchar|string)\.h\(\d+\): error'
      - 'MSVC[\w./\\]+include[/\\][\w.]+\(\d+\): error'
      - 'basic_string\.tcc:[\d:]+ error: cannot call member function'
      - 'pybind11/\S+ error: expected template-name'
      - 'internal error: assertion failed at\W* \S+/edg/'
      - '\bcicc\W* (?:died|terminated) (?:with|due)'
    says: nvcc cannot parse the headers of this gcc or glibc, which are newer than it.
    causes: {compiler-unsupported: 85}
    tags: [compiling]
  - name: glibc-clashes-with-toolkit
    source: headers
    match: ['exception specification is incompatible with that of previous function "(?:sinpi|cospi|rsqrt)']
    says: The math headers of glibc 2.41 and later clash with those of CUDA up to 13.0.
    causes: {compiler-unsupported: 92}
    fix: Use CUDA 13.1 or newer, or compile against an older glibc, as in a container.
    tags: [compiling]
  - name: nvcc-failed-on-frameworks-source
    source: jittor
    match:
      - 'errors? detected in the compilation of \S*-packages\S+\.cu'
      - 'Run cmd failed: (?:cd \S+ &&)? \S*nvcc\S* \S*-packages\S+\.cu'
      - '-packages\S+\.(?:h|hpp|cuh)\(\d+\): error'
    says: nvcc failed on the framework's own source.
    causes: {compiler-unsupported: 45}
    tags: [compiling]
  - name: nvcc-fails-cmakes-test
    source: cmake
    match: ['working CUDA compiler: .. broken', 'CUDA compiler ... is not able to compile a simple test', 'CUDA compiler identification source file .. failed']
    says: nvcc cannot compile CMake's test program; the lines after that say why.
    causes: {compiler-unsupported: 46, toolkit-lacks-arch: 24, library-missing: 22}
    tags: [compiling]
  - name: no-toolkit
    source: cmake
    match:
      - 'No CMAKE_CUDA_COMPILER could be found'
      - 'Could not find `?nvcc'
      - 'Failed to find nvcc'
      - 'Specify CUDA_TOOLKIT_ROOT_DIR'
      - 'No CUDA toolset found'
      - 'CUDA_HOME (?:environment variable is not set|does not exist)'
      - 'No such file or directory:? \W*\S*\bnvcc\b'
      - '\bnvcc\W*: No such file or directory'
      - 'Failed to (?:auto-detect CUDA root|find CUDA headers)'
      - 'CUDA_(?:HOME|PATH) (?:is)? not (?:set|found|defined)'
      - '/(?:bin/)?nvcc\W*: (?:command)? not found'
      - 'make\S* nvcc: (?:command not found|No such file)'
      - '\bsh: (?:line)? \d+: (?:nvcc|cicc|ptxas|cudafe\+\+|fatbinary|nvlink): (?:command)? not found'
      - 'nvcc (?:binary)? could not be (?:located|found)'
      - '(?:CUDA|cuDNN) (?:toolkit|installation)? (?:cannot|could not) be found'
      - 'Your CUDA environment is invalid'
      - 'needs cudnn to compile'
      - '\bnvcc\W* (?:不是内部或外部命令|is not recognized as an internal)'
      - 'Error\W* nvcc not found'
    needs: [failure]
    unless: [device-assertion, bad-kernel-call, tensors-do-not-fit]
    says: The build cannot find the CUDA toolkit or cuDNN. A framework's wheel brings neither nvcc nor headers.
    causes: {library-missing: 74}
    fix: Install the toolkit of the framework's CUDA version, put its `bin` on PATH, and set CUDA_HOME.
  - name: nvcc-not-at-path
    source: jittor
    match: ['<path>/nvcc\W*: (?:command)? not found', 'No such file or directory:? \W?<path>/nvcc\b', '<path>/nvcc\W*: No such file or directory']
    masks: true
    says: nvcc was looked for in {path}, and is not there.
    causes: {library-missing: 76, compiler-missing: 40}
    tags: [failure]
  - name: no-cuda-header
    source: jittor
    match:
      - '\bfile (?:lib)?(?:cu|nccl)\w+\.(?:h|so|lib|dll) not found in'
      - 'Develop version of CUDNN not found'
      - '\b(?:cuda|cudnn|cublas|curand|cufft|cusparse|cusolver|nccl|nvrtc|nvToolsExt|nvml|crt/host_|thrust/|cub/|nv/target|vector_types|driver_types|device_launch)[\w/]*(?:\.h|\.hpp|\.cuh)?\W*:? (?:No such file or directory|file not found|没有那个文件或目录)'
      - '(?:(?:cannot|could not) open (?:source|include) file|无法打开(?:包括|源)文件):? \W*(?:cuda|cudnn|cublas|curand|cusparse|cusolver|nccl|vector_types|crt/|nv/target)'
    says: The development files of CUDA or cuDNN are not installed, or not where the build looks.
    causes: {library-missing: 85}
    fix: Install the headers and libraries (the `-dev` packages) under the toolkit's root, and set CUDA_HOME to it.
    tags: [compiling]
  - name: linker-lacks-library
    source: torch
    match:
      - 'undefined reference to \W*cu(?:da|blas|dnn)(?:Create|Malloc|Free)'
      - 'cannot open (?:input)? file \W*cu\w+\.lib'
      - 'CUDA_\w+_LIBRARY .. NOTFOUND'
      - '(?:cannot find|找不到|unable to find library|library not found for) -l(?:cu|nv|nccl)\w*'
      - 'undefined reference to \W*(?:cuInit|cuDeviceGet|__cudaRegister|cublas[SDH]gemm|curandCreate|nvrtcCreate)'
      - 'unresolved external symbol \W*cu(?:da|blas|dnn)'
      - 'set to NOTFOUND ... CUDA_\w+_LIBRARY'
    says: The linker cannot find a CUDA library.
    causes: {library-missing: 88}
    fix: Install the toolkit, and set CUDA_HOME to a root whose `lib64` holds the library; a conda environment has `lib` only.
  - name: link-step-failed
    source: torch
    match: ['FAILED: \S+\.so \S*(?:c|g)\+\+ \S+\.o\b']
    says: An extension compiled, but could not be linked.
    causes: {library-missing: 55}
    fix: Check that the folder after the last `-L` holds libcudart.so, and set CUDA_HOME to a full toolkit.
  - name: no-build-tool
    source: torch
    match:
      - 'Ninja is required to load C\+\+ extensions'
      - 'Command ''\[''(?:where|which)'', ''(?:cl|c\+\+)''\]'' returned non-zero'
      - 'Cannot find compiler ''cl\.exe'''
      - 'Microsoft Visual C\+\+ [\d.]+ (?:or greater)? is required'
      - '\b(?:g|c)\+\+:? (?:command)? not found'
      - 'Failed to find C compiler'
      - 'No working C\+\+ compiler found'
      - 'Could not find MSVC'
      - 'cannot execute \W*cc1plus'
      - 'Visual Studio configuration file \S+ could not be found'
    says: A compiler or build tool is missing.
    causes: {compiler-missing: 80}
  - name: nvcc-not-on-path
    source: torch
    match: ['\bnvcc\W*(?: command)? not found', '\bnvcc\W* 未找到命令']
    unless: [cuda-available, gpu-worked, own-bug]
    says: nvcc is not on PATH. That matters only to programs that compile GPU code.
    causes: {library-missing: 33}
  - name: extension-builder-sees-no-gpu
    source: runtime
    match: ['No CUDA runtime is found, using CUDA_HOME']
    unless: [own-bug, cuda-available, gpu-worked]
    says: PyTorch saw no GPU when its extension builder was imported. That is normal during an image build.
    causes: {cpu-only-build: 38, driver-too-old: 32, container-runtime-missing: 20}
    tags: [gpu-unused]
  - name: no-system-header
    source: runtime
    match: ['\b(?:Python|omp)\.h\W* (?:No such file|file not found|没有那个文件)']
    says: The headers of Python or OpenMP are not installed.
    causes: {library-missing: 70}
    fix: Install python3-dev and libomp-dev, or use a conda environment's Python and compiler.
    tags: [compiling]
  - name: framework-skips-library
    source: jittor
    match: ['CUDA found but cu\w+ is not loaded']
    says: The framework could not set up one of the CUDA libraries; the traceback says why.
    causes: {library-missing: 58, library-conflict: 42, cudnn-mismatch: 30}
  - name: error-in-standard-library
    source: headers
    match:
      - 'include/c\+\+/[\w./+-]+:\d+:(?:\d+:)? error'
      - 'internal compiler error'
      - '-packages/\S+ error: \W*(?:std::)?u?int\d+_t'
      - 'missing binary operator before token'
      - 'is not a member of \W*std\W'
      - 'in namespace \W*std\W* does not name'
      - 'include/c\+\+/[\w./+-]+:\d+:(?:\d+:)? 错误'
      - 'error: (?:user-defined literal operator not found|type name is not allowed)'
    unless: [own-bug]
    says: The compiler fails on standard headers or options, as it does when it is too new or too old for the source.
    causes: {compiler-unsupported: 50}
    tags: [compiling]
  - name: nvcc-failed
    source: generic
    match:
      - '\bnvcc\S* failed with exit'
      - 'Error building extension'
      - 'ninja: build stopped'
      - '\[''ninja'', ''-v''\]'' returned non-zero'
      - 'Failed to build CUDA kernels'
    unless: [own-bug, plain-exception, error-in-own-kernel]
    says: Compiling GPU code failed; the lines before this one say why.
    causes: {compiler-unsupported: 24, library-missing: 23, toolkit-lacks-arch: 22}
    tags: [compiling]
  - name: cmake-finds-no-toolkit
    source: cmake
    match: ['Could NOT find (?:CUDA|CUDAToolkit|CUDNN)\b', 'CUDA_TOOLKIT_ROOT_DIR not found']
    needs: [failure]
    unless: [cmake-went-on, own-bug]
    says: CMake cannot find the CUDA toolkit or cuDNN.
    causes: {library-missing: 74}
    fix: Install the toolkit, put its `bin` on PATH, and set CUDA_HOME.
  - name: compiler-does-not-answer
    source: torch
    match: ['Error checking compiler version for']
    unless: [gpu-worked, own-bug]
    says: PyTorch could not start the C++ compiler. That matters only if an extension has to be compiled.
    causes: {compiler-missing: 50}
