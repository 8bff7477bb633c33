# Prints a line about what a path leads to, which is empty if that is absent, and a second if the path is a link.
if [ -e "$1" ]; then stat -L -c %F:%a:%U:%G:%u:%g -- "$1" || exit; else echo; fi
[ ! -L "$1" ] || { printf 'link ' && readlink -- "$1"; }
