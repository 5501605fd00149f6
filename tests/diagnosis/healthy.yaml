# Logs that show no fault of the environment, by words of the note that says why.
no known error:
  - "torch==2.4.0+cu121\ntorchvision==0.19.0+cu121\nxformers==0.0.27.post2\ntorch_scatter==2.1.2+pt24cu121\ntorchmetrics==1.4.0"
  - "Uninstalling torch-2.0.1:\nSuccessfully uninstalled torch-2.0.1\nSuccessfully installed torch-2.4.0 torchvision-0.19.0"
  - "srun: job 7 queued\nkubectl get pods\npodman ps\nimport triton.language"
  - "epoch 1 loss 0.52\nepoch 2 loss 0.31"
  - "NVIDIA-SMI 470.82.01 Driver Version: 470.82.01 CUDA Version: 11.4\nCuda compilation tools, release 11.8, V11.8.89"
  - "NVIDIA-SMI 470.82.01 Driver Version: 470.82.01 CUDA Version: 12.2\nCUDA used to build PyTorch: 12.1"
  - "PyTorch version: 2.4.1+cu118\nGCC version: (Ubuntu 13.2.0) 13.2.0\nCUDA runtime version: 10.1.243\nGPU models and configuration: GPU 0: NVIDIA GeForce RTX 4090\nNvidia driver version: 550.54.14"
  - "torch 2.0.1+cu117 on an RTX 4090, driver 535.54.03"
  - "Jittor(1.3.8.5)\ng++ at /usr/bin/g++(9.4.0)\ncuda key:cu11.7.99_sm_89\nCUDA related path found in LD_LIBRARY_PATH or PATH\n[i 0] CUDA enabled."
  - "This package requires CUDA 12.1. Minimum compute capability 3.5. I use driver 470.82.01."
  - "| 60% 70C P2 170W / 180W | 8000MiB / 8114MiB | 99% Default |"
  - "Jetson Orin, JetPack 6, CUDA 12.2, driver 340.1"
  - "WSL2: Driver Version: 531.41, torch 2.1.0+cu121"
  - "Building CUDA object a.o\nCUDA Driver Version / Runtime Version 12.2 / 12.4\nResult = PASS"
  - "-- Could NOT find CUDNN (missing: CUDNN_LIBRARY)\n-- Configuring done"
  - "Using /cache as PyTorch extensions root...\nLoading extension module conv..."
  - "NCCL INFO NET/Plugin : Plugin load (libnccl-net.so) returned 2 : libnccl-net.so: cannot open shared object file"
  - "Jittor(1.3.7.14) src: /x\ng++ at /usr/bin/g++(10.4.0)\ncuda_driver_version: [12, 1]\nFound /h/.cache/jittor/jtcuda/cuda11.2_cudnn8_linux/bin/nvcc(11.2.152)\ncuda key:cu11.2.152_sm_61\nFound cuda archs: [61,]\nmpicc not found, distribution disabled.\n[w 0421 compile_extern.py:203] CUDA related path found in LD_LIBRARY_PATH or PATH\n[i 0] CUDA enabled.\nRan 1 test in 3s\nOK"
  - "Jittor(1.3.9.2)\ng++ at /usr/bin/g++(9.4.0)\ncuda key:cu11.2.152_sm_89\nCUDA arch(89)>86 will be backward-compatible\n[i 0] CUDA enabled.\nstep 999, loss = 0.0009\nOK"
  - "Please NOTE: device: 0, GPU Compute Capability: 7.5, Driver API Version: 11.6, Runtime API Version: 11.8\ndevice: 0, cuDNN Version: 8.9.\nPaddlePaddle works well on 1 GPU."
  - "UserWarning: No ccache found. Please be aware that recompiling all source files may be required.\nPaddlePaddle works well on 1 GPU."
  - "Running verify PaddlePaddle program ...\nPaddlePaddle works well on 1 CPU."
  - "CuPy Version : 13.0.0\nCUDA Build Version : 12090\nCUDA Driver Version : 12020\nCUDA Runtime Version : 12090 (linked to CuPy) / 12000 (locally installed)\nNVRTC Version : (12, 0)\ncuDNN Version : None\nDevice 0 Name : NVIDIA GeForce RTX 2060\nDevice 0 Compute Capability : 75"
  - "Could not find cuda drivers on your machine, GPU will not be used.\nCreated device /job:localhost/replica:0/task:0/device:GPU:0 with 22000 MB memory: -> device: 0, name: NVIDIA GeForce RTX 3090, compute capability: 8.6"
  - "UserWarning: 1Torch was not compiled with flash attention.\nRTX 3060"
  - "NVIDIA-SMI 535.54.03 Driver Version: 535.54.03 CUDA Version: 12.2\nnvcc: command not found\ntorch.cuda.is_available() True"
  - "$ docker run --rm --gpus all nvidia/cuda:12.2.0-base nvidia-smi\nNVIDIA-SMI 535.54.03 Driver Version: 535.54.03 CUDA Version: 12.2\nNo running processes found"
  - "NOTE: CUDA Forward Compatibility mode ENABLED.\nUsing CUDA 12.3 driver version 545.23.08 with kernel driver version 470.82.01.\nNOTE: The SHMEM allocation limit is set to the default of 64MB. This may be insufficient for PyTorch."
  - "nvcc warning : The 'compute_35', 'sm_35' architectures are deprecated, and may be removed in a future release\n[100%] Built target app"
  - "nvidia-smi says CUDA Version: 12.4 but nvcc says release 11.8. Driver 550.54, RTX 3090. Is that an error?"
  - "GPU: Tesla K80, Driver Version: 470.82.01\nnvidia-smi CUDA Version: 11.4\ntorch 1.10.0+cu102 works"
  - "| NVIDIA-SMI 580.65.06 Driver Version: 580.65.06 CUDA Version: 13.0 |\nGTX 1080 Ti\ncupy-cuda12x 13.6.0 works"
  - "Number of platforms 1\nPlatform Name NVIDIA CUDA\nNULL platform behavior\nclGetPlatformInfo(NULL, CL_PLATFORM_NAME, ...)  No platform\nclGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, ...)   No platform\nclCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU)  No devices found in platform"
  - "beignet-opencl-icd: no supported GPU found, this is probably the wrong opencl-icd package for this hardware\nUsing NVIDIA Corporation , OpenCL platform: NVIDIA CUDA\nUsing OpenCL device: GeForce GTX 760"
  - "PyTorch was not compiled with cuDNN attention\nTorch was not compiled with memory efficient attention"
  - "WARNING: Open MPI was not built with CUDA-aware support; falling back to staging.\nEpoch 1 done"
  - "tensorflow 2.15.0\nWindows 11, WSL2\nRTX 3060\n[PhysicalDevice(name='/physical_device:GPU:0', device_type='GPU')]\ncould not open file to read NUMA node: /sys/bus/pci/devices/0000:01:00.0/numa_node"
  - "Waiting for cache lock: Could not get lock /var/lib/dpkg/lock-frontend"
  - "Successfully installed nvidia-cublas-cu12-12.1.3.1 nvidia-cuda-runtime-cu12-12.1.105 nvidia-cudnn-cu12-8.9.2.26 torch-2.1.0\nTesla T4, Driver Version: 525.105.17"
  - "Jittor(1.3.8.5) g++ at /usr/bin/g++(11.4.0)\nFound nvcc(12.2.140)\ncuda_driver_version: [12, 0]\ncuda key:cu12.2.140_sm_86\nCUDA enabled.\nOK"
  - "paddlepaddle==2.6.1\nDriver Version: 535.54.03\nThe run ends without errors."
  - "tensorflow 2.4.1\nNum GPUs Available: 1\nThe GPU is not used by the data pipeline."
  - "You may need to install 'nccl2'\nPaddlePaddle works well on 1 GPU."
  - "torch 1.5.0\ndriver 410.48\nIt works."
