# Installs the Python packages of one step: install.sh [FUNCTION [ARGUMENT]]. Nothing is resolved here.
# With no argument it calls the functions that step-actions.sh lists, as an image's build does.
# A folder install calls the same functions one at a time, but links the wheels from the store itself.
set -eu
step=$(cd "$(dirname "$0")" && pwd)
. "$step/../common/common.sh"

# Vendors add a build's CUDA and framework to the version in a wheel's name, but not to its metadata.
export UV_SKIP_WHEEL_FILENAME_CHECK=1

# The store has checked the hashes already. A wheel that it keeps unpacked is zipped again, with another hash.
hashes=--require-hashes
if [ "$from_store" ]; then hashes=--no-verify-hashes; fi

uv_pip() {
    UV_CACHE_DIR="$scratch/uv" "$prefix/bin/uv" pip "$@" --python "$prefix/bin/python" \
        --no-deps --index-strategy unsafe-best-match
}

# install_list FILE [OPTION...]: installs the requirements in FILE.
install_list() {
    [ -s "$1" ] || return 0
    set -- --requirement "$@"
    if [ -d "$stored/files" ]; then set -- --find-links "$stored/files" "$@"; fi
    if [ -f "$stored/no-index" ]; then set -- --no-index "$@"; fi
    uv_pip install --no-config "$hashes" "$@"
}

# uv records the time of each local file that it installs. Two builds would then differ, so remove the record.
remove_file_times() {
    for record in "$prefix"/lib/python*/site-packages/*.dist-info/uv_cache.json; do
        if [ -f "$record" ]; then rm "$record" && sed -i '/\/uv_cache\.json,/d' "${record%/*}/RECORD"; fi
    done
}

install_wheels() {
    install_list "$step/wheels.txt"
    if [ -s "$step/direct-wheels.txt" ]; then # the user's indexes lack these wheels, so envbuilder supplies them
        uv_pip install --no-config "$hashes" --no-index --find-links "$stored/files" -r "$step/direct-wheels.txt"
    fi
    remove_file_times
}

# When an older setuptools replaces conda's, uv leaves this file behind, and Python would warn at every start.
drop_orphans() {
    for hook in "$prefix"/lib/python*/site-packages/distutils-precedence.pth; do
        [ -d "${hook%/*}/_distutils_hack" ] || rm -f "$hook"
    done
}

link_cuda() { "$prefix/bin/python" "$step/link_cuda.py" "$prefix"; }
apply_patches() { "$prefix/bin/python" "$step/apply_patches.py" "$step/patches.json"; }

# The recipe's scripts, which run before and after its packages are installed.
prepare() (cd "$step" && sh -eu ./prepare.sh)
finish() (cd "$step" && sh -eu ./finish.sh)

# Downloads the sdist $file into $scratch. Only uv knows its default index, so uv is asked for the address.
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

# build FOLDER: builds the package that FOLDER describes, and writes its wheel to FOLDER/wheel.
build() (
    job=$1 tools=$scratch/tools
    . "$job/package.sh"
    archive=$job/source.tar
    if [ -n "$name" ]; then
        fetch_sdist
        archive=$scratch/$file
    fi
    rm -rf "$tools"
    install_list "$job/tools.txt" --target "$tools"
    export PYTHONPATH="$tools" PATH="$PATH:$tools/bin"
    install_list "$job/tool-sdists.txt" --target "$tools" --no-build-isolation

    # A build must not download anything outside the lock. Its proxy is port 0, where nothing can listen.
    off=http://127.0.0.1:0
    export PIP_NO_INDEX=1 UV_OFFLINE=1 no_proxy= NO_PROXY=
    export http_proxy=$off https_proxy=$off HTTP_PROXY=$off HTTPS_PROXY=$off
    # CMake cannot detect a GPU here, so it is told which architectures to compile for.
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
    . "$1/package.sh"
    if [ -n "$name" ]; then
        uv_pip install --no-config --reinstall --no-index --find-links "$1/wheel" "$requirement"
    else
        uv_pip install --no-config --no-index "$1"/wheel/*.whl
    fi
)

# Runs in the stage that builds the local packages. Only their wheels are copied into the image.
build_local() {
    for job in "$step"/builds/*; do
        install_built "$job" # a later build may need this package
        rm "$job/source.tar"
    done
}

# install_build NUMBER: installs the package of builds/NUMBER.
# A newly compiled wheel stays in the image, so that envbuilder can copy it into the store. Others are removed.
install_build() {
    install_built "$step/builds/$1"
    remove_file_times
    rm -f "$step/builds/$1"/wheel/*-none-any.whl
    if [ -d "$stored/built/$1" ]; then rm -f "$step/builds/$1"/wheel/*; fi
}

if [ $# = 0 ]; then . "$step/step-actions.sh"; else "$@"; fi
