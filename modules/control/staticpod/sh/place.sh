# Defines place, which replaces a file in one step. The kubelet skips hidden files.
place() { new=${2%/*}/.${2##*/}; mkdir -p "${2%/*}" && cp "$1" "$new" && chmod 600 "$new" && flush "$new" && mv "$new" "$2"; }
