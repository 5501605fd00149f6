# How the packages of a conda environment are read. Names take shell patterns. A name that is in no row
# becomes a wheel if conda-forge's package of that name needs Python, and stays a conda package if not.

# Sdists that hold the code of a conda package which `renamed` gives to another wheel.
same_code:
  source: The modules in ruamel-yaml-conda 0.15.80 and in conda-forge's ruamel_yaml 0.15.80.
  names: {ruamel_yaml: ruamel-yaml-conda}

renamed:
  source: &labelled Model-labelled, from the packages' names on both sides.
  names:
    pytorch: torch
    pytorch-gpu: torch
    pytorch-cpu: torch
    tensorflow-base: tensorflow
    opencv: opencv-python
    py-opencv: opencv-python
    matplotlib-base: matplotlib
    seaborn-base: seaborn
    dask-core: dask
    pyqt: pyqt5
    pytables: tables
    msgpack-python: msgpack
    python-graphviz: graphviz
    python-xxhash: xxhash
    python-flatbuffers: flatbuffers
    python-tzdata: tzdata
    python-fastjsonschema: fastjsonschema
    python-lmdb: lmdb
    python-kaleido: kaleido
    brotli-python: brotli
    pysoundfile: soundfile
    ruamel_yaml: ruamel.yaml
    pyg: torch-geometric
    pytorch_geometric: torch-geometric
    pytorch-scatter: torch-scatter
    pytorch-sparse: torch-sparse
    pytorch-cluster: torch-cluster
    pytorch-spline-conv: torch-spline-conv
    torchvision-cpu: torchvision
    tensorflow-gpu-base: tensorflow
    keras-base: keras
    keras-gpu: keras
    py-xgboost: xgboost
    py-xgboost-gpu: xgboost
    python-blosc: blosc
    python-wget: wget
    python-annoy: annoy
    python-igraph: igraph
    python-sounddevice: sounddevice
    geopandas-base: geopandas
    ray-core: ray
    ray-default: ray
    ray-tune: ray
    dgl-cuda10.1: dgl-cu101
    dgl-cuda10.2: dgl-cu102
    dgl-cuda11.0: dgl-cu110
    dgl-cuda11.1: dgl-cu111

# Their version is that of CUDA.
cuda_version:
  source: *labelled
  names: [cudatoolkit, cudatoolkit-dev, cuda, cuda-toolkit, cuda-version, cuda-runtime, pytorch-cuda, cuda-nvcc,
          cuda-compiler, cuda-cudart, nvcc_linux-64]

# A project that lists one of these compiles CUDA code.
cuda_compiler:
  source: *labelled
  names: [cudatoolkit-dev, cuda, cuda-toolkit, cuda-nvcc, cuda-compiler, nvcc_linux-64]

cuda_parts:
  source: *labelled
  names: ["cuda-[!p]*", cuda-profiler-api, cudnn, nccl, cupti, "cuda[0-9]*", "libcublas*", "libcudnn*", "libcufft*",
          "libcufile*", "libcurand*", "libcusolver*", "libcusparse*", "libnpp*", "libnvjpeg*", "libnvjitlink*",
          "libnvfatbin*", "nsight-*", "magma*", gds-tools, torchtriton]

cpu_switches:
  source: *labelled
  names: [cpuonly]

# Dependencies of conda's Python, compilers and NumPy, and the parts of split packages.
plumbing:
  source: *labelled
  names: ["_*", pip, python_abi, ca-certificates, "ld_impl_*", "libgcc*", "libstdcxx*", libgomp, "libgfortran*",
          libffi, libuuid, libnsl, libsqlite, libzlib, libxcrypt, libedit, ncurses, readline, sqlite, tk, xz, bzip2,
          zlib, openssl, blas, libblas, libcblas, "liblapack*", libopenblas, mkl, mkl-service, mkl_fft, mkl_random,
          intel-openmp, llvm-openmp, numpy-base, ninja-base, libopencv, pytorch-mutex, dataclasses, sip, pyqt5-sip,
          gcc, gxx, compilers, c-compiler, cxx-compiler, mkl-include, conda, "conda-*", anaconda-client,
          "anaconda-*", tensorflow-mutex, "libprotobuf*", "gcc_*", "gxx_*", "binutils*", "sysroot_*", "kernel-headers_*",
          # Windows and macOS
          vc, "vc14_*", "vs20*", ucrt, "m2w64-*", "msys2-*", wincertstore, win_inet_pton, "pywin32*", pywinpty,
          icc_rt, libcxx, appnope]

