# Gives an image a second name, and pins that.
image=$2 alias=$3 pin=$4
images list --quiet | grep -qxF "$alias" || images tag "$image" "$alias" || exit
images label "$alias" "$pin=pinned"
