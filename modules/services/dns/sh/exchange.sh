# Sends stdin to port 53 of $1 and prints the reply without its length.
# shellcheck shell=bash
exec 3<>"/dev/tcp/$1/53" && cat >&3 || exit
# shellcheck disable=SC2046 # Two numbers.
set -- $(dd bs=1 count=2 <&3 2>/dev/null | od -An -tu1)
[ $# = 2 ] && head -c $(($1 * 256 + $2)) <&3