harmless:
  - "ldconfig: /usr/lib/wsl/lib/libcuda.so.1 is not a symbolic link"
  - "Found GPU0 which is of cuda capability 8.9.\nMinimum and Maximum cuda capability supported by this version of PyTorch is (5.0) - (8.6)"
  - "Installed CUDA version 11.8 does not match the version torch was compiled with 11.7 but since the APIs are compatible, accepting this combination"
  - "Could not load library with AVX2 support due to:\nModuleNotFoundError(\"No module named 'faiss.swigfaiss_avx2'\")"
  - "E cuda_dnn.cc:9261] Unable to register cuDNN factory\nCould not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file"
  - "The detected CUDA version (11.7) has a minor version mismatch with the version that was used to compile PyTorch (11.3)."
  - "I0919 xla_bridge.py:350] Unable to initialize backend 'tpu_driver': NOT_FOUND: Unable to find driver in registry given worker:\nUnable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so: libtpu.so: cannot open shared object file: No such file or directory\n[cuda(id=0)]"
  - "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file: No such file or directory\nIgnore above cudart dlerror if you do not have a GPU set up on your machine."
  - "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file: No such file or directory; LD_LIBRARY_PATH: /usr/lib64-nvidia\nCould not load dynamic library 'libnvinfer_plugin.so.7'; dlerror: libnvinfer_plugin.so.7: cannot open shared object file\nTF-TRT Warning: Cannot dlopen some TensorRT libraries. If you would like to use Nvidia GPU with TensorRT, please make sure the missing libraries mentioned above are installed properly."
  - "E cuda_blas.cc:1515] Unable to register cuBLAS factory: Attempting to register factory for plugin cuBLAS when one has already been registered\nE cuda_fft.cc:607] Unable to register cuFFT factory\ntensorflow 2.15.0 CUDA Version: 12.2 Tesla T4"
  - "Allocation of 1228800000 exceeds 10% of free system memory.\nEpoch 1/10"
  - "'+ptx85' is not a recognized feature for this target (ignoring feature)\nEpoch 1/10"
