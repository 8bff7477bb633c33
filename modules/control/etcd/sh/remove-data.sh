# Deletes a member's data, and its folders unless they hold more.
data=$1 wal=$2 first_start=$3
rm -rf --one-file-system "$data/member" "$first_start" || exit
[ -z "$wal" ] || rm -f "$wal"/*.wal "$wal"/*.tmp || exit
rmdir "$wal" "$data" 2>/dev/null
true
