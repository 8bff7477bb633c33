# Removes a previous manifest, and with the last one their folder.
previous=$1
rm -f "$previous" "${previous%/*}/.${previous##*/}" || exit
rmdir "${previous%/*}" 2>/dev/null || true
