certain:
  - "DataLoader worker (pid 9) is killed by signal: Bus error."
  - "NCCL WARN Error while creating shared memory segment"
  - "RuntimeError: (Unavailable) Memory map failed when create shared memory."
  - "RuntimeError: unable to mmap 64 bytes from file </torch_1_2_3>: Cannot allocate memory (12)"
  - "NCCL WARN Call to posix_fallocate failed : No space left on device"
likely:
  - "Training in a container ends with:\nBus error (core dumped)"
possible:
  - "RuntimeError: DataLoader worker (pid(s) 7, 8) exited unexpectedly"
  - "with 8 workers: OSError: No space left on device"
  - "in a pod: DataLoader worker (pid(s) 7, 8) exited unexpectedly"
  - "paddle RuntimeError: DataLoader 1 workers exit unexpectedly, pids: 3348\n在 docker 中训练"
  - "Shared memory size is less than 1G, disable shared_memory in DataLoader\nSystemError: (Fatal) Blocking queue is killed because the data reader raises an exception."
  - "RuntimeError: DataLoader worker (pid 7948) exited unexpectedly with exit code 1\nin docker"
  - "failed (exitcode: -7) local_rank: 0"
  - "Epoch: [0]\nIt freezes at random in docker with num_workers>0."
