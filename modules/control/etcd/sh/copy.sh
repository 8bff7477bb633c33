# Copies a file so that a power cut leaves the copy whole or as it was.
file=$1 copy=$2
cp -p "$file" "$copy.tmp" && flush "$copy.tmp" && mv "$copy.tmp" "$copy"
