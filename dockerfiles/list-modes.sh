# Lists the links and executable files below the given paths. `verify` needs them, and packages record neither.
# An entry is a link's name, a tab and its target, or a program's name and a tab. A NUL ends each entry.
find "$@" -type l -printf '%p\t%l\0' -o -type f -perm -u+x -printf '%p\t\0' | LC_ALL=C sort -z
