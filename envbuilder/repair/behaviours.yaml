# Functions whose default behaviour has changed, where a variable restores the old one. An import does not show such a
# change, so the project's main code is searched for calls. `because` follows the location of the call.
- function: torch.load
  package: torch
  versions: ">=2.6"
  since: 2025-01-29
  unless_argument: weights_only
  env: TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1
  because: >-
    calls torch.load, which from PyTorch 2.6 on refuses checkpoints with Python objects. With this variable a checkpoint can
    run code, as it could when the project was written, so load only files that you trust
  source: The message of torch.load in PyTorch 2.6, and the upload time of 2.6.0. torch/serialization.py reads the variable.
