# Takes the socket, two labels and the images' names.
mark=$2 pin=$3; shift 3
images import - >/dev/null || exit
for image; do images label "$image" "$pin" "$mark" >/dev/null || exit; done
