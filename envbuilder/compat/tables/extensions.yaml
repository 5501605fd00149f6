# Packages whose compiled code is tied to a framework or to a CUDA. ../extensions.py describes the fields.

packages:
  # Compiled against the framework's C++ interface, which changes with each release.
  - names: [flash-attn]
    modules: [flash_attn, flash_attn_cuda, flash_attn_2_cuda]
    framework: torch
    tie: compiled
    nvcc: build
    oldest_gpu: {sm: 8.0, versions: ">=2"}
    build_env:
      FLASH_ATTENTION_FORCE_BUILD: "TRUE"  # or setup.py downloads a wheel that the lock does not name
      FLASH_ATTN_CUDA_ARCHS: "{arch_families}"
      NVCC_THREADS: 1
      ENVBUILDER_JOB_MEGABYTES: 5000  # what its setup.py allows for each thread of nvcc
    prebuilt:
      - versions: ">=2.7"
        wheel: &flash-attn "https://github.com/Dao-AILab/flash-attention/releases/download/v{version}/flash_attn-{version}+cu{cuda_tag}torch{framework.major}.{framework.minor}cxx11abi{cxx11_abi}-{python_tag}-{python_tag}-linux_{machine}.whl"
      - {versions: ">=2.6.1,<2.7", wheel: *flash-attn, cuda_tags: {11: 118, 12: 123}}
      - {versions: ">=2.3.6,<2.6.1", wheel: *flash-attn, cuda_tags: {11: 118, 12: 122}}
    wrong_abi: {versions: ">=2.8", framework: "==2.6.*", instead: "<2.8"}  # all are built against the cu126 variant
    source: >-
      Dao-AILab/flash-attention, setup.py at 0251105a and at the tags from v2.3.6 to v2.8.3;
      .github/workflows/publish.yml at v2.8.3; issues 562 and 1783

  - names: [mamba-ssm]
    modules: [mamba_ssm, selective_scan_cuda]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {MAMBA_FORCE_BUILD: "TRUE", MAMBA_KEEP_CUDA_BUILD: "TRUE"}
    prebuilt:
      - versions: ">=2.2.3"
        wheel: &mamba "https://github.com/state-spaces/mamba/releases/download/v{version}/mamba_ssm-{version}+cu{cuda_tag}torch{framework.major}.{framework.minor}cxx11abi{cxx11_abi}-{python_tag}-{python_tag}-linux_{machine}.whl"
      - {versions: "<2.2.3", wheel: *mamba, cuda_tags: {11: 118, 12: 122}}
    source: state-spaces/mamba, setup.py at e9594ce and at each tag

  - names: [causal-conv1d]
    modules: [causal_conv1d, causal_conv1d_cuda]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {CAUSAL_CONV1D_FORCE_BUILD: "TRUE"}
    prebuilt:
      - versions: ">=1.5"
        wheel: &causal-conv1d "https://github.com/Dao-AILab/causal-conv1d/releases/download/v{version}/causal_conv1d-{version}+cu{cuda_tag}torch{framework.major}.{framework.minor}cxx11abi{cxx11_abi}-{python_tag}-{python_tag}-linux_{machine}.whl"
      - {versions: "<1.5", wheel: *causal-conv1d, cuda_tags: {11: 118, 12: 122}}
    source: Dao-AILab/causal-conv1d, setup.py at 0d2252d and at each tag

  - names: [torch-scatter, torch-sparse, torch-cluster, torch-spline-conv]
    modules: [torch_scatter, torch_sparse, torch_cluster, torch_spline_conv]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {FORCE_CUDA: 1, FORCE_ONLY_CUDA: 1}  # the CUDA modules serve the CPU too, so the others are never loaded
    prebuilt: &pyg
      - page: "https://data.pyg.org/whl/torch-{framework.major}.{framework.minor}.0+cu{cuda.major}{cuda.minor}.html"
    source: rusty1s/pytorch_scatter, setup.py and README at 648dda3; setup.py in the sdists of the others

  - names: [pyg-lib]
    modules: [pyg_lib]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {FORCE_CUDA: 1}
    prebuilt: *pyg
    repository: git+https://github.com/pyg-team/pyg-lib
    release_tag: "{version}"
    source: pyg-team/pyg-lib, setup.py and README at 764e3a49

  - names: [mmcv, mmcv-full]
    modules: [mmcv]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {FORCE_CUDA: 1}
    prebuilt:
      - page: "https://download.openmmlab.com/mmcv/dist/cu{cuda.major}{cuda.minor}/torch{framework.major}.{framework.minor}.0/index.html"
    source: open-mmlab/mmcv, setup.py and the installation guide at a8073c74b; setup.py in the sdist of mmcv-full 1.7.2

  - names: [detectron2]
    modules: [detectron2]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {FORCE_CUDA: 1}
    prebuilt:
      - page: "https://dl.fbaipublicfiles.com/detectron2/wheels/cu{cuda.major}{cuda.minor}/torch{framework.major}.{framework.minor}/index.html"
    repository: git+https://github.com/facebookresearch/detectron2
    source: facebookresearch/detectron2, setup.py at 02b5c4e2 and INSTALL.md at v0.6

  - names: [pytorch3d]
    modules: [pytorch3d]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {FORCE_CUDA: 1}
    prebuilt:
      - page: "https://dl.fbaipublicfiles.com/pytorch3d/packaging/wheels/py{python.major}{python.minor}_cu{cuda.major}{cuda.minor}_pyt{framework_digits}/download.html"
    repository: git+https://github.com/facebookresearch/pytorch3d
    release_tag: "v{version}"
    source: facebookresearch/pytorch3d, setup.py and INSTALL.md at 9381c401

  - names: [tinycudann, tiny-cuda-nn]
    modules: [tinycudann, tinycudann_bindings]
    framework: torch
    tie: compiled
    nvcc: build
    build_env: {TCNN_CUDA_ARCHITECTURES: "{arch_digits}"}
    repository: git+https://github.com/NVlabs/tiny-cuda-nn#subdirectory=bindings/torch
    source: NVlabs/tiny-cuda-nn, bindings/torch/setup.py at 6ee3546

  - names: [minkowskiengine]
    modules: [MinkowskiEngine, MinkowskiEngineBackend]
    framework: torch
    tie: compiled
    nvcc: build
    source: Model-labelled, from the package's purpose.

  # Their wheels are compiled for one release of the framework, and say which.
  - names: [xformers]
    modules: [xformers]
    framework: torch
    tie: declared
    build_env: {FORCE_CUDA: 1}
    source: facebookresearch/xformers, setup.py at ca6d2aa0; the metadata of the wheels of 0.0.34 to 0.0.36

  - names: [vllm]
    modules: [vllm]
    framework: torch
    tie: declared
    source: The metadata of the wheels of 0.34.0 to 0.36.0

  # Its wheels are compiled for one release too, and do not say so.
  - names: [torchcodec]
    modules: [torchcodec]
    framework: torch
    tie: undeclared
    releases:
      - {versions: ">=0.0.3,<0.1", framework: "==2.4.*"}
      - {versions: ">=0.1,<0.2", framework: "==2.5.*"}
      - {versions: ">=0.2,<0.3", framework: "==2.6.*"}
      - {versions: ">=0.3,<0.6", framework: "==2.7.*"}
      - {versions: ">=0.6,<0.8", framework: "==2.8.*"}
      - {versions: ">=0.8,<0.10", framework: "==2.9.*"}
      - {versions: ">=0.10,<0.11", framework: "==2.10.*"}
      - {versions: ">=0.11,<0.12", framework: "==2.11.*"}
      - {versions: ">=0.12", framework: ">=2.11"}
    source: The table in the README of the wheels of 0.17.0 and 1.0.0, which lists releases up to 0.17

  # They compile their kernels at first use.
  - names: [deepspeed]
    modules: [deepspeed]
    framework: torch
    tie: jit
    nvcc: always
    build_env: {DS_BUILD_OPS: 0}
    source: setup.py in the sdist of 0.20.4

  - names: [gsplat, nerfacc]
    modules: [gsplat, nerfacc]
    framework: torch
    tie: jit
    nvcc: always
    source: nerfstudio-project/gsplat, setup.py and README at 90d7b4b3; setup.py in the sdist of nerfacc 0.5.3

  - names: [pycuda, horovod]
    modules: [pycuda, horovod]
    tie: cuda
    nvcc: always
    source: Model-labelled, from the packages' purposes.

  # Tied to a CUDA, and not to the framework's C++ interface.
  - names: [bitsandbytes]  # holds a library for each CUDA, and loads the one for the framework's
    modules: [bitsandbytes]
    framework: torch
    tie: cuda
    source: bitsandbytes-foundation/bitsandbytes, bitsandbytes/cextension.py at 95f9af30

  - names: [faiss-gpu]  # from 1.14.3 it requires the wheels of CUDA 12.6 or a later 12, which the solver sees
    modules: [faiss]
    tie: cuda
    source: The metadata of the wheels of 1.14.3 to 1.15.1

  # These need no framework. Beside one, they get the same.
  - names: [onnxruntime-gpu]
    modules: [onnxruntime]
    tie: cuda
    releases:
      - {versions: ">=1.5,<1.7", cuda: 10.2, cudnn: 8}
      - {versions: ">=1.7,<1.18.2", cuda: 11, cudnn: 8}
      - {versions: ">=1.19,<1.27", cuda: 12, cudnn: 9}
      - {versions: ">=1.27,<1.33", cuda: 13, cudnn: 9}
    standalone: {libraries: [cudart, cublas, cufft, curand, nvrtc], replaces: [onnxruntime], check: onnxruntime.py}
    source: >-
      ONNX Runtime's table of requirements for its CUDA execution provider, and the extras `cuda` and `cudnn` of
      1.21.1, 1.24.4, 1.25.1, 1.26.0, 1.28.0 and 1.32.0; the libraries that the provider links in 1.18.1, 1.19.2, 1.22.0 and 1.26.0

  - names: [ctranslate2]
    modules: [ctranslate2]
    tie: cuda
    releases:
      - {versions: ">=3,<4", cuda: 11, cudnn: 8}
      - {versions: ">=4,<4.5", cuda: 12, cudnn: 8}
      - {versions: ">=4.5,<4.6.3", cuda: 12, cudnn: 9}
      - {versions: ">=4.6.3,<5", cuda: 12}
    standalone: {libraries: [cublas], check: ctranslate2.py}
    source: The libraries that are named in the wheels of 3.24.0, 4.0.0, 4.4.0, 4.5.0, 4.6.2, 4.6.3 and 4.9.5

  - names: [faster-whisper]  # computes with CTranslate2
    modules: [faster_whisper]
    tie: cuda
    releases:
      - {versions: ">=0.2,<1", cuda: 11}
      - {versions: ">=1", cuda: 12}
    standalone: {}
    source: The range of CTranslate2 in the metadata of 0.10.1, 1.0.0 and 1.2.1

  - names: [llama-cpp-python]
    modules: [llama_cpp]
    tie: cuda
    nvcc: build
    build_env:  # where cuBLAS is, if it came as a framework's wheel
      CPATH: "{prefix}/cuda/include"
      CMAKE_LIBRARY_PATH: "{prefix}/cuda/lib64"
    # NATIVE would compile for the processor that builds. With NO_VMM the library loads where there is no driver.
    releases:
      - versions: ">=0.1.40,<0.2.58"
        build_env:
          CMAKE_ARGS: -DLLAMA_CUBLAS=ON -DLLAMA_NATIVE=OFF -DCMAKE_CUDA_ARCHITECTURES={arch_digits}
      - versions: ">=0.2.58,<0.2.80"
        build_env:
          CMAKE_ARGS: -DLLAMA_CUDA=ON -DLLAMA_NATIVE=OFF -DLLAMA_CUDA_NO_VMM=ON -DCMAKE_CUDA_ARCHITECTURES={arch_digits}
      - versions: ">=0.2.80"
        build_env:
          CMAKE_ARGS: >-
            -DGGML_CUDA=ON -DGGML_NATIVE=OFF -DGGML_SSE42=ON -DGGML_AVX=ON -DGGML_AVX2=ON -DGGML_BMI2=ON -DGGML_FMA=ON
            -DGGML_F16C=ON -DGGML_CUDA_NO_VMM=ON -DCMAKE_CUDA_ARCHITECTURES={arch_digits}
    standalone: {libraries: [cudart, cublas], headers: [nvidia-nvml-dev], check: llama_cpp.py}
    source: The CMakeLists.txt of llama.cpp in the sdists of 0.2.56, 0.2.57, 0.2.58, 0.2.79, 0.2.80 and 0.3.38, whose ggml-cuda.cu includes nvml.h

  - names: [cudf, cuml, cugraph, cuvs, dask-cudf, nx-cugraph, raft-dask, rmm, pylibcudf, pylibcugraph, pylibraft, libcudf,
            libcugraph, libcuml, libcuvs, libkvikio, libraft, librmm]
    modules: [cudf, cuml, cugraph, cuvs, rmm]
    tie: cuda
    oldest_gpu: {sm: 7.0, versions: ">=24.2"}
    standalone: {variants: {11: "<25.8", 12: ">=23.6", 13: ">=25.10"}, check: rapids.py}
    source: >-
      The releases of cudf-cu11, cudf-cu12, cudf-cu13 and cuml-cu12 on PyPI, whose wheels require the libraries that they
      load; the other names and the oldest GPU are model-labelled.

  - names: [numba-cuda]
    modules: [numba_cuda]
    tie: cuda
    standalone:
      variants: {11: ">=0.15,<0.19", 12: ">=0.15", 13: ">=0.19"}
      variant_is: extra
      gpu_part: {of: numba, versions: ">=0.60", module: numba.cuda}
      check: numba.py
    source: The extras in the metadata of 0.15.2, 0.18.1, 0.19.1 and 0.30.4

  - names: [tensorrt]  # from 10.13.2 the plain name requires tensorrt-cu13, whatever the driver
    modules: [tensorrt]
    tie: cuda
    oldest_gpu: {sm: 7.5, versions: ">=10.5"}
    standalone: {libraries: [cudart], variants: {11: ">=10,<11", 12: ">=10", 13: ">=10.13.2"}, check: tensorrt.py}
    source: >-
      The metadata of tensorrt 10.13.0.35, 10.13.2.6 and 11.4.0.106, and the releases of its variants on PyPI; the oldest
      GPU is model-labelled.

# What these names mean after --framework.
aliases:
  llama-cpp: [llama-cpp-python]
  onnxruntime: [onnxruntime-gpu]
  rapids: [cudf, cuml]
