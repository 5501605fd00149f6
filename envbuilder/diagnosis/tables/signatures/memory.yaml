sources:
  errors: cuda.h and driver_types.h in the wheel nvidia-cuda-runtime 13.5.37
  tensorflow: tensorflow/tensorflow issues 136, 45238; its bfc_allocator.cc
  paddle: PaddlePaddle/Paddle issues 9230, 18819, 20990, 29811, 34725; PaddlePaddle/models issue 1543
  jittor: Jittor 1.3.11.0 (src/mem); https://github.com/Jittor/JittorLLMs/issues/80; its issue 144
  opencl: https://github.com/iotaledger-archive/ccurl/issues/34
  loader: pytorch/pytorch issue 5040; https://github.com/fastai/docker-containers/issues/21; ultralytics/ultralytics issue 1238; open-mmlab/mmsegmentation issue 3186; MIC-DKFZ/nnUNet issue 1898; pytorch/examples issue 148
  jax: https://github.com/jax-ml/jax/issues/17553
  nccl: NVIDIA/nccl issues 290, 342; https://github.com/pytorch/torchtitan/issues/853
  systems: Messages of CPython, libstdc++, the Linux kernel and Windows
  shm: PaddlePaddle/PaddleX issue 1397; PaddlePaddle/Paddle issue 41508; CSAILVision/semantic-segmentation-pytorch issue 80
  killed: Jittor/JittorLLMs issues 71, 126
  silent: facebookresearch/detectron2 issue 384
  session: https://github.com/tensorflow/tensorflow/issues/14433
  absurd: graphdeco-inria/gaussian-splatting issue 587

