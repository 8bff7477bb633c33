# Prints what a folder holds on its own file system, each name followed by a NUL. A mount point is left out.
[ -d "$1" ] || exit 0
cd "$1" && device=$(stat -c %d .) || exit
find . -xdev -printf '%D %p\0' | sed -zn "s/^$device //p"
