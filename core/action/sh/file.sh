# Brings a path into a state. The mode comes after the owner, whose change clears setuid.
verb=$1 path=$2 target=$3 mode=$4 owner=$5
case $verb in
remove) exec rm -rf --one-file-system -- "$path" ;;
link)
	new=${path%/*}/.kubekeel-link.$$.tmp
	mkdir -p -- "${path%/*}/" && ln -sfn -- "$target" "$new" && mv -fT -- "$new" "$path"
	exit
	;;
folder) mkdir -p -- "${path%/*}/" && mkdir ${mode:+-m 700} -- "$path" || exit ;;
esac
case $owner in
'' | *:*) ;;
*) if group=$(id -g -- "$owner" 2>/dev/null); then owner=$owner:$group; fi ;;
esac
[ -z "$owner" ] || chown -- "$owner" "$path" || exit
[ -z "$mode" ] || chmod "$mode" "$path"
