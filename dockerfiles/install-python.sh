# Installs wheels.txt, then builds and installs what builds/ describes, in order. Nothing is resolved here.
# A recipe's prepare.sh runs first and its finish.sh last; its sdist-env.sh is sourced for the builds alone.
# A folder install takes wheels from the store, so it calls single functions: install.sh FUNCTION [ARGUMENT]
set -eu
step=$(cd "$(dirname "$0")" && pwd)
. "$step/../common/common.sh"

# Vendors add a build's CUDA and framework to the version in a wheel's name, but not to its metadata.
export UV_SKIP_WHEEL_FILENAME_CHECK=1

# The store has checked its wheels, and one that it holds unpacked is packed anew.
hashes=--require-hashes
if [ "$from_store" ]; then hashes=--no-verify-hashes; fi

uv_pip() {
    UV_CACHE_DIR="$scratch/uv" "$prefix/bin/uv" pip "$@" --python "$prefix/bin/python" \
        --no-deps --index-strategy unsafe-best-match
}

# install_list FILE [OPTION...]
install_list() {
    [ -s "$1" ] || return 0
    set -- --requirement "$@"
    if [ -d "$stored/files" ]; then set -- --find-links "$stored/files" "$@"; fi
    if [ -f "$stored/no-index" ]; then set -- --no-index "$@"; fi
    uv_pip install --no-config "$hashes" "$@"
}

link_cuda() {
    if [ -f "$step/link_cuda.py" ]; then "$prefix/bin/python" "$step/link_cuda.py" "$prefix"; fi
}

# uv leaves this file of conda's setuptools behind when an older one replaces it. Python would then complain at each start.
drop_orphans() {
    for hook in "$prefix"/lib/python*/site-packages/distutils-precedence.pth; do
        [ -d "${hook%/*}/_distutils_hack" ] || rm -f "$hook"
    done
}

prepare() {
    link_cuda
    if [ -f "$step/prepare.sh" ]; then (cd "$step" && sh -eu ./prepare.sh); fi
}

finish() {
    if [ -f "$step/finish.sh" ]; then (cd "$step" && sh -eu ./finish.sh); fi
}

# Leaves the sdist $file in $scratch. Only uv knows its default index, so uv is asked for the address.
fetch_sdist() {
    address=$file
    if [ ! -f "$stored/files/$file" ]; then
        echo "dependency-metadata = [{name = '$name', version = '$version'}]" >"$scratch/uv.toml"
        echo "$name==$version" | uv_pip compile - --config-file "$scratch/uv.toml" --no-binary :all: \
            --format pylock.toml >"$scratch/release.toml"
        address=$(sed -n 's/^sdist = {.* url = "\([^"]*\)".*/\1/p' "$scratch/release.toml")
    fi
    fetch "$address" "$sha256" "$file"
}

# build FOLDER: leaves a wheel in FOLDER/wheel.
build() (
    job=$1 tools=$scratch/tools
    . "$job/source.sh"
    archive=$job/source.tar
    if [ -n "$name" ]; then
        fetch_sdist
        archive=$scratch/$file
    fi
    rm -rf "$tools"
    install_list "$job/tools.txt" --target "$tools"
    export PYTHONPATH="$tools" PATH="$PATH:$tools/bin"
    install_list "$job/tool-sdists.txt" --target "$tools" --no-build-isolation

    # What a build downloads is not in the lock. Nothing can listen on port 0.
    off=http://127.0.0.1:0
    export PIP_NO_INDEX=1 UV_OFFLINE=1 no_proxy= NO_PROXY=
    export http_proxy=$off https_proxy=$off HTTP_PROXY=$off HTTPS_PROXY=$off
    # There is no GPU to ask, so CMake is told which ones to compile for.
    CUDAARCHS=$(echo "$ENVBUILDER_ARCHS" | tr -d . | tr ' ' ';')
    export CUDAARCHS
    . "$job/env.sh"
    if [ -f "$step/sdist-env.sh" ]; then . "$step/sdist-env.sh"; fi
    "$prefix/bin/python" "$step/build_wheel.py" "$archive" "$subdirectory" "$scratch/source" "$job/wheel"
)

# install_built FOLDER: installs the wheel from an earlier stage or from the store, or else builds it first.
install_built() (
    if [ ! -d "$1/wheel" ] && [ -d "$stored/built/${1##*/}" ]; then
        mkdir "$1/wheel"
        cp "$stored/built/${1##*/}"/*.whl "$1/wheel"
    elif [ ! -d "$1/wheel" ]; then
        build "$1"
    fi
    . "$1/source.sh"
    if [ -n "$name" ]; then
        uv_pip install --no-config --reinstall --no-index --find-links "$1/wheel" "$requirement"
    else
        uv_pip install --no-config --no-index "$1"/wheel/*.whl
    fi
)

# The stage that builds the local packages. Only their wheels go on into the image.
build_local() {
    for job in "$step"/builds/*; do
        install_built "$job" # a later build may need it
        rm "$job/source.tar"
    done
}

everything() {
    prepare
    install_list "$step/wheels.txt"
    if [ -s "$step/given.txt" ]; then # from elsewhere than the indexes, so they came with the context
        uv_pip install --no-config "$hashes" --no-index --find-links "$stored/files" -r "$step/given.txt"
    fi
    drop_orphans
    link_cuda # wheels bring CUDA libraries too
    for job in "$step"/builds/*; do
        [ -d "$job" ] || continue
        install_built "$job"
        # A newly compiled wheel stays, so that envbuilder can take it into the store.
        rm -f "$job"/wheel/*-none-any.whl
        if [ -d "$stored/built/${job##*/}" ]; then rm -f "$job"/wheel/*; fi
    done

    # uv notes when a file that came with the build context was written, which no two builds share.
    for note in "$prefix"/lib/python*/site-packages/*.dist-info/uv_cache.json; do
        if [ -f "$note" ]; then rm "$note" && sed -i '/\/uv_cache\.json,/d' "${note%/*}/RECORD"; fi
    done
    finish
}

"${@:-everything}"
