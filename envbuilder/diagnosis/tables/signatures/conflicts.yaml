sources:
  loader: Messages of the dynamic loaders, as quoted in cupy/cupy issues 2243, 8226 and Jittor/jittor issue 225; PaddlePaddle/PaddleSeg issue 827; AlexeyAB/darknet issue 4822; pytorch/pytorch issue 6455
  windows: https://github.com/Softcatala/whisper-ctranslate2/issues/41; https://github.com/AlexeyAB/darknet/issues/8551; explosion/spaCy issue 8697
  symbols: pytorch/pytorch issues 111469, 134929; numba/numba issue 10353
  torch: pytorch/pytorch issue 73047; https://github.com/mathmanu/edgeai-torchvision/issues/18
  jax: jax-ml/jax (jax_plugins/cuda/__init__.py); its issues 20519, 22416; https://github.com/michael-0brien/cryojax/issues/559
  ptxas: https://github.com/kaldi-asr/kaldi/issues/2923; https://github.com/tinygrad/tinygrad/issues/7729
  cupy: CuPy's warning at import; https://github.com/kijai/ComfyUI-GIMM-VFI/issues/17; https://github.com/ucbdrive/hd3/issues/3
  jittor: Jittor 1.3.11.0 (compile_extern.py); Jittor/jittor issue 12; its issues 258, 398
  headers: traveller59/spconv issue 65; flashinfer-ai/flashinfer issue 3493; cupy/cupy issue 1085; NVIDIA/cuda-python issue 844
  old-ptxas: https://github.com/jax-ml/jax/issues/10083
  check: DifferentiableUniverseInitiative/jaxDecomp issue 116

