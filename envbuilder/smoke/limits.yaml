# What the project's code gets while `smoke` runs it outside a container.

# The variables that the code keeps, beside those that the environment sets. Names are whole: a pattern such as
# NVIDIA_* would also match an API key.
variables:
  - names: [PATH, LANG, LC_ALL, LC_CTYPE, TZ, USER, LOGNAME, LD_LIBRARY_PATH, LD_PRELOAD]
    source: environ(7) and ld.so(8)
  - names: [PYTHONPATH, PYTHONHOME, PYTHONNOUSERSITE, PYTHONPYCACHEPREFIX, VIRTUAL_ENV, CONDA_PREFIX]
    source: Python's "Command line and environment"; the activation scripts of venv and conda
  - names: [CC, CXX, CPATH, C_INCLUDE_PATH, CPLUS_INCLUDE_PATH, LIBRARY_PATH]
    source: GCC's "Environment Variables Affecting GCC", and make's names for the compilers
  - names: [CUDA_HOME, CUDA_PATH, CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER, CUDA_MPS_PIPE_DIRECTORY, NVIDIA_TF32_OVERRIDE]
    source: Model-labelled, from the variables that find the CUDA toolkit and choose GPUs
  - names: [ENVBUILDER_PREFIX, ENVBUILDER_ARCHS, ENVBUILDER_DEVICE, ENVBUILDER_PROJECT]
    source: envbuilder's own

# The caches that the code can write. `folder` is under the home folder, or under the value of `variable`.
# Confined code cannot make the folder, so it is made beforehand, unless it is only for another `framework`.
caches:
  - folder: .cache/envbuilder/bytecode
    source: dockerfiles/enter.j2
  - folder: .cache/jittor
    variable: JITTOR_HOME
    framework: jittor
    source: Model-labelled, from `home` in Jittor's jittor_utils. Its import takes minutes without this cache.
