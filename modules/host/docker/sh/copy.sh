# Copies the named images from Docker to containerd. kk defines images.
shift
for image; do
	docker save "$image" | images import - >/dev/null || exit
done
