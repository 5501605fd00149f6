# Facts that wheels' metadata does not give. Names take shell patterns. Compiled extensions are in extensions.yaml.

# A slim image lacks these libraries. conda-forge's are found through the search path built into its Python.
system_libraries:
  - names: [opencv-python, opencv-contrib-python]
    conda: [libgl, libglib, xorg-libxcb, xorg-libsm, xorg-libxext, xorg-libxrender]
    source: The libraries that opencv-python's wheel is linked against and does not hold; the last three until 4.2.
  - names: [pyopengl, glfw, glcontext, pyglet, open3d, pymeshlab, vtk, mujoco]
    conda: [libgl, libegl, libglu, xorg-libx11, xorg-libxrender]
    source: &called Model-labelled, from what the packages load or call.
  - {names: [pydub, ffmpeg-python, openai-whisper, torchcodec, scikit-video, sk-video], conda: ["ffmpeg <8"], source: *called}
  - {names: [soundfile, pysoundfile], conda: [libsndfile], source: *called}
  - {names: [sounddevice], conda: [portaudio], source: *called}
  - {names: [sox], conda: [sox], source: *called}
  - {names: [pytesseract], conda: [tesseract], source: *called}
  - {names: [pdf2image], conda: [poppler], source: *called}
  - {names: [cairocffi], conda: [cairo], source: *called}
  - {names: [python-magic], conda: [libmagic], source: *called}
  - {names: [gitpython], conda: [git], source: *called}
  - {names: [mpi4py], conda: [openmpi], source: *called}
  - {names: [pyaudio], conda: [portaudio], source: *called}
  - {names: [pygraphviz], conda: [graphviz], source: *called}
  - {names: [openslide-python], conda: [openslide], source: *called}
  - {names: [pycocoevalcap, language-tool-python], conda: [openjdk], source: *called}

# An sdist with compiled code needs these programs if its setup.py or pyproject.toml has one of the words in `names`.
build_programs:
  - {names: [cmake, scikit-build, scikit-build-core], conda: ["cmake <4", make], source: CMake 4 refuses projects written for 3.4 or older.}
  - {names: [swig], conda: [swig], source: *called}
  - {names: [pkg-config, pkgconfig], conda: [pkg-config], source: *called}

# A set-up script that looks in /usr/include/FOLDER needs this package. Its build is pointed at the environment's folder.
system_headers:
  names: {eigen3: "eigen <4,!=3.4.0", suitesparse: suitesparse, boost: libboost-headers}
  source: setup.py in the sdist of pysdf 0.1.8, which refuses a version of Eigen that has a 0 in it; the others are model-labelled.

# Names on the index that hold no code, and the package that each one stands for.
placeholders:
  names: {sklearn: scikit-learn, skimage: scikit-image}
  source: setup.py in the sdist of sklearn 0.0.post7, which refuses to build; skimage is model-labelled.

# Indexes that link to files on a second host, which an allow-list must have too.
file_hosts:
  names: {"https://download.pytorch.org/": "https://download-r2.pytorch.org/"}
  source: pytorch/test-infra, s3_management/manage_v2.py at 61a77570f

# Build backends that only download a wheel, and the index that each asks unless the sdist names another.
stub_backends:
  names: {wheel-stub: &nvidia-index "https://pypi.nvidia.com", nvidia-stub: *nvidia-index}
  source: wheel.py and buildapi.py in the wheels of both; the sdists of tensorrt-cu12-libs 10.3.0 and 11.4.0.106

# Old set-up scripts import these modules, and do not declare their packages.
undeclared_build_tools:
  names: {Cython: cython, pybind11: pybind11}
  source: *called

# Built for the CUDA that their name ends in, but without its libraries. An old framework does not share its copies.
need_toolkit:
  names: ["dgl-cu*", "mxnet-cu*", "cupy-cuda*"]
  source: *called

