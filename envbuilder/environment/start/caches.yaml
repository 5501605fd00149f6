# What `--caches` shares. A folder is the value of its `variable` or else `default`, under the user's cache folder.
# `passed` are settings that go with it. No token is among them: a login travels in the folder, or by --env.
- variable: HF_HOME
  default: huggingface
  passed: [HF_ENDPOINT, HF_HUB_OFFLINE, HF_HUB_DISABLE_XET, HF_HUB_DOWNLOAD_TIMEOUT, HF_HUB_ETAG_TIMEOUT]
  source: huggingface/huggingface_hub (constants.py)
- {variable: HF_HUB_CACHE, source: huggingface/huggingface_hub (constants.py)}
- {variable: HF_DATASETS_CACHE, source: huggingface/datasets (config.py)}
- {variable: TORCH_HOME, default: torch, source: pytorch/pytorch (torch/hub.py)}
