# envbuilder: edits no file in place
# setup.py runs a bare `cmake` and then `make`; this is how each of them gets its options.
mkdir -p "$scratch/bin"
install "$step/make.sh" "$scratch/bin/make"
export PATH="$scratch/bin:$PATH" CMAKE_GENERATOR=Ninja CMAKE_TOOLCHAIN_FILE="$step/settings.cmake"
export ENVBUILDER_JOB_MEGABYTES=2000 # the memory that one compiler process needs