signatures:
  - name: other-symbol-undefined
    source: loader
    match:
      - 'undefined symbol: \w'
      - 'symbol \w+,? version \S+ not defined in file'
      - 'undefined reference to ... @(?:GLIBCXX|CXXABI)'
      - 'Reason: Incompatible library version'
      - 'generic_type: type \S+ is already registered'
      - 'procedure entry point \S+ could not be located'
      - '无法定位程序输入点'
    unless: [driver-lacks-symbol, extension-of-other-release]
    says: A library was loaded beside another version of one that it depends on.
    causes: {library-conflict: 55}
  - name: dll-of-other-version
    source: windows
    match:
      - 'DLL load failed(?: while importing \w+)? .. (?:The specified procedure could not be found|找不到指定的程序|Die angegebene Prozedur)'
      - 'Could not load (?:library|symbol) \S+ Error code 127'
      - '\[WinError 127\]'
      - '\[WinError 127\] ... \.dll'
    masks: true
    says: Windows loaded a DLL of another version than the one that was needed.
    causes: {library-conflict: 72}
    fix: Look for second copies with `where cudnn*.dll cublas*.dll`, and take their folders off PATH.
  - name: cuda-libraries-differ
    source: symbols
    match:
      - 'Could not load library <library>\. Error: \S+ undefined symbol'
      - 'symbol \w+,? version lib(?:cu|nv)\S+ not defined in file'
      - 'version [`'']lib(?:cu|nv)\S+ not found'
      - 'undefined symbol: \w*(?:nvJitLink|cublas|cusparse|cusolver|nccl|cupti|nvrtc|cufft|curand)'
      - 'undefined symbol: _Z\w*cudnn'
      - 'undefined symbol: _*cuda[a-z]\w+'
      - 'undefined reference to \W*\w+@+lib(?:cu|nv)'
      - '\blib(?:cu|nv)\w+\.so[.\d]*: undefined symbol'
      - 'may need newer version of nvJitLink'
    masks: true
    says: CUDA libraries of different releases were loaded together, so one lacks a symbol that another needs.
    causes: {library-conflict: 88}
  - name: driver-lacks-symbol
    source: symbols
    match: ['undefined symbol: (?:cu(?:TensorMap|Graph|Module|Launch|Library|Func|Kernel|Ctx|Device|Mem|GetProc)|nvml)\w*']
    says: The program needs a function that this driver's library does not have.
    causes: {driver-too-old: 70}
  - name: cxx-runtime-too-old
    source: loader
    match: ["version \\W*(?:GLIBCXX|CXXABI|GCC|GOMP)_[\\d.]+\\W* not found"]
    says: An older C++ runtime was loaded than the code was compiled for; often it is a conda environment's.
    causes: {library-conflict: 90}
    fix: Update it (`conda install -c conda-forge libstdcxx-ng`), or compile with the environment's own g++.
  - name: glibc-too-old
    source: loader
    match: ["version \\W*GLIBC_<needed>\\W* not found"]
    says: A library needs glibc {needed}, and this system's is older.
    causes: {glibc-too-old: 92}
  - name: built-with-other-cuda
    source: torch
    match:
      - 'mismatches the version that was used to compile'
      - 'does not match the version (?:torch was compiled with|used to compile Pytorch)'
      - 'compiler and (?:CUDA)? toolkit headers are incompatible'
      - 'but the CUDA headers say the version is'
      - 'version of CUB in your include path is not compatible'
      - 'Found two conflicting CUDA installs'
    says: Parts of the environment were made for different CUDA versions.
    causes: {library-conflict: 88}
    unless: [minor-mismatch-accepted]
  - name: component-outdated
    source: jax
    match: ['Outdated (?:CUDA|cu(?:BLAS|FFT|SPARSE|SOLVER|PTI)) installation found', 'Found (?:CUDA|cu(?:BLAS|FFT|SPARSE|SOLVER|PTI)) version \d+, but JAX was built against']
    says: An older CUDA library was loaded than the framework was built for.
    causes: {library-conflict: 82}
  - name: component-gives-no-version
    source: check
    match: ['operation cu\w+Get(?:Version|Property)\( .. failed']
    says: A CUDA library could not say its version, so another copy was loaded, or none.
    causes: {library-conflict: 55, library-missing: 50}
  - name: assembler-of-other-toolkit
    source: ptxas
    match: ['Unsupported \.version [\d.]+; current version is']
    says: The ptxas that was run is older than the compiler that made the PTX.
    causes: {library-conflict: 62, driver-too-old: 55}
    fix: Put one toolkit first on PATH; `which -a ptxas` lists them.
    tags: [ptx-refused]
  - name: two-copies-installed
    source: cupy
    match: ['multiple CuPy packages are installed', 'libiomp5\w*\.\w+ already initialized']
    says: Two copies of one library are installed.
    causes: {library-conflict: 58}
    fix: Uninstall both, then install one.
  - name: toolkit-on-library-path
    source: jittor
    match: ['CUDA related path found in LD_LIBRARY_PATH']
    needs: [failure]
    says: A CUDA folder is on the library path, so the framework may load other libraries than it compiled against. Nothing here proves that it did.
    causes: {library-conflict: 30}
    unless: [own-bug]
  - name: own-module-does-not-load
    source: jittor
    match: ['assert jit_utils\.cc\b']
    says: The framework compiled its first module and could not load it. Usually Python brings an older libstdc++ than g++ compiles for.
    causes: {library-conflict: 55, compiler-unsupported: 30}
    fix: Update it (`conda install -c conda-forge libstdcxx-ng`), or compile with the environment's own g++.
  - name: plugin-of-other-release
    source: jax
    match: ['Mismatched PJRT plugin', 'jaxlib (?:is version|version) [\d.]+,? .. (?:requires version|incompatible with jax)', 'is not compatible with the installed jaxlib version']
    says: The framework's packages are of different releases.
    causes: {package-conflict: 85}
  - name: error-in-toolkit-headers
    source: headers
    match: ['\b(?:cuda_(?:fp|bf)\d+\.h(?:pp)?|__nv_nvrtc_builtin_header\.h)\(\d+\): error']
    says: The compiler fails on CUDA's own headers, as it does on those of another release.
    causes: {library-conflict: 52}
    fix: Point CUDA_PATH and CUDA_HOME at the toolkit that nvcc or NVRTC belongs to.
  - name: old-assembler-on-path
    source: old-ptxas
    match: ['You are using ptxas [\d.]+, which is older than']
    says: An old ptxas comes first on PATH, and may compile wrongly.
    causes: {library-conflict: 38, toolkit-lacks-arch: 30}
    fix: Put a newer toolkit first on PATH; `which -a ptxas` lists them.
  - name: mkl-too-new
    source: torch
    match: ['undefined symbol: iJIT_']
    says: This conda build of PyTorch needs a symbol that MKL dropped in 2024.1.
    causes: {library-conflict: 80}
    fix: Run `conda install 'mkl<2024.1'`, or install PyTorch with pip.
    changes: [{with-conda: "mkl <2024.1"}]
