# envbuilder: edits no file in place
packages=$("$ENVBUILDER_PREFIX/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')

# Builds for CUDA 11 have Triton use this ptxas. One that came with nvcc stays.
ptxas=$packages/nvidia/cuda_nvcc/bin/ptxas
if [ -e "$ptxas" ] && [ ! -e "$ENVBUILDER_PREFIX/cuda/bin/ptxas" ]; then
    mkdir -p "$ENVBUILDER_PREFIX/cuda/bin"
    ln -sr "$ptxas" "$ENVBUILDER_PREFIX/cuda/bin/ptxas"
fi
