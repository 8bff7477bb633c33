# Takes a path, the digest of what was read and the new size. A file that is a mount point, as in a
# container, cannot be replaced by renaming.
path=$1 digest=$2 size=$3
file=$(readlink -f "$path") || exit
new=${file%/*}/.kubekeel-edit-${file##*/}.tmp
trap 'rm -f "$new"' EXIT
if [ -e "$file" ]; then
	cp -a "$file" "$new" || exit
	[ "$(sha256sum <"$new")" = "$digest  -" ] || { echo "$path changed while it was being edited" >&2; exit 1; }
fi
cat >"$new" && [ "$(stat -c %s "$new")" = "$size" ] && flush "$new" || exit
if mountpoint -q "$file"; then cat "$new" >"$file"; else mv -f "$new" "$file"; fi
