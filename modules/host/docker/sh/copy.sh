# Copies the named images from Docker to containerd. kk defines unpack.
shift
for image; do
	docker save "$image" | unpack import - >/dev/null || exit
done
