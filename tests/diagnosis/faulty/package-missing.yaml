likely:
  - "PyTorch version: 2.1.0+cu121\nIs CUDA available: True\nGPU 0: Tesla T4\nNvidia driver version: 525.105.17\nModuleNotFoundError: No module named 'yaml'"
  - "FileNotFoundError: [Errno 2] No such file or directory: 'ffprobe'"
  - "OSError: [E050] Can't find model 'en_core_web_sm'. It doesn't seem to be a Python package or a valid path to a data directory."
