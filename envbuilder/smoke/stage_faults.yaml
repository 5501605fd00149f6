# What the probe's fault codes mean. A code such as `cuda:719` with no row of its own takes that of `cuda`.
# A `vague` row is used only when `diagnose` finds nothing in the stage's output.
# A row has a `fix` only where it knows more than the default in core/causes.yaml. One without a
# `source` describes the probe's own checks.

- codes: [driver-absent]
  cause: container-runtime-missing
  meaning: The driver's library comes from the host, and a container gets it from the NVIDIA Container Toolkit.
  fix: >-
    Check that `nvidia-smi` works on the host. For a container, install the toolkit, run
    `sudo nvidia-ctk runtime configure`, and restart Docker.
  source: NVIDIA/libnvidia-container src/nvc_info.c, the libraries of the `compute` capability

- codes: ["cuda:2"]
  cause: out-of-memory
  meaning: The test itself needs only kilobytes, so other processes have filled the GPU.
  fix: Try again when `nvidia-smi` shows free memory, or choose another GPU with --devices.
  source: &cuda-h cuda.h and driver_types.h of CUDA 13

- codes: ["cuda:34"]
  cause: library-conflict
  meaning: The stub library hides the real driver.
  fix: Take the `stubs` folder off LD_LIBRARY_PATH, and delete any copy of its libcuda.so from the library path.
  source: *cuda-h

- codes: ["cuda:35", "cuda:36", "cudnn:NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER"]
  cause: driver-too-old
  meaning: The driver is too old for this CUDA.
  fix: Upgrade the driver, or run `envbuilder build` on this host to get a CUDA that fits it.
  source: *cuda-h

- codes: ["cuda:46"]
  cause: gpu-unavailable
  meaning: The GPU is in exclusive mode and another process is using it, or its compute mode is "Prohibited".
  fix: Wait for that process, or choose another GPU with --devices. `nvidia-smi -q -d COMPUTE` shows the mode.
  source: *cuda-h

- codes: ["cuda:100"]
  cause: gpu-unavailable
  meaning: The driver's library is there, but no GPU is open to this process.
  source: *cuda-h

- codes: ["cuda:102"]
  cause: gpu-unavailable
  meaning: This is a virtual GPU, and it has no licence.
  fix: Read `License Status` in `nvidia-smi -q`, and check that nvidia-gridd reaches its licence server.
  source: *cuda-h

- codes: ["cuda:200", "cuda:209", "cublas:8", "cudnn:ARCH_MISMATCH", "cudnn:NOT_SUPPORTED_ARCH_MISMATCH"]
  cause: arch-not-in-build
  meaning: There is no code here that this GPU and driver can run.
  fix: Run `envbuilder build` on this host, or with `--gpu` and `--driver` for it.
  source: cuda.h, cublas_api.h and cudnn_graph.h

- codes: ["cuda:218", "cuda:222"]
  cause: driver-too-old
  meaning: The driver cannot compile this PTX, which happens when it is older than the toolkit that wrote it.
  fix: Upgrade the driver, or run `envbuilder build` on this host to get machine code for its GPU.
  source: *cuda-h

- codes: ["cuda:221", "cuda:223"]
  cause: library-missing
  meaning: The driver's PTX compiler, libnvidia-ptxjitcompiler, is absent or switched off.
  fix: >-
    Unset CUDA_DISABLE_JIT and CUDA_DISABLE_PTX_JIT. If neither is set, update the NVIDIA Container Toolkit or
    reinstall the driver.
  source: *cuda-h

- codes: ["cuda:802"]
  cause: fabric-manager
  meaning: A service of the driver is not running; on NVSwitch machines that is usually Fabric Manager.
  fix: Check `systemctl status nvidia-fabricmanager`; its version must be the driver's.
  source: *cuda-h

- codes: ["cuda:803"]
  cause: driver-library-mismatch
  meaning: The libcuda that was loaded does not belong to the kernel module that is running.
  fix: Reboot if the driver was updated. Otherwise take other copies of libcuda, such as cuda-compat, off the library path.
  source: &forward https://docs.nvidia.com/deploy/cuda-compatibility/forward-compatibility.html

