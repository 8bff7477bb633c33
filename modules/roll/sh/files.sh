# usage: keep|restore|forget FILE COPY [FILE COPY]...
# A copy is whole or absent, also after a power cut, and the first stays until it is forgotten.
# kk defines flush. The kubelet and systemd pass over hidden files.
verb=$1
shift

# place replaces $2 in one step. kk never writes into a program, so a link will do for one.
place() {
	new=${2%/*}/.${2##*/}.tmp
	mkdir -p "${2%/*}" && rm -f "$new" || exit
	if [ -x "$1" ]; then ln "$1" "$new"; else cp -p "$1" "$new" && flush "$new"; fi && mv -f "$new" "$2" || exit
}

while [ $# -gt 0 ]; do
	file=$1 copy=$2
	shift 2
	case $verb in
	keep) [ ! -e "$file" ] || [ -e "$copy" ] || place "$file" "$copy" ;;
	restore) [ ! -e "$copy" ] || [ "$(sha256sum <"$copy")" = "$(sha256sum 2>/dev/null <"$file")" ] || { place "$copy" "$file" && touch "$file"; } || exit ;;
	forget)
		rm -f "$copy" "${copy%/*}/.${copy##*/}" "${copy%/*}/.${copy##*/}.tmp" || exit
		[ "${copy%/*}" = "${file%/*}" ] || rmdir "${copy%/*}" 2>/dev/null
		;;
	esac
done
true
