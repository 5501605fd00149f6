# NCCL, and the NVSwitch fabric beneath it.
sources:
  nccl: NVIDIA/nccl at 5067397c (ncclGetErrorString, the WARN lines of src/, and docs/userguide/source/troubleshooting); vllm-project/vllm (docs/usage/troubleshooting.md)
  torch: PyTorch's wrapping of NCCL's results, as in https://github.com/Peterande/D-FINE/issues/289
  shm: HRNet/DEKR issue 18; pytorch/pytorch issue 49095
  fabric: NVIDIA's Fabric Manager user guide; leptonai/gpud at 4a8de33a (fabric-manager/log_matcher.go); https://github.com/NVIDIA/gpu-driver-container/issues/735
  errors: driver_types.h and cudaGetErrorString in the wheel nvidia-cuda-runtime 13.0.96

signatures:
  - name: ranks-share-a-gpu
    source: nccl
    match: ['Duplicate GPU detected', 'Multiple Ranks are using the same GPU']
    tags: [own-bug]
    note: Two ranks use one GPU. Remove any fixed device from the program, give each rank its own with `torch.cuda.set_device(LOCAL_RANK)`, and start no more ranks than there are GPUs. MIG slices of one GPU give this error whatever the program does, because NCCL does not support them.
  - name: nccl-finds-no-interface
    source: nccl
    match: ['no socket interface found', 'NET/(?:Socket|IB) : no (?:IP|usable listening)? interface found', 'verify NCCL_OOB_NET_IFNAME']
    says: NCCL finds no network interface to use.
    causes: {nccl-failure: 92}
    fix: Set NCCL_SOCKET_IFNAME to an interface that `ip -br addr` lists as up on that node (`lo` for one machine), or unset it.
  - name: nccl-cannot-connect
    source: nccl
    match:
      - 'socket(?:Start|Poll|Finalize)?Connect\w*:? ... (?:refused|timed out|No route to host|unreachable|connection abort)'
      - 'NCCL WARN (?:Call to)? connect .. failed'
      - 'Net : (?:error encountered when getting address info|No valid)'
      - 'NET/Socket : peer \S+ message truncated'
    says: NCCL cannot reach another rank over the network.
    causes: {nccl-failure: 85}
    fix: On every node, set NCCL_SOCKET_IFNAME to the interface that joins them (see `ip -br addr`; not docker0), and open the firewall between them. Containers need `--network host`.
  - name: nccl-cannot-pin-memory
    source: nccl
    match: ['Call to ibv_(?:reg_(?:dmabuf_)?mr|create_(?:qp|cq))\w* failed']
    says: InfiniBand could not pin memory for NCCL.
    causes: {nccl-failure: 90}
    fix: Lift the limit with `ulimit -l unlimited` (in Docker `--ulimit memlock=-1`, on Kubernetes the capability IPC_LOCK). NCCL_IB_DISABLE=1 avoids InfiniBand.
  - name: infiniband-failed
    source: nccl
    match: ['Call to ibv_\w+ failed', 'NET/IB\S* :? Got (?:completion|CQE) (?:from peer|with error)', 'NET/IB : Unable to (?:open|query)']
    says: NCCL's InfiniBand or RoCE transport failed.
    causes: {nccl-failure: 82}
    fix: Name the connected adapters (see `ibstat`) in NCCL_IB_HCA. For RoCE, set NCCL_IB_GID_INDEX to the v2 entry of `show_gids`; for timeouts, raise NCCL_IB_TIMEOUT. NCCL_IB_DISABLE=1 falls back to sockets.
  - name: nccl-versions-differ
    source: nccl
    match: ['Mismatched NCCL version detected', 'Bootstrap Root : mismatch in']
    says: The ranks differ in their NCCL version or in their number of ranks.
    causes: {nccl-failure: 88}
    fix: Use one environment and one world size on every node.
  - name: nccl-peer-transport-failed
    source: nccl
    match: ['failed to peer with device', 'cudaIpc(?:Get|Open)MemHandle failed', 'P2P is disabled between NVLINK connected GPUs', 'transport/(?:p2p|shm)\.cc:\d+ NCCL WARN Cuda failure', 'doesn.t support faster communication broadband via P2P']
    unless: [gpu-out-of-memory]
    says: NCCL could not set up direct transfers between the GPUs.
    causes: {nccl-failure: 78}
    fix: Set NCCL_P2P_DISABLE=1, NCCL_IB_DISABLE=1 and NCCL_CUMEM_HOST_ENABLE=0 in every worker. To keep direct transfers, turn off ACS or the IOMMU in the BIOS.
  - name: nccl-cannot-read-topology
    source: nccl
    match: ['NCCL WARN (?:Could not find (?:real path|gpu rank|NIC)|XML (?:Parse|Mismatch|Import)|No path computed|Could not open XML)']
    says: NCCL cannot work out how the GPUs are connected.
    causes: {nccl-failure: 78}
    fix: Upgrade NCCL (under WSL2 too), unset NCCL_TOPO_FILE and NCCL_GRAPH_FILE, and let the container see the host's /sys.
  - name: nvls-failed
    source: nccl
    match: ['Failed to bind NVLink SHARP', 'transport/nvls\.cc:\d+ NCCL WARN']
    unless: [gpu-out-of-memory]
    says: NCCL could not use NVLink SHARP, which Fabric Manager sets up.
    causes: {nccl-failure: 80, fabric-manager: 62}
    fix: Set NCCL_NVLS_ENABLE=0. To repair NVLink SHARP, stop nvidia-fabricmanager, run `sudo nvidia-smi --gpu-reset`, and start it again.
  - name: imex-not-working
    source: nccl
    match: ['MNNVL .. is available but not (?:working|supported)']
    says: NVLink between nodes is there, but its IMEX service or channel is not.
    causes: {nccl-failure: 85}
    fix: Start nvidia-imex and pass /dev/nvidia-caps-imex-channels to the job, or set NCCL_MNNVL_ENABLE=0.
  - name: collective-timed-out
    source: torch
    match: ['Watchdog caught collective operation timeout', 'NCCL (?:operations have failed or timed out|communicator was aborted)', '\bncclTimeout\b']
    unless: [own-bug]
    says: A collective did not finish in time. Either the GPUs cannot reach each other, or one rank never made the call.
    causes: {nccl-failure: 55}
    fix: If it is the first collective, set NCCL_P2P_DISABLE=1 or turn off the IOMMU. If it is a later one, find the rank that is elsewhere with TORCH_DISTRIBUTED_DEBUG=DETAIL, or raise `timeout` in init_process_group.
  - name: nccl-peer-gone
    source: nccl
    match: ['\bncclRemoteError', 'remote process exited or there was a network error', 'Connection closed by remote peer']
    unless: [own-bug]
    says: NCCL lost another rank. If that rank's log holds an earlier error, that one is the cause.
    causes: {nccl-failure: 52}
  - name: nccl-failed
    source: nccl
    match:
      - '\bnccl(?:UnhandledCuda|System|Internal)Error|\bncclInvalid(?:Usage|Argument)'
      - 'NCCL (?:error|failure) ... (?:unhandled (?:cuda|system) error|internal error|invalid (?:usage|argument))'
    unless: [own-bug]
    says: NCCL failed. Its result alone does not say why.
    causes: {nccl-failure: 54}
  - name: nccl-system-call-failed
    source: shm
    match: ['\bncclSystemError', 'NCCL (?:error|failure) ... unhandled system error']
    unless: [own-bug]
    says: A system call of NCCL failed, as one does when /dev/shm is full.
    causes: {shm-too-small: 33}
  - name: built-without-nccl
    source: torch
    match: ['Distributed package doesn.t have NCCL built in']
    says: This build of PyTorch has no NCCL, as on Windows, on macOS and in the CPU build.
    causes: {nccl-failure: 75, cpu-only-build: 50}
    fix: Use `backend="gloo"` in init_process_group, or a CUDA build on Linux or WSL2.
  - name: nccl-warns
    source: nccl
    match: ['\bNCCL WARN \S']
    tags: [run-failed]
  - name: fabric-manager-of-other-version
    source: fabric
    match: ['fabric manager NVIDIA GPU driver interface version <found> don.t match with driver version <needed>']
    says: Fabric Manager {found} refuses to start beside driver {needed}.
    causes: {fabric-manager: 97}
  - name: system-not-ready
    source: errors
    match: ['system not yet initialized', 'ERROR_?SYSTEM_?NOT_?READY', '<cuda_error> 802\b']
    says: CUDA waits for the NVSwitch fabric, which Fabric Manager has not set up (error 802).
    causes: {fabric-manager: 88}
  - name: fabric-manager-stopped
    source: fabric
    match: ['Failed to start (?:nvidia-fabricmanager\S* -)? NVIDIA fabric manager', 'nvidia-fabricmanager\.service(?:: (?:Failed|Control process exited)| failed| could not be found| not found)', '\bFabric State : (?:In Progress|Not Started)']
    unless: [no-nvswitch]
    says: Fabric Manager is not running, or has not finished.
    causes: {fabric-manager: 80}
  - name: no-nvswitch
    source: fabric
    match: ['NV_WARN_NOTHING_TO_DO', 'detected number of NVSwitches don.t match']
    says: Fabric Manager finds no NVSwitch, or not all of them.
    causes: {fabric-manager: 70}
    fix: If `lspci -d 10de::0680` lists none, this machine needs no Fabric Manager; run `sudo systemctl disable nvidia-fabricmanager`. A virtual machine must be given all of the switches.
  - name: nvswitch-failed
    source: fabric
    match: ['detected NVSwitch fatal error', '\bSXid \(PCI\S+ \d+, Fatal', 'failed to find the GPU handle \d+ in the multicast team']
    says: An NVSwitch has failed, or Fabric Manager has lost track of a GPU.
    causes: {fabric-manager: 82, gpu-fault: 60}
    fix: Run `sudo systemctl stop nvidia-fabricmanager; sudo nvidia-smi --gpu-reset; sudo systemctl start nvidia-fabricmanager`, or reboot.