- codes: ["cuda:804"]
  cause: driver-library-mismatch
  meaning: A libcuda newer than the kernel module was loaded, which only data-center GPUs allow.
  fix: Reboot if the driver was updated. Otherwise take cuda-compat off the library path, or upgrade the driver.
  source: *forward

- codes: ["cuda:805", "cuda:806", "cuda:807", "cuda:808", "cuda:809"]
  cause: gpu-unavailable
  meaning: The process could not join the GPU's MPS server, which is down, recovering or full.
  fix: Check the MPS control daemon, and CUDA_MPS_PIPE_DIRECTORY.
  source: *cuda-h

- codes: ["cuda:214"]
  cause: gpu-fault
  meaning: The GPU's memory has an uncorrectable error.
  fix: Reboot, and read `nvidia-smi -q -d ECC`. Meanwhile choose another GPU with --devices.
  source: *cuda-h

- codes: [driver-unopened, "cuda:304", "cuda:999"]
  cause: gpu-unavailable
  meaning: The driver gives this error when it cannot open /dev/nvidia-uvm, and after a suspend.
  fix: >-
    Run `sudo nvidia-modprobe -u -c=0` on the host, or reboot. If only containers fail, the CDI spec may have an old
    device number: run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.
  source: https://github.com/NVIDIA/nvidia-container-toolkit/issues/1934; the suspend is unconfirmed

- codes: [cuda, opencl]
  cause: gpu-fault
  vague: true
  fix: Look for Xid errors with `sudo dmesg | grep NVRM`, and try another GPU with --devices.

- codes: [ecc, remap-pending]
  cause: gpu-fault
  fix: >-
    Stop the GPU's jobs, and reset it with `sudo nvidia-smi --gpu-reset` or reboot. Meanwhile choose another GPU with
    --devices. `nvidia-smi -q -d ECC,ROW_REMAPPER,PAGE_RETIREMENT` has the counts.
  source: &nvml-h nvml.h of CUDA 13

- codes: [remap-failed, memory-pattern, burn-in]
  cause: gpu-fault
  meaning: Do not trust results from this GPU.
  fix: Take the GPU out of service, undo any overclocking, and look for Xid errors with `sudo dmesg | grep NVRM`.

- codes: [gpu-lost]
  cause: gpu-fault
  meaning: The GPU has fallen off the bus, or needs a reset.
  source: *nvml-h

- codes: [fabric]
  cause: fabric-manager
  fix: Check `systemctl status nvidia-fabricmanager`; its version must be the driver's.
  source: *nvml-h

- codes: [throttled]
  cause: gpu-degraded
  fix: Check the cooling and the power supply. `nvidia-smi -q -d PERFORMANCE,TEMPERATURE` has the details.
  source: *nvml-h

- codes: [pcie-narrow]
  cause: gpu-degraded
  fix: Unless its slot has only that many lanes, reseat the card and its riser.
  source: *nvml-h

- codes: [nvlink-down]
  cause: gpu-degraded
  fix: Read `nvidia-smi nvlink --status`, and reset the GPU or reseat its bridge.
  source: *nvml-h

- codes: [slow-node]
  cause: gpu-degraded
  fix: Check that nothing else ran on the GPU. Then check its cooling, power limit and PCIe link with `nvidia-smi -q`.

- codes: [nccl]
  cause: nccl-failure
  vague: true

- codes: ["nccl:cured"]
  cause: nccl-failure
  meaning: Direct transfers between these GPUs are broken, usually by PCIe ACS or the IOMMU.
  fix: Set NCCL_P2P_DISABLE=1, which is slower, or have ACS and the IOMMU switched off on this machine.
  source: https://github.com/NVIDIA/nccl/issues/199

- codes: ["nccl:host-memory"]
  cause: nccl-failure
  meaning: NCCL's shared memory needs NUMA calls, which Docker and some virtual machines forbid.
  fix: Pass `--env NCCL_CUMEM_HOST_ENABLE=0` to `envbuilder run`, or save it with `envbuilder init`.
  source: NCCL's user guide, Troubleshooting, "cuMem host allocations"

- codes: ["nccl:hang"]
  cause: nccl-failure

- codes: [mig-slices]
  cause: gpu-unavailable
  meaning: NCCL does not support MIG slices.
  fix: Give the job whole GPUs. To test only the scheduler and the network, export with --cpu.

