# How a library is judged, where that is not by its coverage. `names` are patterns for the start of the file's
# name. The first row that matches counts.
#   layout: sparse  kernels for each architecture lie apart, so code for the GPU anywhere in it is enough
#   layout: hidden  the fatbin section holds a placeholder and any real kernels lie elsewhere, so it tells nothing
#   optional        programs run without it, so beside other libraries a lack of code is only a note
sources:
  measured: >-
    Read with `envbuilder inspect` from NVIDIA's wheels for CUDA 11.7, 12.1 and 13.0, conda-forge's cudatoolkit 11.8,
    CUDA 12.4 and cudnn 8.9, torch 1.12.1, 2.4.1 and 2.14.1, and paddlepaddle-gpu 2.6.2.
  driver: NVIDIA/libnvidia-container (src/nvc_info.c) lists the driver's libraries.
  products: Named after NVIDIA's products (TensorRT, cuTENSOR, cuDSS, Nsight); their layout is assumed.
  attention: vllm-project/vllm ships these beside its main library, and picks one by the GPU.
  xformers: >-
    facebookresearch/xformers (ops/fmha/flash.py, flash3.py) offers its copies of FlashAttention only on GPUs that they
    support, and has other kernels for the rest.
  sglang: >-
    sgl-project/sglang takes FlashAttention 3 (flash_ops) only on the GPUs that it supports, and MSCCL++ only with
    --enable-mscclpp.
  torchao: pytorch/ao works without its compiled kernels, which start at SM 8.0 (torchao/__init__.py, setup.py).
  awq: Model-labelled. autoawq-kernels 0.0.9 builds this second format of weights from SM 8.0, and the rest from 7.5.
  mpi: conda-forge's openmpi 5 brings UCC 1.8 and UCX 1.22, which load these plug-ins only when asked to.

libraries:
  - {names: ['libcufft', 'libnppc\b', 'libnppisu', 'libnvblas'], layout: hidden, optional: true, source: measured}
  - {names: ['libcuda\.', 'libnvidia-', 'libnvcuvid', 'libnvoptix'], layout: hidden, optional: true, source: driver}
  - names: ['libcudnn_(engines_runtime_compiled|engines_tensor_ir|ext)']
    layout: sparse
    optional: true
    source: measured
  - names: ['libcusparseLt', 'libcusolverMg', 'libnccl', 'libnvshmem', 'libcufile', 'libnpp', 'libnvjpeg']
    layout: sparse
    optional: true
    source: measured
  - names: ['libnvinfer', 'libcutensor', 'libcudss', 'libcublasmp', 'libcusolverMp', 'libnvgraph', 'libcupti', 'libnvperf']
    layout: sparse
    optional: true
    source: products
  - {names: ['libcublas', 'libcudnn', 'libcurand', 'libcusolver', 'libcusparse'], layout: sparse, source: measured}
  - {names: ['libuc[ctx]_'], layout: sparse, optional: true, source: mpi}
  # torch 2.14.1 supports SM 7.5, and its linear-algebra add-on starts at 8.0.
  - {names: ['libtorch_cuda_linalg', 'libtorch_nvshmem', 'libflashattn'], optional: true, source: measured}
  - {names: ['_vllm_fa\d', '_flashmla', '.*flash_?att(n|ention)_?v?3'], optional: true, source: attention}
  - {names: ['awq_v2_ext'], optional: true, source: awq}
  - {names: ['_C_flashattention'], optional: true, source: xformers}
  - {names: ['flash_ops\.', '(lib|_)?mscclpp'], optional: true, source: sglang}

# The libraries in these folders are optional.
optional_folders:
  - {pattern: '/(nsight[^/]*|compute-sanitizer|CUPTI)/', source: products}
  - {pattern: '/xformers/flash_attn_3/', source: xformers}
  - {pattern: '/torchao/[^/]+$', source: torchao}

# The first toolkit that writes each version of PTX. Source: JuliaGPU/CUDA.jl (compatibility.jl).
ptx_isa: {
  4.3: 7.5, 5.0: 8.0, 6.0: 9.0, 6.1: 9.1, 6.2: 9.2, 6.3: 10.0, 6.4: 10.1, 6.5: 10.2,
  7.0: 11.0, 7.1: 11.1, 7.2: 11.2, 7.3: 11.3, 7.4: 11.4, 7.5: 11.5, 7.6: 11.6, 7.7: 11.7, 7.8: 11.8,
  8.0: 12.0, 8.1: 12.1, 8.2: 12.2, 8.3: 12.3, 8.4: 12.4, 8.5: 12.5, 8.7: 12.8, 8.8: 12.9,
  9.0: 13.0, 9.1: 13.1, 9.2: 13.2, 9.3: 13.3, 9.4: 13.4,
}
