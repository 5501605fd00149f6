#!/bin/sh
# Stands before uv on PATH in the container of `envbuilder run`, and hands `uv pip install` to pip.
# uv has no --user, and with --prefix it does not see the locked packages, so it would install a second PyTorch.
real=$ENVBUILDER_PREFIX/bin/uv
case "${1:-} ${2:-}" in
"pip install" | "pip uninstall" | "pip list" | "pip freeze" | "pip show") ;;
*) exec "$real" "$@" ;;
esac

# uv itself serves a virtual environment that was made here, and any other destination that is named.
if [ -n "${VIRTUAL_ENV:-}" ] || grep -qsF "home = $ENVBUILDER_PREFIX/" .venv/pyvenv.cfg; then exec "$real" "$@"; fi
for word; do
    case $word in -p | --python | --python=* | --target | --target=* | --prefix | --prefix=*) exec "$real" "$@" ;; esac
done

shift
for word; do
    shift
    case $word in
    --system) ;;
    --reinstall) set -- "$@" --force-reinstall ;;
    *) set -- "$@" "$word" ;;
    esac
done
if [ "$1" = uninstall ]; then set -- "$@" --yes; fi # uv never asks
exec "$ENVBUILDER_PREFIX/bin/python" -m pip "$@"