without a GPU:
  - "Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file\nkernel driver does not appear to be running on this host (desk)"
has no GPU:
  - "On a laptop without a GPU: Could not load dynamic library 'nvcuda.dll'; dlerror: nvcuda.dll not found"
Those are not supported:
  - "Device name: AMD Radeon RX 7900 XTX"
  - "Metal device set to: Apple M2"
profiler:
  - "Could not load dynamic library 'libcupti.so.11.0'; dlerror: libcupti.so.11.0: cannot open shared object file"
not a failure:
  - "Allocator ran out of memory trying to allocate 2GiB. The caller indicates that this is not a failure"
not a fault:
  - "Failed to launch ptxas\nRelying on driver to perform ptx compilation."
  - "Jittor(1.3.4.4) src: /x\ng++ at /usr/bin/g++(11.2.0)\nFound nvcc(11.4.100)\ncuda key:cu11.4.100_sm_86\n[e 0518 22:51:38.932443 60 compiler.py:882] jit_utils updated, please rerun your command."
half an hour:
  - "was not built with CUDA kernel binaries compatible with compute capability 9.0."
times several kernels:
  - "forward try kernel 2\ninstance 0: cannot be used\nIt looks stuck."
assertion:
  - "thread: [3,0,0] Assertion `t >= 0` failed.\nCUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"
  - "Error: /paddle/paddle/phi/kernels/gpu/cross_entropy_kernel.cu:998 Assertion `false` failed. The value of label expected >= 0 and < 2, or == 255, but got 38.\nOSError: (External) CUDA error(719), unspecified launch failure.\nCUDNN error(8), CUDNN_STATUS_EXECUTION_FAILED"
compute-sanitizer:
  - "CUDA error: an illegal memory access was encountered"
