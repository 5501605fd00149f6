# Where logs state facts. The first row that gives a fact wins, and later rows cannot match the same
# text. So a row without a placeholder hides numbers that are not facts about this machine.
sources:
  smi: Captures in utkuozdemir/nvidia_gpu_exporter (internal/captures).
  tools: Output of nvcc, CMake, pip, conda and the frameworks, as it appears in the reports under `signatures/`.
  prose: What people write beside their logs in the same reports.

facts:
  - source: tools  # requirements, ranges and advice
    match:
      - '\b(?:requires?|required|needs?|at least|minimum|try|supports?|up to) (?:the|a|an|of|is|:)? (?:nvidia)? (?:cuda|cudnn|driver|gcc|g\+\+)(?: toolkit| driver)?(?: version)? [:(]? v?\d[\d.]*'
      - '(?:需要|要求|支持)(?:的)? (?:cuda|cudnn|驱动|gcc) (?:版本)? \d[\d.]*'
      - '\b(?:cuda|cudnn|driver|gcc) \d[\d.]* (?:or|and) (?:newer|later|higher|above|older|earlier|lower|up)\b'
      - 'was built for:? PyTorch [\w.+]+ with CUDA \w+'
      - '\b(?:requires|depends on|Collecting|Downloading|Uninstalling|Successfully uninstalled|Found existing installation:) [a-z][\w-]*(?: |[=<>~]=?)\d[\w.+]*'
      - 'NVIDIA_REQUIRE_CUDA=\S+'
      - '--require=cuda\S+(?: brand=\S+)*'
      - 'Using CUDA [\d.]+ driver version [\d.]+ with kernel driver version [\d.]+'
      - 'Driver Release \d[\d.]*'
      - 'NVIDIA \d+\.xx Legacy'
      - '\[GCC \d[\d.]*'
      - 'GCC version: gcc version \d[\d.]*'
      - 'Minimum (?:required)? (?:cuda|compute) capability .. \d\.\d'
      - '(?:requires?|required|needs?|minimum|at least|only supported on|only available on) .. (?:compute|cuda) capability (?:of|is|>=|>)? \d\d?\.\d'
      - '(?:compute|cuda) capability (?:of)? (?:at least|>=|>|<) \d\d?\.\d'
      - '(?:compute|cuda) capability (?:of)? \d\d?\.\d (?:or|and|\+)'

  - source: smi
    match:
      - 'NVIDIA-SMI [\d.]+ Driver Version : <driver> CUDA Version : <driver_cuda>'
      - '(?:Driver|KMD) Version : <driver> CUDA (?:UMD)? Version : <driver_cuda> \|'
      - 'KMD Version : <driver> CUDA UMD Version : <driver_cuda>'
      - 'NVIDIA-SMI [\d.]+ Driver Version : <driver>'
      - 'NVRM version: NVIDIA UNIX (?:Open Kernel Module for)? \w+ (?:Kernel Module)? <driver>'
      - '\b<used_mib> MiB / <total_mib> MiB'
      - 'NVML library version: <driver_library>'
      - 'client has the version <driver_library>, but ... kernel module has the version <driver>'
      - 'but version <driver> was detected and compatibility mode'
      - 'libcuda reported version is: <driver_library>'
      - '\bii libnvidia-compute-\d+(?::amd64)? <driver_library>'
      - 'kernel reported version is: <driver>'

  - source: tools  # the driver's CUDA, and the program's
    match:
      - 'CUDA Driver Version / Runtime Version <driver_cuda> / <runtime>'
      - 'Driver API Version: <driver_cuda>, Runtime API Version: <runtime>'
      - 'CUDA-version: <runtime> \(<driver_cuda>\)'
      - 'OpenCL \d\.\d CUDA <driver_cuda>'
      - 'cuda_driver_version: \[<driver_cuda>\]'
      - '\bCUDA Driver(?: Version)? [:=]? <driver_cuda>\b'
      - 'driver on your system is too old \(found version <driver_cuda>\)'
      - "driver's CUDA version is <driver_cuda>"
      - 'CUDA used to build PyTorch: <runtime>'
      - '\(you have \d[\w.]*\+cu<runtime_tag>\)'
      - 'PyTorch has CUDA Version\W*<runtime>'
      - 'version torch was compiled with <runtime>'
      - '\b(?:py)?torch\S* .. cudatoolkit=<runtime>'
      - 'torch\.version\.cuda\)? [:=]? ["'']?<runtime>'
      - 'CUDA Runtime Version : <runtime> \(linked to'
      - 'older than the (?:ptxas|PTX compiler) (?:CUDA)? version \(?<runtime>'
      - 'CUDA Build Version : <runtime>'
      - 'used to compile PyTorch \(<runtime>\)'
      - '\b(?:py)?torch(?: version)? [=:-]* \d[\w.]*(?:\+|%2B)cu<runtime_tag>\b'
      - '\bpytorch-cuda =* <runtime>'
      - '\bpy3\.\d+_cuda<runtime>'
      - 'nvidia[-_]cuda[-_]runtime(?:[-_]cu1\d)? [=-]* <runtime>'
      - 'paddlepaddle[-_]gpu [=:-]* \d[\d.]*post<runtime_tag>\b'
      - '\bcupy[-_]cuda<runtime_tag>\b'
      - '\bjaxlib [=-]* [\d.]+\+cuda<runtime_tag>\b'
      - 'Successfully opened dynamic library libcudart\.so\.<runtime>'
      - 'torch\.__version__\)? \W?\d[\w.]*\+cu<runtime_tag>\b'
      - '\bpy3\d+cuda<runtime_tag>cudnn'
      - '\bpytorch/pytorch:[\d.]+-cuda<runtime>'
      - '\bpaddle:[\d.]+-gpu-cuda<runtime>'
      - 'installed Paddle is compiled with CUDA <runtime>, but CUDA runtime version in your machine is <driver_cuda>'
      - '\b(?:jax[\[_-]|jaxlib [=-]* [\d.]+\+|cupy[-_])cuda<runtime_major>'

  - source: tools  # the compiler of GPU code
    match:
      - '\bnvcc(?:\.exe)?\(<toolkit>\)'
      - '\bcu<toolkit>_sm_<sm>'
      - '\bcuda key: cu<toolkit>'
      - 'NVRTC Version : \(<toolkit>\)'
      - 'CUDA compiler identification is NVIDIA <toolkit>'
      - 'Cuda compilation tools, release <toolkit>'
      - 'The detected CUDA version \(<toolkit>\)'
      - 'Found CUDA(?:Toolkit)?: \S+ \(found (?:suitable)? version "<toolkit>'
      - 'CUDA runtime version: <toolkit> (?:CUDA_MODULE_LOADING|GPU models)'
      - 'version\.txt CUDA Version <toolkit>'
      - '\bnvcc (?:-V|--version|version|版本)? (?:is|:|=)? v?<toolkit>'
      - '\bcuda[-/\\]?v?<toolkit>\w*[/\\]bin[/\\]nvcc'

  - source: tools  # cuDNN
    match:
      - 'Loaded runtime CuDNN library: <cudnn>'
      - 'CUDNN version in your machine is <cudnn>'
      - 'compiled with CUDNN \d[\d.]*'
      - 'cuDNN Build Version : <cudnn_built>'
      - 'Loaded cuDNN version <cudnn>'
      - 'device: \d+, cuDNN Version: <cudnn>'
      - 'CUDNN_MAJOR <major> #? define CUDNN_MINOR <minor> #? define CUDNN_PATCHLEVEL <patch>'
      - 'CuDNN library status: -- version: <cudnn_installed>'
      - 'nvidia[-_]cudnn[-_]cu1\d [=-]* <cudnn_installed>'
      - 'libcudnn\d(?:-dev)?(?::amd64)? [=_]? <cudnn_installed>'

  - source: tools  # the host compiler
    match:
      - '\bg\+\+(?:-\d+)?\(<gcc>\)'
      - '/jt[\d.]+/g\+\+<gcc>/'
      - 'CUDA compiler identification ... host compiler GNU <gcc>'
      - 'CXX compiler identification is GNU <gcc>'
      - '\b(?:gcc|g\+\+)(?: version:)? \([^)]*\) <gcc>'
      - '/include/c\+\+/<gcc>/'

  - source: tools  # the GPU, and the code that the build holds
    match:
      - 'current PyTorch install supports CUDA capabilities <archs>'
      - 'get_arch_list\(\)\)? \[''<archs>'
      - 'Paddle installation with arch: <archs>'
      - 'compiled for <archs> ,? but your current GPU is <sm>\b'
      - 'supported by this version of PyTorch is \(<oldest_sm>\) - \(<newest_sm>\)'
      - '--gpu-name=sm_<sm>[af]?\b'
      - 'Run cmd failed: \S*nvcc\S* -arch=compute_<sm>\b'
      - '\bcompute_capability = <sm>0\b'
      - 'Found cuda archs: \[<sm>'
      - 'CUDA Capability Major/Minor version number: <sm>'
      - '\b(?:compute|cuda) capability (?:is|of|:|=)? (?:sm_)?<sm>\b'
      - '\bmajor[:=] <major>,? minor[:=] <minor>\b'
      - '算力 (?:是|为|:)? <sm>\b'

  - source: tools  # the processor
    match: ['\b<arm>-linux-gnu', 'linux[\d_]*[-_]<arm>\b', '\bArchitecture: <arm>\b', '\b<arm> GNU/Linux', '-<arm>-with-glibc', 'targets/<arm>-linux']

  - source: prose
    match:
      - '\b(?:driver|drivers)(?:[ _]version| ver\.?)? (?:is|was|:|=|-)? (?:nvidia)? \(?[vr]?<driver>\b'
      - '驱动(?:程序)?(?:版本)?(?:号)? (?:是|为|:)? <driver>\b'
      - '\bnvidia[- ]<driver>\b'
      - '\b<driver> (?:nvidia)? drivers?\b'
      - '\bxserver-xorg-video-nvidi\S* <driver>'
      - '\bnvidia-smi\W* (?:shows|says|reports|显示)? (?:的)?\W* cuda (?:version|版本)? (?:is|:|为|是)? <driver_cuda>'
      - '\b(?:supports?|for) (?:up to|at most) cuda <driver_cuda>'
      - '\bCUDA Version : <listed_cuda>'
      - '\bcuda/cudnn(?: version)? :? (?:cuda)? <stated_cuda> [/,] (?:cudnn)? v?<cudnn>'
      - '\bcudnn(?: version|版本)? (?:is|:|=|==|-|是|为)? v?<cudnn>\b'
      - '\bcuda(?: toolkit)?(?: runtime)?(?: version|版本)? (?:is|:|=|==|-|是|为)? v?<stated_cuda>'
      - '\bnvidia/cuda:<stated_cuda>'
      - '\b(?:gcc|g\+\+)(?: version|版本)? (?:is|:|=|是|为)? v?<gcc>\b'
