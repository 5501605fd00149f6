# What resolving as of a date needs to know.

python_releases:
  released: {"3.6": 2016-12-23, "3.7": 2018-06-27, "3.8": 2019-10-14, "3.9": 2020-10-05, "3.10": 2021-10-04,
             "3.11": 2022-10-24, "3.12": 2023-10-02, "3.13": 2024-10-07, "3.14": 2025-10-07, "3.15": 2026-10-01}
  source: &labelled Model-labelled

# A date never holds these back: certificates expire, and old installers do not run on a newer Python.
timeless:
  names: [certifi, ca-certificates, pip, uv, setuptools, wheel]
  source: *labelled

# The CUDA toolchain also ignores the date, because it must fit the GPU. Each name is combined with each suffix.
toolchain:
  names: [cuda-toolkit, cuda-bindings, cuda-pathfinder, nvidia-cublas, nvidia-cuda-cccl, nvidia-cuda-crt,
          nvidia-cuda-cupti, nvidia-cuda-nvcc, nvidia-cuda-nvrtc, nvidia-cuda-runtime, nvidia-cudnn, nvidia-cufft,
          nvidia-cufile, nvidia-curand, nvidia-cusolver, nvidia-cusparse, nvidia-cusparselt, nvidia-nccl,
          nvidia-nvjitlink, nvidia-nvshmem, nvidia-nvtx, nvidia-nvvm]
  suffixes: ["", -cu11, -cu12, -cu13]
  source: *labelled

# An sdist's requirements are listed on this machine's Python, for which old releases of these have no wheels.
# These take many minutes to compile, so the requirements of an sdist that uses them are read without building it.
slow_to_compile:
  names: [numpy, scipy, pandas]
  source: *labelled

# A vendor builds these with its framework, so they come from its index where it has them.
kernel_compilers:
  names: [triton, pytorch-triton]
  source: *labelled

# Built for one release of a framework, like those of extensions.yaml, so they move with it.
built_against_framework:
  names: [triton, torchtext, torchdata, functorch, kaolin, "jax-cuda*", tensorflow-estimator,
          tensorflow-text, tensorflow-addons, tensorflow-io]
  source: *labelled

# These use a framework's internals and set no upper bound on it, so they are of its date, even as indirect packages.
followers:
  - of: jax
    names: [dm-haiku, flax, optax, chex, orbax-checkpoint, equinox, jmp, jaxopt, jraph, distrax, rlax, numpyro, blackjax,
            diffrax, lineax, optimistix, dm-pix, jax-md, e3nn-jax, clu, tensorflow-probability, tfp-nightly]
    source: Model-labelled. JAX removes a deprecated name after three months (its API compatibility policy).

# Where the framework has moved, a release of `package` before `mended_in` moves too, if the stack matches `by`.
# Other libraries stay, because the project's code was written for them.
outgrown:
  - {package: bitsandbytes, by: cuda>=12.1, mended_in: "0.39.0", why: &no-library the older release has no library for this CUDA, source: *labelled}
  - {package: bitsandbytes, by: cuda>=12.4, mended_in: "0.43.1", why: *no-library, source: *labelled}
  - {package: bitsandbytes, by: cuda>=12.6, mended_in: "0.45.1", why: *no-library, source: *labelled}
  - {package: bitsandbytes, by: cuda>=12.8, mended_in: "0.45.3", why: *no-library, source: lllyasviel/stable-diffusion-webui-forge pull request 2712}
  - {package: bitsandbytes, by: cuda>=12.9, mended_in: "0.46.1", why: *no-library, source: *labelled}
  - {package: bitsandbytes, by: cuda>=13, mended_in: "0.48.0", why: *no-library, source: *labelled}
  - {package: timm, by: torch>=1.9, mended_in: "0.4.5", why: &six the older release imports names that torch._six has lost, source: *labelled}
  - {package: torch-geometric, by: torch>=1.9, mended_in: "1.7.2", why: *six, source: *labelled}
  - {package: deepspeed, by: torch>=2, mended_in: "0.8.3", why: *six, source: *labelled}
  - {package: deepspeed, by: torch>=2.4, mended_in: "0.14.4", why: the older release imports a logger that torch.distributed.elastic has lost, source: *labelled}
  - {package: pytorch-lightning, by: torch>=2, first: "1.6", mended_in: "1.9.0", why: the older release refuses the schedulers of PyTorch 2, source: *labelled}
  - {package: mmengine, by: torch>=2.5, mended_in: "0.10.6", why: the older release registers Adafactor twice, source: *labelled}
  - {package: e3nn, by: torch>=2.6, mended_in: "0.5.6", why: torch.load refuses the constants of the older release, source: *labelled}
  - {package: torch-scatter, by: torch>=2.1, mended_in: "2.1.2", why: &pyg the older release was never built for this PyTorch, source: *labelled}
  - {package: torch-sparse, by: torch>=2.1, mended_in: "0.6.18", why: *pyg, source: *labelled}
  - {package: torch-cluster, by: torch>=2.1, mended_in: "1.6.2", why: *pyg, source: *labelled}
  - {package: torch-spline-conv, by: torch>=2.1, mended_in: "1.2.2", why: *pyg, source: *labelled}
  - {package: numpy, by: torch>=2.8, mended_in: "1.21.0", why: PyTorch uses numpy.typing.NDArray, source: *labelled}
  - {package: librosa, by: python>=3.9, mended_in: "0.8.0", why: "the older release needs numba<0.50, which has no wheel for this Python", source: *labelled}

