#!/bin/sh
# Replaces `make`. setup.py asks it for one job for every two cores, whatever memory is available.
# envbuilder sets MAX_JOBS to the number of jobs that fit the memory and the container's limits.
set -eu
ninja -j "$MAX_JOBS" N2D2 n2d2
# The wheel does not include the program that trains from INI files.
install -s bin/n2d2 "$ENVBUILDER_PREFIX/bin/n2d2"
