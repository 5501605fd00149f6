# Installs wheels.txt, then builds sdists.txt with the tools of build.txt. Nothing is resolved here.
# A recipe's prepare.sh runs first and its finish.sh last; its sdist-env.sh is sourced for the sdists alone.
set -eu
step=$(cd "$(dirname "$0")" && pwd)
. "$step/../common/common.sh"

uv_install() {
    if [ -d "$step/files" ]; then set -- --find-links "$step/files" "$@"; fi
    if [ -f "$step/no-index" ]; then set -- --no-index "$@"; fi
    UV_CACHE_DIR="$scratch/uv" "$prefix/bin/uv" pip install --no-config --python "$prefix/bin/python" \
        --no-deps --index-strategy unsafe-best-match "$@"
}

link_cuda() {
    if [ -f "$step/link_cuda.py" ]; then "$prefix/bin/python" "$step/link_cuda.py" "$prefix"; fi
}

link_cuda
if [ -f "$step/prepare.sh" ]; then (cd "$step" && sh -eu ./prepare.sh); fi

if [ -s "$step/wheels.txt" ]; then
    uv_install --require-hashes --requirement "$step/wheels.txt"
    link_cuda # wheels bring CUDA libraries too
fi

if [ -s "$step/build.txt" ]; then
    uv_install --require-hashes --requirement "$step/build.txt" --target "$scratch/tools"
fi
(
    . "$step/build-env.sh"
    if [ -f "$step/sdist-env.sh" ]; then . "$step/sdist-env.sh"; fi
    export PYTHONPATH="$scratch/tools" PATH="$PATH:$scratch/tools/bin"
    if [ -s "$step/sdists.txt" ]; then
        uv_install --no-build-isolation --require-hashes --requirement "$step/sdists.txt"
    fi
)

# uv notes when a file that came with the build context was written, which no two builds share.
for note in "$prefix"/lib/python*/site-packages/*.dist-info/uv_cache.json; do
    if [ -f "$note" ]; then rm "$note" && sed -i '/\/uv_cache\.json,/d' "${note%/*}/RECORD"; fi
done

if [ -f "$step/finish.sh" ]; then (cd "$step" && sh -eu ./finish.sh); fi