- codes: [node-absent]
  cause: no-answer
  fix: Read the other nodes' logs, and check that nodes may open TCP connections to one another.

- codes: [cublas]
  cause: library-conflict
  meaning: The driver runs kernels on this GPU, so this cuBLAS does not fit the GPU, the driver or the other libraries.
  fix: Take other CUDA folders off LD_LIBRARY_PATH, or run `envbuilder build` on this host.
  source: cublas_api.h

- codes: [cudnn]
  cause: cudnn-mismatch
  meaning: The driver runs kernels on this GPU, so this cuDNN does not fit the GPU, the driver or the other libraries.
  fix: >-
    Take other copies of cuDNN off LD_LIBRARY_PATH, or run `envbuilder build` on this host. With
    CUDNN_LOGLEVEL_DBG=1 and CUDNN_LOGDEST_DBG=stderr, cuDNN 9 gives its reason.
  source: cudnn_graph.h

- codes: [opencl-no-gpu]
  cause: opencl-icd-missing
  fix: >-
    Write the line `libnvidia-opencl.so.1` to nvidia.icd in the loader's folder, etc/OpenCL/vendors, and check
    that the host's driver includes that library.
  source: NVIDIA/libnvidia-container src/nvc_info.c

- codes: [opencl-no-cpu]
  cause: opencl-icd-missing
  fix: Install PoCL to run OpenCL on the CPU.

- codes: [library-missing]
  cause: library-missing
  fix: Install the missing library, or build the environment again with `envbuilder build`.

- codes: [library-conflict, version-mismatch]
  cause: library-conflict
  meaning: Another copy of the library has taken the place of the right one.
  fix: Check LD_LIBRARY_PATH, LD_PRELOAD and PYTHONPATH, or build the environment again with `envbuilder build --locked`.

- codes: [nvcc-failed]
  cause: compiler-unsupported
  vague: true
  fix: Read nvcc's message; `envbuilder build` on this host picks an nvcc and a gcc that fit each other and the GPU.

- codes: [extension-not-compiled]
  cause: extension-not-compiled

- codes: [wrong-numbers, loss-not-falling]
  cause: wrong-numbers
  meaning: Do not trust results from this set-up.
  cpu_fix: >-
    No GPU was used. Run `envbuilder verify`, and then try another release of the framework. If the recipe is
    your own, check its smoke.py.

- codes: [cpu-fallback]
  cause: cpu-only-build
  vague: true
  meaning: The framework is a CPU-only build, or did not find its CUDA libraries.

- codes: [import-failed]
  cause: import-failed

- codes: [syntax-error]
  cause: import-failed
  fix: Correct that line, or build with the Python that the code was written for, with --python.

- codes: [library-clash]
  cause: import-failed
  meaning: The framework loads the system's copy of a library, and Python's module needs another.
  fix: Build the environment again with this envbuilder. In a Python of your own, put its copy of that library in LD_PRELOAD.

- codes: [cannot-confine]
  cause: consent-needed
  meaning: This system does not let envbuilder confine the code with Linux's namespaces, so it could change your files.
  fix: If you trust the project, agree when `envbuilder smoke` asks in a terminal, or pass --trust. An image needs neither.

- codes: [unchecked]
  cause: project-unchecked
  fix: Unless the message names a remedy, build this folder's project with `envbuilder build`, and run smoke here, on the engine's machine.

- codes: [command-failed]
  cause: command-failed
  vague: true

- codes: [recipe-incomplete]
  cause: recipe-incomplete

- codes: [idle]
  cause: hang
  vague: true

- codes: [timeout]
  cause: timeout
  meaning: The stage was using the CPU or the disk, so it may only be slow.

- codes: [killed]
  cause: out-of-memory
  meaning: That is how the kernel ends a process when the host's memory runs out.
  fix: Raise the memory limit of the container or job, or free some memory.

- codes: [illegal-instruction]
  cause: cpu-unsupported
  meaning: The code needs instructions that this CPU lacks, or comes from a JIT cache that another CPU filled.
  fix: Check for `avx` in /proc/cpuinfo, and clear the framework's cache.

- codes: [exception, crash]
  cause: stage-failed
  vague: true

- codes: [probe-stopped]
  cause: probe-stopped
  vague: true
