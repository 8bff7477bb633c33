# Gives Docker the named images of containerd's, for the pods that it still runs. kk defines images.
shift
for image; do
	docker image inspect "$image" >/dev/null 2>&1 || images export - "$image" | docker load --quiet || exit
done
