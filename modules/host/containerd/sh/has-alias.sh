# Succeeds if the second name is pinned, or there is no image to give it to.
image=$2 alias=$3 pin=$4
images list --quiet "labels.\"$pin\"==pinned" | grep -qxF "$alias" || ! images list --quiet | grep -qxF "$image"
