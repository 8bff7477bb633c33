# Prints Docker's images that containerd lacks, but for those that only Docker's own containers use. kk defines images.
held=$(images list --quiet) || exit
images_of() { docker ps --all --quiet "$@" | xargs -r docker inspect --format '{{.Image}}'; }
used=$(images_of) pods=$(images_of --filter label=io.kubernetes.pod.uid)
all=$(docker images --no-trunc --format '{{.ID}} {{.Repository}}:{{.Tag}}') || exit
echo "$all" | while read -r id name; do
	case $name in '' | *'<none>'*) continue ;; esac
	if echo "$used" | grep -qxF "$id" && ! echo "$pods" | grep -qxF "$id"; then continue; fi
	echo "$held" | grep -qxF -e "$name" -e "docker.io/$name" -e "docker.io/library/$name" || echo "$name"
done