# These releases fail unless the variables are set. The names are those of wheels and of conda packages.
need_variables:
  # Their shared memory needs NUMA calls, which Docker forbids. Later releases test that, and fall back to /dev/shm.
  - names: [nvidia-nccl-cu12, nccl]
    first: 2.24
    mended_in: 2.26.5
    env: {NCCL_CUMEM_HOST_ENABLE: "0"}
    source: NCCL's user guide, Troubleshooting, "cuMem host allocations"

# The packages of a row install the same files, and a mixture of two releases does not import.
share_a_module:
  - names: [opencv-python, opencv-python-headless, opencv-contrib-python, opencv-contrib-python-headless]
    source: opencv-contrib-python 4.3.0.36 beside opencv-python 4.7 fails with "no attribute '_registerMatType'".

# With no CUDA extra and no CUDA local version, these run on the CPU.
cpu_only:
  - names: [jax, jaxlib]
    unless: [jax-cuda11-plugin, jax-cuda12-plugin, jax-cuda13-plugin]
    source: "JAX 0.4.29's release notes: CUDA came in a jaxlib of its own until then, and as a plugin since."
  - names: [paddlepaddle, tensorflow-cpu, mxnet]
    source: &labelled Model-labelled, from the packages' names and purposes.

# The package that gives each of these a GPU, in the same versions.
gpu_twins:
  names: {paddlepaddle: paddlepaddle-gpu, tensorflow-cpu: tensorflow}
  source: *labelled

# Their version is that of CUDA, so a `pip freeze` tells which one it was made with.
cuda_version:
  names: ["nvidia-cuda-runtime*", cuda-toolkit]
  source: *labelled

# A recipe's other `packages` are aliases of its framework. These are installed beside it, in a version of their own.
own_version:
  names: [jaxlib]
  source: *labelled

# These come with frameworks. One whose name is for another CUDA is reported; the rest are not.
nvidia_libraries:
  names: ["nvidia-*-cu1[0-9]", "nvidia-cuda-*", "jax-cuda*", cuda-toolkit, cuda-bindings, cuda-core, cuda-pathfinder]
  source: *labelled

# Where a framework brings these, they take most of its size. Images keep them, and the framework's own wheel, in a shared layer.
large:
  names: ["nvidia-*", torch, triton, "pytorch-triton*", jaxlib, "jax-cuda*", tensorflow, tensorflow-gpu, paddlepaddle-gpu,
          "cupy-cuda*"]
  source: *labelled

# These hold or make GPU code, and the tables cannot say for which GPUs.
unchecked:
  names: ["*-gpu", "*-cuda*", "*-cu[0-9]*", "cuda-*", "tensorrt*", nvidia-tensorrt, "nvidia-dali*", kaolin,
          tensorflow-addons, taichi, warp-lang, pyopencl, cupy, apex, "transformer-engine*", auto-gptq, autoawq,
          pykeops]
  source: *labelled

# Their wheels have GPU code, although neither their names nor their requirements say so. `lock` reads them.
gpu_code:
  names: [sgl-kernel, sglang-kernel, torchao, "*-kernels", "vllm-flash-attn", "flash-attn-*", exllamav2, lmdeploy,
          gptqmodel, natten, k2, sageattention, "spconv*", "cumm*", llama-cpp-python, dgl]
  source: *labelled

# These take gigabytes, and binaries/tables/libraries.yaml calls all their libraries optional. `lock` does not read them.
not_read:
  names: ["tensorrt*", "cutensor*"]
  source: *labelled

# A project that lists only one of these still needs the framework that it extends.
extensions:
  - of: torch
    names: ["torch*", "pytorch*", "*-pytorch", lightning, timm, accelerate, fastai, kornia,
            sentence-transformers, stable-baselines3, ultralytics, monai, peft, vllm, unsloth, sglang, trl,
            bitsandbytes, flash-attn, mamba-ssm, openai-whisper]
    source: *labelled
  - {of: jax, names: [flax, optax, dm-haiku, equinox, numpyro], source: *labelled}
  - {of: tensorflow, names: ["tensorflow-*", "tf-*", dm-sonnet], source: *labelled}
