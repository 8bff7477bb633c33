# Replaces a manifest with stdin, in one step. The kubelet skips hidden files. kk defines flush.
file=$1
new=${file%/*}/.${file##*/}
mkdir -p "${file%/*}" && (umask 077 && cat >"$new") && flush "$new" && mv "$new" "$file"
