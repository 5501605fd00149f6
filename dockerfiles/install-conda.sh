# Installs the conda packages in packages.txt, with the micromamba that installer.txt names. Nothing is solved here.
set -eu
step=$(cd "$(dirname "$0")" && pwd)
. "$step/../common/common.sh"

if [ "$from_store" ]; then CONDA_CHANNEL=file:///envbuilder-store/conda-forge; fi # STORE_CHANNEL in unpack.py

micromamba=$stored/files/micromamba
if [ ! -x "$micromamba" ]; then
    read -r path sha256 <"$step/installer.txt"
    fetch "$CONDA_CHANNEL/$path" "$sha256"
    /usr/lib/apt/apt-helper cat-file "$scratch/${path##*/}" | tar -x -C "$scratch" bin/micromamba
    micromamba=$scratch/bin/micromamba
fi

{
    echo @EXPLICIT
    while read -r path sha256; do
        if [ -f "$stored/files/${path##*/}" ]; then
            echo "file://$stored/files/${path##*/}#$sha256"
        else
            echo "$CONDA_CHANNEL/$path#$sha256"
        fi
    done <"$step/packages.txt"
} >"$scratch/explicit.txt"

mkdir -p "$prefix/conda-meta"
: >"$prefix/conda-meta/history"
export CONDA_PKGS_DIRS="$scratch/pkgs"
if [ -d "$step/unpacked" ]; then CONDA_PKGS_DIRS=$step/unpacked; fi # a folder install links the packages here
if [ "$from_store" ] && [ -d "$stored/unpacked" ]; then
    export MAMBA_SAFETY_CHECKS=disabled # the store has checked these files
    mkdir "$CONDA_PKGS_DIRS"
    ln -s "$stored"/unpacked/* "$CONDA_PKGS_DIRS"
    for links in "$stored"/unpacked/*/info/data-links; do
        if [ -d "$links" ]; then cp -RP "$links/." "$prefix"; fi
    done
fi
with_retries "$micromamba" install --yes --no-rc --no-pyc --root-prefix "$scratch" \
    --ssl-verify "$SSL_CERT_FILE" --prefix "$prefix" --file "$scratch/explicit.txt"

cd "$prefix"
: >conda-meta/history # micromamba records the time here, so two builds would differ
for tool in gcc g++ cc c++; do # add the short names where the compiler's package lacks them, as on Arm
    for long in bin/*-conda-linux-gnu-"$tool"; do
        if [ -e "$long" ] && [ ! -e "bin/$tool" ]; then ln -s "${long#bin/}" "bin/$tool"; fi
    done
done
for site in lib/python3.*/site-packages; do # add the files that Python runs at every start
    if [ -d "$site" ]; then install -m 644 "$step"/startup/* "$site"; fi
done
while read -r pattern; do
    rm -rf -- ./$pattern
done <"$step/prune.txt"
if [ ! -d "$step/unpacked" ]; then plain_modes .; fi
