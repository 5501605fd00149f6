# Bugs in the user's own code. They give a note, and hide the errors that follow from them.
sources:
  torch: https://github.com/albertwy/SWRM/issues/2; pytorch/pytorch issue 73047
  errors: driver_types.h in the wheel nvidia-cuda-runtime 13.5.37
  python: Exceptions of CPython and the frameworks
  nvcc: The form of nvcc's errors, as in https://github.com/chrischoy/3D-R2N2/issues/16
  inplace: hytseng0509/CrossDomainFewShot issue 20
  paths: cupy/cupy issue 2100

signatures:
  - name: device-assertion
    source: torch
    match:
      - 'device-side assert triggered'
      - 'thread: \[[\d,]+\] Assertion'
      - 'cudaErrorAssert'
      - '<cuda_error> (?:59|710)\b'
      - '\.cuh?:\d+:? Assertion .. failed'
      - '\.(?:cu|h):\d+ Assertion'
    tags: [own-bug, gpu-worked]
    note: A kernel's assertion failed, so the GPU runs code. Usually an index or label is out of range, and later CUDA errors follow from it. Run on the CPU, or with CUDA_LAUNCH_BLOCKING=1, to see the line.
  - name: bad-kernel-call
    source: errors
    match:
      - 'illegal memory access'
      - 'ILLEGAL_?ADDRESS'
      - 'misaligned address'
      - 'invalid configuration argument'
      - 'too many resources requested for launch'
      - 'illegal instruction was encountered'
      - 'hardware stack error|invalid program counter|operation not supported on global/shared address space'
      - 'ERROR_?(?:MISALIGNED_?ADDRESS|ILLEGAL_?INSTRUCTION|INVALID_?(?:PC\b|ADDRESS_?SPACE|CONFIGURATION)|LAUNCH_?OUT_?OF_?RESOURCES|HARDWARE_?STACK)'
      - '<cuda_error> (?:9|77|70[01]|71[4-8])\b'
    tags: [own-bug]
    note: A kernel was called wrongly or touched memory that is not its own, which points to the program. Locate it with CUDA_LAUNCH_BLOCKING=1 or `compute-sanitizer`.
  - name: tensors-do-not-fit
    source: python
    match:
      - 'shapes cannot be multiplied'
      - 'size mismatch'
      - 'must match the size of tensor'
      - 'Expected all tensors to be on the same device'
      - 'Incompatible shapes'
      - 'Input to reshape is a tensor with'
      - 'does not index into param shape'
      - 'Invalid argument\w*: ... \bshape\b'
      - 'is invalid for input of size'
      - 'and weight type .. should be the same'
      - 'Cannot re-initialize CUDA in forked subprocess'
      - 'Dimensions must be equal'
      - 'Shape not match'
      - 'can''t convert cuda:\d device type tensor'
      - 'expected (?:scalar type|input\[)'
      - 'dimension mismatch'
      - 'could not be broadcast'
      - 'to match target (?:batch_size|size)'
      - 'Sizes of tensors must match'
      - 'Dimension out of range'
      - 'must have the same (?:dtype|shape)'
      - 'does not require grad'
      - 'backward through the graph a second time'
      - 'Given groups=\d+, weight of size'
      - 'is incompatible with (?:the)? layer'
      - 'Error\(s\) in loading state_dict'
      - 'Target \d+ is out of bounds'
      - '\(InvalidArgument\) .. (?:shape|dim|size|rank)'
      - 'Tracer\w+Error|ConcretizationTypeError'
      - 'Implicit conversion to a NumPy array'
      - 'Check failed \w*shape'
    tags: [own-bug]
    note: The error is about the program's tensors or processes, not about the installation.
  - name: tensor-changed-in-place
    source: inplace
    match: ['modified by an inplace operation']
    tags: [own-bug]
    note: The program changes a tensor that the backward pass still needs. Older releases of PyTorch missed some such cases, so unchanged code from before 2020 may run on `torch<1.5`.
  # These two only speak against a fault of the GPU. The failure's shape says whose fault it is.
  - name: python-bug
    source: python
    match: ['\b(?:Name|Key|Index|ZeroDivision|Syntax|Indentation|UnboundLocal)Error:']
    tags: [own-bug]
  - name: other-exception
    source: python
    match:
      - '\b(?:ModuleNotFound|FileNotFound|Type|Attribute|Value|Permission|Connection|UnicodeDecode|JSONDecode|NotImplemented)Error:'
      - 'ImportError: cannot import name'
    tags: [plain-exception]
  - name: compiler-cannot-read-path
    source: paths
    match: ['cannot open source file \S+\.cubin\.cu\b']
    tags: [own-bug]
    note: NVRTC cannot open its own temporary file, as happens when the path is not ASCII. Point TEMP and CUPY_CACHE_DIR at a plain folder.
  - name: error-in-own-kernel
    source: nvcc
    match: ['\.cu\(\d+\): error']
    tags: [unexplained]
    note: The compiler's error is in a .cu file of the program, not in a header of CUDA or the system.
