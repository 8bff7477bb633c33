# Takes the socket, the pin and the images' names.
pin=$2; shift 2
images import - >/dev/null || exit
for image; do images label "$image" "$pin=pinned" >/dev/null || exit; done