tensors:
  - "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x8 and 16x2)"
  - "jittor CUDA related path found in LD_LIBRARY_PATH or PATH\nRuntimeError: Wrong inputs arguments, Please refer to examples(help(jt.ops.reshape)).\nFailed reason:[f 0 reshape_op.cc:50] Check failed x_items(12) == y_items(10) reshape shape is invalid for input of size"
  - "ValueError: (InvalidArgument) Broadcast dimension mismatch. Operands could not be broadcast together with the shape of X = [2, 3]\nPlease NOTE: device: 0, GPU Compute Capability: 8.9, Driver API Version: 12.2, Runtime API Version: 11.2"
  - "RuntimeError: CUDA error: CUBLAS_STATUS_INVALID_VALUE\nValueError: Expected input batch_size (3) to match target batch_size (4)"
  - "cuDNN version: 8902\ntorch 2.1.0+cu121\nsize mismatch for fc.weight: copying a param"
own code, at train.py:
  - "Traceback (most recent call last):\nFile \"train.py\", line 3\nAssertionError: dataset not found\nJittor(1.3.9.2) g++ at /usr/bin/g++(9.4.0) cuda key:cu11.2.152_sm_86\nCUDA enabled."
not a whole file:
  - "_pickle.UnpicklingError: invalid load key, 'v'."
where the:
  - "NCCL WARN Trunk failed\nRuntimeError: it broke"
  - "KeyError: 'label'"
  - "tensorflow 2.10\nGTX 1080\nCUDA Version: 13.0\nDriver Version: 580.65.06\nFileNotFoundError: data.csv"
arguments:
  - "cuDNN error: CUDNN_STATUS_BAD_PARAM"
  - "UserWarning: Plan failed with a cudnnException: CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: cudnnFinalize Descriptor Failed cudnn_status: CUDNN_STATUS_NOT_SUPPORTED\ntraining goes on"
  - "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may appear if you passed in a non-contiguous input."
does not show:
  - "paddle 2.6.1\nValueError: (InvalidArgument) The input of Op(Conv) should be a 4-D Tensor\nCUDA error(719), unspecified launch failure."
  - "cupy.cuda.compiler.CompileException: /tmp/tmpx/kern.cu(5): error: identifier \"idx\" is undefined\nNVRTC_ERROR_COMPILATION (6)\nmy RawKernel"
  - "RuntimeError: CUDA error: unspecified launch failure\nmy own kernel, RTX 3090, driver 535.54, CUDA 12.1"
  - "cudaError_t err = cudaMalloc(&p, n); if (err != cudaSuccess) printf(\"CUDA error: %s\")\nResult = PASS"
.cu file:
  - "my_kernel.cu(12): error: identifier \"idx\" is undefined\n1 error detected in the compilation of \"my_kernel.cu\".\nerror: command '/usr/local/cuda/bin/nvcc' failed with exit status 1"
spawn:
  - "OSError: (External) CUDA error(3), initialization error."
not ASCII:
  - "NVRTC_ERROR_COMPILATION (6)\nCatastrophic error: cannot open source file \"C:\\黄\\7cb9_2.cubin.cu\""
Two ranks:
  - "NCCL WARN Duplicate GPU detected : rank 2 and rank 3\nncclInvalidUsage"
dealt with:
  - "NVRM: Xid (PCI:0000:3b:00): 63, pid=812"
GPU number:
  - "CUDA error: invalid device ordinal"
rule of its API:
  - "CUDA error: operation not permitted when stream is capturing"
could not reach its index:
  - "WARNING: Retrying (Retry(total=0)) after connection broken\nERROR: No matching distribution found for kit"
runs the whole script again:
  - "RuntimeError: before the current process has finished its bootstrapping phase.\nRuntimeError: DataLoader worker (pid(s) 7) exited unexpectedly"
the backward pass still needs:
  - "RuntimeError: a variable has been modified by an inplace operation"
