# Fixes that depend on the case. The first row whose conditions hold, and whose values are known, is taken.
sources:
  packages: The installation guides of the packages, at the commits that signatures/extensions.yaml names.
  vllm: vllm-project/vllm (docs/usage/troubleshooting.md)
  kubernetes: NVIDIA/k8s-device-plugin at 1b826acc6; https://github.com/pytorch/ci-infra/pull/490
  fabric: NVIDIA's Fabric Manager user guide; https://github.com/NVIDIA/gpu-driver-container/issues/735
  tools: Model-labelled, from the options and variables of pip, conda, nvcc, the container engines and the frameworks.

fixes:
  # A compiled package that does not fit the framework, or that lacks GPU code.
  - cause: extension-abi-mismatch
    needs: [in-pytorch3d]
    source: packages
    fix: &pytorch3d Compile the package again, with the nvcc of the framework's CUDA on PATH, using `{build_env}pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation git+https://github.com/facebookresearch/pytorch3d.git@stable`.
  - {cause: cpu-only-build, after: &no-gpu-code [extension-without-cuda, extension-not-built], needs: [in-pytorch3d], source: packages, fix: *pytorch3d}
  - cause: extension-abi-mismatch
    needs: [in-detectron2]
    source: packages
    fix: &detectron2 Compile the package again, with the nvcc of the framework's CUDA on PATH, using `{build_env}pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation git+https://github.com/facebookresearch/detectron2.git`. In a clone, delete `build` first.
  - {cause: cpu-only-build, after: *no-gpu-code, needs: [in-detectron2], source: packages, fix: *detectron2}
  - cause: extension-abi-mismatch
    needs: [in-tinycudann]
    source: packages
    fix: &tcnn Compile the package again for this GPU, using `TCNN_CUDA_ARCHITECTURES='{arch_digits|SM_DIGITS}' pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation 'git+https://github.com/NVlabs/tiny-cuda-nn#subdirectory=bindings/torch'`.
  - {cause: arch-not-in-build, needs: [in-tinycudann], source: packages, fix: *tcnn}
  - cause: extension-abi-mismatch
    needs: [in-xformers]
    source: packages
    fix: Install the xformers that is made for your PyTorch, using `pip uninstall xformers`, then `pip install xformers torch=={version} --index-url https://download.pytorch.org/whl/{cuda_tag}`.
  - cause: extension-abi-mismatch
    needs: [in-vllm]
    source: vllm
    fix: vLLM's wheel works with one PyTorch and one CUDA. Let it bring its own, using `pip install --force-reinstall vllm` in a new environment, or install the vLLM wheel that is built for CUDA {cuda|of your PyTorch}.
  - cause: extension-abi-mismatch
    needs: [in-mmcv]
    source: packages
    fix: &mmcv Run `pip uninstall mmcv mmcv-lite mmcv-full`, and keep to a version that the project allows. {reinstall} `mim install mmcv` also finds the wheel for your PyTorch and CUDA.
  - {cause: cpu-only-build, after: *no-gpu-code, needs: [in-mmcv], source: packages, fix: *mmcv}
  - {cause: extension-abi-mismatch, source: packages, fix: '{reinstall}'}
  - {cause: cpu-only-build, after: *no-gpu-code, source: packages, fix: '{reinstall}'}
  - cause: extension-abi-mismatch
    needs: [in-torchvision]
    source: tools
    fix: &companions Install PyTorch and its companions together, from one index, using `pip install --force-reinstall torch=={version|YOUR_VERSION} torchvision torchaudio --index-url https://download.pytorch.org/whl/{cuda_tag|cuNNN}`.
  - {cause: extension-abi-mismatch, needs: [in-torchaudio], source: tools, fix: *companions}
  - {cause: cpu-only-build, after: *no-gpu-code, needs: [in-torchvision], source: tools, fix: *companions}
  - cause: extension-abi-mismatch
    source: tools
    fix: Import the framework before the extension. If it still fails, install the release of {package|the package} that is made for the installed framework. If you compiled it, delete its `build` folder and run `pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation .` in its source.
  - cause: cpu-only-build
    after: *no-gpu-code
    source: tools
    fix: With nvcc on PATH and CUDA_HOME set, delete the `build` folder of {package|the package} and run `FORCE_CUDA=1 TORCH_CUDA_ARCH_LIST='{archs|YOUR_SM}' pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation .` in its source.

  # The framework's own build.
  - {cause: cpu-only-build, needs: [jetson], source: tools, fix: "On a Jetson, install NVIDIA's build for your JetPack release; the usual wheels have no code for it."}
  - {cause: cpu-only-build, needs: [paddle], source: tools, fix: 'Run `pip uninstall paddlepaddle paddlepaddle-gpu`, then {install}.'}
  - {cause: cpu-only-build, source: tools, fix: 'Install the CUDA build: {install}.'}
  - {cause: cpu-only-build, needs: [pytorch], source: tools, fix: 'Install the CUDA build: `pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/cuNNN`, where cuNNN is a CUDA that `nvidia-smi` allows, such as cu128.'}
  - {cause: cpu-only-build, needs: [jax], source: tools, fix: "Install the CUDA plugin: `pip install --upgrade 'jax[cuda12]'`. It exists for Linux and WSL2."}
  - {cause: arch-not-in-build, needs: [gpu-covered], source: tools, fix: "The framework has code for this GPU, so one of its extensions lacks it. Compile {package|that extension} again with TORCH_CUDA_ARCH_LIST='{archs}'."}
  - {cause: arch-not-in-build, source: tools, fix: 'Install a build with code for this GPU: {install}. Then compile any extension again.'}
  - {cause: arch-not-in-build, needs: [pytorch], source: tools, fix: "Install a PyTorch that lists the GPU in `torch.cuda.get_arch_list()`: one for a newer CUDA if the GPU is new, for an older one if it is old. Compile extensions again with TORCH_CUDA_ARCH_LIST='{archs|YOUR_SM}'."}
  - cause: driver-too-old
    after: [ptx-too-new, driver-assembles-newer-ptx, ptx-invalid]
    source: vllm
    fix: Upgrade the driver, or install or compile the package for CUDA {driver_cuda|no newer than `nvidia-smi` shows}, which is the newest whose PTX this driver reads. On a data-center GPU, installing cuda-compat also works.
  - {cause: driver-too-old, unless: [container], source: tools, fix: 'Upgrade the driver, or keep it and install a build that runs on it: {install}.'}
  - {cause: driver-too-old, unless: [container], source: tools, fix: 'Upgrade the driver, or keep it and install builds for CUDA {driver_cuda} or older.'}
  - {cause: glibc-too-old, source: packages, fix: 'The wheel of {package} was built on a newer system; an older release may still fit. {reinstall}'}
  - {cause: cpu-only-build, after: [gpu-option-turned-off], needs: [onnxruntime], source: packages, fix: 'Run `pip uninstall onnxruntime onnxruntime-gpu`, then install onnxruntime-gpu alone.'}

  # Compilers.
  - {cause: toolkit-lacks-arch, after: [nvcc-lacks-arch, nvcc-given-no-known-arch, assembler-too-old], needs: [triton], source: vllm, fix: "Triton runs a ptxas of its own. Give it that of a toolkit that knows the GPU, using `export TRITON_PTXAS_PATH=/usr/local/cuda/bin/ptxas`, or upgrade PyTorch and Triton."}
  - {cause: toolkit-lacks-arch, after: [nvcc-lacks-arch], source: tools, fix: "The architecture {name} needs {toolkit_for_name}. Point PATH and CUDA_HOME at such a toolkit, or take {name} out of the build's list (TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or -gencode)."}
  - {cause: compiler-unsupported, after: [nvcc-refuses-compiler], needs: [windows], source: tools, fix: "Use a Visual Studio toolset that this CUDA supports, or a newer CUDA; or set NVCC_APPEND_FLAGS=-allow-unsupported-compiler."}
  - {cause: compiler-unsupported, after: &old-nvcc [nvcc-refuses-compiler, nvcc-cannot-parse-headers], needs: [jittor], source: tools, fix: "Install g++ {newest_gcc|of a version that this nvcc accepts} and `export cc_path=g++-{newest_gcc|N}`, or use a newer CUDA."}
  - {cause: compiler-unsupported, after: *old-nvcc, source: tools, fix: "Install an older g++ and `export CC=gcc-{newest_gcc|N} CXX=g++-{newest_gcc|N} CUDAHOSTCXX=g++-{newest_gcc|N} NVCC_PREPEND_FLAGS='-ccbin g++-{newest_gcc|N}'`, or use a newer CUDA."}
  - {cause: library-missing, after: [nvcc-not-at-path], needs: [jittor], source: tools, fix: "Correct nvcc_path, which names {path}: `export nvcc_path=$(which nvcc)`, or unset it."}
  - {cause: library-missing, after: [nvcc-not-at-path], source: tools, fix: "Set CUDA_HOME to the one folder that holds bin/nvcc, as in `export CUDA_HOME=/usr/local/cuda`. If there is none, install the toolkit of CUDA {cuda|that the framework is built for}, or use a `devel` image."}
  - {cause: library-conflict, after: [built-with-other-cuda], source: tools, fix: "Install the toolkit of the framework's CUDA (`conda install -c conda-forge cuda-toolkit={cuda|X.Y}`) and point PATH and CUDA_HOME at it, or install the framework's build for the toolkit that you have."}

  # Libraries.
  - cause: library-missing
    needs: [onnxruntime-lacks-libraries]
    source: packages
    fix: >-
      Install an onnxruntime-gpu that is built for your CUDA and cuDNN, or give it {library} with `{library_install}`. pip's libraries are not on the
      loader's path, so call `onnxruntime.preload_dlls()` first (1.21 and later), or add site-packages/nvidia/*/lib to LD_LIBRARY_PATH.
  - {cause: library-missing, after: &named [library-not-found, dependency-not-configured, dependency-of-library-missing], needs: [windows], unless: [wsl], source: tools, fix: "Put the folder that holds {library} on PATH. If there is none, `{library_install}` brings it."}
  - cause: library-missing
    after: *named
    source: tools
    fix: Look for the library with `find / -name '{library}*' 2>/dev/null`, and add its folder to LD_LIBRARY_PATH. If it is nowhere, `{library_install}` brings it; pip puts it under site-packages/nvidia, which must go on that path too.
  - cause: library-missing
    after: *named
    source: tools
    fix: Look for the library with `find / -name '{library}*' 2>/dev/null`, and add its folder to LD_LIBRARY_PATH. If only a name with a version is there, link {library} to it. If nothing is, install the CUDA or cuDNN that the program was built for.
  - {cause: library-missing, needs: [tensorflow], unless: [windows], source: tools, fix: "From TensorFlow 2.14, run `pip install 'tensorflow[and-cuda]'` and, if it still finds none, add site-packages/nvidia/*/lib to LD_LIBRARY_PATH. An older release needs exactly the CUDA and cuDNN that it was built with on that path."}
  - {cause: cudnn-mismatch, after: [other-cudnn-loaded], source: tools, fix: "Install cuDNN {cudnn_built|of the version that the message says it was built with}, or a later one of that major version (`pip install --upgrade nvidia-cudnn-cu{cuda_major|12}` for cuDNN 9), and take the older copy off LD_LIBRARY_PATH."}
  - {cause: cudnn-mismatch, needs: [jax], source: tools, fix: "Let JAX use the libraries that it was built with: `pip install --upgrade 'jax[cuda{cuda_major|12}]'`, then `unset LD_LIBRARY_PATH`. Another framework in the same environment may pin an older cuDNN."}
  - {cause: library-conflict, needs: [jax], source: tools, fix: "Run `unset LD_LIBRARY_PATH`, so that JAX loads pip's CUDA libraries, and update those with `pip install --upgrade 'jax[cuda{cuda_major|12}]'`."}
  - {cause: library-missing, needs: [jax], source: tools, fix: "Run `pip install --upgrade 'jax[cuda{cuda_major|12}]'`, which brings CUDA's libraries, then `unset LD_LIBRARY_PATH`."}
  - {cause: cudnn-mismatch, needs: [pytorch], source: tools, fix: "PyTorch brings its own cuDNN. Run `unset LD_LIBRARY_PATH` so that no other is loaded, and restore it with `pip install --force-reinstall torch=={version|YOUR_VERSION}` from the same index."}
  - {cause: library-conflict, after: [cuda-libraries-differ], needs: [pytorch], source: tools, fix: "Run `unset LD_LIBRARY_PATH`, or put site-packages/nvidia/*/lib first on it, so that PyTorch's own libraries are loaded. If that is not enough, another package has replaced them: uninstall every `nvidia-*` package and install PyTorch again."}

  # Memory.
  - {cause: out-of-memory, needs: [tensorflow], source: tools, fix: "Set TF_FORCE_GPU_ALLOW_GROWTH=true, stop other processes on the GPU (see `nvidia-smi`), and use a smaller batch."}
  - {cause: out-of-memory, needs: [jax], source: tools, fix: "Set XLA_PYTHON_CLIENT_PREALLOCATE=false, stop other processes on the GPU (see `nvidia-smi`), and use a smaller batch."}
  - {cause: out-of-memory, needs: [pytorch], source: tools, fix: "Use a smaller batch or model, and stop other processes on the GPU (see `nvidia-smi`). If much is reserved but unallocated, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."}

  # Containers.
  - {cause: container-runtime-missing, after: [no-gpu-to-schedule], source: kubernetes, fix: "Look for nvidia.com/gpu in `kubectl describe node`. If it is 0 or absent, deploy NVIDIA's device plugin and make nvidia containerd's default runtime; otherwise other pods hold the GPUs."}
  - cause: container-runtime-missing
    after: [plugin-runs-without-runtime, runtime-not-registered, no-gpu-hook, no-driver-tools, started-without-gpu, container-lacks-smi]
    needs: [kubernetes]
    source: kubernetes
    fix: >-
      On the Kubernetes node, install nvidia-container-toolkit, then run `sudo nvidia-ctk runtime configure --runtime=containerd --set-as-default`
      and `sudo systemctl restart containerd`. Or keep the default runtime, and give the device plugin and each GPU pod `runtimeClassName: nvidia`.
  - {cause: container-runtime-missing, needs: [podman], source: tools, fix: "Run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, and start the container with `--device nvidia.com/gpu=all`."}
  - {cause: shm-too-small, needs: [kubernetes], source: kubernetes, fix: "Mount a volume `emptyDir: {medium: Memory}` at /dev/shm in the Kubernetes pod."}
  - {cause: gpu-unavailable, needs: [slurm], source: tools, fix: "Ask Slurm for a GPU with `--gres=gpu:1`, and leave CUDA_VISIBLE_DEVICES as it sets it."}
  - {cause: driver-not-loaded, needs: [secure-boot], source: tools, fix: "Secure Boot refuses the unsigned module. Enrol its key with `sudo mokutil --import /var/lib/shim-signed/mok/MOK.der` and reboot, or turn Secure Boot off."}
  - {cause: driver-not-loaded, needs: [wsl], source: tools, fix: "Install NVIDIA's driver on Windows, remove any Linux driver from WSL, and run `wsl --update` and `wsl --shutdown`."}
  - cause: fabric-manager
    after: [fabric-manager-of-other-version]
    source: fabric
    fix: Install Fabric Manager {needed}, exactly the driver's version (`apt-cache madison nvidia-fabricmanager` lists them), hold it with `apt-mark hold`, and run `sudo systemctl restart nvidia-fabricmanager`.
