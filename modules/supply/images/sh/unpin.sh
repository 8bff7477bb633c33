# Takes the socket, the pin, an image and any other label to set. containerd has given that image a second name, its ID, with
# the same labels; either would pin it.
pin=$2 image=$3
digest=$(images list "name==$image" | awk 'NR == 2 { print $3 }')
names=$(images list --quiet "target.digest==$digest" | grep -vxF "$image")
echo "$names" | grep -qv -e ^sha256: -e @ || for id in $names; do images label "$id" "$pin=" >/dev/null || exit; done
images label "$image" "$pin=" ${4:+"$4"} >/dev/null
