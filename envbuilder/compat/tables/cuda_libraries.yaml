# The packages that supply CUDA's libraries to a package which loads them and does not bring them.

# `conda` is for CUDA 12 and later; earlier ones are all in cudatoolkit. Before CUDA 13, `wheel` ends in -cu11 or -cu12.
libraries:
  cudart: {conda: cuda-cudart, wheel: nvidia-cuda-runtime}
  nvrtc: {conda: cuda-nvrtc, wheel: nvidia-cuda-nvrtc}
  cublas: {conda: libcublas, wheel: nvidia-cublas}
  cufft: {conda: libcufft, wheel: nvidia-cufft}
  curand: {conda: libcurand, wheel: nvidia-curand}
  cudnn: {conda: cudnn, wheel: nvidia-cudnn}

# The cuDNN that is taken for each major version of CUDA and of cuDNN.
cudnn:
  - {cuda: 11, version: 8.9.7}
  - {cuda: 12, version: 8.9.7}
  - {cuda: 12, version: 9.10.2}  # the last for Maxwell, Pascal and Volta
  - {cuda: 13, version: 9.20.0}

source: The names and versions on conda-forge and on PyPI
