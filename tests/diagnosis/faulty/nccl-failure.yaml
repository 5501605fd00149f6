certain:
  - "NCCL WARN Bootstrap : no socket interface found"
  - "NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory"
likely:
  - "RuntimeError: Distributed package doesn't have NCCL built in"
  - "NCCL WARN socketStartConnect: Connect to 10.0.0.2<4711> failed : Software caused connection abort"
  - "NCCL WARN NET/IB: Got completion from peer 10.0.0.2<1> with status=12"
  - "NCCL WARN Mismatched NCCL version detected : rank 1"
  - "NCCL WARN failed to peer with device 1(=2000)"
  - "NCCL WARN Could not find real path of /sys/class/pci_bus"
  - "NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory"
  - "NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system."
  - "NCCL WARN Cuda failure 'peer access is not supported between these two devices'"
possible:
  - "ncclSystemError: System call failed."
  - "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)"
  - "ncclRemoteError: A call failed"
  - "ncclInternalError: Internal check failed."
