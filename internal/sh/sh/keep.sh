# Copies a file to a place that has none yet. kk defines flush.
file=$1 copy=$2
[ -e "$copy" ] || { cp -p "$file" "$copy.tmp" && flush "$copy.tmp" && mv "$copy.tmp" "$copy"; }
