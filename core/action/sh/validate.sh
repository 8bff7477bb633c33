# Takes the path that stdin is for. The copy lies beside it, where relative includes are found.
folder=${1%/*}/
[ -d "$folder" ] || folder=/var/tmp/
FILE=$folder.kubekeel-$$-${1##*/}
trap 'rm -f "$FILE"' EXIT
trap 'exit 143' TERM
(umask 077 && set -C && cat >"$FILE") || exit
export FILE
(eval "$KK_VALIDATE") </dev/null
