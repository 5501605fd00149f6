#!/bin/sh
# Starts the command of `envbuilder run` in its container: envbuilder-start PYTHON_VERSION COMMAND...

# Python runs the `import` lines of a .pth file as it starts, so this also catches `python -m pip` and `%pip`.
# The file is in the home folder because the environment may be read-only.
site=$PYTHONUSERBASE/lib/python$1/site-packages
shift
if [ ! -e "$site/envbuilder_notice.pth" ]; then
    {
        mkdir -p "$site" && draft=$(mktemp "$site/.notice-XXXXXX") && cat >"$draft" <<'END' &&
import os; words = os.path.exists('/envbuilder-start') and [*map(os.path.basename, open('/proc/self/cmdline', 'rb').read().split(b'\0')[:5])]; words and b'install' in words and {b'pip', b'pip3'} & set(words) and os.write(2, b'envbuilder: what pip installs here is not locked, and will be gone when the lock changes, or sooner.\nTo keep a package, run `envbuilder add PACKAGE` outside.\n')
END
            mv "$draft" "$site/envbuilder_notice.pth"
    } 2>/dev/null
fi

PATH=/envbuilder-bin:$PYTHONUSERBASE/bin:$PATH
exec "$@"