# Nobody pins these by hand: with a version, they show that the file came from `conda env export`.
export_marks:
  source: *labelled
  names: [_libgcc_mutex, _openmp_mutex, ca-certificates, "ld_impl_*", libffi]

# Projects run these directly, so they are kept even from an export.
programs:
  source: *labelled
  names: [ffmpeg, sox, git, git-lfs, cmake, make, ninja, patchelf, graphviz, openmpi, mpich, nodejs, openjdk,
          pandoc, swig, wget, curl, colmap, imagemagick]

# Python packages whose releases are made for conda. Wheels of the same name lack most of those releases.
no_wheel:
  source: *labelled
  names: [faiss, faiss-gpu, faiss-gpu-raft, faiss-gpu-cuvs]

# Packages of other channels whose makers also publish them as wheels, under the same name.
same_name:
  source: *labelled
  names: [torchvision, torchaudio, torchtext, torchdata, captum, xformers, dgl, fvcore, iopath, pytorch3d, fastai,
          fastcore, transformers, tokenizers, datasets, huggingface_hub, open3d, pysam, plotly, rdkit, cupy,
          paddlepaddle, paddlepaddle-gpu, mujoco]

# The rows below are for names in pip's files.

# People list these in a requirements.txt to say which CUDA they used.
not_wheels:
  source: *labelled
  names: [cuda, cudatoolkit, cudatoolkit-dev, cudnn, nccl, pytorch-cuda, cpuonly]

# `pip freeze` lists these from conda's base environment and from Ubuntu's Python. No index has these releases.
frozen_by_accident:
  source: *labelled
  names: [pkg-resources, conda, conda-build, conda-content-trust, conda-libmamba-solver, conda-package-handling,
          conda-package-streaming, conda-verify, libmambapy, "anaconda-*", navigator-updater, clyent, menuinst, pycosat,
          ruamel-yaml-conda, mkl-fft, mkl-random, mkl-service, python-apt, apturl, brlapi, cloud-init,
          command-not-found, cupshelpers, dbus-python, defer, distro-info, language-selector, louis, python-debian,
          screen-resolution-extra, ssh-import-id, systemd-python, "ubuntu-*", ufw, unattended-upgrades, usb-creator,
          xkit, pywin32, pypiwin32, pywinpty, wincertstore]

# The name of a module, or of the conda package, in place of the distribution's.
misnamed:
  source: *labelled
  names:
    pytorch: torch
    sklearn: scikit-learn
    skimage: scikit-image
    cv2: opencv-python
    opencv: opencv-python
    pil: pillow
    yaml: pyyaml

# RAPIDS for CUDA 11: beside NVIDIA's own index, these names on the default one are placeholders that cannot be installed.
placeholders:
  source: *labelled
  names: [cuml-cu11, cudf-cu11, cugraph-cu11, cuspatial-cu11, cuvs-cu11, dask-cudf-cu11, pylibraft-cu11, raft-dask-cu11, rmm-cu11]

# A framework's build pins these itself, so their versions in another tool's lock are ignored.
follow_the_framework:
  source: *labelled
  names: ["nvidia-*-cu1[0-9]", "nvidia-cu[bdfprs]*", nvidia-nvjitlink, nvidia-nvtx, triton, "pytorch-triton*",
          "jax-cuda*"]

# The framework that a base image holds.
base_images:
  source: *labelled
  names:
    pytorch/pytorch: torch
    nvidia/pytorch: torch
    tensorflow/tensorflow: tensorflow
    nvidia/tensorflow: tensorflow
    nvidia/jax: jax
    paddlepaddle/paddle: paddlepaddle-gpu
