# shellcheck shell=sh disable=SC2154 # kk sets token and load
# Becomes root, says so, and only then reads the next script, so that sudo
# never takes script for a password. The token ends in %, which both sudo and
# printf want doubled: a process list therefore never holds a real marker.
LC_ALL=C
export LC_ALL
next="printf '$token% root\\n' >&2; $load"
uid=$(id -u)
[ "$uid" != 0 ] || exec sh -c "$next" sh
exec sudo -S -p "$token% prompt
" sh -c "$next" sh "$uid" "$(id -g)" "$HOME" "$(id -un)"
