format: 1
name: jittor
summary: Jittor, which compiles its core and every kernel on first use
packages: [jittor]
module: jittor
limit: >-
  Jittor compiles with no PTX, and for SM 9.0 at most. Only 1.3.11.0 is patched to compile for Blackwell,
  up to SM 12.0.

python: [3.7, 3.8, 3.9, 3.10, 3.11]
gcc: 12
nvcc: true
cudnn: 8.9.7
libraries: [cudart, cublas, cudnn, curand, cufft, cusparse, nccl]
# It trains on several GPUs under `mpirun`, and knows no MPI but Open MPI. Before 5, that needs ssh even locally.
conda: ["cudnn={cudnn}", nccl, openmpi=5]
pip: ["jittor=={version}", "numpy<2"]
prune: [lib/libnpp*, targets/x86_64-linux/lib/libnpp*]  # only the headers are used

evidence: measured
source: jittor/compiler.py and compile_extern.py in the sdists

env:
  nvcc_path: "{prefix}/cuda/bin/nvcc"
  cc_path: "{prefix}/bin/g++"
  mpicc_path: "{prefix}/bin/mpicc"
  nccl_include_path: "{prefix}/include"  # without both, it downloads NCCL
  nccl_lib_path: "{prefix}/lib"
  # Each of these would download and build a library at import, outside the lock. The cost is slower
  # convolutions on the CPU. A patch makes up for cuTT.
  use_mkl: 0
  use_cutt: 0
  use_cutlass: 0
cpu_env:
  nvcc_path: ""  # with nvcc and no driver, `import jittor` aborts

patches:
  # Without cuTT, a transpose that moves the last axis is copied to the host and done there. This sends it to
  # Jittor's own CUDA operator, as the other transposes already are.
  - package: jittor
    file: jittor/src/ops/transpose_op.cc
    old: if (axes.size() < xdim ||
    new: if ((use_cuda && !has_op("cutt_transpose")) || axes.size() < xdim ||
  # Only a job under mpirun compiles the MPI operators: they slow the first import, and need a CPU with F16C.
  - package: jittor
    file: jittor/compile_extern.py
    old: get("use_mpi", "1")
    new: get("use_mpi", "1" if inside_mpi() else "0")
  # Its cache is named after the git branch around the package, so a folder install inside a project would
  # compile the core again on every branch.
  - package: jittor
    file: jittor_utils/__init__.py
    old: 'if "cache_name" in os.environ:'
    new: 'if os.environ.setdefault("cache_name", cache_name):'
  # The FFT operator uses std::array without its header, and so does not compile with g++ 12.
  - package: jittor
    file: jittor/extern/cuda/cufft/ops/cufft_fft_op.cc
    old: "#include <complex>"
    new: "#include <array>\n#include <complex>"

default: {version: 1.3.11.0, cuda: 12.4}
tested:
  - {version: 1.3.11.0, cuda: 12.9, reached: compiled}
  - {version: 1.3.11.0, cuda: 12.4, reached: cpu}
  - {version: 1.3.8.5, cuda: 11.8, reached: built}

# `code` is what a release can ask nvcc for: it lowers a newer GPU to the highest SM that it knows (`max_arch`).
builds:
  - version: &newer [1.3.10.0, 1.3.11.0]
    code: &to-hopper {sass: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0]}
    cuda: &cuda-12 [12.0, 12.1, 12.2, 12.4]
    conda: &cuda-12-packages
      - cuda-nvtx-dev
      - cuda-profiler-api
      - libcublas-dev
      - libcufft-dev
      - libcurand-dev
      - libcusparse-dev
      - libnpp-dev  # every fused kernel includes npp.h, for its integer limits
  - version: 1.3.11.0
    code: {sass: [5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0, 10.0, 12.0]}
    cuda: 12.9
    cudnn: 9.10.2
    conda: *cuda-12-packages
    caveat: >-
      is patched for Blackwell and cuDNN 9, and has been compiled but not run on a GPU. Its RNN layers use
      Jittor's own code in place of cuDNN's
    patches:
      - {package: jittor, file: jittor/compiler.py, old: max_arch = 90, new: max_arch = 120}
      # cuDNN 9 has other libraries (Jittor/jittor issue 666).
      - package: jittor
        file: jittor/compile_extern.py
        old: '"libcudnn_ops_infer.so", "libcudnn_ops_train.so", "libcudnn_cnn_infer.so", "libcudnn_cnn_train.so"'
        new: '"libcudnn_graph.so", "libcudnn_ops.so", "libcudnn_cnn.so"'
      # The RNN operators use calls that cuDNN 9 dropped. They are left out, and the layers take the code that
      # they use on a CPU.
      - package: jittor
        file: jittor/compile_extern.py
        old: "in f:\n            culib_src_files"
        new: "in (name for name in f if not name.startswith('cudnn_rnn')):\n            culib_src_files"
      - package: jittor
        file: jittor/nn.py
        old: jt.cudnn and self.proj_size == 0
        new: hasattr(jt.cudnn, "cudnn_rnn_weight_offset") and self.proj_size == 0
      # That code never drops out between layers, whereas cuDNN does so in training.
      - package: jittor
        file: jittor/nn.py
        old: dropout(output, p=self.dropout)
        new: dropout(output, p=self.dropout, is_train=self.is_training())
  - version: *newer
    code: *to-hopper
    cuda: 11.8
    conda: &cuda-11-packages ["cudatoolkit={cuda}"]
  - version: 1.3.9.14
    code: &to-ada {sass: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 8.9]}
    cuda: *cuda-12
    conda: *cuda-12-packages
  - version: 1.3.9.14
    code: *to-ada
    cuda: 11.8
    conda: *cuda-11-packages
  # Its reductions use a 16-bit atomicCAS, so they do not compile for GPUs before Volta.
  - version: 1.3.8.5
    code: &volta-to-ada {sass: [7.0, 7.5, 8.0, 8.6, 8.9]}
    cuda: *cuda-12
    conda: *cuda-12-packages
  - version: 1.3.8.5
    code: *volta-to-ada
    cuda: 11.8
    conda: *cuda-11-packages

# The first upload to PyPI of each version.
released: {1.3.8.5: 2023-06-30, 1.3.9.14: 2024-12-19, 1.3.10.0: 2025-07-28, 1.3.11.0: 2026-05-11}
