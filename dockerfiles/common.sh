# Settings and functions for all install steps, in an image's build and in a folder install.
# Each step sets $step to its own folder before it reads this file.

prefix=$ENVBUILDER_PREFIX
common=$step/../common
export PYTHONDONTWRITEBYTECODE=1 SOURCE_DATE_EPOCH=315532800
umask 022

# The scratch folder is on the environment's file system, so that installers can link files instead of copying.
scratch=$step/scratch
mkdir -p "$scratch"
trap 'rm -rf "$scratch"' EXIT
export HOME="$scratch" XDG_CACHE_HOME="$scratch"

# $stored holds the packages that need no download.
stored=$step from_store=
export SSL_CERT_FILE="$common/certificates.pem"
if [ -e "$common/from-store" ]; then
    # `envbuilder build` mounts or copies the packages in for this step only, so they are not saved in the layer.
    stored=$step/stored from_store=yes SSL_CERT_FILE=$step/stored/certificates.pem
    if [ ! -d "$stored" ]; then # Docker's classic builder has no mounts, so envbuilder copies them in
        # That builder is silent while it saves a layer, which can take minutes.
        trap '[ $? != 0 ] || echo "Saving the layer"; rm -rf "$scratch" "$stored"' EXIT
        mkdir "$stored"
        echo "Waiting for packages from the store" # builders.py waits for this line
        until [ -e "$stored/complete" ]; do sleep 0.05; done
    fi
fi

# plain_modes FOLDER: gives every file the mode 644 or 755. Files that come from the store are read-only.
plain_modes() {
    find "$1" -type f ! -perm 644 ! -perm 755 -exec chmod u=rwX,go=rX {} +
}

export UV_HTTP_TIMEOUT=60 # as long as micromamba waits for a stalled download

# with_retries COMMAND...: runs the command again, after a pause, while a busy mirror answers 429 or 5xx.
# apt's helper does not retry on those answers, and micromamba retries with no pause.
# If an earlier transfer broke off, apt reports such an answer as "Undetermined".
with_retries() {
    for pause in 1 3 9 none; do
        { "$@" 2>&1 && echo 0 >"$scratch/status" || echo $? >"$scratch/status"; } | tee "$scratch/output"
        read -r status <"$scratch/status" # the pipeline's own status is that of tee
        if [ "$status" = 0 ] || [ $pause = none ]; then break; fi
        grep -Eq '(finalized, status:|Failed to fetch \S+) +(429|5[0-9][0-9]|Undetermined) ' \
            "$scratch/output" || break
        sleep $pause
    done
    return "$status"
}

# fetch ADDRESS SHA256 [NAME]: puts the file into $scratch. It is downloaded unless $stored has it.
# Debian's slim image has no curl. apt's helper is used instead: it retries, uses proxies and checks hashes.
fetch() {
    set -- "$1" "$2" "${3:-${1##*/}}"
    if [ -f "$stored/files/$3" ]; then
        echo "$2  $stored/files/$3" | sha256sum --check --quiet
        ln -s "$stored/files/$3" "$scratch/"
    else
        set -- download-file "$1" "$scratch/$3" "SHA256:$2"
        for host in ${UV_INSECURE_HOST:-}; do
            set -- -o "Acquire::https::${host%:*}::Verify-Peer=false" "$@"
        done
        with_retries /usr/lib/apt/apt-helper -o Acquire::Retries=3 -o APT::Sandbox::User=root \
            -o Acquire::https::CaInfo="$SSL_CERT_FILE" "$@"
    fi
}