signatures:
  - name: absurd-request
    source: absurd
    match:
      - '\b(?:allocate|allocating|malloc) (?:\d{5,}(?:\.\d+)? Gi?B|\d{2,}(?:\.\d+)? Ti?B|[\d.]+ [PE]i?B|more than 1 EB|(?:\d{14,}|\d{2,3}(?:,\d\d\d){4,}) bytes)'
    unless: [host-out-of-memory]
    says: The program asked for far more memory than any GPU has, so the size itself is wrong. A kernel that did not run leaves such a number, and so does a bug in the program.
    causes: {arch-not-in-build: 45, extension-abi-mismatch: 30}
    shifts: {out-of-memory: -100}
    fix: A smaller batch cannot help. Delete the `build` folder of each extension, and compile it again on this machine with the GPU in TORCH_CUDA_ARCH_LIST. If there is no extension, print the shapes in the line that fails.
  - name: extension-was-called
    source: absurd
    match: ['\b(?:_C|_ext|_backend|\w+_cuda)\.\w+\(']
    needs: [absurd-request]
    shifts: {arch-not-in-build: 25}
  - name: gpu-out-of-memory
    source: errors
    match:
      - '\bCUDA (?:runtime)? (?:error|failure)? [:(\d),'']* out of memory'
      - '(?:CUDA_ERROR|cudaError)_?(?:OUT_OF_MEMORY|MemoryAllocation)'
      - '<cuda_error> 2\b'
      - '\(2 vs\. 0\) out of memory'
      - '\b(?:cudaMalloc\w*|cuMemAlloc\w*|GPUassert) .. out of memory'
      - '(?:torch|cuda|memory)\.OutOfMemoryError'
      - 'out of memory (?:allocating|to allocate) [\d,]+ bytes'
      - '\bGPU out of memory'
    unless: [absurd-request]
    says: The GPU ran out of memory.
    causes: {out-of-memory: 92}
    tags: [gpu-worked]
  - name: allocator-exhausted
    source: tensorflow
    match:
      - 'OOM when allocating tensor'
      - 'RESOURCE_? EXHAUSTED: (?:Out of memory|failed to allocate|Error allocating)'
      - 'ran out of memory trying to allocate'
      - 'Dst tensor is not initialized'
      - 'ResourceExhaustedError .. failed to allocate'
      - '\bRESOURCE_EXHAUSTED: .. (?:alloc|memory)'
      - 'ResourceExhaustedError\W* (?:Fail|OOM|Out of)'
      - 'memory::allocation::BadAlloc'
      - 'thrust::system::detail::bad_alloc'
      - 'Failed to allocate memory for requested buffer'
      - 'rmm::(?:bad_alloc|out_of_memory)'
    unless: [absurd-request]
    says: The framework's allocator ran out of memory.
    causes: {out-of-memory: 90}
    tags: [gpu-worked]
  - name: allocator-retries
    source: tensorflow
    match: ['ran out of memory trying to allocate ... The caller indicates that this is not a failure']
    masks: true
    note: The allocator's warning that "this is not a failure" means that a faster algorithm was skipped for lack of memory.
    shifts: {out-of-memory: 15}
  - name: pool-exhausted
    source: paddle
    match: ['Out of memory error on GPU', 'Cannot (?:malloc|allocate) [\d.]+ \w?B (?:GPU memory|in GPU|memory on GPU)', 'Insufficient GPU memory', 'allocating <= available', 'Error: out of memory at \[']
    unless: [absurd-request]
    says: The GPU ran out of memory.
    causes: {out-of-memory: 92}
    tags: [gpu-worked]
  - name: device-allocation-failed
    source: jittor
    match: ['Unable to alloc cuda device memory', 'GPU memory is overflow']
    says: The GPU's memory is full.
    causes: {out-of-memory: 88}
  - name: opencl-allocation-failed
    source: opencl
    match: ['MEM_OBJECT_ALLOCATION_FAILURE', 'OpenCL error,? (?:code)?:? -4\b']
    says: OpenCL could not allocate a buffer on the GPU.
    causes: {out-of-memory: 85}
  - name: memory-named-in-prose
    source: paddle
    match: ['显存(?:不足|不够|溢出|爆)', '爆显存', '\bout of (?:GPU|video|device|CUDA)? memory']
    says: The report speaks of running out of memory.
    causes: {out-of-memory: 42}
  - name: host-out-of-memory
    source: systems
    match:
      - 'DataLoader worker .. killed by signal: Killed'
      - 'Out of memory: Kill(?:ed)? process'
      - '\boom[-_]kill'
      - 'Killed signal terminated program cc1'
      - "DefaultCPUAllocator: (?:can't allocate|not enough) memory"
      - 'paging file is too small'
      - '页面文件太小'
      - 'CPU memory is overflow'
      - 'OOM when allocating tensor ... by allocator cpu'
      - 'Maybe out of memory, please reduce your worker size'
      - 'Fail to alloc memory of \d+ size'
      - 'Unable to allocate [\d.]+ [KMGT]iB for an array'
    masks: true
    says: The host's memory, not the GPU's, ran out.
    causes: {out-of-memory: 78}
    fix: Use fewer workers or compile jobs, or raise the memory limit of the job or container.
  - name: loader-out-of-shm
    source: loader
    match:
      - 'workers are out of shared memory'
      - 'insufficient shared memory \(shm\)'
      - 'DataLoader worker .. killed by signal: Bus error'
      - 'unable to (?:write to|resize) file </torch_'
      - 'shared memory object </torch_ ... No space left'
      - 'unable to allocate shared memory\(shm\)'
      - 'unable to mmap \d+ bytes from file </torch_'
      - 'Memory map failed when create shared memory'
    says: The data loader's workers ran out of shared memory.
    causes: {shm-too-small: 92}
  - name: segment-not-created
    source: nccl
    match:
      - 'Error while creating shared memory segment'
      - 'posix_fallocate failed : No space left'
      - 'failed to extend /dev/shm'
      - '/dev/shm\S* .. No space left on device'
      - 'No space left on device\W* /dev/shm'
      - '\b100% /dev/shm'
      - '(?:SemLock|SharedMemory|shm_open|_share_\w+)\( ... No space left on device'
    says: A segment of shared memory could not be created.
    causes: {shm-too-small: 90}
  - name: bus-error
    source: loader
    match: ['\bBus error\b', '\bSIGBUS\b', '\bexitcode\W* -7\b', '\bsignal 7\b', '总线错误']
    says: The process died of a bus error.
    causes: {shm-too-small: 48}
  - name: worker-died-in-silence
    source: silent
    match: ['DataLoader worker .. exited unexpectedly']
    unless: [own-bug, plain-exception]
    says: A loader's worker died with no exception of its own, as it does when /dev/shm or the host's memory is full.
    causes: {shm-too-small: 32}
  - name: workers-start-again
    source: systems
    match: ['has finished its bootstrapping phase']
    tags: [own-bug]
    note: Each worker runs the whole script again. Guard the script's work with a test of `__name__`.
  - name: worker-died
    source: loader
    match:
      - 'ncclShm\w+'
      - '\bworkers? (?:exit|died|(?:is|are) no longer alive)'
      - 'Blocking queue is killed'
      - 'DataLoader reader thread raised an exception'
      - 'BrokenProcessPool'
    needs: [container]
    says: A worker process or its channel failed inside a container.
    causes: {shm-too-small: 30}
    unless: [own-bug]
  - name: workers-hang-in-container
    source: loader
    match: ['\bnum_workers\b', '\bDataLoader\b']
    needs: [container, hang]
    unless: [own-bug]
    says: Loader workers hang inside a container, as they can when /dev/shm fills up.
    causes: {shm-too-small: 22}
  - name: no-space-for-workers
    source: loader
    match: ['\b(?:DataLoader|(?:num_)?workers|multiprocessing)\b']
    needs: [no-space]
    says: Worker processes found no space, and they pass their data through /dev/shm.
    causes: {shm-too-small: 34}
  - name: no-space
    source: systems
    match: ['No space left on device']
  - name: little-memory-free
    source: jax
    match: ['Memory usage: [12]?\d{1,8} bytes free']
    shifts: {out-of-memory: 35}
  - name: allocator-backs-off
    source: tensorflow
    match: ['failed to allocate [\d.]+\w* \(\d+ bytes\) from device: (?:RESOURCE_EXHAUSTED: :?)? CUDA_ERROR_OUT_OF_MEMORY(?:: out of memory)?']
    masks: true
    says: The allocator could not reserve a block of GPU memory. It then tries a smaller one, so the run may go on.
    causes: {out-of-memory: 58}
  - name: shm-said-small
    source: shm
    match:
      - 'Shared memory size is less than'
      - '共享内存(?:不足|不够|太小|过小)'
      - '\bshm 64M'
      - '(?:not enough|insufficient|out of) shared memory'
      - '/dev/shm .. (?:is full|too small|only \d+ bytes)'
    needs: [failure]
    unless: [own-bug]
    says: Shared memory is small here.
    causes: {shm-too-small: 48}
  - name: some-allocation-failed
    source: errors
    match:
      - '\b(?:cudaMalloc\w*|cuMemAlloc\w*|cudaHostAlloc)\W* (?:failed|error)'
      - '(?:failed|unable|not able) to alloc\w* .. (?:memory|bytes|buffer|MiB|GiB|workspace)'
      - 'std::bad_alloc'
      - '\bMemoryError\b'
      - '(?:not enough|insufficient) (?:free)? (?:GPU|device|video|CUDA) memory'
      - '内存(?:不足|溢出)'
    unless: [own-bug]
    says: An allocation failed.
    causes: {out-of-memory: 46}
  - name: process-killed
    source: killed
    match: ['已杀死', '\bexit(?:ed with)? code:? (?:137|-9)\b', '[^a-z\s] Killed\b', '\b(?:gets?|got|was) killed\b']
    unless: [own-bug, hang]
    says: The process was killed, which the kernel does when the host's memory runs out.
    causes: {out-of-memory: 36}
    fix: Use fewer workers or compile jobs, or raise the memory limit of the job or container.
  - name: operator-could-not-allocate
    source: jittor
    match:
      - 'failed\. \[OP TYPE\]: (?:empty|array)'
      - 'appear time -> node cnt'
      - '=== display_memory_info ==='
      - 'unable to alloc var'
    needs: [failure]
    unless: [own-bug]
    says: The framework printed the state of its memory, as it does when an allocation fails.
    causes: {out-of-memory: 44}
  - name: session-not-created
    source: session
    match: ['Failed to create session', 'failed initializing StreamExecutor', 'cuDevicePrimaryCtxRetain']
    says: The framework could not make a context on the GPU.
    causes: {out-of-memory: 40, driver-too-old: 34, gpu-unavailable: 25}