# Releases that removed names which most older code uses. A later framework does not take an older project past one
# unless it requires that.
code_breaks:
  - {package: numpy, since: 2022-12-18, source: "Model-labelled: 1.24 removed np.int, np.float and np.bool"}
  - {package: numpy, since: 2024-06-16, source: "Model-labelled: 2.0 removed np.Inf and many other names"}
  - {package: pillow, since: 2023-07-01, source: "Model-labelled: 10.0 removed Image.ANTIALIAS and textsize"}

# Each release only adds names, and frameworks use the newest with no lower bound, so these are as new as the framework.
backports:
  names: [typing-extensions]
  source: PyTorch 1.13.0 requires any typing-extensions, and does not import beside 3.7.4.

# Before its resolver of 20.3, pip installed pins that contradict each other.
pip_checks_pins: {since: 2020-11-30, source: *labelled}

# Releases of build tools that broke older sdists. A project from before `since` builds with `older`.
# Where they do not all fit, the earlier rows count first.
tool_breaks:
  - {since: 2026-02-08, older: setuptools<81, source: "The upload time of setuptools 82.0.0, which has no pkg_resources"}
  - {since: 2025-07-10, older: pybind11<3, source: *labelled}
  - since: 2024-07-17
    older: setuptools<71
    source: The upload time of 71.0.0. From then on it imports the environment's `packaging`, and fails beside 20.9.
  - {since: 2023-07-17, older: cython<3, source: *labelled}
  - {since: 2023-03-14, older: wheel<0.40, source: "The upload time of 0.40.0, which refuses malformed requirements"}
  - {since: 2023-01-16, older: setuptools<66, source: "The upload time of 66.0.0, which refuses malformed versions"}

# Whatever the date, these build an sdist that has a malformed requirement or that uses numpy.distutils.
lenient_tools:
  names: [setuptools<66, wheel<0.40, pip<24.1]
  source: The last two rows above, and pip 25.2, which refuses the metadata of gym 0.21.0. pip 24.1 began that (model-labelled).

# Upper bounds that the packages `of` lack in their metadata. A date does not help a project that pinned one after the break.
missing_bounds:
  - {of: [librosa<0.8], needs: numba<0.50, why: numba.decorators was removed, source: *labelled}
  - of: [faster-whisper<=1.2.1]
    needs: av<19
    why: av.open no longer takes metadata_errors
    source: faster-whisper 1.2.1 cannot read a WAV file with av 19; the argument is in the stubs of 18.1.1, and not of 19.0.0.
  - of: [numba-cuda<=0.30.4]
    needs: numpy<2.5
    why: np.row_stack was removed
    source: numba-cuda 0.30.4 cannot be imported with NumPy 2.5.5; the name is in the wheel of 2.4.0, and not of 2.5.0.
  - of: [librosa<0.9, chumpy<=0.70, networkx<2.4]
    needs: numpy<1.24
    why: np.int and similar aliases were removed
    source: *labelled
  - of: [pandas<2.2.2, scikit-learn<1.4.2, scikit-image<0.23, h5py<3.11, pyarrow<16, matplotlib<3.8.4,
         onnxruntime<1.18.1, onnxruntime-gpu<1.18.1, opencv-python<4.10.0.84, opencv-python-headless<4.10.0.84,
         opencv-contrib-python<4.10.0.84, opencv-contrib-python-headless<4.10.0.84]
    needs: numpy<2
    why: its wheels were compiled against NumPy 1
    source: *labelled
  - of: [torch==2.12.0+cu132, torch==2.12.1+cu132]
    needs: torchaudio>2.11.1
    why: 2.11.0 refuses CUDA 13.2, and 2.11.1 cannot be loaded before torch 2.13
    source: pytorch/pytorch issue 193651; the symbols of PyPI's wheels of torchaudio 2.11.1, and of torch 2.12.0 and 2.13.0
  - {of: [imgaug<=0.4.0], needs: numpy<2, why: np.sctypes was removed, source: *labelled}
  - of: [tensorboard<2.10, tensorboardx<2.5, onnx<1.12, streamlit<1.10, wandb<0.12.17]
    needs: protobuf<3.21
    why: protobuf 4 refuses code from an old protoc
    source: *labelled
  - of: [diffusers<0.29, sentence-transformers<2.3]
    needs: huggingface-hub<0.26
    why: cached_download was removed
    source: *labelled
  - {of: ["gradio>=4,<5"], needs: huggingface-hub<1, why: HfFolder was removed, source: *labelled}
  - {of: [datasets<2.14.6], needs: fsspec<2023.10, why: a local file system's protocol became a tuple, source: *labelled}
  - {of: [datasets<2.14.7], needs: pyarrow<21, why: PyExtensionType was removed, source: *labelled}
  - {of: ["pytorch-lightning>=1.3,<1.5"], needs: torchmetrics<0.8, why: get_num_classes was removed, source: *labelled}
  - {of: ["pytorch-lightning>=1.7,<1.8"], needs: torchmetrics<1, why: _compare_version was moved, source: *labelled}
  - {of: [torchvision<0.5], needs: pillow<7, why: PILLOW_VERSION was removed, source: *labelled}
  - {of: [mmcv<1.7.2, mmcv-full<1.7.2], needs: yapf<0.40.2, why: FormatCode lost its argument verify, source: *labelled}
  - {of: [gensim<4.3.3], needs: scipy<1.13, why: scipy.linalg.triu was removed, source: *labelled}
  - {of: ["openai>=1,<1.55.3"], needs: httpx<0.28, why: the argument proxies was removed, source: *labelled}
  - {of: [jinja2<3], needs: markupsafe<2.1, why: soft_unicode was removed, source: *labelled}
  - {of: ["flask>=2,<2.2.5"], needs: werkzeug<3, why: url_quote was removed, source: *labelled}
