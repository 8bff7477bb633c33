# usage: show|raise NAME=LEAST...
verb=$1
shift
for limit; do
	name=${limit%=*} least=${limit#*=}
	file=/proc/sys/$(echo "$name" | tr . /)
	[ -w "$file" ] || continue
	value=$(cat "$file") || exit
	[ "$value" -lt "$least" ] || continue
	echo "$name: $value -> $least"
	[ "$verb" = show ] || echo "$least" >"$file" || exit
done
